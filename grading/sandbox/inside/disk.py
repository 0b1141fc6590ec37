"""The sandbox's files. The init handles them from inside, where no link can lead to the host."""

# ruff: noqa: PTH103, PTH108, PTH116, PTH120, PTH123, PTH211

import os
import stat
from _blake2 import blake2b

WRITABLE = ("/", "/dev/shm")
HASHED_BYTES = 1 << 20


def write(files: dict[str, tuple[bytes, int]], links: dict[str, str], folders: list[str]) -> None:
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    for path, (data, mode) in files.items():
        _make_room(path)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
    for path, target in links.items():
        _make_room(path)
        os.symlink(target, path)


def _make_room(path: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if os.path.lexists(path):
        os.unlink(path)


def read(path: str, most: int) -> bytes | None:
    try:
        with open(_open_unnoticed(path), "rb") as file:
            status = os.fstat(file.fileno())
            return file.read(min(most, status.st_size)) if stat.S_ISREG(status.st_mode) else None
    except OSError:
        return None


def _open_unnoticed(path: str) -> int:
    """Leaves the access time alone, so that `Reads` sees only the program's reads."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        return os.open(path, flags | os.O_NOATIME)
    except PermissionError:  # the flag is for a file's owner
        return os.open(path, flags)


class Reads:
    """Tells by access times which files get read. They are held open, as the program may replace them."""

    def __init__(self) -> None:
        self.files: dict[str, int] = {}

    def watch(self, paths: list[str]) -> list[str]:
        while self.files:
            os.close(self.files.popitem()[1])
        for path in paths:
            try:
                os.utime(path, ns=(0, os.lstat(path).st_mtime_ns), follow_symlinks=False)
                self.files[path] = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            except OSError:
                continue
        return list(self.files)

    def seen(self) -> list[str]:
        return [path for path, file in self.files.items() if os.fstat(file).st_atime_ns]


def snapshot() -> dict[str, tuple[int, str]]:
    found = {}
    devices = {os.stat(place).st_dev for place in WRITABLE}
    folders = list(WRITABLE)
    while folders:
        for path, status in _entries(folders.pop()):
            if status.st_dev not in devices:
                continue
            if stat.S_ISDIR(status.st_mode):
                folders.append(path)
            elif stat.S_ISREG(status.st_mode):
                found[path] = status.st_size, _digest(path, status)
    return found


def _entries(folder: str) -> list[tuple[str, os.stat_result]]:
    found = []
    try:
        for entry in os.scandir(folder):
            try:
                found.append((entry.path, entry.stat(follow_symlinks=False)))
            except FileNotFoundError:  # the program is still running, and has just moved it
                continue
    except OSError:
        return []
    return found


def _digest(path: str, status: os.stat_result) -> str:
    # Sparse files and hard links make size free, so past the first part the time of change stands in.
    rest = str(status.st_mtime_ns) if status.st_size > HASHED_BYTES else ""
    return blake2b((read(path, HASHED_BYTES) or b"") + rest.encode(), digest_size=12).hexdigest()


def count() -> int:
    usages = [os.statvfs(place) for place in WRITABLE]
    return sum(usage.f_files - usage.f_ffree for usage in usages)


def is_full() -> bool:
    return os.statvfs("/").f_bavail == 0
