"""How many workers and sandboxes fit in this machine's memory, if every submission takes all that it may."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grading.sandbox.outcome import MB, Limits

SANDBOX = Limits().memory + Limits().disk + 32 * MB  # its disk is in memory, as are /dev/shm and its init
WORKER = 300 * MB
SERVER = 1024 * MB  # the web server, Redis, and uploads being unpacked
WORKERS_VARIABLE = "FLAGPANEL_WORKERS_HERE"  # how a worker learns how many share the machine


def most_workers() -> int:
    return max(1, (available() - SERVER) // (WORKER + SANDBOX))


def most_sandboxes() -> int:
    """How many this process may have open at once."""
    share = (available() - SERVER) // int(os.environ.get(WORKERS_VARIABLE, 1))
    return max(1, (share - WORKER) // SANDBOX)


def available(root: Path = Path("/")) -> int:
    """The machine's memory in bytes, or the lowest limit that systemd or a container has set above us."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _limit_files(root):
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(path.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    names = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # cgroups v2 and v1
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in names:
                group = Path(path.lstrip("/"))
                for folder in (group, *group.parents):
                    yield root / "sys/fs/cgroup" / controller / folder / names[controller]
