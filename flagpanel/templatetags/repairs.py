"""Arranges a repair and the groups that it explains, for templates/evidence/."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from django import template
from msgspec.structs import replace

from grading.report import Report
from grading.report.checks import Location
from grading.report.oracle import Cluster
from grading.report.repair import Fix, Hunk
from grading.report.suite import Group, HiddenTest, SuiteEvidence

register = template.Library()

TOKEN = re.compile(r"\w+|[<>=!]+|.", re.DOTALL)


class Row(NamedTuple):
    """A line of a diff, in three parts, so that a slip of one character can be seen."""

    kind: Literal["same", "removed", "added"]
    number: int | None
    start: str
    changed: str = ""
    end: str = ""


@register.filter
def rows(hunk: Hunk) -> list[Row]:
    """Without the indentation that all of its lines share."""
    parts = (hunk.above, hunk.removed, hunk.added, hunk.below)
    margins = [line[: -len(line.lstrip())] for lines in parts for line in lines if line.strip()]
    above, removed, added, below = ([line[_shared(*margins) :] for line in lines] for lines in parts)
    is_paired = len(removed) == len(added)
    return [
        *(Row("same", number, line) for number, line in enumerate(above, hunk.line - len(above))),
        *(
            Row("removed", hunk.line + at, *_split(line, added[at] if is_paired else line))
            for at, line in enumerate(removed)
        ),
        *(
            Row("added", None, *_split(line, removed[at] if is_paired else line))
            for at, line in enumerate(added)
        ),
        *(Row("same", number, line) for number, line in enumerate(below, hunk.line + len(removed))),
    ]


@register.filter
def without_context(hunk: Hunk) -> Hunk:
    return replace(hunk, above=[], below=[])


def _split(line: str, other: str) -> tuple[str, str, str]:
    """What it starts with as the other does, what differs, and what it ends with as the other does."""
    ours, theirs = TOKEN.findall(line), TOKEN.findall(other)
    start = _shared(ours, theirs)
    end = len(ours) - _shared(ours[start:][::-1], theirs[start:][::-1])
    return "".join(ours[:start]), "".join(ours[start:end]), "".join(ours[end:])


def _shared(*sequences: Sequence[str]) -> int:
    """How many items they all start with."""
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))))


@register.filter
def fixes_apart(report: Report) -> list[Fix]:
    """Those that no cluster or group of tests shows."""
    shown = [each.fix for each in _groups(report)]
    return [fix for fix in report.repair.fixes if fix not in shown] if report.repair else []


@register.filter
def lines_apart(report: Report) -> list[Location]:
    """The lines that are worth a look, if no cluster or group of tests shows its own."""
    is_shown = any(each.lines and not each.fix for each in _groups(report))
    return report.repair.unproven if report.repair and not is_shown else []


@register.filter
def tests_in(group: Group, suite: SuiteEvidence) -> list[HiddenTest]:
    return [suite.tests[at] for at in group.positions]


def _groups(report: Report) -> list[Cluster | Group]:
    return [
        *(report.oracle.clusters if report.oracle else []),
        *(report.suite.groups if report.suite else []),
    ]
