"""Installs dependencies into a cache, without running any of their code or obeying their configuration."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grading.cache import cache_folder, locked
from grading.errors import GraderError
from grading.languages.base import Project
from grading.sandbox.outcome import MB

MOST_PACKAGES = 300
MOST_BYTES = 1024 * MB
MOST_SECONDS = 300
MOST_RETRIES = 60  # a `pip freeze` of a whole laptop names dozens that no registry has
# An install that lacked a package is tried again after this long, in case the registry was at fault.
INCOMPLETE_SECONDS = 3600
DEFAULT_CACHE_MB = 5_000
IN_USE_SECONDS = 2 * 3600  # longer than any run, whose sandboxes have the install mounted
ENTRY_NAME = re.compile(r"[0-9a-f]{24}")

Wanted = dict[str, str]  # the versions asked for, by package name
Installed = tuple[Path | None, list[str]]  # the folder of the packages, and their exact versions
Build = Callable[[Path], tuple[list[str], bool]]  # fills FOLDER/packages; gives the versions, and if all came


class TooLarge(Exception):
    pass


@dataclass
class Installation:
    """One submission's dependencies: what to work them out from, and what has been installed so far."""

    folder: Path  # the submission's
    project: Project
    root: str  # the project's folder in a sandbox
    files: list[Path]  # the project's and those of the folders above it, where a manifest may also sit
    commands: str  # that a person gave
    pinned: dict[str, list[str]]  # the versions of an earlier run, by kind
    notices: list[str]
    versions: dict[str, list[str]] = field(default_factory=dict)
    folders: dict[str, Path | None] = field(default_factory=dict)

    def once(self, kind: str, install: Callable[["Installation"], Installed]) -> Path | None:
        """The folder that holds one kind of package, if there are any."""
        if kind not in self.folders:
            try:
                self.folders[kind], versions = install(self)
            except TooLarge:
                self.folders[kind], versions = None, []
                limit = f"{MOST_PACKAGES} packages or {MOST_BYTES // MB:,} MB"
                self.notices.append(
                    f"No {kind.title()} dependency was installed: they pass the limit of {limit}."
                )
            self.versions |= {kind: versions} if versions else {}
        return self.folders[kind]

    def text(self, names: str) -> str:
        """Of all the files whose names match a pattern."""
        return "\n".join(self.project.read(path) for path in self.files if re.fullmatch(names, path.name))

    def scripts(self) -> str:
        return "\n".join([self.commands, self.text(r"Procfile|package\.json|.*\.sh")])

    def with_guesses(self, wanted: Wanted, guessed: set[str]) -> Wanted:
        """Only well-known names may be guessed. Any other may be a typing slip that a stranger owns."""
        if unlisted := sorted(guessed - wanted.keys()):
            self.notices.append(f"Needed but in no manifest, so installed anyway: {', '.join(unlisted)}.")
        return wanted | dict.fromkeys(unlisted, "")

    def compare_locks(self, names: tuple[str, ...], installed: dict[str, str]) -> None:
        """Lock files are not obeyed, so a notice names each package that came at another version."""
        for path in (path for path in self.files if path.name in names):
            text = self.project.read(path)
            # Every format gives a package's version shortly after its name.
            others = [
                f"{name} {version}"
                for name, version in installed.items()
                if not re.search(rf"(?is){re.escape(name)}\W.{{0,400}}?\b{re.escape(version)}\b", text)
            ]
            if others:
                self.notices.append(
                    f"{path.name} was not followed, and these were used: {', '.join(others)}."
                )


def _cache_limit() -> int:
    megabytes = os.environ.get("FLAGPANEL_CACHE_MB", "").strip() or str(DEFAULT_CACHE_MB)
    if not megabytes.isdecimal():
        raise GraderError(f"FLAGPANEL_CACHE_MB must be a whole number of megabytes, not “{megabytes}”.")
    return int(megabytes) * MB


def fetch(runtime: str, wanted: Wanted, pinned: list[str], build: Build) -> tuple[Path, list[str]]:
    """The folder of installed packages and their exact versions, built only if no worker has done so yet."""
    if len(wanted) > MOST_PACKAGES:
        raise TooLarge
    try:
        first_run = _lookup(_entry(runtime, wanted, []))
        if first_run and pinned in ([], first_run[1]):
            return first_run
        limit = _cache_limit()
        try:
            return _build_once(_entry(runtime, wanted, pinned), build)
        finally:  # after a failure too, which a full disk may have caused
            _evict(limit)
    except OSError as error:
        raise GraderError(
            f"Dependencies could not be stored ({error.strerror}). "
            "Set FLAGPANEL_CACHE_DIR to a writable folder."
        ) from error


def _entry(runtime: str, wanted: Wanted, pinned: list[str]) -> Path:
    request = json.dumps([os.uname().machine, wanted, pinned], sort_keys=True)
    return cache_folder() / runtime / hashlib.sha256(request.encode()).hexdigest()[:24]


