"""Reads a packet's cases from JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from grading.errors import PacketError
from grading.packet.tables import PUBLISHED_CASES, SEALED_CASES
from grading.stages.oracle.compare import MAX_DEPTH, is_too_deep
from grading.text import shortened, suggestion

MAX_CASES = 500_000
MAX_CASES_BYTES = 50 * 1024 * 1024
SHAPE = 'Each line is one object, such as {"id": "1", "input": [2, 3], "expected": 5}.'
NOT_JSON = "JSON has no comments, NaN or Infinity."

Tag = str | bool | int | float | None


class Case(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    id: str | int
    input: Any
    expected: Any
    tags: dict[str, Tag] | list[str] | None = None


class Cases(msgspec.Struct):
    published: list[Case]
    sealed: list[Case]


_decode = msgspec.json.Decoder(Case).decode


def cases_in(packet_folder: Path) -> Cases:
    seen: dict[str, tuple[str, int]] = {}
    published = packet_folder / PUBLISHED_CASES
    return Cases(
        read_cases(published, PUBLISHED_CASES, seen) if published.exists() else [],
        read_cases(packet_folder / SEALED_CASES, SEALED_CASES, seen),
    )


def read_cases(path: Path, name: str, seen: dict[str, tuple[str, int]]) -> list[Case]:
    """`seen` holds where each id so far was found, since two files may not share one."""
    cases = []
    for number, line in _lines(path, name):
        case = _case(line, name, number)
        first = seen.setdefault(str(case.id), (name, number))
        if first != (name, number):
            place = f"line {first[1]}" + ("" if first[0] == name else f" of {first[0]}")
            raise PacketError(
                f"{name}, line {number}: the id {shortened(str(case.id), 60)} is already on {place}. "
                "Give each case its own id."
            )
        cases.append(case)
        if len(cases) > MAX_CASES:
            raise PacketError(f"{name} has more than {MAX_CASES:,} cases, which is the limit. Remove some.")
    if not cases:
        raise PacketError(f"{name} holds no case. {SHAPE}")
    return cases


def as_lines(cases: list[Case]) -> bytes:
    lines = (msgspec.json.format(msgspec.json.encode(case), indent=0) for case in cases)
    return b"\n".join(lines) + b"\n"


def _lines(path: Path, name: str) -> Iterator[tuple[int, str]]:
    if not path.is_file():
        raise PacketError(f"{name} is missing. It holds the cases. {SHAPE}")
    if path.stat().st_size > MAX_CASES_BYTES:
        raise PacketError(f"{name} is over the limit of {MAX_CASES_BYTES >> 20} MB. Remove some cases.")
    data = path.read_bytes()
    try:
        # Not grading.text.decode: one bad byte must not turn every expected accent into another letter.
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise PacketError(f"{name}, line {number}: this is not UTF-8. Save the file as UTF-8.") from error
    # Files joined end to end have a byte order mark at each seam.
    lines = (line.strip().lstrip("\ufeff") for line in re.split(r"\r\n?|\n", text))
    return ((number, line) for number, line in enumerate(lines, 1) if line)


def _case(line: str, name: str, number: int) -> Case:
    try:
        case = _decode(line)
        if not is_too_deep([case.input, case.expected], line):
            return case
        problem = _problem(RecursionError())
    except (msgspec.DecodeError, RecursionError) as error:
        problem = _misshapen(line) or _problem(error)
    raise PacketError(f"{name}, line {number}: {problem}")


def _misshapen(line: str) -> str | None:
    if line.startswith("["):
        return "this starts a JSON list. Put each case on a line of its own, as `jq -c '.[]'` does."
    if line == "{":
        return "this case is spread over several lines. Put each on one line, as `jq -c .` does."
    return None


def _problem(error: Exception) -> str:
    message = str(error)
    if isinstance(error, RecursionError):
        return f"it is nested more than {MAX_DEPTH} levels deep, which is the limit. Flatten it."
    if not isinstance(error, msgspec.ValidationError):
        return f"this is not valid JSON ({message.removeprefix('JSON is malformed: ')}). {SHAPE} {NOT_JSON}"
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", message, re.S):
        hint = suggestion(unknown[1], Case.__struct_fields__) or " Move it into tags, or remove it."
        return f'there is no key "{shortened(unknown[1], 60)}".{hint}'
    if missing := re.fullmatch(r"Object missing required field `(\w+)`", message):
        return f'the key "{missing[1]}" is missing. {SHAPE}'
    if "`$.tags" in message:
        return 'tags must be flat, such as {"group": "dates"} or ["dates", "leap"].'
    if "`$.id" in message:
        return "the id must be text or a whole number."
    return f"{message}. {SHAPE}"
