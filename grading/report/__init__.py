"""What a run found. Its JSON is public and stored: fields may be added, never changed."""

from collections.abc import Callable
from enum import StrEnum

import msgspec
from msgspec import Struct

from grading.report.checks import Check, Status
from grading.report.oracle import OracleEvidence
from grading.report.own_tests import OwnTestsEvidence
from grading.report.repair import RepairEvidence
from grading.report.service import ServiceEvidence
from grading.report.suite import SuiteEvidence
from grading.report.writing import WritingEvidence

FORMAT = 1
# The exact packages of a run by their kind, such as "python", so that a regrade installs the same ones.
Resolved = dict[str, list[str]]
RUNTIMES = "runtimes"  # the kind under which a regrade is given the toolchains


class Verdict(StrEnum):
    PASS = "pass"
    PARTIAL = "partial"
    FAIL = "fail"
    NEEDS_SETUP = "needs-setup"
    NEEDS_READING = "needs-reading"
    ERROR = "error"


# By whether enough of the sealed cases are right, which is unknown if too many were never reached.
SHORT_OF_A_PASS = {True: Verdict.PARTIAL, False: Verdict.FAIL, None: Verdict.NEEDS_READING}


class Attempt(Struct):
    """One way of starting the submission that was considered, and how it went."""

    what: str
    outcome: str
    chosen: bool = False
    source: str = ""  # where the command was found


class Commit(Struct, frozen=True):
    """Context only. It has no author, so that hidden names stay hidden."""

    id: str
    subject: str
    time: str


class Log(Struct):
    title: str
    text: str


class Report(Struct, omit_defaults=True, kw_only=True):
    format: int
    packet: str
    verdict: Verdict
    summary: str
    checks: list[Check]
    step: str = ""  # what is being done, until the run ends
    notices: list[str] = []
    attempts: list[Attempt] = []
    logs: list[Log] = []
    history: list[Commit] = []
    dependencies: Resolved | None = None
    runtimes: dict[str, str] = {}  # the version of each toolchain, such as "node"
    oracle: OracleEvidence | None = None
    service: ServiceEvidence | None = None
    suite: SuiteEvidence | None = None
    writing: WritingEvidence | None = None
    own_tests: OwnTestsEvidence | None = None
    repair: RepairEvidence | None = None  # added after the verdict, by `engine.repair`

    def check(self, check_id: str) -> Check | None:
        return next((check for check in self.checks if check.id == check_id), None)

    @property
    def pins(self) -> Resolved | None:
        """What a regrade must use again."""
        runtimes = [f"{name} {version}" for name, version in self.runtimes.items()]
        return {**(self.dependencies or {}), RUNTIMES: runtimes} if runtimes else self.dependencies

    @property
    def failed_to_start(self) -> bool:
        starts = self.check("starts")
        return self.verdict == Verdict.NEEDS_SETUP or (starts is not None and starts.status != Status.PASS)

    @property
    def tried(self) -> list[tuple[Attempt, Log | None]]:
        """Each attempt, with its output if that was kept."""
        logs = {log.title: log for log in self.logs}
        return [(attempt, logs.get(f"Output of {attempt.what}")) for attempt in self.attempts]

    @property
    def other_logs(self) -> list[Log]:
        of_attempts = [log for _, log in self.tried]
        return [log for log in self.logs if log not in of_attempts]

    @property
    def causes(self) -> list[str]:
        """The proven causes, largest cluster first."""
        clusters = self.oracle.clusters if self.oracle else []
        return list(dict.fromkeys(cluster.cause for cluster in clusters if cluster.cause))


def unread_report() -> Report:
    """For a run of which only the answers matter."""
    return Report(format=FORMAT, packet="", verdict=Verdict.ERROR, summary="", checks=[])


# Other code looks these up, so they stay as they are even if someone is called Pass.
IDENTIFIERS = frozenset({"packet", "verdict", "status", "id", "cause", "blame", "kind", "extent"})


def redacted(report: Report, blot: Callable[[str], str]) -> Report:
    """A copy of the report with `blot` applied to all of its text."""

    def walk(value: object) -> object:
        match value:
            case str():
                return blot(value)
            case list() | tuple():
                return [walk(item) for item in value]
            case dict():
                return {key: item if key in IDENTIFIERS else walk(item) for key, item in value.items()}
        return value

    return msgspec.convert(walk(msgspec.to_builtins(report)), Report)
