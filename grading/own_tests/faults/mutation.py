"""One way of putting a fault into a submission."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from grading.own_tests.source import Source
from grading.sandbox.contents import SUBMISSION

DIFF_LINES = 24


class Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Mutation:
    files: dict[str, bytes]  # by their paths in the sandbox
    likely: bool = True  # sure enough of its place to be tried where no server can prove it
    path: str | None = None
    line: int | None = None
    diff: str | None = None
    mark: str | None = None  # a file that appears once the fault has had an effect
    disarmed: dict[str, bytes] = field(
        default_factory=dict
    )  # over `files`, keeps the changes but not the fault


def inside(source: Source) -> str:
    return f"{SUBMISSION}/{source.path}"


def edited(source: Source, edits: Iterable[Edit]) -> str:
    text = source.text
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text


def from_edits(edits: Mapping[Source, list[Edit]], *, likely: bool) -> Mutation:
    texts = {source: edited(source, changes) for source, changes in edits.items()}
    diff = [line for source, text in texts.items() for line in _diff(source, text)]
    first = next(iter(edits))
    files = {inside(source): text.encode() for source, text in texts.items()}
    return Mutation(
        files, likely, first.path, first.line_at(min(edits[first]).start), "\n".join(diff[:DIFF_LINES])
    )


def _diff(source: Source, text: str) -> list[str]:
    lines = list(difflib.unified_diff(source.text.splitlines(), text.splitlines(), n=1, lineterm=""))[2:]
    return [f"{line} {source.path}" if line.startswith("@@") else line[:160] for line in lines]
