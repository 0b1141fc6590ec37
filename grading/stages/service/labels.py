"""Keeps what differs from run to run out of the report: our random keys, and their times and names."""

import hashlib
import random
import re
from base64 import b64encode
from collections.abc import Collection
from string import ascii_lowercase

KEY_LENGTH = 12
KEY = re.compile(rf"[a-z]{{{KEY_LENGTH},}}", re.IGNORECASE)
TIMES = {
    r"(?:\d{4}-\d\d-\d\d|\d\d[/ ]\w{3}[/ ]\d{4})?[T :]?\b\d\d:\d\d:\d\d(?:[.,]\d+)?Z?": " [time]",
    r"\d{4}-\d\d-\d\dT[\d:.]+Z?|\b(?<!-[0-9a-f]{4}-)\d{10,}+(?:\.\d+)?(?![a-f])": "[time]",
    r"\b\d+(?:\.\d+)? ?ms\b": "[n] ms",
}
IDS = {
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{16,}|\b0x[0-9a-f]{8,}": "[id]",
    r"(?<=Debugger PIN: )[\d-]+": "[id]",
    r"(?:(?<=127\.0\.0\.1:)|(?<=127\.0\.0\.1', )|(?<=::1:))[3-6]\d{4}": "[port]",
}
# What stores add to a name by themselves, so that it is in nobody's source.
USUAL_WORDS = {
    *("submission", "home", "candidate", "tmp", "var", "lib", "log", "run", "cache", "data", "srv", "dev"),
    *("db", "dat", "dir", "bak", "pag", "wal", "shm", "journal", "lock", "nohup", "out", "instance", "key"),
}


class Keys:
    """Every random key of a run. They are letters only, so that an echoed key never reads as a number."""

    def __init__(self) -> None:
        self._labels: dict[str, str] = {}

    def fresh(self, name: str) -> str:
        key = "".join(random.SystemRandom().choices(ascii_lowercase, k=KEY_LENGTH))
        self._labels[key] = f"{{{name}}}"
        return key

    def found_in(self, text: str) -> set[str]:
        return {key for run in KEY.findall(text) for key in self._within(run)}

    def stored_in(self, text: str) -> set[str]:
        """The keys that a file holds: as they are, encoded or hashed."""
        return self.found_in(text) | {
            key for key in self._labels if any(form in text for form in _stored_forms(key.encode()))
        }

    def labelled(self, text: str, label: str | None = None) -> str:
        for key in self.found_in(text):
            text = re.sub(key, label or self._labels[key], text, flags=re.IGNORECASE)
        return text

    def _within(self, run: str) -> set[str]:
        run = run.lower()
        return {run[start : start + KEY_LENGTH] for start in range(len(run))} & self._labels.keys()


def _stored_forms(key: bytes) -> list[str]:
    digests = (hashlib.new(name, key, usedforsecurity=False) for name in ("md5", "sha1", "sha256"))
    return [key.hex(), b64encode(key).decode(), *(digest.hexdigest()[:12] for digest in digests)]


def steady(text: str) -> str:
    return _replaced(TIMES | IDS, text)


def without_times(text: str) -> str:
    return _replaced(TIMES, text)


def _replaced(labels: dict[str, str], text: str) -> str:
    for pattern, label in labels.items():
        text = re.sub(pattern, label, text)
    return text


def steady_path(path: str, written_words: Collection[str]) -> str:
    """A path with * for each word that the source does not spell out, and so was made up as it ran."""

    def keep_or_star(match: re.Match[str]) -> str:
        word = match[0]
        is_shard = re.fullmatch(r"/[0-9a-f]{1,2}/", path[match.start() - 1 : match.end() + 1])
        is_known = word in USUAL_WORDS or word in written_words or word.strip("_") in written_words
        return word if is_known and not word.isdigit() and not is_shard else "*"

    return re.sub(r"\*(?:[-.]\*)+", "*", re.sub(r"\w+", keep_or_star, path))
