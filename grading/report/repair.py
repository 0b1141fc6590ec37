"""The `repair` part of a report: the lines that mismatches come from, and the edits that prove it."""

from enum import StrEnum
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from grading.report.checks import Location


class Extent(StrEnum):
    """How far the search got. None of these is held against anyone."""

    WHOLE = "whole"  # with the diff, nothing fails
    PART = "part"
    NONE = "none"  # searched, and no small repair was found
    NOT_SEARCHED = "not-searched"  # as in a language that is not edited; there may still be lines


class Hunk(Struct, omit_defaults=True):
    """Adjacent lines that an edit changes, without their line ends."""

    path: str  # from the submission's root
    line: int  # the first that is removed, or else the one that the added lines go before
    removed: list[str] = []
    added: list[str] = []
    above: list[str] = []  # unchanged lines, for context
    below: list[str] = []


class Witness(Struct, omit_defaults=True):
    """A case or test that failed as sent and passes with the edit. A test has only `id` and `error`."""

    id: str
    input: Any | UnsetType = UNSET
    before: Any | UnsetType = UNSET  # unset where no answer came
    error: str | None = None  # what came instead
    after: Any | UnsetType = UNSET


class Fix(Struct, omit_defaults=True):
    """An edit that was run on every case: it removes mismatches and breaks nothing."""

    hunks: list[Hunk]
    fixed: int  # how many mismatches or failed tests go away
    summary: str
    question: str  # for the call
    witness: Witness
    fresh: int = 0  # how many inputs that the search never saw confirmed it too


class RepairEvidence(Struct, omit_defaults=True, kw_only=True):
    lines: list[Location]  # the likeliest first; those of `fixes` are proven, the rest worth a look
    diff: str = ""  # every fix, for `git apply` in the submission's root
    fixed: int
    remaining: int
    extent: Extent
    summary: str
    fixes: list[Fix] = []
    tried: int = 0  # how many edits were run

    @property
    def hunks(self) -> list[Hunk]:
        return [hunk for fix in self.fixes for hunk in fix.hunks]

    @property
    def unproven(self) -> list[Location]:
        """The few lines that are worth a look, for what no fix explains."""
        edited = {(hunk.path, hunk.line + at) for hunk in self.hunks for at in range(len(hunk.removed) or 1)}
        lines = [each for each in self.lines if (each.path, each.line) not in edited]
        return lines[:3] if self.remaining else []
