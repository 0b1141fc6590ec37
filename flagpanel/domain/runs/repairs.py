"""The search for a small repair, which follows a verdict and gives way to all other work."""

import time

import msgspec

from flagpanel.domain import runs
from flagpanel.models import RepairSearch
from flagpanel.workers import leases
from grading.engine import repair
from grading.errors import GraderError

LOOK_SECONDS = 0.01  # between looks at the queues


def perform(search: RepairSearch) -> None:
    run = search.run
    if run != run.submission.shown_run():  # a regrade has replaced it, and has a search of its own
        leases.finish(search)
        return
    assert run.report
    try:
        with runs.received(run.submission) as received:
            report = repair(run.version.packet, received, run.report, setup=run.setup, checkpoint=_GiveWay())
    except GraderError as problem:
        give_up(search, str(problem))
        return
    hunks = report.repair.hunks if report.repair else []
    leases.finish(
        search,
        report_json=msgspec.to_builtins(report),
        extent=report.repair.extent if report.repair else "",
        changed_lines=sum(max(len(hunk.removed), len(hunk.added)) for hunk in hunks),
    )


def give_up(search: RepairSearch, reason: str) -> None:
    leases.finish(search, problem=reason)


class _GiveWay:
    """A checkpoint that raises Preempted as soon as the worker is needed for anything else."""

    def __init__(self) -> None:
        self._has_other_work, self._looked_at = leases.watch_for_other_work(), 0.0

    def __call__(self) -> None:
        if (now := time.monotonic()) - self._looked_at >= LOOK_SECONDS:
            self._looked_at = now
            if self._has_other_work():
                raise runs.Preempted
