"""Reads a packet's cases from JSON Lines."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec

from grading.errors import PacketError
from grading.packet.strict import InnerPath, Strict
from grading.packet.tables import PUBLISHED_CASES, SEALED_CASES, OracleSpec
from grading.stages.oracle.compare import MAX_DEPTH, is_too_deep
from grading.text import shortened, suggestion

MAX_CASES, MAX_COMMAND_LINE_CASES = 500_000, 2_000
MAX_CASES_BYTES = 50 * 1024 * 1024
SHAPE = 'Each line is one object, such as {"id": "1", "input": [2, 3], "expected": 5}.'
NOT_JSON = "JSON has no comments, NaN or Infinity."
ARGUMENTS = (
    'the input must be the list of arguments, such as [2, 3]. For one argument, write ["text"] or [[2, 3]].'
)
INVOCATION = (
    "the input must be a list of arguments, the text for standard input, or an object such as "
    '{"args": ["-n", "2"], "stdin": "text", "files": {"data/in.csv": "text"}}.'
)
PRINTED = (
    'expected must be the text that is printed, or an object with any of "stdout" (text), "json" (what is '
    'printed, as JSON), "stderr" (text that it contains) and "exit" (a number, or "not 0").'
)
MAX_ARGUMENT_BYTES = 100_000  # Linux takes 128 KB in one argument, and a shell command is one

Tag = str | bool | int | float | None


class Case(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    id: str | int
    input: Any
    expected: Any
    tags: dict[str, Tag] | list[str] | None = None


class Cases(msgspec.Struct):
    published: list[Case]
    sealed: list[Case]


class Invocation(Strict):
    """The input of a command-line case."""

    args: list[str | int | float] = []
    stdin: str = ""
    files: dict[InnerPath, str] = {}

    @classmethod
    def of(cls, case: Case) -> "Invocation":
        key = "args" if type(case.input) is list else "stdin" if type(case.input) is str else None
        return msgspec.convert({key: case.input} if key else case.input, cls)

    def __post_init__(self) -> None:
        if "\0" in self.quoted or len(self.quoted.encode()) > MAX_ARGUMENT_BYTES:
            raise ValueError("Arguments may hold 100 KB in all, and no NUL character")

    @property
    def quoted(self) -> str:
        return shlex.join(map(str, self.args))

    @property
    def as_typed(self) -> str:
        """Shell commands that repeat it, with PROGRAM for theirs."""
        steps = [f"printf {_printable(text)} > {shlex.quote(name)}; " for name, text in self.files.items()]
        steps += [f"printf {_printable(self.stdin)} | "] if self.stdin else []
        return f"{''.join(steps)}PROGRAM {self.quoted}".rstrip()


def _printable(text: str) -> str:
    escapes = {"\\": "\\\\", "%": "%%", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\000"}
    return shlex.quote(re.sub("^-", r"\\055", text.translate(str.maketrans(escapes))))


class Printed(Strict):
    """What a command-line case expects. What it leaves out is not compared, but for the exit status."""

    stdout: str | None = None
    json: Any | msgspec.UnsetType = msgspec.UNSET
    stderr: str | None = None
    exit: int | Literal["not 0"] = 0

    @classmethod
    def of(cls, case: Case) -> "Printed":
        return msgspec.convert(
            {"stdout": case.expected} if type(case.expected) is str else case.expected, cls
        )


_decode = msgspec.json.Decoder(Case).decode


def cases_in(packet_folder: Path, spec: OracleSpec | None = None) -> Cases:
    seen: dict[str, tuple[str, int]] = {}
    published = packet_folder / PUBLISHED_CASES
    return Cases(
        read_cases(published, PUBLISHED_CASES, seen, spec) if published.exists() else [],
        read_cases(packet_folder / SEALED_CASES, SEALED_CASES, seen, spec),
    )


def read_cases(
    path: Path, name: str, seen: dict[str, tuple[str, int]], spec: OracleSpec | None = None
) -> list[Case]:
    """`seen` holds where each id so far was found, since two files may not share one.

    With `spec`, each case must also fit the way that it will be asked.
    """
    cases = []
    most = MAX_COMMAND_LINE_CASES if spec and spec.command_line else MAX_CASES
    for number, line in _lines(path, name):
        case = _case(line, name, number)
        if spec and (problem := misfit(case, spec)):
            raise PacketError(f"{name}, line {number}: {problem}")
        first = seen.setdefault(str(case.id), (name, number))
        if first != (name, number):
            place = f"line {first[1]}" + ("" if first[0] == name else f" of {first[0]}")
            raise PacketError(
                f"{name}, line {number}: the id {shortened(str(case.id), 60)} is already on {place}. "
                "Give each case its own id."
            )
        cases.append(case)
        if len(cases) > most:
            raise PacketError(f"{name} has more than {most:,} cases, which is the limit. Remove some.")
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


def misfit(case: Case, spec: OracleSpec) -> str | None:
    """Why the case cannot be asked in the packet's way, if it cannot."""
    if spec.call and type(case.input) is not list:
        return ARGUMENTS
    for read, shape in ((Invocation.of, INVOCATION), (Printed.of, PRINTED)) if spec.command_line else ():
        try:
            read(case)
        except msgspec.ValidationError as error:
            return f"{shape} {shortened(str(error), 120)}."
    return None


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
