"""Grading a submission, first or again, with the set-up that staff last corrected."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from posixpath import join, normpath
from tempfile import TemporaryDirectory

import msgspec
from django.conf import settings
from django.db import transaction
from msgspec.structs import asdict

from flagpanel import archives
from flagpanel.domain import audit, guards
from flagpanel.domain.guards import lock
from flagpanel.domain.webhooks import events
from flagpanel.models import Assignment, Job, PacketVersion, RepairSearch, Replay, Run, Submission, User
from flagpanel.queries.progress import wants_replay
from flagpanel.queries.sources import stored_zip
from flagpanel.workers import leases
from grading.code.setup import Lines, Setup
from grading.engine import can_repair, grade
from grading.errors import Interrupted
from grading.intake.received import Received
from grading.report import FORMAT, Commit, Report, Verdict
from grading.report.checks import Status
from grading.report.suite import TestStatus

LANES = {
    Submission.Purpose.PRACTICE.value: Job.Lane.PRACTICE,
    Submission.Purpose.SAMPLE.value: Job.Lane.CHORES,
}
# Most runs end this soon after their verdict, and doing them twice would only lengthen a rush.
GRACE_SECONDS = 3
PICK_UP_SECONDS = 1  # an idle worker takes an upload sooner than this
NO_WORK = "No work was saved from this live interview. Score it from the notes and signs."


class Preempted(Interrupted):
    """Stops a run that has its verdict, or a search for a repair, so that the worker can grade an upload."""


class Preemption:
    """Raises Preempted at a checkpoint once the run has its verdict and a new upload is waiting."""

    def __init__(self, *, has_verdict: bool) -> None:
        self._verdict_at = time.monotonic() if has_verdict else None
        self._waiting_since: float | None = None

    def note(self, report: Report) -> None:
        if report.summary and self._verdict_at is None:
            self._verdict_at = time.monotonic()

    def checkpoint(self) -> None:
        now = time.monotonic()
        if self._verdict_at is None or now - self._verdict_at < GRACE_SECONDS:
            return
        self._waiting_since = (self._waiting_since or now) if leases.uploads_are_waiting() else None
        if self._waiting_since and now - self._waiting_since >= PICK_UP_SECONDS:
            raise Preempted


def queue(submission: Submission, setup: Setup | None = None, *, lane: Job.Lane | None = None) -> Run:
    run = Run.objects.create(
        submission=submission,
        version=submission.exercise.version,
        setup_json=msgspec.to_builtins(setup or Setup()),
        lane=lane or LANES.get(submission.purpose, Job.Lane.FRESH),
    )
    leases.enqueue(run)
    return run


def state_of(submission: Submission) -> guards.State:
    return {"the set-up": submission.latest_run().setup}


@transaction.atomic
def regrade(
    submission: Submission,
    *,
    by: User,
    setup: Setup | None = None,
    lane: Job.Lane | None = None,
    seen: str | None = None,
) -> Run:
    """Grades again, with the last run's set-up unless another is given."""
    lock(submission)
    guards.require_unchanged(seen, state_of(submission))
    latest = submission.latest_run()
    setup = setup or latest.setup
    if not latest.is_finished and (latest.setup, latest.version) == (setup, submission.exercise.version):
        return latest
    changed = "" if setup == latest.setup else " with a corrected set-up"
    summary = f"Asked to grade version {submission.number} of {submission.exercise} again{changed}."
    audit.record("run.requested", summary, about=submission.candidate or submission.exercise.cycle, by=by)
    return queue(submission, setup, lane=lane)


def perform(run: Run) -> None:
    show = partial(_show_progress, run)
    _finish(run, report_of(run.submission, run.version, run.setup, show, has_verdict=_has_verdict(run)))


def report_of(
    submission: Submission,
    version: PacketVersion,
    setup: Setup,
    on_progress: Callable[[Report], None] | None = None,
    *,
    has_verdict: bool = False,
) -> Report:
    """Grades, with the last report's packages and toolchains, and stores nothing. May raise Preempted."""
    if submission.is_blank:
        return _without_checks(version, Verdict.NEEDS_READING, NO_WORK)
    earlier, preemption = submission.shown_run(), Preemption(has_verdict=has_verdict)

    def progress(report: Report) -> None:
        preemption.note(report)
        if on_progress:
            on_progress(report)

    with received(submission) as work:
        return grade(
            version.packet,
            work,
            setup=setup,
            pinned=earlier.report.pins if earlier and earlier.report else None,
            practice=submission.purpose == Submission.Purpose.PRACTICE,
            on_progress=progress,
            checkpoint=preemption.checkpoint,
        )


@contextmanager
def received(submission: Submission) -> Iterator[Received]:
    """Its files in a temporary folder, with what intake noted."""
    with TemporaryDirectory(prefix="flagpanel-run-") as scratch:
        archives.extract(submission.files.name, Path(scratch))
        history = msgspec.convert(submission.history, list[Commit])
        yield Received(Path(scratch), submission.notices, history, submission.history_search)


