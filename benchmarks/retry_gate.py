"""What the restart checks cost, and whether a busy machine changes their report."""

import os
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from shutil import copytree
from signal import Signals
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import msgspec
from msgspec.structs import replace

from benchmarks.measure import medians, show
from grading.engine import grade
from grading.intake.received import Received
from grading.packet import Packet, load
from grading.report import Report
from grading.stages.service.client import Request
from grading.stages.service.server import Server

WHOLE = load("retry-gate")
BEHAVIOUR = Packet(WHOLE.folder, replace(WHOLE.spec, repository=None, own_tests=None, writing=None))
COMMANDS = {"correct": [sys.executable, "server.py"], "correct-node": ["node", "main.js"]}
REPEATED = ("correct", "memory-only", "temporary-folder")
REPEATS = 20

Action = tuple[str, tuple[Any, ...]]  # a method of Server, and its arguments


class BareServer:
    """Does what `Server` does, with no sandbox and no judging."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self.command, self.folder = command, folder

    def start(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = free.getsockname()
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "PORT": str(self.address[1])}
        self.process = subprocess.Popen(
            self.command,
            cwd=self.folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while self.process.poll() is None:
            with suppress(ConnectionRefusedError):
                return self.send(Request("GET", "/retry?key=probe", {}, b""))
            time.sleep(0.002)
        raise RuntimeError(f"{self.command} did not start")

    def stop(self, signal: str) -> None:
        self.process.send_signal(Signals[signal])
        self.process.wait()

    def send(self, request: Request, count: int = 1) -> None:
        with ExitStack() as stack:
            connections = []
            for _ in range(count):
                connections.append(stack.enter_context(socket.create_connection(self.address)))
                connections[-1].sendall(request.encode(self.address[1]))
            for connection in connections:
                assert stack.enter_context(connection.makefile("rb")).read().startswith(b"HTTP/")


def graded(packet: Packet, sample: str) -> Report:
    return grade(packet, Received(WHOLE.sample_folder(sample)))


def actions_of(sample: str) -> list[Action]:
    """Every start, stop and request of the sample's behaviour checks."""
    actions: list[Action] = []

    def recording(method: Callable[..., object]) -> Callable[..., object]:
        def record(server: Server, *arguments: object) -> object:
            actions.append((method.__name__, arguments))
            return method(server, *arguments)

        return record

    with ExitStack() as stack:
        for name in ("start", "stop", "send"):
            stack.enter_context(patch.object(Server, name, recording(getattr(Server, name))))
        assert graded(BEHAVIOUR, sample).verdict == "pass"
    return actions


def replay(sample: str, actions: list[Action]) -> None:
    # In memory, as the sandbox's disk is, so that the bare run pays nothing more for fsync.
    with TemporaryDirectory(dir="/dev/shm") as scratch:
        server = BareServer(COMMANDS[sample], copytree(WHOLE.sample_folder(sample), Path(scratch, sample)))
        try:
            for name, arguments in actions:
                getattr(server, name)(*arguments)
        finally:
            server.stop("SIGKILL")


def against_bare(sample: str) -> None:
    actions = actions_of(sample)
    checks, bare = medians(partial(graded, BEHAVIOUR, sample), partial(replay, sample, actions))
    show(f"{sample}: the behaviour checks", checks, "s")
    show(f"{sample}: the same starts and requests, bare", bare, "s")
    show(f"{sample}: the checks against bare", checks / bare, "times", at_most=2)


def whole_grade() -> None:
    def command() -> None:
        folder = str(WHOLE.sample_folder("correct"))
        argv = [sys.executable, "-m", "flagpanel", "grade", "retry-gate", folder, "--json"]
        report = msgspec.json.decode(subprocess.check_output(argv), type=Report)
        assert report.own_tests, report.notices
        assert {check.status for check in report.checks} == {"pass"}

    [took] = medians(command, rounds=3)
    show("correct: `flagpanel grade`, with its tests and injected faults", took, "s", at_most=10)


@contextmanager
def every_core_busy() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill
            )
        yield


def repeatability(sample: str) -> None:
    """Compares whole reports byte for byte, process ids included. Random keys never reach a report."""
    with every_core_busy():
        reports = Counter(msgspec.json.encode(graded(WHOLE, sample)) for _ in range(REPEATS))
    unlike = REPEATS - max(reports.values())
    show(f"{sample}: of {REPEATS} reports with every core busy", unlike, "differ", at_most=0)


if __name__ == "__main__":
    for name in COMMANDS:
        against_bare(name)
    whole_grade()
    for name in REPEATED:
        repeatability(name)
