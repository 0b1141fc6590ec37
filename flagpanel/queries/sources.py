"""A submission's files as one member of staff may read them, and the differences between two versions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import Match, SequenceMatcher
from functools import cached_property, lru_cache
from itertools import filterfalse
from pathlib import PurePosixPath
from time import process_time
from typing import IO, Literal, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.core.files.storage import default_storage

from flagpanel import access
from flagpanel.models import Comment, Submission, User
from grading.code.secrets import Secrets, secrets_in
from grading.text import decode

LEFT_OUT = "left-out.txt"

# A project is judged on its looks, so these are passed on, though nothing in them can be masked.
MEDIA = {
    **{f".{kind}": f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif")},
    **{".jpg": "image/jpeg", ".ico": "image/x-icon", ".svg": "image/svg+xml", ".pdf": "application/pdf"},
    **{f".{kind}": f"video/{kind}" for kind in ("mp4", "webm")},
    **{f".{kind}": f"font/{kind}" for kind in ("woff", "woff2", "ttf", "otf")},
}

MOST_LINES = 10_000  # shown on one page, over all files
MOST_BYTES = 2 * 1024 * 1024  # of one file
MATCHING_SECONDS = 2


@dataclass(frozen=True)
class Source:
    path: str  # as shown, so with any hidden name blotted out
    entry: ZipInfo

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def size(self) -> int:
        return self.entry.file_size


class Sources:
    """Every path and text that leaves here has its secrets masked, and a hidden name blotted out."""

    def __init__(self, archive: ZipFile, submission: Submission, reader: User) -> None:
        self._archive, self._submission, self._reader = archive, submission, reader
        self._secrets = secrets_of(submission.files.name)
        self._hide_name = access.name_hider(reader, submission.candidate)

    def mask(self, text: str) -> str:
        return self._hide_name(self._secrets.mask(text))

    @cached_property
    def files(self) -> dict[str, Source]:
        files: dict[str, Source] = {}
        for entry in filterfalse(ZipInfo.is_dir, self._archive.infolist()):
            path = self.mask(entry.filename)
            if path in files:  # two paths can differ only in what was blotted out
                path = f"{path}~{len(files)}"
            files[path] = Source(path, entry)
        return files

    def text(self, source: Source) -> str | None:
        text = _text(self._archive, source.entry)
        return text and self.mask(text)

    def media_type(self, source: Source) -> str | None:
        """For a picture, a document or the like that the reader may have as it is."""
        is_project = self._submission.exercise.spec.project
        return MEDIA.get(PurePosixPath(source.entry.filename).suffix.lower()) if is_project else None

    def data(self, source: Source) -> bytes | None:
        """A file as it may be downloaded, if it may."""
        media_type = self.media_type(source)
        # A PDF may read as text, and would not survive being treated as such.
        if media_type != "application/pdf" and (text := self.text(source)) is not None:
            return text.encode()
        return self._archive.read(source.entry) if media_type else None

    def comments(self, source: Source | None) -> tuple[list[Comment], list[Comment]]:
        """The line comments that the reader may see, masked: all of them, and those on this file."""
        every = list(access.comments(self._reader, self._submission))
        here = [comment for comment in every if source and comment.path == source.entry.filename]
        for comment in every:
            comment.path, comment.text = self.mask(comment.path), self.mask(comment.text)
        return every, here

    def pack(self, into: IO[bytes]) -> None:
        """Writes a zip of the masked text files and any media. The rest cannot be masked, so is left out."""
        left_out = []
        with ZipFile(into, "w", ZIP_DEFLATED) as copy:
            for source in self.files.values():
                if (data := self.data(source)) is None:
                    left_out.append(source.path)
                    continue
                entry = ZipInfo(source.path)
                entry.external_attr = source.entry.external_attr
                copy.writestr(entry, data, ZIP_DEFLATED)
            if left_out:
                copy.writestr(
                    LEFT_OUT, "\n".join(["These files are not text, so they were left out:", *left_out])
                )
        into.seek(0)


@contextmanager
def opened(submission: Submission, reader: User) -> Iterator[Sources]:
    with stored_zip(submission.files.name) as archive:
        yield Sources(archive, submission, reader)


@contextmanager
def stored_zip(name: str) -> Iterator[ZipFile]:
    with default_storage.open(name) as file, ZipFile(file) as archive:
        yield archive


@lru_cache(maxsize=32)
def secrets_of(stored_name: str) -> Secrets:
    """The secrets in any file of a stored submission, so that each can be masked in all of them."""
    with stored_zip(stored_name) as archive:
        return Secrets(
            secret
            for entry in archive.infolist()
            for secret in secrets_in(entry.filename, _text(archive, entry) or "")
        )


def _text(archive: ZipFile, entry: ZipInfo) -> str | None:
    text = decode(archive.read(entry))
    if text is None or "\0" in text[:8000]:  # git's rule for what is binary
        return None
    return text.replace("\r\n", "\n")


class Line(NamedTuple):
    kind: Literal["same", "added", "removed"]
    before: int | None
    after: int | None
    text: str


@dataclass
class Change:
    path: str
    kind: Literal["added", "removed", "changed"]
    hunks: list[list[Line]] = field(default_factory=list)
    not_shown: str = ""  # why

    @property
    def lines(self) -> list[Line]:
        return [line for hunk in self.hunks for line in hunk]

    @property
    def added(self) -> int:
        return sum(line.kind == "added" for line in self.lines)

    @property
    def removed(self) -> int:
        return sum(line.kind == "removed" for line in self.lines)


def changes_between(before: Sources, after: Sources) -> Iterator[Change]:
    room, deadline = MOST_LINES, process_time() + MATCHING_SECONDS
    for path in sorted(before.files.keys() | after.files.keys()):
        old, new = before.files.get(path), after.files.get(path)
        if old and new and (old.entry.CRC, old.size) == (new.entry.CRC, new.size):
            continue
        change = Change(path, "changed" if old and new else "added" if new else "removed")
        old_lines, new_lines = _lines(before, old, after), _lines(after, new, before)
        if old_lines is None or new_lines is None:
            change.not_shown = "It is not text, or is too large to compare."
        elif sum(map(len, hunks := _hunks(old_lines, new_lines, deadline))) > room:
            change.not_shown = f"It would take this page past {MOST_LINES:,} lines."
        else:
            change.hunks = hunks
            room -= len(change.lines)
        yield change


def _lines(sources: Sources, source: Source | None, other: Sources) -> list[str] | None:
    """What only the other version gives away as a secret is masked here too."""
    if source is None:
        return []
    text = sources.text(source) if source.size <= MOST_BYTES else None
    return None if text is None else other.mask(text).removesuffix("\n").split("\n")


def _hunks(old: list[str], new: list[str], deadline: float) -> list[list[Line]]:
    class Matcher(SequenceMatcher[str]):
        """difflib can take cubic time. Past the deadline, what is left reads as replaced whole."""

        def find_longest_match(
            self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
        ) -> Match:
            if process_time() > deadline:
                return Match(alo, blo, 0)
            return super().find_longest_match(alo, ahi, blo, bhi)

    def lines(tag: str, old_from: int, old_to: int, new_from: int, new_to: int) -> Iterator[Line]:
        if tag == "equal":
            shift = new_from - old_from
            yield from (Line("same", n + 1, n + 1 + shift, old[n]) for n in range(old_from, old_to))
        else:
            yield from (Line("removed", n + 1, None, old[n]) for n in range(old_from, old_to))
            yield from (Line("added", None, n + 1, new[n]) for n in range(new_from, new_to))

    groups = Matcher(None, old, new).get_grouped_opcodes()
    return [[line for opcode in group for line in lines(*opcode)] for group in groups]
