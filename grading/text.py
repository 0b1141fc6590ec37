"""Turning bytes into text, and counts into words."""

from collections.abc import Iterable
from pathlib import Path

# Unicode, and the code pages in which Windows saves text around the world.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp874", "cp932", "cp949", "gb18030", "big5"),
    *(f"cp{page}" for page in range(1250, 1258)),
)


def encoding_of(data: bytes, among: Iterable[str] = ENCODINGS) -> str | None:
    """The likeliest of these encodings, or None if the bytes are no text in any."""
    if data.isascii():
        return "ascii"
    from chardet import detect  # slow to import, and most files never need it

    return detect(data, include_encodings=among, max_bytes=len(data), no_match_encoding=None)["encoding"]


def decode(data: bytes) -> str | None:
    """The text in a file, as editors on any system save it, or None if it holds no text."""
    encoding = encoding_of(data)
    return data.decode(encoding, "replace") if encoding else None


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
