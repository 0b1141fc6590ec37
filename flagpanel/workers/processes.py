"""The child processes of `serve` and `worker`, and the supervisor that keeps them running."""

import ctypes
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event

import django_rq
from django.conf import settings
from redis import RedisError

from grading.sandbox import memory

PR_SET_PDEATHSIG = 1
STOP_GRACE_SECONDS = 10
PATROL_SECONDS = 0.5
LAST_LINES = 5

MOST_DEFAULT_WORKERS = 4
LONGEST_SOCKET_PATH = 107

log = logging.getLogger(__name__)


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


@dataclass
class Child:
    name: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    is_quiet: bool = False  # what it prints is shown only if it ends by itself
    awaits: str = ""  # a lane; it takes no memory until the first job is queued there

    def is_needed(self) -> bool:
        with suppress(RedisError):
            return not self.awaits or bool(django_rq.get_queue(self.awaits).count)
        return False

    def start(self) -> None:
        self._output = TemporaryFile() if self.is_quiet else None  # noqa: SIM115
        # In its own session, Ctrl-C reaches it once, through us. preexec_fn is safe: we have no threads.
        self.process = subprocess.Popen(
            self.command,
            env=os.environ | self.environment,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            start_new_session=True,
            preexec_fn=die_with_parent,
        )

    def ending(self) -> str | None:
        """How it ended, or None while it runs."""
        if (code := self.process.poll()) is None:
            return None
        if not self._output:
            return f"{self.name} ended with code {code}"
        self._output.seek(0)
        said = self._output.read().decode(errors="replace").strip().splitlines()[-LAST_LINES:]
        return "\n  ".join([f"{self.name} ended with code {code}", *said])

    def revive(self) -> None:
        if ending := self.ending():
            log.warning("%s; starting it again", ending)
            self.start()

    def await_end(self, deadline: float) -> None:
        try:
            self.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class Supervisor:
    def __init__(self) -> None:
        self._groups: list[Sequence[Child]] = []
        self._unneeded: list[Child] = []
        self._stopping = Event()

    def __enter__(self) -> "Supervisor":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self._stopping.set())
        return self

    def __exit__(self, *_: object) -> None:
        """Stops the groups in reverse, since later ones depend on earlier ones."""
        for group in reversed(self._groups):
            deadline = time.monotonic() + STOP_GRACE_SECONDS
            for child in group:
                child.process.terminate()
            for child in group:
                child.await_end(deadline)

    def start(self, *children: Child) -> None:
        group = [child for child in children if child.is_needed()]
        self._unneeded += [child for child in children if child not in group]
        for child in group:
            child.start()
        self._groups += [group] if group else []

    def watch(self) -> None:
        while not self._stopping.wait(PATROL_SECONDS):
            for group in self._groups:
                for child in group:
                    child.revive()
            waiting, self._unneeded = self._unneeded, []
            self.start(*waiting)


def require_private_redis(socket: Path) -> None:
    if not shutil.which("redis-server"):
        raise OSError("redis-server is not installed")
    if len(bytes(socket)) > LONGEST_SOCKET_PATH:
        raise OSError(f"{socket} is too long for a socket: give FLAGPANEL_DATA_DIR a shorter path")


def redis(socket: Path) -> Child:
    # It keeps nothing on disk: the database knows what is queued, and the sweep tells Redis again.
    options = ["--port", "0", "--save", "", "--loglevel", "warning"]
    # The socket's name is relative, since Redis repeats it in replies that a space would garble.
    options += ["--dir", str(socket.parent), "--unixsocket", socket.name, "--unixsocketperm", "700"]
    # It refuses to start under a locale that is not installed.
    return Child("Redis", ["redis-server", *options], environment={"LC_ALL": "C"}, is_quiet=True)


def web(bind: str) -> Child:
    options = ["--config", "python:flagpanel.workers.web", "--bind", bind]
    return Child("The web server", [sys.executable, "-P", "-m", "gunicorn", *options])


def workers(count: int | None) -> list[Child]:
    """With no count, one for each core, as far as the memory goes."""
    if count is None:
        count = min(len(os.sched_getaffinity(0)), MOST_DEFAULT_WORKERS, memory.most_workers())
    elif count > memory.most_workers():
        log.warning("%s workers may run out of memory. There is room for %s", count, memory.most_workers())
    command = [sys.executable, "-P", "-m", "django", "one_worker"]
    environment = {memory.WORKERS_VARIABLE: str(count)}
    graders = [Child(f"Worker {number}", command, environment) for number in range(1, count + 1)]
    mail = [Child("The mail worker", [*command, "--mail"])] if settings.EMAIL_URL else []
    webhooks = Child("The webhook worker", [*command, "--webhooks"], awaits="webhooks")
    return [*graders, *mail, webhooks] if count else []
