"""The folder in which a machine's workers share what they have fetched or worked out."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile


def cache_folder() -> Path:
    chosen = os.environ.get("FLAGPANEL_CACHE_DIR")
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "flagpanel")
    return Path(chosen or default).expanduser().resolve()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and waits until no other process or thread holds it."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def digest(folder: Path) -> str:
    """Changes with any file in the folder."""
    whole = sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        whole.update(bytes(path.relative_to(folder)) + b"\0" + sha256(path.read_bytes()).digest())
    return whole.hexdigest()


def recall(key: str) -> bytes | None:
    with suppress(OSError):
        os.utime(_result(key).parent)  # what was used longest ago is evicted first
        return _result(key).read_bytes()
    return None


def remember(key: str, result: bytes) -> None:
    """For what can be worked out again, so a cache that cannot be written costs only time."""
    with suppress(OSError):
        (file := _result(key)).parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=file.parent, delete=False) as whole:
            whole.write(result)
        Path(whole.name).replace(file)


def _result(key: str) -> Path:
    return cache_folder() / "results" / sha256(key.encode()).hexdigest() / "result"
