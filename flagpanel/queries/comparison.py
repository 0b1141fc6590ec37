"""Comparing a cycle's candidates: filtering and sorting them, counts for the charts, and the CSV export.

Samples have no assignment, so they are in none of it.
"""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import islice

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery

from flagpanel import access
from flagpanel.models import Assignment, Candidate, Cycle, Decision, Exercise, Scorecard, Standing, User
from flagpanel.models.scoring import SPREAD
from flagpanel.queries import lists, results
from flagpanel.queries.results import Result, Row
from flagpanel.queries.stages import NOT_GRADED
from grading.report import Verdict
from grading.stages.hidden_tests.stage import listed_tests

NEARLY_EVERYONE = 0.75
FEWEST_TO_BLAME_THE_BRIEF = 5

BATCH = 100
BYTE_ORDER_MARK = "\ufeff"  # without it, Excel garbles accents
FORMULA_STARTS = tuple("=+-@＝＋－＠")
COLUMNS = [
    *("candidate", "email", "stage", "decision", "decision_reason"),
    *("exercise", "packet_version", "verdict", "causes", "panel_outcome", "agreement"),
    *("scorecard", "scorer", "total", "out_of", "outcome", "misses"),
    *("spread", "hidden_tests_passed", "hidden_tests_total"),
]

Line = dict[str, object]
UNSCORED, UNDECIDED, FAR_APART = "unscored", "undecided", "far-apart"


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

    def of(self, cycle: Cycle) -> QuerySet[Candidate]:
        candidates = lists.search_candidates(cycle.candidates.all(), self.q).filter(self._decided())
        if conditions := list(self._conditions()):
            exercises = [each for each in self.exercises if self.exercise in ("", str(each.pk))]
            matching = Assignment.objects.filter(*conditions, exercise__in=exercises)
            candidates = candidates.filter(pk__in=matching.values("candidate"))
        return self._sorted(candidates)

    def _conditions(self) -> Iterator[Q]:
        if self.verdict:
            yield Q(run__verdict=self.verdict)
        if self.cause:
            yield Q(run__causes__icontains=f'"{self.cause}"')  # SQLite cannot look inside a JSON list
        if self.failed:
            yield Q(run__failed_checks__icontains=f'"{self.failed}"') & ~Q(run__verdict__in=NOT_GRADED)
        if self.test:
            yield Q(run__failed_tests__icontains=f'"{self.test}"', run__version=F("exercise__version"))
        if self.outcome:
            yield self._came_to(self.outcome)
        if self.submitted_only or self.exercise:
            yield Q(submission__isnull=False)

    def _came_to(self, outcome: str) -> Q:
        withheld = access.withheld_from(self.user)
        if outcome == UNSCORED:
            return Q(submission__isnull=False) & (Q(standing=None) | withheld)
        if outcome == FAR_APART:
            return Q(standing__highest__gte=F("standing__lowest") + SPREAD) & ~withheld
        if outcome in Standing.Agreement.values:
            return Q(standing__agreement=outcome) & ~withheld
        return Q(standing__outcome=outcome, standing__cards__gte=F("exercise__scorers_needed")) & ~withheld

    def _decided(self) -> Q:
        call = self.decision
        if call == UNDECIDED:
            return ~Q(pk__in=Decision.objects.values("candidate"))
        later = Decision.objects.filter(candidate=OuterRef("candidate"), pk__gt=OuterRef("pk"))
        owed = access.owed_scorecards(self.user).values("assignment__candidate")
        standing = Decision.objects.filter(~Exists(later), call=call).exclude(candidate__in=owed)
        return Q(pk__in=standing.values("candidate")) if call else Q()

    def _sorted(self, candidates: QuerySet[Candidate]) -> QuerySet[Candidate]:
        order = self.sort
        if not order:
            return candidates.order_by("name__folded", "pk")
        if order == "newest":
            return candidates.order_by("-pk")
        # By the lowest total that was not outvoted, since a mean would let one high mark hide a low one.
        standings = access.standings(self.user).filter(
            assignment__candidate=OuterRef("pk"), assignment__exercise=abs(int(order))
        )
        totals = [Subquery(standings.values(total)) for total in ("sort_total", "lowest", "highest")]
        keys = [(each.desc if order.startswith("-") else each.asc)(nulls_last=True) for each in totals]
        return candidates.order_by(*keys, "name__folded", "pk")


@dataclass
class Share:
    key: str
    count: int
    out_of: int
    title: str = ""  # where the key is no check's id

    @property
    def is_nearly_everyone(self) -> bool:
        return self.out_of >= FEWEST_TO_BLAME_THE_BRIEF and self.count >= NEARLY_EVERYONE * self.out_of


@dataclass
class Tallies:
    verdicts: list[Share]
    causes: list[Share]
    failed_checks: list[Share]
    failed_tests: list[Share]
    on_another_version: int


def spread(user: User, exercise: Exercise) -> list[Counter[str]]:
    """For each total from zero up, how many scorecards gave it with each outcome."""
    counts: list[Counter[str]] = [Counter() for _ in range(exercise.spec.rubric.points + 1)]
    cards = access.scorecards(user).filter(assignment__exercise=exercise)
    for total, outcome, count in cards.values_list("total", "outcome").annotate(Count("pk")):
        counts[total or 0][outcome] = count
    return counts


def tallies(exercise: Exercise) -> Tallies:
    """Counts the candidates by verdict, cause, failed check and failed test. Older versions count apart."""
    verdicts: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    failed_checks: Counter[str] = Counter()
    failed_tests: Counter[str] = Counter()
    on_another_version = 0
    runs = exercise.assignments.filter(run__isnull=False).order_by()
    grouped = runs.values_list(
        "run__version", "run__verdict", "run__causes", "run__failed_checks", "run__failed_tests"
    )
    for version_id, verdict, proven, failed, tests, count in grouped.annotate(Count("pk")):
        if version_id != exercise.version_id:
            on_another_version += count
            continue
        verdicts[verdict] += count
        if verdict not in NOT_GRADED:
            causes.update(dict.fromkeys(proven, count))
            failed_checks.update(dict.fromkeys(failed, count))
            failed_tests.update(dict.fromkeys(tests, count))
    graded = verdicts.total() - sum(verdicts[verdict] for verdict in NOT_GRADED)
    names = [each.split("::", 1)[-1] for each in listed_tests(exercise.packet)] if failed_tests else []
    return Tallies(
        [Share(verdict, verdicts[verdict], verdicts.total()) for verdict in Verdict if verdicts[verdict]],
        _shares(causes, graded),
        _shares(failed_checks, graded),
        [Share(at, count, graded, names[int(at)]) for at, count in failed_tests.most_common()],
        on_another_version,
    )


def _shares(counts: Counter[str], out_of: int) -> list[Share]:
    return [Share(key, count, out_of) for key, count in counts.most_common()]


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
