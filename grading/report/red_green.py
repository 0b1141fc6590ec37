"""How each of a candidate's tests fared over successive states of their work."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from grading.report import Commit
from grading.report.checks import Check, Status
from grading.report.own_tests import OwnTest, Result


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
    """The tests, red only where the check `tests-pass` put that down to their code.

    A runner reports a file that did not load as one failed test. That failure goes to the tests in the file.
    """
    if not passing or passing.status is not Status.FAIL:
        return [replace(test, result=None) if test.result is Result.FAILED else test for test in tests]
    stopped = {test.path for test in tests if test.last_line and not test.result}
    unwritten = (test for test in tests if test.result is Result.FAILED and not test.last_line)
    unloaded = {test.path: test for test in unwritten if test.path in stopped or (stopped and not test.path)}

    def with_its_files_failure(test: OwnTest) -> OwnTest:
        failure = None if test.result else unloaded.get(test.path) or unloaded.get(None)
        return replace(test, result=Result.FAILED, message=failure.message) if failure else test

    return [with_its_files_failure(test) for test in tests if test not in unloaded.values()]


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
