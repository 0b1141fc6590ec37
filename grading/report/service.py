"""The `service` part of a report."""

from enum import StrEnum

from msgspec import Struct

from grading.report.checks import Status

PERIODS = ("during the requests", "while it stopped", "while it started again", "after the restart")


class Exchange(Struct, tag="exchange", tag_field="kind", omit_defaults=True):
    request: str  # with its random keys as labels, such as {A}
    expected: str  # empty where any answer would do
    actual: str
    held: bool = True
    setup: bool = False  # one of the steps that begin every check


class Pause(Struct, tag="pause", tag_field="kind"):
    seconds: float


class Restart(Struct, tag="restart", tag_field="kind", omit_defaults=True):
    signal: str
    ended: list[int]  # every process of the old tree, each seen to be gone before the new start
    old_pid: int | None
    new_pid: int | None  # none where it did not come back
    forced: bool = False  # it outlasted SIGTERM and was killed


class Timeline(Struct, omit_defaults=True):
    check: str
    claim: str
    status: Status
    events: list[Exchange | Restart | Pause]
    advisory: bool = False
    alone: bool = False  # judged from a clean start, apart from the other checks
    restarts: bool = False  # its script has a restart, whether or not it got that far


class Loss(StrEnum):
    NEVER_WRITTEN = "never-written"
    WRITTEN_EMPTY = "written-empty"
    NEVER_READ = "never-read"
    NOT_RESTORED = "not-restored"
    PARTLY_WRITTEN = "partly-written"
    WIPED_AT_START = "wiped-at-start"
    WIPED_AT_STOP = "wiped-at-stop"
    MOVED_AT_START = "moved-at-start"
    CLEAN_EXIT_ONLY = "clean-exit-only"
    WRITTEN_LATE = "written-late"


class StateLoss(Struct):
    how: Loss
    title: str
    detail: str


class FileChange(Struct, omit_defaults=True):
    path: str  # random parts of the name are labels or *
    when: str
    change: str


class ServiceEvidence(Struct, omit_defaults=True):
    command: str
    port: str
    timelines: list[Timeline] = []
    files: list[FileChange] = []
    loss: StateLoss | None = None

    @property
    def across_restarts(self) -> list[Timeline]:
        return [timeline for timeline in self.timelines if timeline.events and timeline.restarts]

    @property
    def telling(self) -> list[Timeline]:
        """Those to show open: each broken rule, and the one restart that says the most."""
        broken = [line for line in self.timelines if line.status is not Status.PASS and not line.advisory]
        failed = [line for line in broken if line.status is Status.FAIL] or broken
        restarts = [line for line in failed if line.restarts] or self.across_restarts
        return [line for line in failed if not line.restarts] + restarts[:1]

    @property
    def changes_by_file(self) -> dict[str, list[str]]:
        """What happened to each file in each of the PERIODS."""
        return {file.path: [self._changes(file.path, period) for period in PERIODS] for file in self.files}

    @property
    def checks_with_requests(self) -> set[str]:
        return {timeline.check for timeline in self.timelines if timeline.events}

    @property
    def in_one_process(self) -> list[Timeline]:
        return [timeline for timeline in self.timelines if timeline.events and not timeline.restarts]

    def _changes(self, path: str, period: str) -> str:
        return " and ".join(file.change for file in self.files if (file.path, file.when) == (path, period))
