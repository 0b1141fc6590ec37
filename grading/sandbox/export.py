"""Writes a folder of a sandbox to the host. Links are made last, so nothing is ever written through one."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from grading.sandbox.outcome import MB

BATCH_BYTES = 16 * MB
MOST_LEVELS, MOST_NAME_BYTES = 100, 2000  # beyond these, the host could not walk or delete it

Entry = tuple[str, int, int, int, str]  # as the init lists them: name, mode, time, size and link target
Part = tuple[str, int, int]  # a file's path in the sandbox, an offset and a length


def write(
    listing: list[Entry], top: str, target: Path, read: Callable[[list[Part]], list[bytes]], most_bytes: int
) -> bool:
    """Returns False, having written nothing, if sparse files or hard links make it over `most_bytes`."""
    entries = [
        entry
        for entry in listing
        if entry[0].count("/") < MOST_LEVELS and len(os.fsencode(entry[0])) < MOST_NAME_BYTES
    ]
    files = [entry for entry in entries if stat.S_ISREG(entry[1])]
    if sum(size for _, _, _, size, _ in files) > most_bytes:
        return False
    for name in ("", *(name for name, mode, *_ in entries if stat.S_ISDIR(mode))):
        (target / name).mkdir()
        (target / name).chmod(0o755)  # a sandbox's user reads it, whatever our umask
    for batch in _batches(files, top):
        for (path, _, _), data in zip(batch, read(batch), strict=True):
            with (target / path[len(top) + 1 :]).open("ab") as file:
                file.write(data)
    for name, mode, changed, _, _ in files:
        (target / name).chmod(0o755 if mode & stat.S_IXUSR else 0o644)
        os.utime(target / name, ns=(changed, changed))
    for name, mode, _, _, destination in entries:
        if stat.S_ISLNK(mode):
            (target / name).symlink_to(destination)
    return True


def _batches(files: list[Entry], top: str) -> Iterator[list[Part]]:
    batch: list[Part] = []
    held = 0
    for name, _, _, size, _ in files:
        for offset in range(0, size or 1, BATCH_BYTES):
            batch.append((f"{top}/{name}", offset, length := min(BATCH_BYTES, size - offset)))
            if (held := held + length) >= BATCH_BYTES:
                yield batch
                batch, held = [], 0
    yield batch
