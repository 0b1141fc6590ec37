"""The live hour: its clock, what the interviewers observe, and snapshots of the work."""

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, panel, submissions
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Assignment, Interview, Observation, Submission, User


@transaction.atomic
def start(assignment: Assignment, *, by: User) -> Interview:
    """Also resumes one that was paused or ended."""
    _require_open(assignment)
    interview, is_new = Interview.objects.select_for_update().get_or_create(assignment=assignment)
    if not interview.running_since:
        interview.running_since, interview.ended_at = timezone.now(), None
        interview.save()
        _record(interview, "interview.started", "Started" if is_new else "Resumed", by)
    if is_new:
        _join(interview, by)
    return interview


@transaction.atomic
def stop(interview: Interview, *, by: User, for_good: bool) -> None:
    lock(interview)
    if interview.ended_at or not (for_good or interview.running_since):
        return
    interview.banked, interview.running_since = interview.elapsed(), None
    interview.ended_at = timezone.now() if for_good else None
    interview.save()
    _record(interview, "interview.stopped", "Ended" if for_good else "Paused", by)


@transaction.atomic
def observe(interview: Interview, *, by: User, sign: str = "", text: str = "") -> Observation:
    """Like a draft scorecard, observations are their author's own business and leave no audit event."""
    _join(interview, by)
    return interview.observations.create(author=by, at=interview.elapsed(), sign=sign, text=text)


def take_back(observation: Observation) -> None:
    observation.delete()


def take_snapshot(interview: Interview, upload: File[bytes], *, by: User) -> None:
    _require_open(interview.assignment)
    at = interview.elapsed()
    submissions.receive(
        interview.assignment,
        upload,
        by=by,
        purpose=Submission.Purpose.SNAPSHOT,
        after=lambda submission: interview.snapshots.create(submission=submission, at=at),
    )


def conclude(interview: Interview, *, by: User) -> Submission:
    """Ends the interview, and makes its last snapshot the version that is scored."""
    _require_open(interview.assignment)
    if not (last := interview.snapshots.last()):
        raise NotAllowed("Upload a snapshot of their work first.")
    with last.submission.upload.open() as upload:
        answer = submissions.receive(interview.assignment, File(upload, last.submission.upload_name), by=by)
    stop(interview, by=by, for_good=True)
    return answer


def _join(interview: Interview, user: User) -> None:
    """Whoever sat in scores it."""
    interview.interviewers.add(user)
    if interview.assignment.submission_id:
        panel.assign_scorers(interview.assignment)


def _require_open(assignment: Assignment) -> None:
    if not assignment.exercise.cycle.is_open:
        raise NotAllowed("The cycle is not open.")
    if assignment.candidate.withdrawn_at:
        raise NotAllowed("This candidate has withdrawn.")


def _record(interview: Interview, action: str, deed: str, by: User) -> None:
    assignment = interview.assignment
    audit.record(
        action, f"{deed} the live interview for {assignment.exercise}.", about=assignment.candidate, by=by
    )
