"""How alike the panel scores one exercise. Only marks for the very same upload are compared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, permutations, starmap
from math import sqrt
from operator import itemgetter
from statistics import fmean, stdev

from django.db.models import QuerySet

from flagpanel import access
from flagpanel.models import Cycle, Exercise, Scorecard, Standing, User

FEWEST_FOR_AGREEMENT = 8
FEWEST_FOR_LENIENCY = 5
RELIABLE, TENTATIVE = 0.8, 0.667  # Krippendorff's own thresholds
NOTABLE_POINTS = 0.5

OUTCOME_RANKS = {Scorecard.Outcome.FAIL: 0, Scorecard.Outcome.PROCEED: 1, Scorecard.Outcome.PASS: 2}


@dataclass
class Marks:
    scorer_id: int
    scorer: str
    rows: dict[str, int]
    total: int
    outcome: Scorecard.Outcome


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
    gaps: list[float]  # their total less their colleagues' mean, on each submission that they shared

    @property
    def points(self) -> float | None:
        return fmean(self.gaps) if len(self.gaps) >= FEWEST_FOR_LENIENCY else None

    @property
    def tendency(self) -> str:
        """Lenient or strict if the mean gap is large and steady. Empty on too little data."""
        if self.points is None:
            return ""
        if abs(self.points) < max(NOTABLE_POINTS, 2 * stdev(self.gaps) / sqrt(len(self.gaps))):
            return "no-clear-lean"
        return "lenient" if self.points > 0 else "strict"


@dataclass
class Consistency:
    exercise: Exercise
    submissions: int  # those scored by two or more
    agreements: list[Agreement]  # empty on too little data
    leniencies: list[Leniency]

    @property
    def has_leniency(self) -> bool:
        return any(leniency.points is not None for leniency in self.leniencies)


def for_exercise(user: User, exercise: Exercise) -> Consistency:
    units = _scored_twice(user, exercise)
    agreements = _agreements(exercise, units) if len(units) >= FEWEST_FOR_AGREEMENT else []
    return Consistency(exercise, len(units), agreements, _leniencies(units))


def _scored_twice(user: User, exercise: Exercise) -> list[list[Marks]]:
    cards = access.marks_for_any_version(user).filter(assignment__exercise=exercise)
    fields = cards.order_by("assignment", "submission").values_list(
        "assignment", "submission", "scorer", "scorer__name", "marks", "total", "outcome"
    )
    units = (
        list(starmap(Marks, (card[2:] for card in same))) for _, same in groupby(fields, itemgetter(0, 1))
    )
    return [unit for unit in units if len(unit) > 1]


def _agreements(exercise: Exercise, units: list[list[Marks]]) -> list[Agreement]:
    by_row = [
        _agreement(row.title, [[card.rows[row.id] for card in unit if row.id in card.rows] for unit in units])
        for row in exercise.spec.rubric.rows
    ]
    return [
        *by_row,
        _agreement("Total", [[card.total for card in unit] for unit in units]),
        _agreement("Outcome", [[OUTCOME_RANKS[card.outcome] for card in unit] for unit in units]),
    ]


def _agreement(title: str, units: list[list[int]]) -> Agreement:
    return Agreement(title, alpha(units), sum(len(set(unit)) == 1 for unit in units))


def _leniencies(units: list[list[Marks]]) -> list[Leniency]:
    """Each scorer's gaps from their colleagues' totals on the same work."""
    gaps = defaultdict(list)
    for unit in units:
        for card in unit:
            others = fmean(other.total for other in unit if other is not card)
            gaps[card.scorer, card.scorer_id].append(card.total - others)
    return [Leniency(name, gaps[name, pk]) for name, pk in sorted(gaps)]


def alpha(units: Iterable[Sequence[int]]) -> float | None:
    """1 is perfect agreement and 0 is chance. A unit is the marks that one piece of work was given.

    None where every mark is the same, since chance would then agree perfectly too.
    """
    pairable = [unit for unit in units if len(unit) > 1]
    counts = Counter(mark for unit in pairable for mark in unit)
    if len(counts) < 2:
        return None
    rank = _middle_ranks(counts)
    observed = sum(share * (rank[a] - rank[b]) ** 2 for (a, b), share in _coincidences(pairable).items())
    expected = sum(counts[a] * counts[b] * (rank[a] - rank[b]) ** 2 for a, b in permutations(counts, 2))
    return 1 - observed * (counts.total() - 1) / expected


def _coincidences(units: list[Sequence[int]]) -> dict[tuple[int, int], float]:
    shares: dict[tuple[int, int], float] = defaultdict(float)
    for unit in units:
        for pair in permutations(unit, 2):
            shares[pair] += 1 / (len(unit) - 1)
    return shares


def _middle_ranks(counts: Counter[int]) -> dict[int, float]:
    """The ordinal distance between two marks is the distance between their middle ranks."""
    ranks, below = {}, 0
    for mark in sorted(counts):
        ranks[mark] = below + counts[mark] / 2
        below += counts[mark]
    return ranks


def disagreements(user: User, cycle: Cycle) -> QuerySet[Standing, tuple[int, int]]:
    """The candidate's and the exercise's id wherever scorers differ on the outcome, open disputes first."""
    standings = access.standings(user).filter(assignment__exercise__cycle=cycle)
    differing = standings.exclude(agreement=Standing.Agreement.AGREED).order_by("agreement", "pk")
    return differing.values_list("assignment__candidate", "assignment__exercise")
