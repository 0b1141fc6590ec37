"""Finds the description that best tells some failing cases from the passing ones.

A description's worth is its evidence, the log-likelihood ratio of its cases failing more often than the
rest, less its cost. So one that fits by chance, or only by being long, is worth nothing.
A stage supplies the terms, such as a tag or a rule that matches. A description joins up to three of them.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from math import log
from operator import attrgetter, itemgetter

from grading.diagnosis.case_sets import Cases, set_of, union
from grading.text import listed, shortened

BEAM, MOST_PARTNERS, MOST_TERMS = 6, 50, 3
THRESHOLD_STEPS = 32
RANGE_COST, EXTRA_TERM_COST = 6.0, 1.0
# A description under which most cases still pass is shown only on ample evidence.
TELLING_SHARE, AMPLE_WORTH = 0.35, 6.0
MOST_LISTED, FEW_PASSES, MOST_RARITIES = 6, 10, 3

by_worth = attrgetter("worth")


@dataclass(frozen=True)
class Description:
    """One term, or several joined. The counts and the worth are set when it is weighed."""

    text: str
    cases: Cases  # of which it is true
    cost: float
    subject: str = ""  # with `value`, where the text is the two joined: such terms can be listed together
    value: str = ""
    is_label: bool = False  # a tag or a key: a word that the packet's author chose
    failed: int = 0
    passed: int = 0
    worth: float = 0.0


class Scale:
    """Cases in the order of some number, to find the threshold at which failures begin."""

    def __init__(
        self, subject: str, groups: Iterable[tuple[float, list[int]]], failing: Container[int]
    ) -> None:
        self.subject = subject
        groups = sorted(groups, key=itemgetter(0))
        self.values = [value for value, cases in groups for _ in cases]
        self.cases = [index for _, cases in groups for index in cases]
        self.failing: list[tuple[float, int]] = []
        self.passing: list[float] = []
        for value, index in zip(self.values, self.cases, strict=True):
            if index in failing:
                self.failing.append((value, index))
            else:
                self.passing.append(value)
        self._ranges: dict[str, Description] = {}

    def ranges(self, among: Container[int], judge: "Judge") -> Iterator[Description]:
        """The best lower bound and the best upper bound for these failing cases, if they say anything."""
        failing = [value for value, index in self.failing if index in among]
        if not failing:
            return

        def above(bound: float) -> float:
            return judge.evidence(*(len(side) - bisect_left(side, bound) for side in (failing, self.passing)))

        def below(bound: float) -> float:
            return judge.evidence(*(bisect_right(side, bound) for side in (failing, self.passing)))

        if above(low := _best_bound(failing, above)) > RANGE_COST / 2:
            yield self._range(f"at least {low}", slice(bisect_left(self.values, low), None))
        if below(high := _best_bound(failing, below)) > RANGE_COST / 2:
            yield self._range(f"at most {high}", slice(bisect_right(self.values, high)))

    def _range(self, bound: str, part: slice) -> Description:
        if bound not in self._ranges:
            text = f"{self.subject} is {shortened(bound, 70)}"
            self._ranges[bound] = Description(text, set_of(self.cases[part]), RANGE_COST)
        return self._ranges[bound]


class Search:
    def __init__(
        self, terms: Iterable[Description], passing: Cases, scales: Sequence[Sequence[Scale]] = ((),)
    ) -> None:
        """Each list of scales is tried only if those before it give no description."""
        self.terms, self.passing, self.scales = list(terms), passing, scales

    def best(self, failing: set[int], parts: Iterable[set[int]], *, is_last: bool) -> Description | None:
        """The best description of any of the failing cases. Each of `parts` may have a threshold of its own.

        The last description has to cover what it can, so it may list values, and is never narrowed.
        """
        judge = Judge(set_of(failing), self.passing)
        terms = judge.weigh(self.terms)
        terms += judge.weigh(_lists(terms, unlike=is_last))
        judges = [(failing, judge), *((part, Judge(set_of(part), self.passing)) for part in parts)]
        for scales in self.scales:
            ranges = judge.weigh(
                found for part in judges for scale in scales for found in scale.ranges(*part)
            )
            singles = [single for single in terms + ranges if single.failed > 1]
            if best := _best_joined(singles, judge):
                return best if is_last else _narrowed(best, singles, judge)
        return None

    def shared_by(self, failing: Cases) -> Description | None:
        """The best description that is true of every one of the cases."""
        judge = Judge(failing, self.passing)
        return _best_joined(judge.weigh(term for term in self.terms if not failing & ~term.cases), judge)

    def rarities(self, index: int) -> list[Description]:
        """For a lone failure. Some value in any input is unique by chance, so only labels say anything."""
        labels = Judge(1 << index, self.passing).weigh(term for term in self.terms if term.is_label)
        few = min(FEW_PASSES, self.passing.bit_count() // 10)
        rarest: dict[str, Description] = {}
        for label in sorted(labels, key=by_worth, reverse=True):
            if label.passed <= few:
                rarest.setdefault(label.value, label)
        return list(rarest.values())[:MOST_RARITIES]


class Judge:
    """Weighs descriptions by how well they tell these failing cases from these passing ones."""

    def __init__(self, failing: Cases, passing: Cases) -> None:
        self.failing, self.passing = failing, passing
        self.rate = failing.bit_count() / (failing.bit_count() + passing.bit_count())

    def evidence(self, failed: int, passed: int) -> float:
        rate = failed / (failed + passed)
        if rate <= self.rate:
            return 0.0
        against = passed * log((1 - rate) / (1 - self.rate)) if passed else 0.0
        return failed * log(rate / self.rate) + against

    def weigh(self, descriptions: Iterable[Description]) -> list[Description]:
        weighed = []
        for description in descriptions:
            if failed := (description.cases & self.failing).bit_count():
                passed = (description.cases & self.passing).bit_count()
                worth = self.evidence(failed, passed) - description.cost
                weighed.append(replace(description, failed=failed, passed=passed, worth=worth))
        return weighed

    def is_telling(self, description: Description) -> bool:
        rate = description.failed / (description.failed + description.passed)
        stark = rate - self.rate >= TELLING_SHARE * (1 - self.rate)
        return description.worth > (0 if stark else AMPLE_WORTH)


def _best_bound(bounds: list[float], score: Callable[[float], float]) -> float:
    """Coarse steps first, then finer ones around the best."""
    step = len(bounds) // THRESHOLD_STEPS + 1
    at = max(range(0, len(bounds), step), key=lambda index: score(bounds[index]))
    return bounds[at] if step == 1 else _best_bound(bounds[max(at - step, 0) : at + step], score)


def _best_joined(singles: list[Description], judge: Judge) -> Description | None:
    partners = nlargest(MOST_PARTNERS, singles, key=by_worth)
    if len(singles) > MOST_PARTNERS:
        partners += nlargest(MOST_PARTNERS, singles, key=lambda single: single.failed / single.cost)
    found, beam = list(singles), partners[:BEAM]
    for _ in range(MOST_TERMS - 1):
        pairs = judge.weigh(_both(one, other) for one in beam if one.passed for other in partners)
        beam = nlargest(BEAM, (pair for pair in pairs if pair.failed > 1), key=by_worth)
        found += beam
    return max(filter(judge.is_telling, found), key=by_worth, default=None)


def _narrowed(broad: Description, singles: list[Description], judge: Judge) -> Description:
    """A broad description may be several bugs: if labels within it are together worth more, the best one."""
    labels = [single for single in singles if single.is_label] if broad.passed else []
    pieces = judge.weigh(replace(label, cases=label.cases & broad.cases) for label in labels)
    chosen, covered = [], 0
    for piece in sorted(pieces, key=by_worth, reverse=True):
        sharper = piece.failed > 1 and piece.passed * broad.failed < broad.passed * piece.failed
        if sharper and piece.worth > 0 and not piece.cases & covered & judge.failing:
            chosen.append(piece)
            covered |= piece.cases
    if len(chosen) < 2 or sum(map(by_worth, chosen)) - broad.cost <= broad.worth:
        return broad
    label = next(label for label in labels if label.text == chosen[0].text)
    return label if label.passed == chosen[0].passed else judge.weigh([_both(label, broad)])[0]


def _both(one: Description, other: Description) -> Description:
    cost = one.cost + other.cost + EXTRA_TERM_COST
    return Description(f"{one.text} and {other.text}", one.cases & other.cases, cost)


def _lists(singles: list[Description], *, unlike: bool) -> Iterator[Description]:
    """Values of one subject that often fail: those that are spelt alike and, if asked, the others too."""
    often = defaultdict(list)
    for single in singles:
        if single.subject and single.failed * 2 >= single.passed:
            often[single.subject].append(single)
    for values in often.values():
        for alike in _spelt_alike(values):
            yield _any_of(alike, max(value.cost for value in alike) + EXTRA_TERM_COST / 2)
        if unlike and len(sure := [value for value in values if value.worth > 0]) > 1:
            yield _any_of(sure, sum(value.cost for value in sure))


def _spelt_alike(values: list[Description]) -> Iterator[list[Description]]:
    """Each value with those that contain it, such as regex with notRegex."""
    words = [re.sub(r"[\W_]", "", value.value).casefold() for value in values[:MOST_PARTNERS]]
    stems = {word[:length] for word in words if word.isalpha() for length in (len(word), len(word) - 1)}
    for stem in sorted(stem for stem in stems if len(stem) >= 3):
        if len(alike := [value for value, word in zip(values, words, strict=False) if stem in word]) > 1:
            yield alike


def _any_of(values: list[Description], cost: float) -> Description:
    cases = union(value.cases for value in values)
    names = sorted(value.value for value in values)
    if len(names) > MOST_LISTED + 1:
        names[MOST_LISTED:] = [f"one of {len(names) - MOST_LISTED} more"]
    return Description(f"{values[0].subject} {listed(names, 'or')}", cases, cost)
