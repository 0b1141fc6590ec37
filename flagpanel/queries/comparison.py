"""Comparing a cycle's candidates: filtering and sorting them, and the CSV export.

Samples have no assignment, so they are in none of it.
"""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import islice

from django.db.models import Exists, OuterRef, Q, QuerySet

from flagpanel import access
from flagpanel.models import AssignmentSummary, CandidateSummary, Cycle, Exercise, Scorecard, Standing, User
from flagpanel.queries import results, stages
from flagpanel.queries.paging import Chain
from flagpanel.queries.results import Result, Row
from flagpanel.queries.stages import Stage
from flagpanel.summaries.counts import Kind, entry

BATCH = 100
BYTE_ORDER_MARK = "\ufeff"  # without it, Excel garbles accents
FORMULA_STARTS = tuple("=+-@＝＋－＠")
COLUMNS = [
    *("candidate", "email", "stage", "decision", "decision_reason"),
    *("exercise", "packet_version", "verdict", "causes", "panel_outcome", "agreement"),
    *("scorecard", "scorer", "total", "out_of", "outcome", "misses"),
    *("spread", "hidden_tests_passed", "hidden_tests_total", "repair"),
]

Line = dict[str, object]
UNSCORED, FAR_APART = "unscored", "far-apart"
READY, UNDECIDED = "ready", "undecided"


@dataclass(frozen=True)
class Selection:
    """Filters and an order for candidates. One whose marks the user may not see yet counts as unscored."""

    user: User
    exercises: list[Exercise]
    submitted_only: bool = False
    q: str = ""
    exercise: str = ""  # an id
    verdict: str = ""
    cause: str = ""
    failed: str = ""  # a check's id
    test: str = ""  # a hidden test that did not pass, by its position
    outcome: str = ""
    decision: str = ""
    sort: str = ""  # blank for by name, "newest", or an exercise's id, with "-" for highest first

    def of(self, cycle: Cycle) -> Chain[int]:
        """The candidates' ids, in order."""
        listed = stages.everyone(cycle, self.q).filter(self._decided())
        if conditions := list(self._conditions()):
            exercises = [each for each in self.exercises if self.exercise in ("", str(each.pk))]
            matching = AssignmentSummary.objects.filter(*conditions, exercise__in=exercises)
            listed = listed.filter(pk__in=matching.values("candidate"))
        if self.sort not in ("", "newest"):
            return self._by_totals(listed)
        ordered = listed.order_by("-pk") if self.sort else listed.order_by("sort_name", "pk")
        return Chain([(ordered.values_list("pk", flat=True), listed.count())])

    def _conditions(self) -> Iterator[Q]:
        if self.verdict:
            yield Q(is_sent=True, verdict=self.verdict)
        findings = {Kind.CAUSE: self.cause, Kind.FAILED_CHECK: self.failed, Kind.FAILED_TEST: self.test}
        for kind, value in findings.items():
            if value:  # SQLite cannot look inside a JSON list
                yield Q(is_sent=True, counted__icontains=f'"{entry(kind, value)}"')
        if self.outcome:
            yield self._came_to(self.outcome)
        if self.submitted_only or self.exercise:
            yield Q(is_sent=True)

    def _came_to(self, outcome: str) -> Q:
        withheld = access.withheld_from(self.user)
        if outcome == UNSCORED:
            return Q(is_sent=True) & (Q(rank=None) | withheld)
        if outcome == FAR_APART:
            return Q(is_sent=True, is_far_apart=True) & ~withheld
        if outcome in Standing.Agreement.values:
            return Q(agreement=outcome) & ~withheld
        return Q(outcome=outcome) & ~withheld

    def _decided(self) -> Q:
        if self.decision == READY:
            return stages.is_at(self.user, Stage.READY_TO_DECIDE)
        if self.decision == UNDECIDED:
            return Q(call="")
        owed = access.owed_scorecards(self.user).values("assignment__candidate")
        return Q(call=self.decision) & ~Q(pk__in=owed) if self.decision else Q()

    def _by_totals(self, listed: QuerySet[CandidateSummary]) -> Chain[int]:
        """Those with totals in the exercise, and then the rest by name."""
        scored = AssignmentSummary.objects.filter(exercise=abs(int(self.sort)), rank__isnull=False)
        scored = scored.exclude(access.withheld_from(self.user))
        rest = listed.exclude(pk__in=scored.values("candidate")).order_by("sort_name", "pk")
        first = scored.filter(Exists(listed.filter(pk=OuterRef("candidate"))))
        rank = "-rank" if self.sort.startswith("-") else "rank"
        ranked = first.order_by(rank, "candidate__sort_name", "candidate")
        count = first.count()
        return Chain(
            [
                (ranked.values_list("candidate", flat=True), count),
                (rest.values_list("pk", flat=True), listed.count() - count),
            ]
        )


