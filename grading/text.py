"""Turning bytes into text, and counts into words."""

from collections.abc import Iterable
from math import inf
from pathlib import Path


def decode(data: bytes) -> str | None:
    """The text in a file, as editors on any system save it, or None if it holds no text."""
    if data.isascii():
        return data.decode()
    from charset_normalizer import from_bytes  # slow to import, and most files never need it

    # In order of preference. The library's own ranking takes UTF-8 with a tree diagram in it for cp1252.
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(data, cp_isolation=encodings, threshold=inf, preemptive_behaviour=False)
    best = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
    return None if best is None else str(best)


def read(path: Path) -> str:
    """A file's text with plain line ends, or nothing if it holds no text."""
    return (decode(path.read_bytes()) or "").replace("\r\n", "\n")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: list[str], conjunction: str = "and") -> str:
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else "".join(items)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about a misspelt word, or nothing."""
    from difflib import get_close_matches

    close = get_close_matches(word[:100].lower(), sorted(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""
