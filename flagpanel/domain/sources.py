"""A submission's files, as one member of staff may read them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import filterfalse
from pathlib import PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.core.files.storage import default_storage

from flagpanel import access
from flagpanel.models import Submission, User
from grading.repository.secrets import Secrets, secrets_in
from grading.text import decode

LEFT_OUT = "left-out.txt"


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
        self._archive = archive
        self._secrets = secrets_of(submission.files.name)
        self._hide_name = access.name_hider(reader, submission.candidate)

    def blot(self, text: str) -> str:
        return self._hide_name(self._secrets.mask(text))

    @cached_property
    def files(self) -> dict[str, Source]:
        files: dict[str, Source] = {}
        for entry in filterfalse(ZipInfo.is_dir, self._archive.infolist()):
            path = self.blot(entry.filename)
            if path in files:  # two paths can differ only in what was blotted out
                path = f"{path}~{len(files)}"
            files[path] = Source(path, entry)
        return files

    def text(self, source: Source) -> str | None:
        text = _text(self._archive, source.entry)
        return text and self.blot(text)

    def pack(self, into: IO[bytes]) -> None:
        """Nothing can be blotted out of a picture or a database, so only text is packed."""
        left_out = []
        with ZipFile(into, "w", ZIP_DEFLATED) as copy:
            for source in self.files.values():
                if (text := self.text(source)) is None:
                    left_out.append(source.path)
                    continue
                entry = ZipInfo(source.path)
                entry.external_attr = source.entry.external_attr
                copy.writestr(entry, text, ZIP_DEFLATED)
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
    """A secret in one file is masked in all, so every file is read, once for each process."""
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