def as_csv(
    user: User, cycle: Cycle, exercises: list[Exercise], candidate_ids: Iterator[int]
) -> Iterator[str]:
    """Holds one batch of candidates at a time, however many there are."""
    rubric_columns = (_column(each, row.id) for each in exercises for row in each.spec.rubric.rows)
    columns = [*COLUMNS, *dict.fromkeys(rubric_columns)]
    yield BYTE_ORDER_MARK + _written(columns, [{column: column for column in columns}])
    while batch := list(islice(candidate_ids, BATCH)):
        yield _written(
            columns, (line for row in results.rows(user, cycle, exercises, batch) for line in _lines(row))
        )


def _written(columns: list[str], lines: Iterable[Line]) -> str:
    text = StringIO()
    # All text is quoted, so that a spreadsheet which splits at semicolons finds no new cell inside it.
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows({column: _inert(value) for column, value in line.items()} for line in lines)
    return text.getvalue()


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS) else value


def _lines(row: Row) -> Iterator[Line]:
    candidate: Line = {"candidate": row.candidate.name, "email": row.candidate.email, "stage": row.stage.slug}
    if row.decision:
        candidate |= {"decision": row.decision.call, "decision_reason": row.decision.reason}
    for result in row.results:
        for scorecard in _scorecards(result):
            yield candidate | _exercise(result) | scorecard


def _exercise(result: Result) -> Line:
    run = result.assignment.run
    compared = result.standing if len(result.cards) > 1 else None
    return {
        "exercise": str(result.exercise),
        "packet_version": str(result.exercise.version),
        "verdict": run and run.verdict,
        "causes": run and " ".join(run.causes),
        "hidden_tests_passed": run and run.passed_tests,
        "hidden_tests_total": run and run.total_tests,
        "repair": run.repair_search.finding if run and hasattr(run, "repair_search") else "",
        "panel_outcome": result.outcome,
        "agreement": compared and compared.agreement,
        "spread": compared and compared.spread,
    }


def _scorecards(result: Result) -> list[Line]:
    if result.withheld:
        return [{"scorecard": "withheld"}]
    pending: list[Line] = [{"scorecard": "pending", "scorer": scorer.name} for scorer in result.awaited]
    given = (_marks(result, card) for card in [*result.cards, *result.superseded])
    return [*given, *pending] or [{"scorecard": "none"}]


def _marks(result: Result, card: Scorecard) -> Line:
    return {
        "scorecard": "submitted" if card.is_submitted else "submitted-for-another-version",
        "scorer": card.scorer.name,
        "total": card.total,
        "out_of": result.exercise.spec.rubric.points,
        "outcome": card.outcome,
        "misses": " ".join(card.misses),
        **{_column(result.exercise, row_id): points for row_id, points in card.marks.items()},
    }


def _column(exercise: Exercise, row_id: str) -> str:
    return f"{exercise.version.name}:{row_id}"
