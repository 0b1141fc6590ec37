"""Hard limits for each sandbox, where a cgroup (version 2) has been delegated to flagpanel.

Any other cgroup belongs to whoever made it, and is left alone even if it could be written.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from grading.sandbox.outcome import MB, Limits

OWN = "flagpanel"  # a cgroup that hands out controllers may hold no process, so ours move into this child
SPARE_BYTES, SPARE_PROCESSES = 64 * MB, 8  # for bubblewrap, the init and /dev/shm


def delegated(root: Path = Path("/")) -> Path | None:
    """The cgroup that the operator has named, or ours if systemd has marked it as delegated."""
    if named := os.environ.get("FLAGPANEL_CGROUP", "").strip():
        return Path(named)
    with suppress(OSError, IndexError):
        path = re.findall(r"(?m)^0::/(.+)", (root / "proc/self/cgroup").read_text())[0]
        folder = root / "sys/fs/cgroup" / path.removesuffix(f"/{OWN}")
        return folder if os.getxattr(folder, "user.delegate") == b"1" else None
    return None


class Cgroup:
    """One sandbox's. Raises OSError if it cannot be made."""

    def __init__(self, parent: Path, limits: Limits) -> None:
        _prepare(parent)
        self._folder = parent / f"sandbox-{os.getpid()}-{os.urandom(4).hex()}"
        self._kills = 0
        self._folder.mkdir()
        # Its disk is in memory, and is charged to it too.
        (self._folder / "memory.max").write_text(str(limits.memory + limits.disk + SPARE_BYTES))
        (self._folder / "pids.max").write_text(str(limits.processes + SPARE_PROCESSES))
        with suppress(OSError):  # a kernel without swap has no such file
            (self._folder / "memory.swap.max").write_text("0")

    def take(self, pid: int) -> None:
        """Moves in a process, then the child that it may have made meanwhile."""
        _move(str(pid), self._folder)
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            _move(child, self._folder)

    def ran_out_of_memory(self) -> bool:
        """Whether the kernel has ended a process for that since this was last asked."""
        before = self._kills
        with suppress(OSError, IndexError):
            self._kills = int(re.findall(r"oom_kill (\d+)", (self._folder / "memory.events").read_text())[0])
        return self._kills > before

    def remove(self) -> None:
        with suppress(OSError):  # a process is still on its way out; a later sandbox clears it away
            self._folder.rmdir()


def confine(pid: int, limits: Limits) -> Cgroup | None:
    """Puts a new sandbox in a cgroup. Without one it has the init's limits alone, and `doctor` says why."""
    with suppress(OSError):
        if parent := delegated():
            cgroup = Cgroup(parent, limits)
            cgroup.take(pid)
            return cgroup
    return None


def _prepare(parent: Path) -> None:
    if not {"memory", "pids"} <= set((parent / "cgroup.subtree_control").read_text().split()):
        (parent / OWN).mkdir(exist_ok=True)
        for pid in (parent / "cgroup.procs").read_text().split():
            _move(pid, parent / OWN)
        (parent / "cgroup.subtree_control").write_text("+memory +pids")
    for left in parent.glob("sandbox-*-*"):
        if not Path("/proc", left.name.split("-")[1]).exists():
            with suppress(OSError):
                left.rmdir()


def _move(pid: str, folder: Path) -> None:
    with suppress(ProcessLookupError), (folder / "cgroup.procs").open("a") as file:
        file.write(f"{pid}\n")
