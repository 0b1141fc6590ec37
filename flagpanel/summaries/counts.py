"""What one assignment adds to its exercise's tallies, as entries such as "verdict:pass"."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from enum import StrEnum
from statistics import fmean

from flagpanel.models import Assignment, Run, Scorecard, Tally
from flagpanel.summaries import stages

Kind = Tally.Kind
Counts = defaultdict[tuple[int, str], Counter[str]]  # by exercise id and kind

ANOTHER_VERSION = "another-version"  # in place of the verdict of a run on another version of the packet
TOTAL, OUTCOME = "(total)", "(outcome)"  # in place of a rubric row's id
OUTCOME_RANKS = {outcome: rank for rank, outcome in enumerate(["fail", "proceed", "pass"])}


class Reached(StrEnum):
    INVITED = "invited"
    STARTED = "started"
    SUBMITTED = "submitted"
    GRADED = "graded"


def entry(kind: Kind, *parts: object) -> str:
    return ":".join(map(str, (kind, *parts)))


def add(counts: Counts, exercise_id: int, entries: Iterable[str], times: int = 1) -> None:
    for each in entries:
        kind, _, value = each.partition(":")
        counts[exercise_id, kind][value] += times


def of_work(assignment: Assignment, cards: Sequence[Scorecard]) -> Iterator[str]:
    """All that tells nothing of the marks."""
    begun, work = stages.is_begun(assignment), assignment.submission
    reached = [assignment.given_at or begun, begun, work, assignment.run]
    yield from (entry(Kind.REACHED, point) for point, is_so in zip(Reached, reached, strict=True) if is_so)
    if work and assignment.started_at and not work.uploaded_by_id:  # staff upload whenever they get to it
        yield entry(Kind.MINUTES, _rounded(work.created_at - assignment.started_at))
    if assignment.run:
        yield from dict.fromkeys(_of_run(assignment.run, assignment.exercise.version_id))  # each once
    yield from (entry(Kind.SCORED_BY, card.scorer_id) for card in cards if card.is_submitted)


def _rounded(taken: timedelta) -> int:
    """Minutes, to two significant figures, so that a tally of them stays short."""
    minutes = max(1, round(taken / timedelta(minutes=1)))
    return round(minutes, 2 - len(str(minutes)))


def _of_run(run: Run, version_id: int) -> Iterator[str]:
    if run.version_id != version_id:
        yield entry(Kind.VERDICT, ANOTHER_VERSION)
        return
    yield entry(Kind.VERDICT, run.verdict)
    if run.verdict not in stages.NOT_GRADED:
        yield from (entry(Kind.CAUSE, each) for each in run.causes)
        yield from (entry(Kind.FAILED_CHECK, each) for each in run.failed_checks)
        yield from (entry(Kind.FAILED_TEST, each) for each in run.failed_tests)


def of_marks(cards: Sequence[Scorecard], outcome: str) -> Iterator[str]:
    """`cards` are those that were handed in, for any version. Only those for the same upload are compared."""
    yield from (entry(Kind.TOTAL, card.total or 0, card.outcome) for card in cards if card.is_submitted)
    if outcome:
        yield entry(Kind.OUTCOME, outcome)
    for upload in dict.fromkeys(card.submission_id for card in cards):
        if len(same := [card for card in cards if card.submission_id == upload]) > 1:
            yield from _compared(same)


def _compared(cards: Sequence[Scorecard]) -> Iterator[str]:
    by_row = defaultdict(list)
    for card in cards:
        total = card.total or 0
        for row_id, mark in {**card.marks, TOTAL: total, OUTCOME: OUTCOME_RANKS[card.outcome]}.items():
            by_row[row_id].append(mark)
        colleagues = fmean(other.total or 0 for other in cards if other is not card)
        yield entry(Kind.GAP, card.scorer_id, round(total - colleagues, 6))
    for row_id, marks in sorted(by_row.items()):
        yield entry(Kind.MARKS, row_id, " ".join(map(str, sorted(marks))))
