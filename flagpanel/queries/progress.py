"""An assignment's work in the order that it reached us, with how the candidate's own tests went each time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta

import msgspec
from django.db.models import F, QuerySet
from msgspec.structs import replace

from flagpanel import access
from flagpanel.models import Assignment, Job, Replay, Run, Snapshot, Submission, User
from grading.report import Commit, Verdict
from grading.report.checks import Check
from grading.report.own_tests import OwnTestsEvidence
from grading.report.red_green import TestRun, settled
from grading.stages.own_tests.checks import PASS


@dataclass(frozen=True)
class Moment:
    """A snapshot or version, or a commit of the history that came along with one."""

    submission: Submission  # its `created_at` is when we received it, which only managers may be shown
    at: timedelta | None  # on the interview's clock, for a snapshot
    run: Run | None  # the finished run that is shown for it, without its report. None for a commit
    tests: TestRun | None  # None until they have been run, and if they could not be
    commit: Commit | None = None
    is_waiting: bool = False  # for a worker

    @property
    def is_witnessed(self) -> bool:
        return self.commit is None

    @property
    def label(self) -> str:
        if self.commit:
            return f"Commit {self.commit.id[:7]}"
        is_snapshot = self.submission.purpose == Submission.Purpose.SNAPSHOT
        return f"{'Snapshot' if is_snapshot else 'Version'} {self.submission.number}"


def moments(user: User, assignment: Assignment, *, until: Submission | None = None) -> list[Moment]:
    """Those that the user may see, oldest first, with any hidden name masked.

    Commits come just before the submission that brought them. `until` leaves out what came after it.
    """
    sent = access.submissions(user).filter(assignment=assignment).order_by("created_at", "pk")
    sent = sent.filter(created_at__lte=until.created_at) if until else sent
    clock = dict(Snapshot.objects.filter(submission__in=sent).values_list("submission", "at"))
    replays = {each.submission_id: each for each in Replay.objects.filter(submission__in=sent)}
    shown, hide = _shown_runs(sent), access.name_hider(user, assignment.candidate)
    found: list[Moment] = []
    for submission in sent.select_related(None).defer("history"):
        if submission.is_blank or (found and _is_copy(submission, found[-1].submission)):
            continue
        run, tests = shown.get(submission.pk, (None, None))
        replay = replays.get(submission.pk)
        for each in _masked(replay.runs if replay else [], hide):
            if each.commit:
                found.append(Moment(submission, None, None, each, each.commit))
            else:
                tests = tests or each
        is_waiting = not run or bool(replay and not replay.is_finished)
        tests = tests and next(_masked([tests], hide))
        found.append(Moment(submission, clock.get(submission.pk), run, tests, is_waiting=is_waiting))
    return found


def _is_copy(submission: Submission, previous: Submission) -> bool:
    """An interview's last snapshot is copied to become the version that is scored."""
    return previous.purpose != submission.purpose and previous.sha256 == submission.sha256


def _shown_runs(sent: QuerySet[Submission]) -> dict[int, tuple[Run, TestRun | None]]:
    """By submission, as `Submission.shown_run` chooses. Only two small parts of each report are read."""
    finished = Run.objects.filter(submission__in=sent, state=Job.State.FINISHED).defer("report_json")
    parts = finished.annotate(own=F("report_json__own_tests"), checked=F("report_json__checks"))
    return {
        run.submission_id: (run, _tests(run.own, run.checked) if run.own is not None else None)
        for run in sorted(parts, key=lambda run: (run.verdict != Verdict.ERROR, run.pk))
    }


def _tests(own_tests: object, checks: object) -> TestRun:
    passing = next((check for check in msgspec.convert(checks, list[Check]) if check.id == PASS), None)
    return TestRun(settled(msgspec.convert(own_tests, OwnTestsEvidence).tests, passing))


def _masked(runs: list[TestRun], hide: Callable[[str], str]) -> Iterator[TestRun]:
    for run in runs:
        tests = [
            replace(test, name=hide(test.name), path=hide(test.path or ""), message=hide(test.message or ""))
            for test in run.tests
        ]
        yield TestRun(tests, run.commit and replace(run.commit, subject=hide(run.commit.subject)))
