"""Finds the secrets in a submission, so that they can be reported once and shown nowhere."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from grading.code.credentials import hits
from grading.code.masking import Mask
from grading.report.checks import Location
from grading.text import decode

TEST_PATH = re.compile(r"(?:^|[/_.-])(?:tests?|specs?|fixtures?|conftest|mocks?|t(?=/))[/_.-]", re.IGNORECASE)
# Anyone can make up a value for a test; nobody makes up a vendor's format by accident.
GENERIC = {"key or token", "password", "password in a URL", "authorization header"}
MOST_LISTED = 100


class Secret(NamedTuple):
    location: Location
    kind: str
    value: str
    sure: bool


class Secrets:
    def __init__(self, found: Iterable[Secret]) -> None:
        remaining = iter(found)
        self.found = list(islice(remaining, MOST_LISTED))  # all are masked
        self._mask = Mask(secret.value for secret in chain(self.found, remaining))

    def __bool__(self) -> bool:
        return bool(self.found)

    def mask(self, text: str) -> str:
        """The text with a dot for each character of a secret, so that lines and offsets stay as they were."""
        return self._mask.apply(text)


def find_secrets(folder: Path) -> Secrets:
    return Secrets(secret for path, text in texts(folder) for secret in secrets_in(path, text))


def texts(folder: Path) -> Iterator[tuple[str, str]]:
    """Each file's path from the folder, and its text, in a fixed order."""
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not path.is_symlink() and (text := decode(path.read_bytes())):
            yield path.relative_to(folder).as_posix(), text


def secrets_in(path: str, text: str) -> Iterator[Secret]:
    in_test = bool(TEST_PATH.search(path))
    line, counted = 1, 0
    for hit in sorted(hits(path, text), key=lambda hit: hit.offset):
        line, counted = line + text.count("\n", counted, hit.offset), hit.offset
        doubtful = in_test and hit.kind in GENERIC
        if not doubtful or len(hit.value) >= 24:
            yield Secret(Location(path, line), hit.kind, hit.value, hit.sure and not doubtful)
