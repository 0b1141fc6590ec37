"""Decides, entry by entry, what is kept, what is left out and what ends the upload."""

import re
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path, PurePosixPath

from grading.errors import Refused
from grading.intake import limits
from grading.intake.entries import TOO_MANY_ENTRIES, Entry

# Left out without a word, so that the report is the same with them and without.
JUNK = frozenset(
    {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".idea"}
    | {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}
)
JUNK_PREFIXES = ("._", "~$", ".~lock.")
INSTALLED = frozenset({"node_modules", ".venv", "venv", "site-packages", ".tox", ".nox", ".hg", ".svn"})
ENVIRONMENT_PARTS = ("pyvenv.cfg", "bin", "Scripts", "include", "lib64")
# All that git is given of a .git folder. Its configuration, hooks and alternates never reach the disk.
GIT_DATA = re.compile(
    r"HEAD|packed-refs|shallow|refs/(heads/.+|stash)|objects/([0-9a-f]{2}/[0-9a-f]+|pack/[\w-]+\.(pack|idx))"
)


class Drop(StrEnum):
    ESCAPES = "a path may not lead outside the upload"
    NOT_PLAIN = "links and special files are not kept"
    TOO_DEEP = f"a path may be at most {limits.MAX_PATH_DEPTH} folders deep"
    TOO_LONG = f"a name may have at most {limits.MAX_NAME_BYTES} bytes, and a path {limits.MAX_PATH_BYTES:,}"
    DUPLICATE = "two entries may not share a path"


Files = dict[PurePosixPath, bytes]


@dataclass
class EntryFilter:
    files: Files = field(default_factory=dict)
    git_files: Files = field(default_factory=dict)
    git_settings: Files = field(default_factory=dict)  # only searched for secrets
    folders: set[PurePosixPath] = field(default_factory=set)
    left_out: set[str] = field(default_factory=set)
    dropped: dict[Drop, list[PurePosixPath]] = field(default_factory=lambda: defaultdict(list))
    history_too_large: bool = False
    kept_bytes: int = 0
    git_bytes: int = 0

    @property
    def has_several_repositories(self) -> bool:
        return sum(path.parts[-2:] == (".git", "HEAD") for path in self.git_files) > 1

    def take(self, entries: Iterable[Entry]) -> "EntryFilter":
        for count, entry in enumerate(entries, 1):
            if count > limits.MAX_ENTRIES:
                raise Refused(TOO_MANY_ENTRIES)
            self._sort(entry)
        self._leave_out_environments()
        self._drop_files_named_like_folders()
        return self

    def _sort(self, entry: Entry) -> None:
        name = _readable(entry.name[: 4 * limits.MAX_PATH_BYTES])  # beyond that it is too long in any case
        path = PurePosixPath(name)
        if not JUNK.isdisjoint(path.parts) or path.name.startswith(JUNK_PREFIXES) or not path.parts:
            return
        if installed := next((part for part in path.parts if part in INSTALLED), None):
            self.left_out.add(installed)
        elif stat.S_ISDIR(entry.kind):
            has_room = len(self.folders) < limits.MAX_KEPT_FILES
            if has_room and ".git" not in path.parts and not _fault(name, path, entry):
                self.folders.add(path)
        elif reason := _fault(name, path, entry):
            self.dropped[reason].append(path)
        elif ".git" in path.parts:
            self._keep_history(path, entry)
        else:
            self._keep(path, entry)

    def _keep(self, path: PurePosixPath, entry: Entry) -> None:
        if path in self.files:
            self.dropped[Drop.DUPLICATE].append(path)  # the later one wins, as in tar and unzip
        elif len(self.files) == limits.MAX_KEPT_FILES:
            raise over_limit(f"{limits.MAX_KEPT_FILES:,} files")
        self.kept_bytes += entry.size
        if self.kept_bytes > limits.MAX_KEPT_BYTES:
            raise over_limit(f"{limits.megabytes(limits.MAX_KEPT_BYTES)} once unpacked")
        self.files[path] = entry.read()

    def _keep_history(self, path: PurePosixPath, entry: Entry) -> None:
        self.left_out.add(".git")
        inside = "/".join(path.parts[path.parts.index(".git") + 1 :])
        kept = (
            self.git_settings
            if inside == "config"
            else self.git_files
            if GIT_DATA.fullmatch(inside)
            else None
        )
        if self.history_too_large or kept is None:
            return
        self.git_bytes += entry.size
        if self.git_bytes > limits.MAX_HISTORY_BYTES or len(self.git_files) == limits.MAX_HISTORY_FILES:
            self.history_too_large = True
            self.git_files.clear()
        else:
            kept[path] = entry.read()

    def _leave_out_environments(self) -> None:
        """A virtual environment can have any name; its marker file gives it away."""
        roots = {path.parent for path in self.files if path.name == "pyvenv.cfg"}
        if not (made := {root / name for root in roots for name in ENVIRONMENT_PARTS}):
            return

        def is_own(path: PurePosixPath) -> bool:
            return made.isdisjoint([path, *path.parents])

        self.files = {path: data for path, data in self.files.items() if is_own(path)}
        self.dropped[Drop.NOT_PLAIN] = list(filter(is_own, self.dropped[Drop.NOT_PLAIN]))

    def _drop_files_named_like_folders(self) -> None:
        for path in sorted(folders_of(self.files) & self.files.keys()):
            self.dropped[Drop.DUPLICATE].append(path)
            del self.files[path]


def folders_of(files: Files) -> set[PurePosixPath]:
    return {folder for parent in {path.parent for path in files} for folder in (parent, *parent.parents)}


def write_files(files: Files, into: Path) -> None:
    into.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        target = into / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)


def _readable(name: str) -> str:
    name = unicodedata.normalize("NFC", name).replace("\\", "/")
    return name if name.isprintable() else "".join(char if char.isprintable() else "_" for char in name)


def _fault(name: str, path: PurePosixPath, entry: Entry) -> Drop | None:
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", name):
        return Drop.ESCAPES
    if entry.kind not in (stat.S_IFREG, stat.S_IFDIR):
        return Drop.NOT_PLAIN
    if len(path.parts) - 1 > limits.MAX_PATH_DEPTH:
        return Drop.TOO_DEEP
    longest = max(len(part.encode()) for part in path.parts)
    return (
        Drop.TOO_LONG
        if len(name.encode()) > limits.MAX_PATH_BYTES or longest > limits.MAX_NAME_BYTES
        else None
    )


def over_limit(limit: str) -> Refused:
    return Refused(
        f"The upload holds more than {limit}, which is the limit. "
        "Remove build output and large data files, and send it again."
    )
