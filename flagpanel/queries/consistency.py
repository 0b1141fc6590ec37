"""How alike the panel scores one exercise. Only marks for the very same upload are compared."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import permutations
from math import sqrt
from statistics import fmean

from flagpanel import access, summaries
from flagpanel.models import AssignmentSummary, Exercise, Standing, User
from flagpanel.queries import tallies
from flagpanel.queries.paging import Chain
from flagpanel.summaries.counts import OUTCOME, TOTAL, Kind

FEWEST_FOR_AGREEMENT = 8
FEWEST_FOR_LENIENCY = 5
RELIABLE, TENTATIVE = 0.8, 0.667  # Krippendorff's own thresholds
NOTABLE_POINTS = 0.5

Units = Counter[tuple[int, ...]]  # how many pieces of work were given each set of marks


@dataclass
class Agreement:
    title: str
    alpha: float | None
    identical: int  # submissions on which every scorer gave the same

    @property
    def strength(self) -> str:
        if self.alpha is None:
            return "no-variation"
        shown = round(self.alpha, 3)
        return "reliable" if shown >= RELIABLE else "tentative" if shown >= TENTATIVE else "unreliable"


@dataclass
class Leniency:
    scorer: str
    gaps: Counter[float]  # their total less their colleagues' mean, on the submissions that they shared

    @property
    def compared(self) -> int:
        return self.gaps.total()

    @property
    def points(self) -> float | None:
        enough = self.compared >= FEWEST_FOR_LENIENCY
        return fmean(list(self.gaps), list(self.gaps.values())) if enough else None

    @property
    def tendency(self) -> str:
        """Lenient or strict if the mean gap is large and steady. Empty on too little data."""
        if (mean := self.points) is None:
            return ""
        variance = sum(count * (gap - mean) ** 2 for gap, count in self.gaps.items()) / (self.compared - 1)
        if abs(mean) < max(NOTABLE_POINTS, 2 * sqrt(variance / self.compared)):
            return "no-clear-lean"
        return "lenient" if mean > 0 else "strict"


@dataclass
class Consistency:
    exercise: Exercise
    submissions: int  # those scored by two or more
    agreements: list[Agreement]  # empty on too little data
    leniencies: list[Leniency]

    @property
    def has_leniency(self) -> bool:
        return any(leniency.points is not None for leniency in self.leniencies)


def for_exercises(user: User, exercises: list[Exercise]) -> list[Consistency]:
    found = tallies.seen_by(user, exercises, Kind.MARKS, Kind.GAP)
    scorers = dict(User.objects.values_list("pk", "name"))
    panels = []
    for exercise in exercises:
        units = _units_by_row(found[exercise.pk, Kind.MARKS])
        submissions = units[TOTAL].total()
        agreements = _agreements(exercise, units) if submissions >= FEWEST_FOR_AGREEMENT else []
        leniencies = _leniencies(found[exercise.pk, Kind.GAP], scorers)
        panels.append(Consistency(exercise, submissions, agreements, leniencies))
    return panels


def _units_by_row(tally: Counter[str]) -> dict[str, Units]:
    by_row: dict[str, Units] = defaultdict(Counter)
    for value, count in tally.items():
        row_id, _, marks = value.rpartition(":")
        by_row[row_id][tuple(map(int, marks.split()))] = count
    return by_row


def _agreements(exercise: Exercise, by_row: dict[str, Units]) -> list[Agreement]:
    titles = {row.id: row.title for row in exercise.spec.rubric.rows} | {TOTAL: "Total", OUTCOME: "Outcome"}
    return [_agreement(title, by_row[row_id]) for row_id, title in titles.items()]


def _agreement(title: str, units: Units) -> Agreement:
    return Agreement(title, alpha(units), sum(count for unit, count in units.items() if len(set(unit)) == 1))


def _leniencies(tally: Counter[str], scorers: dict[int, str]) -> list[Leniency]:
    gaps: dict[int, Counter[float]] = defaultdict(Counter)
    for value, count in tally.items():
        scorer_id, gap = value.split(":")
        gaps[int(scorer_id)][float(gap)] += count
    return [Leniency(scorers[pk], gaps[pk]) for pk in sorted(gaps, key=lambda pk: (scorers[pk], pk))]


def alpha(units: Units) -> float | None:
    """1 is perfect agreement and 0 is chance.

    None where every mark is the same, since chance would then agree perfectly too.
    """
    pairable = {unit: times for unit, times in units.items() if len(unit) > 1}
    counts: Counter[int] = Counter()
    for unit, times in pairable.items():
        for mark in unit:
            counts[mark] += times
    if len(counts) < 2:
        return None
    rank = _middle_ranks(counts)
    observed = sum(
        times / (len(unit) - 1) * (rank[a] - rank[b]) ** 2
        for unit, times in pairable.items()
        for a, b in permutations(unit, 2)
    )
    expected = sum(counts[a] * counts[b] * (rank[a] - rank[b]) ** 2 for a, b in permutations(counts, 2))
    return 1 - observed * (counts.total() - 1) / expected


def _middle_ranks(counts: Counter[int]) -> dict[int, float]:
    """The ordinal distance between two marks is the distance between their middle ranks."""
    ranks, below = {}, 0
    for mark in sorted(counts):
        ranks[mark] = below + counts[mark] / 2
        below += counts[mark]
    return ranks


def disagreements(user: User, exercises: list[Exercise]) -> Chain[tuple[int, int]]:
    """The candidate's and the exercise's id wherever scorers differ on the outcome, open disputes first."""
    summaries.refresh()
    differing = AssignmentSummary.objects.filter(
        exercise__in=exercises, agreement__in=[Standing.Agreement.DISPUTED, Standing.Agreement.SETTLED]
    )
    seen = differing.exclude(access.withheld_from(user))
    return Chain([(seen.order_by("agreement", "pk").values_list("candidate", "exercise"), seen.count())])
