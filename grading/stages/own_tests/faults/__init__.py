"""The faults that are put into a candidate's code. Each module proposes its mutations, likeliest first."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from grading.code.source import Edit, Source
from grading.packet.tables import FaultId
from grading.sandbox.contents import SUBMISSION

DIFF_LINES = 24


class FaultKind(NamedTuple):
    """What reports say about one kind of fault."""

    id: FaultId
    check: str
    title: str
    change: str  # completes "The tests went red when ..."
    no_place: str  # said where it cannot be put into their code
    question: str


KINDS = {
    kind.id: kind
    for kind in (
        FaultKind(
            "limit",
            "tests-catch-limit",
            "Limit changed",
            "the limit was raised by one",
            "No number was found in their code that moves the limit, so this fault was not tried.",
            "If someone raised the limit by one, which of your tests would go red?",
        ),
        FaultKind(
            "refusal-counts",
            "tests-catch-counted-refusal",
            "Refusal still counts",
            "a refusal was made to count",
            "No way was found to make a refusal count in their code, so this fault was not tried.",
            "Which of your tests reads the count after a refusal?",
        ),
        FaultKind(
            "amnesia",
            "tests-catch-amnesia",
            "Forgets at a restart",
            "each new object or process started without the files that earlier ones wrote",
            "No way was found to make their code forget, so this fault was not tried.",
            "Which of your tests would go red if the count were kept only in memory?",
        ),
    )
}


@dataclass(frozen=True)
class Mutation:
    """One way of putting a fault into a submission."""

    files: dict[str, bytes]  # by their paths in the sandbox
    likely: bool = True  # sure enough of its place to be tried where no server can prove it
    path: str | None = None
    line: int | None = None
    diff: str | None = None
    mark: str | None = None  # a file that appears once the fault has had an effect
    # Laid over `files`, these keep the changes in place but switch the fault off.
    disarmed: dict[str, bytes] = field(default_factory=dict)


def sandbox_path(source: Source) -> str:
    return f"{SUBMISSION}/{source.path}"


def from_edits(edits: Mapping[Source, list[Edit]], *, likely: bool) -> Mutation:
    texts = {source: source.edited(changes) for source, changes in edits.items()}
    diff = [line for source, text in texts.items() for line in _diff(source, text)]
    first = next(iter(edits))
    files = {sandbox_path(source): text.encode() for source, text in texts.items()}
    return Mutation(
        files, likely, first.path, first.line_at(min(edits[first]).start), "\n".join(diff[:DIFF_LINES])
    )


def _diff(source: Source, text: str) -> list[str]:
    lines = list(difflib.unified_diff(source.text.splitlines(), text.splitlines(), n=1, lineterm=""))[2:]
    return [f"{line} {source.path}" if line.startswith("@@") else line[:160] for line in lines]
