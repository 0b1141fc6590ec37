"""A sandbox, as its callers see it."""

import posixpath
import select
import socket
import struct
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from grading.errors import GraderError
from grading.sandbox import export, memory_file, ports
from grading.sandbox.bubblewrap import Launch, failure
from grading.sandbox.budget import Budget
from grading.sandbox.contents import SUBMISSION, Contents, runnable
from grading.sandbox.inside import wire
from grading.sandbox.outcome import MB, Ending, FileState, Limits, Outcome, Process, as_log

Command = str | Sequence[str]
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
RESET_ON_CLOSE = struct.pack("ii", 1, 0)
# The init ends a starved command long before this, so silence means that the init itself is stuck.
PATIENCE_SECONDS, PATIENCE_FACTOR = 120, 40
CHECKPOINT_SECONDS = 0.02  # short, since an upload waits for a search for a repair to give way
CLOCK_SECONDS = 1


class Sandbox:
    """Runs one command at a time, with no network and none of the host's files or variables.

    Files last from one command to the next, until `reset`. A relative path counts from `root`, the
    project's folder inside. Times count on a clock that a busy machine does not advance. Whatever the
    program does comes back as an `Outcome`; a failure of the sandbox itself raises `GraderError`.
    Each command's time is charged to `budget`, and `OutOfTime` is raised when that is spent.
    """

    def __init__(
        self,
        contents: Contents,
        *,
        root: str = SUBMISSION,
        tools: Mapping[str, bytes] | None = None,
        limits: Limits | None = None,
        budget: Budget | None = None,
    ) -> None:
        self.root = root
        self.limits = limits or Limits()
        self.budget = budget or Budget()
        self._charged_until: float | None = None  # on the sandbox's clock, while a command runs
        self._clock_read_at = 0.0
        self._has_run = False
        self._fresh_files: dict[str, FileState] | None = None
        self._contents = contents
        self._tools = tools or {}
        self._launch: Launch | None = None
        self._furnished = False

    def __enter__(self) -> Self:
        """Returns at once. The sandbox comes up meanwhile, so a caller may do other work first."""
        self._launch = Launch(self._contents, self._tools, self.limits)
        self._furnished = self._has_run = False
        self._charged_until = self._fresh_files = None
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def reset(self) -> None:
        """Goes back to the submission as it came, with no other file, process or port."""
        self._close()
        self.__enter__()

    def refresh(self, ignoring: Iterable[str] = ()) -> bool:
        """As `reset`, which it skips if no file has changed since it was last called, but for those named.

        Returns whether it skipped it for that reason.
        """
        if self._fresh_files is not None:
            changed = {path for path, _ in self._fresh_files.items() ^ self.snapshot().items()}
            if not changed - set(map(self.path, ignoring)):
                return True
        if self._has_run:
            self.reset()
        self._fresh_files = self.snapshot()
        return False

    def run(
        self,
        command: Command,
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        cwd: str = ".",
        timeout: float = 30,
        keep: int = MB,
    ) -> Outcome:
        """`start`, then `wait`."""
        self.start(command, stdin=stdin, env=env, cwd=cwd, keep=keep)
        return self.wait(timeout)

    def start(
        self,
        command: Command,
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        cwd: str = ".",
        keep: int = MB,
    ) -> None:
        """Starts a command in the background, a string by `sh`, after killing any earlier one.

        Of standard output and of standard error, `keep` bytes are kept: a little of the start, then the end.
        """
        argv = ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)
        variables = {
            **self._contents.environment,
            "PATH": ":".join((*self._contents.path, *SYSTEM_PATH)),
            **(env or {}),
        }
        self._charged_until = self.elapsed()
        self.budget.require()
        self._has_run = True
        self._hand_over(stdin)
        self._ask("start", argv, variables, self.path(cwd), keep)

    def wait(self, timeout: float) -> Outcome:
        """Waits for the started command to exit, then kills whatever it left running."""
        allowed = min(timeout, self.budget.left)
        outcome = self._ended(self._ask("wait", allowed, seconds=allowed))
        if outcome.ended_by is Ending.TIMEOUT and allowed < timeout:
            raise self.budget.exceeded()  # it did not get its whole limit, so the time-out is not its own
        return outcome

    def poll(self) -> Outcome | None:
        """None while any process is left, since a start script may exit and leave its server running."""
        if reply := self._ask("poll"):
            return self._ended(reply)
        if time.monotonic() - self._clock_read_at > CLOCK_SECONDS:  # the clock is slow to read
            self.elapsed()
        return None

    def stop(self, grace: float = 5) -> Outcome:
        """Sends every process SIGTERM and, after the grace, SIGKILL. Returns only once none is left."""
        return self._ended(self._ask("stop", grace, seconds=grace))

    def kill(self) -> Outcome:
        """Sends every process SIGKILL, with no warning. Returns only once none is left."""
        return self.stop(grace=0)

    def elapsed(self) -> float:
        """The sandbox's clock in seconds, for a caller's own deadlines. Only differences mean anything."""
        now = self._charge()
        if self._charged_until is not None:
            self.budget.require()
        return now

    def log(self) -> str:
        """What the latest command has printed so far."""
        return as_log(*self._ask("output"))

    def processes(self) -> list[Process]:
        return [Process(*fields) for fields in self._ask("processes")]

    def listening_ports(self) -> list[int]:
        return sorted({port for port, _, _ in self._listeners()})

    def connect(self, port: int, timeout: float = 10) -> socket.socket:
        """A connection to a port inside, over IPv4 or IPv6. Raises OSError as any connection would.

        It closes with a reset, which leaves no TIME_WAIT if the caller closes before the server does.
        """
        addresses = [(family, host) for open_port, family, host in self._listeners() if open_port == port]
        if not addresses:
            raise ConnectionRefusedError(f"nothing listens on port {port}")
        family, host = addresses[0]
        connection = self._socket(family, socket.SOCK_STREAM)
        try:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
            connection.settimeout(timeout)
            connection.connect((host, port))
        except OSError:
            connection.close()
            raise
        return connection

    def listen(self, port: int) -> socket.socket:
        """A socket that listens on a port inside, for the caller to serve from outside."""
        listener = self._socket(socket.AF_INET, socket.SOCK_STREAM)
        listener.bind(("127.0.0.1", port))
        listener.listen(1024)
        return listener

    def path(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.root, path))

    def write(self, path: str, data: bytes) -> None:
        """Puts a file in place of whatever is there, making its folders."""
        self._ask("write", {self.path(path): runnable(path, data)}, {}, [])

    def read(self, path: str, most: int = 16 * MB) -> bytes | None:
        """The start of a file, or None if there is no plain file at the path."""
        data: bytes | None = self._ask("read", self.path(path), most)
        return data

    def keep(self, paths: Iterable[str]) -> None:
        """Makes these files, as they now are, part of what `reset` goes back to."""
        for path in paths:
            if (data := self.read(path, self.limits.disk)) is not None:
                self._contents.add_file(self.path(path), data)

    def export(self, path: str, target: Path) -> bool:
        """Copies a folder out to a new one, if there is such a folder. No command may be running."""
        top = self.path(path)
        if (listing := self._ask("listing", top)) is None:
            return False
        return export.write(
            listing, top, target, lambda parts: self._ask("read_parts", parts), self.limits.disk
        )

    def snapshot(self) -> dict[str, FileState]:
        """Every writable file, by absolute path. Compare two snapshots to see what a program wrote."""
        return {path: FileState(*fields) for path, fields in sorted(self._ask("snapshot").items())}

    def watch_reads(self, paths: Sequence[str]) -> set[str]:
        """Starts to note which of these files get read, in place of any others. Returns those that it can."""
        return set(self._ask("watch_reads", list(paths)))

    def files_read(self) -> set[str]:
        """Which of the watched files the program has read since, even if it then replaced them."""
        return set(self._ask("files_read"))

    def _charge(self) -> float:
        now, self._clock_read_at = float(self._ask("elapsed")), time.monotonic()
        if self._charged_until is not None:
            self.budget.spent += now - self._charged_until
            self._charged_until = now
        return now

    def _ended(self, reply: Sequence[Any]) -> Outcome:
        self._charge()
        self._charged_until = None
        outcome, cgroup = _outcome(reply), self._launch and self._launch.cgroup
        was_killed = cgroup and cgroup.ran_out_of_memory() and not outcome.ok
        return replace(outcome, ended_by=Ending.MEMORY) if was_killed else outcome

    def _listeners(self) -> list[tuple[int, socket.AddressFamily, str]]:
        with self._socket(socket.AF_NETLINK, socket.SOCK_RAW, ports.NETLINK_SOCK_DIAG) as netlink:
            return ports.listeners(netlink)

    def _socket(self, family: int, kind: int, protocol: int = 0) -> socket.socket:
        self._ask("open_socket", int(family), int(kind), protocol)
        with self._connected() as launch:
            made = socket.socket(fileno=socket.recv_fds(launch.parcels, 1, 1)[1][0])
        made.set_inheritable(False)
        return made

    def _hand_over(self, data: bytes) -> None:
        """As a sealed file in memory, which takes none of the sandbox's disk and cannot be made to grow."""
        with memory_file.sealed(data) as file, self._connected() as launch:
            socket.send_fds(launch.parcels, [b"."], [file.fileno()])

    @contextmanager
    def _connected(self) -> Iterator[Launch]:
        if not self._launch:
            raise GraderError("The sandbox has been closed.")
        try:
            yield self._launch
        except (OSError, EOFError) as error:
            raise failure(self._close()) from error

    def _ask(self, *request: object, seconds: float = 0) -> Any:
        if not self._furnished:
            self._furnished = True
            self._furnish()
        with self._connected() as launch:
            launch.channel.settimeout(PATIENCE_SECONDS)
            wire.send(launch.channel, request)
            self._await_reply(launch.channel, PATIENCE_FACTOR * seconds)
            reply, problem = wire.receive(launch.channel)
        if problem:
            raise GraderError(f"The sandbox could not carry out `{request[0]}`: {problem}.")
        return reply

    def _furnish(self) -> None:
        contents = self._contents
        mounted = tuple(f"{place}/" for place in contents.mounts)  # what was built replaces what they sent
        files = {path: file for path, file in contents.files.items() if not path.startswith(mounted)}
        folders = [folder for folder in (*contents.folders, self.root) if not folder.startswith(mounted)]
        self._ask("write", files, contents.links, folders)
        for place, (original, as_links) in contents.copies.items():
            self._ask("copy", original, place, as_links)

    def _await_reply(self, channel: socket.socket, seconds: float) -> None:
        deadline, poller = time.monotonic() + seconds, select.poll()
        poller.register(channel, select.POLLIN)
        while time.monotonic() < deadline and not poller.poll(CHECKPOINT_SECONDS * 1000):
            self.budget.checkpoint()

    def _close(self) -> str:
        launch, self._launch = self._launch, None
        return launch.close() if launch else ""


def _outcome(reply: Sequence[Any]) -> Outcome:
    ended_by, *fields, survivors = reply
    if survivors:
        raise GraderError(f"The sandbox could not end processes {survivors}.")
    if ended_by == "starved":
        raise GraderError("The worker was too busy to give the program a fair time limit. Grade it again.")
    return Outcome(Ending(ended_by), *fields)
