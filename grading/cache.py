"""The folder in which a machine's workers share what they have fetched."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