def _record(entry: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((entry / "record.json").read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def _mark_used(entry: Path) -> None:
    # Under the cache's lock, so that another worker's eviction comes wholly before this or sees the mark.
    with locked(cache_folder()), suppress(FileNotFoundError):
        os.utime(entry)


def _idle_seconds(folder: Path) -> float:
    return time.time() - folder.stat().st_mtime


def _lookup(entry: Path) -> tuple[Path, list[str]] | None:
    _mark_used(entry)
    if not (record := _record(entry)):
        return None
    packages = entry / record["folder"] / "packages"
    is_fresh = record["complete"] or time.time() - record["time"] < INCOMPLETE_SECONDS
    return (packages, record["versions"]) if is_fresh and packages.is_dir() else None


def _build_once(entry: Path, build: Build) -> tuple[Path, list[str]]:
    _mark_used(entry)
    with locked(entry):
        if found := _lookup(entry):
            return found
        for earlier in entry.glob("*/"):
            if _idle_seconds(earlier) > INCOMPLETE_SECONDS + IN_USE_SECONDS:
                shutil.rmtree(earlier)
        # A new folder each time, since a running sandbox may have the one before it mounted.
        folder = entry / os.urandom(4).hex()
        (folder / "scratch").mkdir(parents=True)
        try:
            versions, complete = build(folder)
        except BaseException:
            shutil.rmtree(folder)
            raise
        shutil.rmtree(folder / "scratch")
        (folder / "packages").mkdir(exist_ok=True)
        (folder / "packages").chmod(0o755)
        record = {"folder": folder.name, "versions": versions, "complete": complete, "time": time.time()}
        (entry / "record.json").write_text(json.dumps({**record, "bytes": _size(entry)}))
        return folder / "packages", versions


def _evict(limit: int) -> None:
    """Deletes the installs that were used longest ago, until the cache is within `limit` bytes."""
    with locked(cache_folder()):
        entries = [path for path in cache_folder().glob("*/*/") if ENTRY_NAME.fullmatch(path.name)]
        sizes = {entry: _record(entry).get("bytes") or _size(entry) for entry in entries}
        excess = sum(sizes.values()) - limit
        for entry in sorted(entries, key=_idle_seconds, reverse=True):
            if excess <= 0 or _idle_seconds(entry) < IN_USE_SECONDS:
                break
            # The record goes first, so that a kill here cannot leave half an install on offer.
            (entry / "record.json").unlink(missing_ok=True)
            shutil.rmtree(entry, ignore_errors=True)
            excess -= sizes[entry]


def settle(wanted: Wanted, attempt: Callable[[Wanted], str | None]) -> bool:
    """Installs as much of what is wanted as exists, and says whether that was all of it.

    `attempt` gives None, or the installer's account of what it could not find. The package at fault is tried
    at any version, then left out.
    """
    wanted = dict(wanted)
    for retry in range(MOST_RETRIES):
        complaint = attempt(wanted)
        if complaint is None:
            return retry == 0
        culprit = next(_suspects(complaint, wanted, attempt), None)
        if not culprit:
            break
        if wanted.pop(culprit):
            wanted[culprit] = ""
        if not wanted:
            break
    return False


def _suspects(complaint: str, wanted: Wanted, attempt: Callable[[Wanted], str | None]) -> Iterator[str]:
    """Those that the installer named or, where it named only what one of them needs, that fail alone."""
    yield from (word for word in re.findall(r"@?[\w./-]*\w", complaint) if word in wanted)
    yield from (name for name in list(wanted)[:MOST_RETRIES] if attempt({name: wanted[name]}) is not None)


def run(argv: list[str], folder: Path) -> tuple[int, str]:
    """Runs an installer with the operator's settings, in a folder that holds nothing of the candidate's."""
    output = folder / "scratch" / "output"
    with output.open("wb") as file:
        process = subprocess.Popen(
            argv,
            cwd=folder,
            env={**os.environ, "TMPDIR": str(folder / "scratch"), "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            umask=0o022,  # the sandbox's user reads what it writes
            start_new_session=True,
        )
    try:
        return _supervise(process, folder), output.read_text(errors="replace")
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _supervise(process: subprocess.Popen[bytes], folder: Path) -> int:
    deadline = time.monotonic() + MOST_SECONDS
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=3)
        if _size(folder) > MOST_BYTES:
            raise TooLarge
        if process.returncode is not None:
            return process.returncode
    raise registry_down(f"no answer within {MOST_SECONDS} seconds")


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        with suppress(FileNotFoundError):  # the installer is still moving files
            total += sum(Path(parent, name).lstat().st_size for name in names)
    return total


def registry_down(cause: str) -> GraderError:
    without_addresses = re.sub(r"\w+://\S+", "the registry", cause.strip())  # they can hold a password
    return GraderError(
        f"The dependencies could not be fetched ({without_addresses[:200]}). "
        "Check that the worker reaches its package registry, then grade again."
    )


def not_from_registry(manifest: Path, entries: list[str]) -> list[str]:
    shown = ", ".join(f"“{entry[:80]}”" for entry in entries[:5])
    more = f" and {len(entries) - 5:,} more" if len(entries) > 5 else ""
    reason = "only packages named in the registry are installed"
    return [f"Left out of {manifest.name}, as {reason}: {shown}{more}."] if entries else []
