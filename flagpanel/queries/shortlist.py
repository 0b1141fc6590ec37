"""A few candidates set beside one another: how far each got, and what tells them apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, pvariance

from flagpanel.models import Exercise, Run
from flagpanel.queries.results import Result, Row
from flagpanel.summaries.stages import NOT_GRADED
from grading.packet import rubric
from grading.report.checks import Status

FEWEST, MOST = 2, 6
MOST_DIFFERENCES = 3


def exercises_sent(exercises: list[Exercise], rows: list[Row]) -> list[Exercise]:
    sent = {result.exercise for row in rows for result in row.results if result.assignment.submission_id}
    return [each for each in exercises if each in sent]


@dataclass(frozen=True)
class Passed:
    """How much of what the checks asked was right."""

    count: int
    out_of: int
    unit: str
    unreached: int = 0  # never asked, so neither right nor wrong

    @property
    def percent(self) -> float:
        """Rounded down, so that only a clean sheet reads as 100."""
        return self.count * 1000 // self.out_of / 10


def passed_in(run: Run) -> Passed | None:
    """None where nothing was counted, or where the work never ran, which may be no fault of theirs."""
    if not run.report or run.verdict in NOT_GRADED:
        return None
    if oracle := run.report.oracle:
        # As for the verdict, since a published answer may be stale, or have been copied.
        cases = oracle.sealed if oracle.sealed.total else oracle.published
        return Passed(cases.passed, cases.total, "case", cases.unreached) if cases.total else None
    if run.total_tests:
        return Passed(run.passed_tests or 0, run.total_tests, "test")
    service = run.version.packet.spec.service
    scripted = {script.id for script in service.checks} if service else set()
    statuses = [check.status for check in run.report.checks if check.id in scripted and not check.advisory]
    right, wrong = statuses.count(Status.PASS), statuses.count(Status.FAIL)
    return Passed(right, len(statuses), "check", len(statuses) - right - wrong) if statuses else None


@dataclass(frozen=True)
class Difference:
    """A rubric row or a miss on which the candidates differ."""

    exercise: Exercise
    spread: float  # their squared distances from the mean, added up, so that a row which few have counts less
    row: rubric.Row | None = None
    miss: rubric.Miss | None = None

    @property
    def title(self) -> str:
        subject = self.row or self.miss
        assert subject
        return subject.title


def differences(exercises: list[Exercise], rows: list[Row]) -> list[Difference]:
    """The largest few, among the marks that the reader may see. A breach of the rules comes before any."""
    found = [each for exercise in exercises for each in _differences_in(exercise, rows) if each.spread]
    found.sort(key=lambda each: (not (each.miss and each.miss.kind == "process"), -each.spread))
    return found[:MOST_DIFFERENCES]


def _differences_in(exercise: Exercise, rows: list[Row]) -> Iterator[Difference]:
    scored = [result for row in rows if (result := row.by_exercise.get(exercise.pk)) and result.cards]
    if len(scored) < FEWEST:
        return
    for row in exercise.spec.rubric.rows:
        yield Difference(
            exercise, len(scored) * pvariance(mean_points(result, row) for result in scored), row=row
        )
    for miss in exercise.spec.rubric.misses:  # each weighs as a point does
        marked = (fmean(miss.id in card.misses for card in result.cards) for result in scored)
        yield Difference(exercise, len(scored) * pvariance(marked), miss=miss)


def mean_points(result: Result, row: rubric.Row) -> float:
    return fmean(card.marks.get(row.id, 0) for card in result.cards)
