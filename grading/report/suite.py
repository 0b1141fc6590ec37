"""The `suite` part of a report: the hidden tests, and what was changed in the starter."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from grading.report.checks import Location
from grading.report.repair import Fix


class TestStatus(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    SKIPPED = "skipped"
    NOT_RUN = "not-run"


class HiddenTest(Struct):
    id: str
    status: TestStatus
    message: str = ""
    lines: list[Location] = []  # of their own code in its traceback, innermost first


class Group(Struct, omit_defaults=True):
    """Tests that did not pass, and have something in common."""

    title: str
    positions: list[int]  # in `tests`
    lines: list[Location] = []  # the likeliest first; without `fix`, only worth a look
    fix: Fix | None = None


class Change(Struct):
    path: str  # from the submission's root
    kind: Literal["added", "changed", "removed"]
    added: int = 0
    removed: int = 0
    diff: str = ""  # unified, without its header; empty if the file is no text, or too long to show

    @property
    def hunks(self) -> list[list[str]]:
        return [hunk.splitlines()[1:] for hunk in f"\n{self.diff}".split("\n@@")[1:]]


class SetAside(Struct):
    """A change to the tests or to how they run, which was undone before they ran."""

    path: str  # from the submission's root
    what: str  # completes a sentence that opens with the path
    is_there: bool = True


class SuiteEvidence(Struct):
    passed: int
    total: int
    tests: list[HiddenTest]
    groups: list[Group] = []
    set_aside: list[SetAside] = []
    changes: list[Change] = []

    @property
    def grouped(self) -> list[tuple[str, list[HiddenTest]]]:
        return [(group.title, [self.tests[at] for at in group.positions]) for group in self.groups]

    @property
    def passing(self) -> list[HiddenTest]:
        return [test for test in self.tests if test.status is TestStatus.PASS]

    @property
    def failing(self) -> list[HiddenTest]:
        return [test for test in self.tests if test.status is not TestStatus.PASS]
