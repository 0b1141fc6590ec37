"""An assignment's work in the order that it reached us, with how the candidate's own tests went each time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import msgspec
from django.db.models import F, QuerySet
from msgspec.structs import replace

from flagpanel import access
from flagpanel.models import Assignment, Job, Replay, Run, Snapshot, Submission, User
from grading.intake.remote import HANDOUT_SUBJECT
from grading.report import Commit, Report, Verdict
from grading.report.checks import Check
from grading.report.own_tests import OwnTestsEvidence
from grading.report.red_green import Course, TestRun, settled, stories, summary_of
from grading.stages.own_tests.checks import PASS
from grading.stages.writing.steps import told_steps
from grading.text import counted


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


def of_submission(user: User, submission: Submission, report: Report | None) -> dict[str, Any]:
    """For evidence/red_green.html: the way to this submission, beside the narration in its report."""
    if not submission.assignment:
        return {}
    context = of_assignment(user, submission.assignment, until=submission)
    account = report.writing.account if report and report.writing else None
    told = told_steps(account.narration, context["stories"]) if account and context["is_shown"] else []
    return context | {"told": told}


def of_assignment(user: User, assignment: Assignment, *, until: Submission | None = None) -> dict[str, Any]:
    found = moments(user, assignment, until=until)
    every = stories([moment.tests for moment in found])
    sent = {moment.submission.pk for moment in found}
    replays = list(Replay.objects.filter(submission__in=sent).defer("runs_json"))
    is_unread = any(each.problem or not each.is_finished for each in replays)
    return {
        "zone": assignment.exercise.cycle.zone,
        "moments": found,
        "stories": every,
        "eventful": [story for story in every if story.course is not Course.NEVER_RED],
        "quiet": [story for story in every if story.course is Course.NEVER_RED],
        "summary": summary_of(every),
        "gaps": list(_gaps(replays)),
        # One upload with no history tells no story, and nothing is made of that.
        "is_shown": is_unread or bool(every and (until is None or len(found) > 1)),
        "is_waiting": any(moment.is_waiting for moment in found),
        "seen": f"{len(found)}-{sum(moment.is_waiting for moment in found)}",
    }


def _gaps(replays: list[Replay]) -> Iterator[str]:
    if left_out := sum(each.left_out for each in replays):
        yield f"Their tests were not run on {counted(left_out, 'other commit')}."
    if any(each.problem for each in replays):
        yield "Their tests could not be run on part of the history, by our fault. Grade again to retry."


def new_commits(submission: Submission) -> list[Commit]:
    """The commits that first came with this submission, less the handout and any that was itself a push."""
    earlier = Submission.objects.filter(assignment=submission.assignment_id, pk__lt=submission.pk)
    histories = earlier.exclude(purpose=Submission.Purpose.PRACTICE).values_list("history", flat=True)
    pushed = submission.pushes.values_list("commit", flat=True)
    # Git lengthens its short ids as a repository grows.
    known = {name[:7] for name in [*pushed, *(commit["id"] for history in histories for commit in history)]}
    commits = msgspec.convert(submission.history, list[Commit])
    return [each for each in commits if each.id[:7] not in known and each.subject != HANDOUT_SUBJECT]


def wants_replay(submission: Submission) -> bool:
    """Whether there are states of the work on which grading has not run their tests."""
    spec = submission.exercise.spec
    if not submission.assignment or submission.purpose == Submission.Purpose.PRACTICE or not spec.runs_code:
        return False
    same = submission.assignment.submissions.filter(sha256=submission.sha256, pk__lt=submission.pk)
    if same.filter(purpose=Submission.Purpose.SNAPSHOT).exclude(purpose=submission.purpose).exists():
        return False
    is_a_step = submission.history or submission.purpose == Submission.Purpose.SNAPSHOT
    return bool(is_a_step and (not spec.own_tests or new_commits(submission)))
