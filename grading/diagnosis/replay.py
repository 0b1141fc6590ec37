"""Asks a case again in a fresh process, so that a report shows only examples that reproduce."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice
from typing import Generic, TypeVar

from grading.report.oracle import Call, Example

C = TypeVar("C")  # a case, with the answer that it got
A = TypeVar("A")  # an answer
P = TypeVar("P")  # a part of what else the process was asked

EXAMPLES = 3
MOST_TRIED = 6  # to find those
MOST_SHRINKING_RUNS = 40
REPEATS = 3  # so that a random answer is not taken for one that follows from earlier calls
MOST_CALLS, MOST_CALLS_WITH_INPUT = 2_000, 12


class Replayer(ABC, Generic[C, A, P]):
    """A stage says how to ask a case. `company` is what else the same process is asked."""

    def __init__(self) -> None:
        self._alone: dict[Hashable, A | None] = {}
        self._repeated = False

    @abstractmethod
    def ask(self, case: C, company: list[P]) -> A | None:
        """The answer of a fresh process, or None if the run has no time left."""

    @abstractmethod
    def key(self, case: C) -> Hashable: ...

    @abstractmethod
    def is_as_seen(self, case: C, answer: A) -> bool:
        """Whether the answer is the one that the case got when it was graded."""

    @abstractmethod
    def is_value(self, answer: A) -> bool:
        """False for an error or silence."""

    @abstractmethod
    def companies(self, case: C) -> Iterable[list[P]]:
        """Parts of the run in which the case was graded, the smallest first and the whole run last."""

    @abstractmethod
    def calls(self, case: C, company: list[P]) -> list[Call]:
        """What `ask` asks, in order."""

    @abstractmethod
    def example(self, case: C, answer: A) -> Example: ...

    def alone(self, case: C) -> A | None:
        if (key := self.key(case)) not in self._alone:
            self._alone[key] = self.ask(case, [])
        return self._alone[key]

    def differs_alone(self, case: C) -> bool:
        answer = self.alone(case)
        return answer is not None and self.is_value(answer) and not self.is_as_seen(case, answer)

    def confirmed(self, case: C) -> Example | None:
        """The case as an example, if it goes the same way when it is asked alone."""
        answer = self.alone(case)
        return self.example(case, answer) if answer is not None and self.is_as_seen(case, answer) else None

    def examples(self, cases: Iterable[C]) -> list[Example]:
        """A few of the cases that reproduce alone or, if none does, in a sequence of calls."""
        tried = list(islice(cases, MOST_TRIED))
        return _first_few(map(self.confirmed, tried)) or self.sequences(tried[:1])

    def sequences(self, cases: Iterable[C]) -> list[Example]:
        return _first_few(map(self._in_company, islice(cases, MOST_TRIED)))

    def _in_company(self, case: C) -> Example | None:
        """The case with the fewest other calls that still give the answer that it got."""
        reproduced: list[A] = []

        def reproduces(company: list[P]) -> bool:
            answer = self.ask(case, company)
            if answer is None or not self.is_as_seen(case, answer):
                return False
            reproduced.append(answer)
            return True

        alone = self.alone(case)
        company = next(filter(reproduces, filter(None, self.companies(case))), None)
        if alone is None or company is None:
            return None
        company = shrunk(company, reproduces)
        if len(calls := self.calls(case, company)) > MOST_CALLS or not self._is_steady(case, company):
            return None
        example = self.example(case, reproduced[-1])
        example.sequence = calls if len(calls) <= MOST_CALLS_WITH_INPUT else [Call(call.id) for call in calls]
        example.alone = self.example(case, alone).actual
        return example

    def _is_steady(self, case: C, company: list[P]) -> bool:
        """Whether the company makes the difference every time. One such case shows that it is not chance."""
        if not self._repeated:
            trials = ((asked, self.ask(case, asked)) for asked in [[], company] * REPEATS)
            self._repeated = all(
                answer is None or self.is_as_seen(case, answer) == bool(asked) for asked, answer in trials
            )
        return self._repeated


def shrunk(parts: list[P], is_enough: Callable[[list[P]], bool]) -> list[P]:
    """Drops ever smaller runs of the parts for as long as what remains is enough. It is never empty."""
    runs, size = 0, (len(parts) + 1) // 2
    while size:
        start = 0
        while start < len(parts) and runs < MOST_SHRINKING_RUNS:
            rest = parts[:start] + parts[start + size :]
            runs += bool(rest)
            if rest and is_enough(rest):
                parts = rest
            else:
                start += size
        size = min(size + 1, len(parts) + 1) // 2 if size > 1 else 0
    return parts


def _first_few(examples: Iterator[Example | None]) -> list[Example]:
    return list(islice(filter(None, examples), EXAMPLES))
