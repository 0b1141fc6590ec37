"""How each of a candidate's tests fared over successive states of their work."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from grading.report import Commit
from grading.report.checks import Check, Status
from grading.report.own_tests import OwnTest, Result
from grading.text import counted

# A test that comes first imports what is not there yet. That is red anywhere, so no lack of the sandbox's.
NOT_YET_WRITTEN = re.compile(
    r"cannot import name '\w+' from '[\w.]+'(?= \(/submission/)|Cannot find module '(?:\.|/submission)[^']*'"
    r"|The requested module '\.[^']*' does not provide an export named '\w+'"
)


class TestRun(Struct, omit_defaults=True):
    """Their tests on one state of the work: a commit of its history, or else the files that we received."""

    tests: list[OwnTest] = []
    commit: Commit | None = None

    @property
    def is_witnessed(self) -> bool:
        """A history can be written at any time, and in any order. What reached us cannot."""
        return self.commit is None

    @property
    def passed(self) -> int:
        return sum(test.result is Result.PASSED for test in self.tests)

    @property
    def failed(self) -> int:
        return sum(test.result is Result.FAILED for test in self.tests)


def settled(tests: list[OwnTest], passing: Check | None) -> list[OwnTest]:
    """The tests, red only where that is known to be down to their code. `passing` is the check `tests-pass`.

    A runner reports a file that did not load as a failed test. That failure goes to the tests in the file.
    """
    stopped = {test.path for test in tests if test.last_line and not test.result}
    unwritten = (test for test in tests if test.result is Result.FAILED and not test.last_line)
    unloaded = [test for test in unwritten if test.path in stopped or (stopped and not test.path)]
    missing = NOT_YET_WRITTEN.search(passing.summary) if passing else None

    def settle(test: OwnTest) -> OwnTest:
        is_theirs = passing and passing.status is Status.FAIL
        failures = [each for each in unloaded if each.path in (test.path, None)]
        if failures and not test.result:
            test = replace(test, result=Result.FAILED, message=missing[0] if missing else failures[0].message)
            is_theirs = is_theirs or bool(missing)
        return replace(test, result=None) if test.result is Result.FAILED and not is_theirs else test

    return [settle(test) for test in tests if test not in unloaded]


class Course(StrEnum):
    """What became of a test, the most telling first."""

    WITNESSED = "witnessed"  # red in work that we received, and green in later work
    IN_HISTORY = "in-history"  # red, then green, if the history is believed
    RED = "red"
    GONE = "gone"
    NEVER_RED = "never-red"


@dataclass(frozen=True)
class Step:
    """A run in which a test appeared, changed colour or went."""

    run: int  # its position among the runs
    is_witnessed: bool
    is_first: bool = False
    is_gone: bool = False
    result: Result | None = None
    message: str | None = None


@dataclass(frozen=True)
class Story:
    name: str
    steps: list[Step]

    @property
    def red(self) -> Step | None:
        """Its first failure, or the first that we witnessed if there is one."""
        return _surest([step for step in self.steps if step.result is Result.FAILED])

    @property
    def green(self) -> Step | None:
        """Its first pass after that failure, or the first that we witnessed."""
        since = self.red.run if self.red else -1
        return _surest([step for step in self.steps if step.result is Result.PASSED and step.run > since])

    @property
    def course(self) -> Course:
        if self.steps[-1].is_gone and not (self.red and self.green):
            return Course.GONE
        if not self.red:
            return Course.NEVER_RED
        if not self.green or [step.result for step in self.steps if step.result][-1] is Result.FAILED:
            return Course.RED
        return Course.WITNESSED if self.red.is_witnessed and self.green.is_witnessed else Course.IN_HISTORY


def _surest(steps: list[Step]) -> Step | None:
    return max(steps, key=lambda step: step.is_witnessed, default=None)


def stories(runs: Sequence[TestRun | None]) -> list[Story]:
    """One for each test, in order of appearance. None stands for work whose tests have not been run."""
    found: dict[tuple[object, ...], Story] = {}
    for position, run in enumerate(runs):
        if run is None:
            continue
        present = dict(_keyed(run.tests))
        for key, test in present.items():
            steps = found.setdefault(key, Story(test.name, [])).steps
            step = Step(position, run.is_witnessed, not steps, result=test.result, message=test.message)
            if not steps or _is_news(step, steps[-1]):
                steps.append(step)
        # Tests that only a run reveals are not gone just because nothing ran.
        if not run.tests or any(test.result for test in run.tests):
            for key in found.keys() - present.keys():
                if not found[key].steps[-1].is_gone:
                    found[key].steps.append(Step(position, run.is_witnessed, is_gone=True))
    return list(found.values())


def _keyed(tests: list[OwnTest]) -> Iterator[tuple[tuple[object, ...], OwnTest]]:
    """A test is known by its name, so that it can move to another file, unless another has that name."""
    names, seen = Counter(test.name for test in tests), Counter[tuple[str, str | None]]()
    for test in tests:
        seen[place := (test.name, test.path)] += 1
        yield (test.name,) if names[test.name] == 1 else (*place, seen[place]), test


def _is_news(step: Step, last: Step) -> bool:
    if not step.result:
        return last.is_gone
    is_confirmed = step.is_witnessed and not last.is_witnessed
    return is_confirmed or (step.result, step.message) != (last.result, last.message)


def summary_of(found: list[Story]) -> str:
    """A sentence on the tests that went from red to green. Empty if none did, which is no finding."""
    courses = Counter(story.course for story in found)
    seen, claimed = courses[Course.WITNESSED], courses[Course.IN_HISTORY]
    if not seen:
        return f"{counted(claimed, 'test')} went from red to green, going by the history." if claimed else ""
    more = f", and the history shows {claimed} more" if claimed else ""
    return f"We witnessed {counted(seen, 'test')} go from red to green{more}."
