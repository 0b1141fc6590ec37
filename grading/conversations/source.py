"""One log, read from its start as lines or as JSON records, and never held whole."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from io import TextIOWrapper
from itertools import islice
from typing import IO, Any

import ijson

from grading.conversations import limits
from grading.errors import Refused
from grading.intake.limits import MB, megabytes
from grading.text import encoding_of

Record = dict[str, Any]

HEAD_BYTES = MB // 4
LONGEST_LINE = MB  # of plain text. A longer one comes in pieces
LONGEST_BLOCK = 2 * MB
ESCAPES = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
QUOTE = re.compile(r'(?<!\\)"')
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
LISTS = ("requests", "messages")  # where a document that is one conversation has its records
NOT_TEXT = "This file is not text. Send the log as your tool wrote it, or paste the conversation."
DAMAGED = "This file is damaged or cut short: it is not valid JSON to its end. Export it again."
TOO_LARGE = (
    f"One record in this file is over the limit of {megabytes(limits.MAX_RECORD_CHARACTERS)} or "
    f"{limits.MAX_RECORD_VALUES:,} values. Paste the conversation as text instead."
)


class Damaged(Refused):
    pass


class Source:
    def __init__(self, file: IO[bytes]) -> None:
        start = file.read(HEAD_BYTES)
        encoding = encoding_of(start)
        # What starts as ASCII may go on as UTF-8.
        self._text = TextIOWrapper(file, "utf-8" if encoding in ("ascii", None) else encoding, "replace")
        self.head = self._rewound().read(HEAD_BYTES).replace("\xa0", " ")
        self.skipped = 0  # lines of JSON that could not be read
        if not encoding or self.head.count("\0") > len(self.head) // 100:
            self.close()
            raise Refused(NOT_TEXT)

    def close(self) -> None:
        """Leaves the file itself open."""
        self._text.detach()

    def _rewound(self) -> IO[str]:
        self._text.seek(0)
        return self._text

    def lines(self) -> Iterator[str]:
        """With no colour codes, and with plain spaces where a terminal or a page has unbreakable ones."""
        for line in iter(partial(self._rewound().readline, LONGEST_LINE), ""):
            yield COLOUR.sub("", line).replace("\xa0", " ").removesuffix("\n")

    def pieces(self, size: int) -> Iterator[str]:
        """Of about this many characters, and ending at a line's end unless the line is as long again."""
        text = self._rewound()
        while piece := text.read(size):
            yield piece + text.readline(size)

    def blocks(self, header: Callable[[str], Any]) -> Iterator[tuple[Any, list[str]]]:
        """Splits at each line that `header` returns something for. Yields that, and the lines under it."""
        opening, body, size = None, list[str](), 0
        for line in self.lines():
            if found := header(line):
                yield opening, body
                opening, body, size = found, [], 0
            elif (size := size + len(line) + 1) <= LONGEST_BLOCK:
                body.append(line)
        yield opening, body

    def records(self) -> Iterator[Record]:
        """The objects in JSON Lines or in an array. For one object, those in its LISTS and then itself."""
        opening = self.head.lstrip()[:1]
        # Only JSON Lines starts a second line with an object. The first may have been cut, or be very long.
        if opening != "[" and any(line.startswith('{"') for line in islice(self.lines(), 1, 25)):
            return self._record_lines()
        return _streamed(self._rewound()) if opening in ("{", "[") else iter(())

    def _record_lines(self) -> Iterator[Record]:
        self.skipped = 0
        read = partial(self._rewound().readline, limits.MAX_RECORD_CHARACTERS)
        is_rest = False  # of a line that was too long
        for line in iter(read, ""):
            if not is_rest and not line.isspace():
                if isinstance(record := parsed(line), dict):
                    yield record
                else:
                    self.skipped += 1
            is_rest = not line.endswith("\n")


def parsed(text: str) -> Any:
    """The JSON in the text, or None."""
    try:
        return json.loads(text.strip("\0\ufeff"), strict=False)
    except (ValueError, RecursionError):
        return None


def _streamed(text: IO[str]) -> Iterator[Record]:
    events = ijson.basic_parse(ijson.from_iter(_chunks(text)), multiple_values=True, use_float=True)
    try:
        for event, _ in events:
            if event == "start_array":
                yield from _items(events)
            elif event == "start_map":
                yield from _document(events)
    except (ijson.JSONError, UnicodeError, ArithmeticError, ValueError) as problem:
        raise Damaged(DAMAGED) from problem


def _chunks(text: IO[str]) -> Iterator[bytes]:
    """Less any half of an emoji, which JavaScript leaves where it cuts text, and the parser refuses."""
    unbroken = 0  # the parser holds a value until it ends, and reads it again with each chunk
    while chunk := text.read(2**18):
        unbroken = 0 if QUOTE.search(chunk, 1) else unbroken + len(chunk)
        if unbroken > limits.MAX_RECORD_CHARACTERS:
            raise Refused(TOO_LARGE)
        for _ in range(2**12):  # so that the chunk does not end within an escape
            if "\\" not in chunk[-12:]:
                break
            chunk += text.read(12) or " " * 12
        yield ESCAPES.sub(r"\1", chunk).encode()


def _document(events: Iterator[tuple[str, Any]]) -> Iterator[Record]:
    rest = {}
    for event, key in events:
        if event == "end_map":
            break
        first = next(events)
        if key in LISTS and first[0] == "start_array":
            yield from _items(events)
        else:
            rest[key] = _built(first, events)
    yield rest


def _items(events: Iterator[tuple[str, Any]]) -> Iterator[Record]:
    for first in events:
        if first[0] == "end_array":
            return
        if isinstance(item := _built(first, events), dict):
            yield item


def _built(first: tuple[str, Any], events: Iterator[tuple[str, Any]]) -> Any:
    """One value. `ijson.items` would build it too, but with no limit to its size or depth."""
    builder, (event, value) = ijson.ObjectBuilder(), first
    depth = characters = 0
    for _ in range(limits.MAX_RECORD_VALUES):
        builder.event(event, value)
        if event == "string":
            characters += len(value)
        elif event in ("start_map", "start_array"):
            depth += 1
        elif event in ("end_map", "end_array"):
            depth -= 1
        if not depth:
            return builder.value
        if depth > limits.MAX_NESTING:
            raise Refused(f"This file's JSON is nested over {limits.MAX_NESTING} deep, as no log is.")
        if characters > limits.MAX_RECORD_CHARACTERS:
            break
        event, value = next(events)
    raise Refused(TOO_LARGE)


# Tools change their formats without notice, so no field is trusted to be there or to have its usual type.


def at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: Any, *path: str) -> str:
    found = at(value, *path)
    return found if isinstance(found, str) else ""


def objects(value: Any, *path: str) -> list[Record]:
    found = at(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def texts(content: Any) -> list[str]:
    """The text in a message's content, which is a string, one part, or a list of strings and parts."""
    parts = content if isinstance(content, list) else [content]
    return [text for part in parts if (text := string(part) or string(part, "text"))]
