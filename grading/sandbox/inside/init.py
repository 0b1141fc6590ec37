"""Serves the grader's requests, and watches over the running command between and during them."""

import ctypes
import os
import select
import sys
import time
from _signal import SIG_DFL, SIGCHLD, SIGINT, SIGKILL, SIGTERM, set_wakeup_fd, signal  # type: ignore[import-not-found]
from _socket import CMSG_LEN, MSG_CMSG_CLOEXEC, SCM_RIGHTS, SOL_SOCKET, socket

from grading.sandbox.inside.command import Command
from grading.sandbox.inside.disk import (
    Reads,
    copy,
    count,
    is_full,
    listing,
    read,
    read_parts,
    snapshot,
    write,
)
from grading.sandbox.inside.tree import Meter, describe, pids, signal_all
from grading.sandbox.inside.wire import receive, send

TICK_SECONDS = 0.05
PR_SET_DUMPABLE = 4
# A program that gets less than this share of a processor is not judged on its speed.
STARVED = 1 / 30


class Init:
    write, read, snapshot = staticmethod(write), staticmethod(read), staticmethod(snapshot)
    copy, listing, read_parts = staticmethod(copy), staticmethod(listing), staticmethod(read_parts)
    processes = staticmethod(describe)

    def __init__(self, channel: socket, parcels: socket, limits: dict[str, int]) -> None:
        self.channel = channel
        self.parcels = parcels
        self.limits = limits
        self.meter = Meter()
        reads = Reads()
        self.watch_reads, self.files_read = reads.watch, reads.seen
        self.command: Command | None = None
        self.running = False
        self.child_ended, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal(SIGCHLD, lambda *_: None)

    def serve(self) -> None:
        while True:
            while not self.watch():
                pass
            send(self.channel, self.answer(*receive(self.channel)))

    def answer(self, request: str, *arguments: object) -> tuple[object, str | None]:
        try:
            return getattr(self, request)(*arguments), None
        except OSError as error:
            return None, str(error)

    def watch(self) -> bool:
        """Waits for something to happen, enforces the limits, and says whether the grader has spoken."""
        streams = self.command.streams if self.command else []
        readers = {stream.reader: stream for stream in streams if stream.is_open}
        watched = [self.channel.fileno(), self.child_ended, *readers]
        ready = select.select(watched, [], [], TICK_SECONDS if self.running else None)[0]
        for reader in readers.keys() & ready:
            readers[reader].drain()
        if self.child_ended in ready:
            os.read(self.child_ended, 4096)
            self.reap(os.WNOHANG)
        if self.running and time.monotonic() - self.meter.read_at >= TICK_SECONDS:
            self.enforce()
        return self.channel.fileno() in ready

    def enforce(self) -> None:
        self.meter.read()
        if self.meter.resident > self.limits["memory"]:
            self.end("memory")
        elif count() > self.limits["files"]:
            self.end("files")

    def reap(self, options: int) -> None:
        try:
            while (ended := os.waitpid(-1, options))[0]:
                if self.command and ended[0] == self.command.pid:
                    self.command.exit_code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:  # every orphan comes to the init, so no child means no process
            self.running = False

    def end(self, reason: str) -> None:
        if not self.command:
            return
        self.command.ended_by = self.command.ended_by or (reason if self.running else "exit")
        signal_all(SIGKILL)
        self.reap(0)
        for stream in self.command.streams:
            while stream.drain():
                pass

    def outlasts(self, seconds: float, *, whole_tree: bool) -> str | None:
        """Waits for the command to end. If it does not, says why the waiting did."""
        deadline, patience = self.elapsed() + seconds, time.monotonic() + max(seconds, 1) / STARVED
        while self.command and self.running and (whole_tree or self.command.exit_code is None):
            if self.meter.seconds >= deadline:
                return "timeout"
            if time.monotonic() >= patience:
                return "starved"
            if self.watch():
                raise EOFError  # the grader speaks out of turn only by going away
        return None

    def outcome(self) -> tuple[object, ...]:
        if not self.command:
            raise ProcessLookupError("no command was started")
        command = self.command
        ended_by = (
            "disk" if command.ended_by == "exit" and command.exit_code and is_full() else command.ended_by
        )
        cut = any(stream.dropped for stream in command.streams)
        return ended_by, command.exit_code, *command.output(), cut, pids()

    def start(self, argv: list[str], env: dict[str, str], cwd: str, keep: int) -> None:
        _, [(_, _, parcel)], _, _ = self.parcels.recvmsg(1, CMSG_LEN(4), MSG_CMSG_CLOEXEC)
        stdin = int.from_bytes(parcel, sys.byteorder)
        self.end("killed")
        if self.command:
            self.command.close()
        self.command = None
        self.elapsed()
        self.command = Command(argv, env, cwd, stdin, keep, self.limits)
        self.running = True

    def wait(self, seconds: float) -> tuple[object, ...]:
        self.end(self.outlasts(seconds, whole_tree=False) or "exit")
        return self.outcome()

    def poll(self) -> tuple[object, ...] | None:
        self.reap(os.WNOHANG)
        return None if self.running else self.wait(0)

    def stop(self, grace: float) -> tuple[object, ...]:
        self.reap(os.WNOHANG)
        if self.command and self.running and grace:
            signal_all(SIGTERM)
            if not self.outlasts(grace, whole_tree=True):
                self.command.ended_by = self.command.ended_by or "stopped"
        self.end("killed")
        return self.outcome()

    def output(self) -> list[bytes]:
        return self.command.output()[:2] if self.command else [b"", b""]

    def elapsed(self) -> float:
        self.meter.read()
        return self.meter.seconds

    def open_socket(self, family: int, kind: int, protocol: int) -> None:
        """A socket stays in the network where it was made, so the grader can use this one from outside."""
        made = socket(family, kind, protocol)
        self.parcels.sendmsg([b"."], [(SOL_SOCKET, SCM_RIGHTS, made.fileno().to_bytes(4, sys.byteorder))])
        made.close()


def main(limits: dict[str, int]) -> None:
    # No process can trace a non-dumpable one or open its descriptors, or send PID 1 an unhandled signal.
    if ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0):
        sys.exit("The init cannot protect itself.")
    signal(SIGINT, SIG_DFL)
    os.umask(0o022)
    try:
        Init(socket(fileno=os.dup(0)), socket(fileno=os.dup(1)), limits).serve()
    except (EOFError, ConnectionError):
        os._exit(0)
