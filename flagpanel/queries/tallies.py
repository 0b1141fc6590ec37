"""Counts over a whole exercise, for its funnel and charts. They are stored, so its size does not matter."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate

from django.db.models import Count

from flagpanel import access, summaries
from flagpanel.models import AssignmentSummary, Exercise, Scorecard, Tally, User
from flagpanel.summaries import counts
from flagpanel.summaries.counts import Counts, Kind, Reached
from flagpanel.summaries.stages import NOT_GRADED
from grading.report import Verdict
from grading.stages.hidden_tests.stage import listed_tests

NEARLY_EVERYONE = 0.75
FEWEST_TO_BLAME_THE_BRIEF = 5
FEWEST_FOR_A_RANGE = 4


def of_work(exercises: Iterable[Exercise], *kinds: Kind) -> Counts:
    """For the kinds that tell nothing of the marks."""
    summaries.refresh()
    stored = Tally.objects.filter(exercise__in=exercises, kind__in=kinds)
    return defaultdict(Counter, {(each.exercise_id, each.kind): Counter(each.counts) for each in stored})


def seen_by(user: User, exercises: list[Exercise], *kinds: Kind) -> Counts:
    """For any kinds. The marks that are withheld from the user are taken out."""
    found = of_work(exercises, *kinds)
    withheld = AssignmentSummary.objects.filter(access.withheld_from(user))
    for exercise_id, entries, times in withheld.values_list("exercise", "counted_marks").annotate(
        Count("pk")
    ):
        counts.add(found, exercise_id, entries, -times)
    return defaultdict(Counter, {key: +counted for key, counted in found.items()})


@dataclass
class Funnel:
    exercise: Exercise
    invited: int
    started: int
    submitted: int
    passed: int
    proceeding: int  # just short of a pass, and going forward
    scored: int
    minutes: Counter[int]  # from their start to the version that counts

    @property
    def steps(self) -> list[tuple[str, int]]:
        counted = (self.invited, self.started, self.submitted, self.passed)
        return list(zip(("Invited", "Started", "Submitted", "Passed"), counted, strict=True))

    @property
    def median(self) -> timedelta | None:
        return self._quantile(0.5) if self.minutes else None

    @property
    def middle_half(self) -> tuple[timedelta, timedelta] | None:
        if self.minutes.total() < FEWEST_FOR_A_RANGE:
            return None
        shortest, longest = self._quantile(0.25), self._quantile(0.75)
        return (shortest, longest) if shortest < longest else None

    def _quantile(self, share: float) -> timedelta:
        ordered = sorted(self.minutes)
        within = list(accumulate(self.minutes[each] for each in ordered))
        return timedelta(minutes=ordered[bisect_left(within, share * within[-1])])


def funnels(user: User, exercises: list[Exercise]) -> list[Funnel]:
    found = seen_by(user, exercises, Kind.REACHED, Kind.MINUTES, Kind.OUTCOME)
    return [_funnel(exercise, found) for exercise in exercises]


def _funnel(exercise: Exercise, found: Counts) -> Funnel:
    reached, outcomes = found[exercise.pk, Kind.REACHED], found[exercise.pk, Kind.OUTCOME]
    return Funnel(
        exercise,
        invited=reached[Reached.INVITED],
        started=reached[Reached.STARTED],
        submitted=reached[Reached.SUBMITTED],
        passed=outcomes[Scorecard.Outcome.PASS],
        proceeding=outcomes[Scorecard.Outcome.PROCEED],
        scored=outcomes.total(),
        minutes=Counter({int(each): count for each, count in found[exercise.pk, Kind.MINUTES].items()}),
    )


def awaiting_a_worker(exercises: list[Exercise]) -> int:
    reached = sum(of_work(exercises, Kind.REACHED).values(), Counter[str]())
    return reached[Reached.SUBMITTED] - reached[Reached.GRADED]


def scored_by(user: User) -> int:
    """How many of the user's scorecards count, in the cycles that they may see."""
    return sum(each[str(user.pk)] for each in of_work(access.exercises(user), Kind.SCORED_BY).values())


def spread(user: User, exercise: Exercise) -> list[Counter[str]]:
    """For each total from zero up, how many scorecards gave it with each outcome."""
    by_total: list[Counter[str]] = [Counter() for _ in range(exercise.spec.rubric.points + 1)]
    for value, count in seen_by(user, [exercise], Kind.TOTAL)[exercise.pk, Kind.TOTAL].items():
        total, outcome = value.split(":")
        by_total[int(total)][outcome] = count
    return by_total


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
class Findings:
    verdicts: list[Share]
    causes: list[Share]
    failed_checks: list[Share]
    failed_tests: list[Share]
    on_another_version: int


def findings(exercise: Exercise) -> Findings:
    """Counts the candidates by verdict, cause, failed check and failed test. Older versions count apart."""
    kinds = (Kind.VERDICT, Kind.CAUSE, Kind.FAILED_CHECK, Kind.FAILED_TEST)
    found = of_work([exercise], *kinds)
    verdicts, causes, failed_checks, failed_tests = (found[exercise.pk, kind] for kind in kinds)
    on_another_version = verdicts.pop(counts.ANOTHER_VERSION, 0)
    graded = verdicts.total() - sum(verdicts[verdict] for verdict in NOT_GRADED)
    names = [each.split("::", 1)[-1] for each in listed_tests(exercise.packet)] if failed_tests else []
    return Findings(
        [Share(verdict, verdicts[verdict], verdicts.total()) for verdict in Verdict if verdicts[verdict]],
        [Share(key, count, graded) for key, count in _commonest(causes)],
        [Share(key, count, graded) for key, count in _commonest(failed_checks)],
        [Share(at, count, graded, names[int(at)]) for at, count in _commonest(failed_tests)],
        on_another_version,
    )


def _commonest(counted: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counted.items(), key=lambda each: (-each[1], each[0]))