def give_up(run: Run, reason: str) -> None:
    _finish(run, _without_checks(run.version, Verdict.ERROR, reason))


def _without_checks(version: PacketVersion, verdict: Verdict, summary: str) -> Report:
    return Report(format=FORMAT, packet=version.name, verdict=verdict, summary=summary, checks=[])


def _has_verdict(run: Run) -> bool:
    """Whether the run had reached its verdict before it was preempted."""
    return bool(run.report and run.report.summary)


def _show_progress(run: Run, report: Report) -> None:
    if run.report and _has_verdict(run) and not report.summary:
        report = msgspec.structs.replace(run.report, step=report.step)
    leases.write(run, report_json=msgspec.to_builtins(report))


@transaction.atomic
def _finish(run: Run, report: Report) -> None:
    # Or a manager who chooses this version just now would miss the report, and we would miss their choice.
    owner = Submission.objects.filter(pk=run.submission_id).values("assignment")
    list(Assignment.objects.filter(pk__in=owner).select_for_update(no_key=True))
    tests = report.suite.tests if report.suite and report.verdict != Verdict.NEEDS_SETUP else []
    leases.finish(
        run,
        report_json=msgspec.to_builtins(report),
        verdict=report.verdict,
        summary=report.summary,
        causes=report.causes,
        failed_checks=[check.id for check in report.checks if check.status == Status.FAIL],
        total_tests=len(tests) or None,
        failed_tests=[str(at) for at, test in enumerate(tests) if test.status != TestStatus.PASS],
    )
    submission = run.submission
    Assignment.objects.filter(submission=submission).update(run=submission.shown_run())
    if report.verdict != Verdict.ERROR:
        _queue_replay(run)
        _queue_search(run, report)
    if submission.purpose == Submission.Purpose.ANSWER:
        summary = f"Graded version {submission.number} of {submission.exercise}: {report.verdict}."
        audit.record("run.finished", summary, about=submission.candidate)
        events.graded(run, report.verdict)


def _queue_search(run: Run, report: Report) -> None:
    is_for_staff = run.submission.purpose != Submission.Purpose.PRACTICE
    if settings.REPAIRS and is_for_staff and can_repair(run.version.packet, report):
        leases.enqueue(RepairSearch.objects.create(run=run, lane=Job.Lane.REPAIRS))


def _queue_replay(run: Run) -> None:
    """After the verdict. It is done again only if it failed, or if the set-up has been corrected."""
    if not wants_replay(submission := run.submission):
        return
    earlier = Replay.objects.filter(submission=submission)
    before = submission.runs.filter(pk__lt=run.pk).defer("report_json").order_by("pk").last()
    (earlier if before and before.setup != run.setup else earlier.exclude(problem="")).delete()
    replay, is_new = Replay.objects.get_or_create(submission=submission)
    if is_new:
        leases.enqueue(replay)


def inherited_setup(submission: Submission) -> Setup:
    """The set-up that staff last corrected for this assignment, less fields whose files have changed."""
    if not submission.assignment or submission.purpose == Submission.Purpose.PRACTICE:
        return Setup()
    if not (corrected := _latest_correction(submission)):
        return Setup()
    setup, before, after = corrected.setup, _checksums(corrected.submission), _checksums(submission)
    gone = _paths(before) - _paths(after)

    def still_holds(value: str | int | Lines | None) -> bool:
        if isinstance(value, Lines):  # any edit may have moved them
            paths = {normpath(value.path), normpath(join(setup.root or "", value.path))}
            return all(before.get(path) == after.get(path) for path in paths)
        words = re.findall(r"[^\s'\"=;&|]+", str(value))
        named = (join(folder, word) for word in [str(value), *words] for folder in ("", setup.root or ""))
        return gone.isdisjoint(map(normpath, named))

    return Setup(**{name: value for name, value in asdict(setup).items() if still_holds(value)})


def _latest_correction(submission: Submission) -> Run | None:
    """The last run whose set-up differs from that of the run before it, on the same upload."""
    runs = Run.objects.filter(submission__assignment=submission.assignment_id).defer("report_json")
    corrected, last_setup = None, dict[int, Setup]()
    for run in runs.order_by("pk"):
        if last_setup.get(run.submission_id, run.setup) != run.setup:
            corrected = run
        last_setup[run.submission_id] = run.setup
    return corrected


def _checksums(submission: Submission) -> dict[str, int]:
    with stored_zip(submission.files.name) as archive:
        return {entry.filename: entry.CRC for entry in archive.infolist()}


def _paths(files: dict[str, int]) -> set[str]:
    """The files, and every folder above them."""
    parts = [name.split("/") for name in files]
    return {"/".join(each[:depth]) for each in parts for depth in range(1, len(each) + 1)}
