"""The sandbox's files. The init handles them from inside, where no link can lead to the host."""

# ruff: noqa: PTH101, PTH103, PTH108, PTH112, PTH114, PTH115, PTH116, PTH120, PTH123, PTH211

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


def copy(original: str, place: str, as_links: bool) -> None:
    """Copies a folder with its times, by which build tools tell what is up to date."""
    os.makedirs(place, exist_ok=True)
    for name, mode, changed, size, target in listing(original) or ():
        source, path = f"{original}/{name}", f"{place}/{name}"
        if stat.S_ISDIR(mode):
            os.makedirs(path, exist_ok=True)
        elif os.path.lexists(path):
            continue
        elif target or as_links:
            os.symlink(target or source, path)
        else:
            with open(source, "rb") as old, open(path, "wb") as new:
                while size > 0 and (sent := os.sendfile(new.fileno(), old.fileno(), None, size)):
                    size -= sent
            os.chmod(path, stat.S_IMODE(mode))
            os.utime(path, ns=(changed, changed))


def listing(top: str) -> list[tuple[str, int, int, int, str]] | None:
    """The name, mode, time, size and link target of all in a folder, each folder before its contents."""
    if os.path.islink(top) or not os.path.isdir(top):
        return None
    found, folders = [], [top]
    while folders:
        for path, status in _entries(folders.pop()):
            mode = status.st_mode
            if stat.S_ISDIR(mode):
                folders.append(path)
            if stat.S_ISDIR(mode) or stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                target = os.readlink(path) if stat.S_ISLNK(mode) else ""
                found.append((path[len(top) + 1 :], mode, status.st_mtime_ns, status.st_size, target))
    return found


def read_parts(parts: list[tuple[str, int, int]]) -> list[bytes]:
    """For each path, offset and length, those bytes. A file that cannot be read gives none."""
    found = []
    for path, offset, length in parts:
        try:
            with open(_open_unnoticed(path), "rb") as file:
                file.seek(offset)
                found.append(file.read(length))
        except OSError:
            found.append(b"")
    return found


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
