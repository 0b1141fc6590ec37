"""The command line of each child process."""

import logging
import os
import shutil
import sys
from pathlib import Path

from django.conf import settings

from flagpanel.processes.supervisor import Child
from grading.sandbox import memory

MOST_DEFAULT_WORKERS = 4
LONGEST_SOCKET_PATH = 107

log = logging.getLogger(__name__)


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
    options = ["--config", "python:flagpanel.processes.web", "--bind", bind]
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
    return (
        [*graders, Child("The mail worker", [*command, "--mail"])]
        if count and settings.EMAIL_URL
        else graders
    )
