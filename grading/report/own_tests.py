"""The `own_tests` part of a report. A test run reports on itself, so none of this moves a verdict."""

from enum import StrEnum

from msgspec import Struct


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"

    @property
    def colour(self) -> str:
        return {"passed": "Green", "failed": "Red", "skipped": "Skipped"}[self]


class Weakness(StrEnum):
    MOCKS_SUBJECT = "mocks-subject"  # its assertions are about a stand-in, and none of their code runs
    SHAPE_ONLY = "shape-only"  # it asserts a type or a presence, and no value
    NO_ASSERTION = "no-assertion"

    @property
    def label(self) -> str:
        return {
            "mocks-subject": "Mocks its subject",
            "shape-only": "Asserts only a shape",
            "no-assertion": "Asserts nothing",
        }[self]


class Finding(StrEnum):
    """Whether their tests noticed a fault."""

    CAUGHT = "caught"
    MISSED = "missed"
    INCONCLUSIVE = "inconclusive"


class OwnTest(Struct, omit_defaults=True):
    name: str  # as in the source: a function's name, or the title given to test() or it()
    path: str | None = None  # from the submission's root
    line: int | None = None
    last_line: int | None = None
    result: Result | None = None  # on the unchanged code; None if it did not run
    message: str | None = None  # why it failed
    weakness: Weakness | None = None
    under: dict[str, Result] = {}  # its result under each fault that was run, by the fault's id


class Fault(Struct, omit_defaults=True):
    id: str
    title: str
    finding: Finding
    summary: str  # what was changed and what came of it
    check: str  # the id of the check that it decides
    path: str | None = None
    line: int | None = None
    diff: str | None = None
    proof: str | None = None  # how the fault was seen to change behaviour


class OwnTestsEvidence(Struct, omit_defaults=True):
    command: str | None = None
    tests: list[OwnTest] = []
    faults: list[Fault] = []

    @property
    def tried(self) -> list[Fault]:
        """The grid's columns: each fault that was decided, or that the tests were run over."""
        run = {fault_id for test in self.tests for fault_id in test.under}
        return [
            fault for fault in self.faults if fault.id in run or fault.finding is not Finding.INCONCLUSIVE
        ]

    @property
    def failures(self) -> list[OwnTest]:
        return [test for test in self.tests if test.result is Result.FAILED]
