"""The cache of what installers made and of what the relay downloaded, shared by a machine's workers."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from grading.cache import cache_folder, locked
from grading.errors import GraderError
from grading.sandbox.outcome import MB

# An install that failed is tried again after this long, in case the registry has gained what it lacked.
FAILED_SECONDS = 3600
DEFAULT_CACHE_MB = 5_000
IN_USE_SECONDS = 2 * 3600  # longer than any run, whose sandboxes have the install mounted
POLL_SECONDS = 0.2
INSTALLS, DOWNLOADS = "installs", "downloads"
ENTRY_NAME = re.compile(r"[0-9a-f]{24}|[0-9a-f]{64}")


@dataclass
class Entry:
    folder: Path
    ok: bool
    log: str
    versions: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)  # in the sandbox, of the folders that were kept

    def path(self, place: str) -> Path:
        return self.folder / _name(place)


def lookup(key: str) -> Entry | None:
    home = cache_folder() / INSTALLS / key
    try:
        _mark_used(home)
        record = _record(home)
    except OSError as error:
        raise unwritable(error) from error
    if not record or not (record["entry"]["ok"] or time.time() - record["time"] < FAILED_SECONDS):
        return None
    entry = Entry(**record["entry"] | {"folder": home / record["entry"]["folder"]})
    return entry if entry.folder.is_dir() else None


def made_once(key: str, make: Callable[[Path], Entry]) -> Entry:
    """The entry under a key. `make` fills a new folder with it, unless some worker has done so."""
    home, limit = cache_folder() / INSTALLS / key, _cache_limit()
    try:
        try:
            _mark_used(home)
            with locked(home):
                return lookup(key) or _made(home, make)
        finally:  # after a failure too, which a full disk may have caused
            _evict(limit)
    except OSError as error:
        raise unwritable(error) from error


@contextmanager
def turn(most: int, checkpoint: Callable[[], None]) -> Iterator[None]:
    """Waits until fewer than `most` installs are running on this machine, and holds a place among them."""
    while True:
        for number in range(most):
            with (cache_folder() / f"install-{number}.lock").open("w") as place:
                try:
                    fcntl.flock(place, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                yield
                return
        checkpoint()
        time.sleep(POLL_SECONDS)


def download(request: str) -> Path:
    """Where the answer to a request is kept, if it is."""
    home = cache_folder() / DOWNLOADS / _name(request)
    _mark_used(home)
    return home / "body"


def is_fresh(file: Path, seconds: float | None) -> bool:
    return file.is_file() and (seconds is None or _idle_seconds(file) < seconds)


def keep_download(whole: Path, file: Path, address: str) -> None:
    """Moves a finished download into place, with the address from which it came in the end."""
    whole.with_name("origin").write_text(address)
    whole.with_name("origin").replace(file.with_name("origin"))
    whole.replace(file)


def origin(file: Path) -> str:
    return file.with_name("origin").read_text()


def unwritable(error: OSError) -> GraderError:
    return GraderError(
        f"Dependencies could not be stored ({error.strerror}). Set FLAGPANEL_CACHE_DIR to a writable folder."
    )


def _made(home: Path, make: Callable[[Path], Entry]) -> Entry:
    for earlier in home.glob("*/"):
        if _idle_seconds(earlier) > FAILED_SECONDS + IN_USE_SECONDS:
            shutil.rmtree(earlier)
    # A new folder each time, since a running sandbox may have the one before it mounted.
    folder = home / os.urandom(4).hex()
    folder.mkdir()
    try:
        entry = make(folder)
    except BaseException:
        shutil.rmtree(folder)
        raise
    record = {"entry": asdict(entry) | {"folder": folder.name}, "time": time.time(), "bytes": _size(home)}
    (home / "record.json").write_text(json.dumps(record))
    return entry


def _name(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _cache_limit() -> int:
    megabytes = os.environ.get("FLAGPANEL_CACHE_MB", "").strip() or str(DEFAULT_CACHE_MB)
    if not megabytes.isdecimal():
        raise GraderError(f"FLAGPANEL_CACHE_MB must be a whole number of megabytes, not “{megabytes}”.")
    return int(megabytes) * MB


def _record(home: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((home / "record.json").read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def _mark_used(home: Path) -> None:
    # Under the cache's lock, so that another worker's eviction comes wholly before this or sees the mark.
    with locked(cache_folder()), suppress(FileNotFoundError):
        os.utime(home)


def _idle_seconds(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _evict(limit: int) -> None:
    """Deletes the installs and downloads that were used longest ago, until the rest fit in `limit` bytes."""
    with locked(cache_folder()):
        homes = [path for path in cache_folder().glob("*/*/") if ENTRY_NAME.fullmatch(path.name)]
        sizes = {home: _record(home).get("bytes") or _size(home) for home in homes}
        excess = sum(sizes.values()) - limit
        for home in sorted(homes, key=_idle_seconds, reverse=True):
            if excess <= 0 or _idle_seconds(home) < IN_USE_SECONDS:
                break
            # The record goes first, so that a kill here cannot leave half an install on offer.
            (home / "record.json").unlink(missing_ok=True)
            shutil.rmtree(home, ignore_errors=True)
            excess -= sizes[home]


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        with suppress(FileNotFoundError):  # another worker is still moving files
            total += sum(Path(parent, name).lstat().st_size for name in names)
    return total
