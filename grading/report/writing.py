"""The `writing` part of a report."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from grading.report.checks import Location, Status
from grading.report.own_tests import OwnTest
from grading.text import shortened


class Mark(Struct):
    """Why a passage is highlighted."""

    id: str  # of the check
    status: Status
    row: str | None  # of the rubric


class Span(Struct, omit_defaults=True):
    """The text is kept in pieces, not as offsets, so that masking a secret moves no highlight."""

    text: str
    marks: list[Mark] = []
    code: bool = False


class Citation(Struct):
    name: str
    status: Literal["named", "described", "absent"]
    required: bool
    passage: str | None


class Decision(Struct):
    status: Status
    summary: str
    passage: str | None


class Review(Struct):
    path: str
    spans: list[Span]
    words: int
    word_cap: int | None
    citations: list[Citation]
    decision: Decision | None

    @property
    def marked_checks(self) -> set[str]:
        return {mark.id for span in self.spans for mark in span.marks}

    @property
    def marked_rows(self) -> set[str | None]:
        return {mark.row for span in self.spans for mark in span.marks}


class Excerpt(Struct):
    """Part of a README, as its author wrote it."""

    path: str
    line: int
    text: str

    @property
    def location(self) -> Location:
        return Location(self.path, self.line)

    @property
    def quoted(self) -> str:
        """On one short line, to go inside a sentence of ours."""
        return shortened(" ".join(self.text.replace("**", "").split()).strip("-*|.! "), 200)


class Support(StrEnum):
    """How far what we saw supports a claim, the least first."""

    CONTRADICTED = "contradicted"
    UNTESTED = "untested"  # it goes beyond the brief, and no test of theirs shows it
    UNCLEAR = "unclear"
    CONFIRMED = "confirmed"  # by a check of ours
    TESTED = "tested"  # by a test of theirs

    @property
    def status(self) -> Status:
        if self is Support.UNCLEAR:
            return Status.INCONCLUSIVE
        return Status.PASS if self in (Support.CONFIRMED, Support.TESTED) else Status.FAIL


class Observation(Struct, omit_defaults=True):
    """Something that we saw, and what it alone says of a claim."""

    outcome: Support
    summary: str
    id: str | None = None  # of the check that saw it

    @property
    def is_of_their_tests(self) -> bool:
        return self.id is None or self.id.startswith("tests-")


class ClaimFound(Struct):
    title: str
    excerpt: Excerpt
    tests: list[OwnTest]
    status: Status
    question: str | None
    outcome: Support | None = None  # none in older reports, which set a claim against tests alone
    seen: list[Observation] = []  # the one that decides comes first


class Account(Struct, omit_defaults=True):
    """What a README says of its tests."""

    readme: str | None = None
    narration: list[Excerpt] = []
    hole: list[Excerpt] = []
    tests: list[OwnTest] = []  # those that the narration names
    missing_tests: list[str] = []  # named in the narration, and not among their tests
    claims: list[ClaimFound] = []
    chosen_by_staff: list[str] = []  # "narration", "hole" or both


class WritingEvidence(Struct, omit_defaults=True):
    review: Review | None = None
    account: Account | None = None
