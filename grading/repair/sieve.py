"""Asks each edit a few questions, and only those that do well some more."""

from collections import defaultdict

from grading.code.source import Source
from grading.repair.edits import SmallEdit
from grading.repair.sample import Sample, Seen, Tried
from grading.repair.subject import Result
from grading.report.checks import Location

# How many more failing and passing questions an edit is asked in each round. The last round asks all.
FIRST_ROUND, LATER_ROUNDS = (3, 0), ((2, 3), (6, 12))
MOST_FLAWLESS = 40  # that go on to the last round
MOST_HELPFUL = (200, 60, 20)  # that go on to each round after the first
BROKEN_WEIGHT = 1.5


class Sieve:
    def __init__(self, sample: Sample, sources: list[Source], before: list[Seen]) -> None:
        """`before` is the trace of the sources."""
        self._sample, self._sources, self._before = sample, sources, before
        self._reach = Reach(before)
        self._flawed: list[Tried] = []
        self.tried = 0

    def flawless(self, edits: list[SmallEdit]) -> list[Tried]:
        """Those that pass every question."""
        left = self._round([Tried(edit, {}) for edit in edits], FIRST_ROUND)
        self.tried += len(left)
        for size in LATER_ROUNDS:
            left = self._round(self._set_flawed_aside(left), size)
        return self._set_flawed_aside(self._round(self._set_flawed_aside(left)[:MOST_FLAWLESS], None))

    def helpful(self) -> list[Tried]:
        """The best of the edits that `flawless` turned down, if they do more good than harm."""
        left = self._flawed
        for most, size in zip(MOST_HELPFUL, (*LATER_ROUNDS, None), strict=True):
            left = self._round(self._best(left)[:most], size)
        return self._best(left)

    def _best(self, tried: list[Tried]) -> list[Tried]:
        gains = ((gain(self._before, each), each) for each in tried)
        return [
            each
            for value, each in sorted(gains, key=lambda pair: (-round(pair[0], 6), pair[1].edit.cost))
            if value > 0
        ]

    def _set_flawed_aside(self, tried: list[Tried]) -> list[Tried]:
        self._flawed += (each for each in tried if not each.is_flawless)
        return [each for each in tried if each.is_flawless]

    def _round(self, tried: list[Tried], size: tuple[int, int] | None) -> list[Tried]:
        asked = [self._reach.next_for(each, *size) if size else range(len(self._before)) for each in tried]
        return self._sample.ask(self._sources, tried, asked)


class Reach:
    """Which questions run the place of an edit."""

    def __init__(self, seen: list[Seen]) -> None:
        self._seen = seen
        self._by_line = defaultdict[Location, list[int]](list)
        for at, each in enumerate(seen):
            for line in each.lines:
                self._by_line[line].append(at)
        self._known: dict[tuple[str, int, int], tuple[list[int], list[int]]] = {}

    def of(self, path: str, line: int, anchor: int) -> tuple[list[int], list[int]]:
        """Those that fail, and those that pass."""
        if (key := (path, line, anchor)) not in self._known:
            asked = self._by_line.get(Location(path, line)) or self._by_line.get(Location(path, anchor), [])
            is_loaded = not anchor and not asked
            every = range(len(self._seen)) if is_loaded else asked
            failing = [at for at in every if self._seen[at].result.wrong]
            self._known[key] = failing, [at for at in every if at not in failing]
        return self._known[key]

    def next_for(self, tried: Tried, wrong: int, right: int) -> list[int]:
        edit = tried.edit
        failing, passing = self.of(edit.path, edit.line, edit.anchor)
        unasked = ([at for at in each if at not in tried.results] for each in (failing, passing))
        return [at for each, count in zip(unasked, (wrong, right), strict=True) for at in each[:count]]


def badness(result: Result) -> float:
    """A wrong answer is nearer to right than none is, and a few wrong in a group than many."""
    return 1 + 0.2 * result.crashed - 0.5 / len(result.wrong) if result.wrong else 0


def gain(before: list[Seen], tried: Tried) -> float:
    """On the questions that it was asked. It is positive if it does more good than harm."""
    changes = (badness(before[at].result) - badness(result) for at, result in tried.results.items())
    return sum(change * (BROKEN_WEIGHT if change < 0 else 1) for change in changes)
