"""How many workers, sandboxes and installs fit in this machine's memory, if each takes all that it may."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grading.sandbox.outcome import MB, Limits

INSTALL_LIMITS = Limits(memory=2048 * MB, processes=512, disk=2048 * MB, files=300_000)
# A sandbox's disk is in memory, as are /dev/shm and its init.
SANDBOX, INSTALL = (limits.memory + limits.disk + 32 * MB for limits in (Limits(), INSTALL_LIMITS))
WORKER = 300 * MB
SERVER = 1024 * MB  # the web server, Redis, and uploads being unpacked
WORKERS_VARIABLE = "FLAGPANEL_WORKERS_HERE"  # how a worker learns how many share the machine


def most_workers() -> int:
    return max(1, _for_workers() // (WORKER + SANDBOX))


def most_sandboxes() -> int:
    """How many this process may have open at once."""
    return max(1, (_for_workers() // _workers_here() - WORKER) // SANDBOX)


def most_installs() -> int:
    """How many may run at once on this machine. A worker that installs has no other sandbox open."""
    held = most_sandboxes() * SANDBOX
    spare = available() - SERVER - _workers_here() * (WORKER + held)
    return max(1, spare // (INSTALL - held)) if held < INSTALL else max(1, available() // INSTALL)


def _for_workers() -> int:
    """What is left beside the server, and beside one install in the place of a sandbox."""
    return available() - SERVER - (INSTALL - SANDBOX)


def _workers_here() -> int:
    return int(os.environ.get(WORKERS_VARIABLE, 1))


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
