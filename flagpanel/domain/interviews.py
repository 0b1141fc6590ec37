"""The live hour: its clock, what the interviewers observe, and snapshots of the work."""

from contextlib import nullcontext

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, guards, submissions
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.domain.scoring import panel
from flagpanel.models import Assignment, Interview, Observation, Submission, User


def clock_state(interview: Interview | None) -> guards.State:
    return {"the clock": interview and interview.clock_state}


def work_state(interview: Interview) -> guards.State:
    work = work_to_score(interview)
    return {"the work to score": work.sha256 if work and not work.is_blank else None}


@transaction.atomic
def start(assignment: Assignment, *, by: User, seen: str | None = None) -> Interview:
    """Starts the interview's clock, or resumes one that was paused or ended."""
    require_open(assignment)
    interview, is_new = Interview.objects.select_for_update().get_or_create(assignment=assignment)
    if not interview.running_since:
        guards.require_unchanged(seen, clock_state(None if is_new else interview))
        interview.running_since, interview.ended_at = timezone.now(), None
        interview.save()
        _record(interview, "interview.started", "Started" if is_new else "Resumed", by)
    if is_new:
        _join(interview, by)
    return interview


@transaction.atomic
def stop(interview: Interview, *, by: User, for_good: bool, seen: str | None = None) -> None:
    lock(interview)
    if interview.ended_at or not (for_good or interview.running_since):
        return
    guards.require_unchanged(seen, clock_state(interview))
    interview.banked, interview.running_since = interview.elapsed(), None
    interview.ended_at = timezone.now() if for_good else None
    interview.save()
    _record(interview, "interview.stopped", "Ended" if for_good else "Paused", by)


@transaction.atomic
def observe(interview: Interview, *, by: User, sign: str = "", text: str = "") -> Observation:
    """Records a sign or a note at the clock's time. Like a draft scorecard, it leaves no audit event."""
    _join(interview, by)
    last = interview.observations.filter(author=by).order_by("pk").last()
    if text and last and (last.sign, last.text) == (sign, text):  # sent again, as after a lost reply
        return last
    return interview.observations.create(
        author=by, at=interview.elapsed(), made_at=timezone.now(), sign=sign, text=text
    )


def take_back(observation: Observation) -> None:
    observation.delete()


def take_snapshot(interview: Interview, upload: File[bytes], *, by: User) -> None:
    require_open(interview.assignment)
    at = interview.elapsed()
    submissions.receive(
        interview.assignment,
        upload,
        by=by,
        purpose=Submission.Purpose.SNAPSHOT,
        after=lambda submission: interview.snapshots.create(submission=submission, at=at),
    )


def work_to_score(interview: Interview) -> Submission | None:
    """The last snapshot, unless a version has come in since: then the version that counts."""
    assignment, last = interview.assignment, interview.snapshots.last()
    answers = assignment.submissions.filter(purpose=Submission.Purpose.ANSWER)
    if last and not answers.filter(pk__gt=last.submission_id).exists():
        return last.submission
    return assignment.submission


def conclude(interview: Interview, *, by: User, seen: str | None = None) -> Submission:
    """Ends the interview and returns the version to score, which is blank if no work was saved."""
    assignment = interview.assignment
    require_open(assignment)
    work, found = work_to_score(interview), guards.fingerprint(work_state(interview))

    def end(_: Submission | None = None) -> None:
        guards.require_unchanged(seen or found, work_state(interview))
        stop(interview, by=by, for_good=True)
        if Interview.objects.filter(pk=interview.pk, concluded_at=None).update(concluded_at=timezone.now()):
            _record(interview, "interview.concluded", "Asked for scorecards on", by)

    if work and work.purpose == Submission.Purpose.ANSWER:
        with transaction.atomic():
            lock(assignment)
            end()
            panel.assign_scorers(assignment)
        return work
    with work.upload.open() if work else nullcontext() as upload:
        copy = File(upload, work.upload_name) if work else None
        answer = submissions.receive(assignment, copy, by=by, before=end)
    if answer != assignment.submission:  # the same bytes were sent before, and passed over
        submissions.choose(answer, by=by)
    return answer


def require_open(assignment: Assignment) -> None:
    if not assignment.exercise.cycle.is_open:
        raise NotAllowed("The cycle is not open.")
    if assignment.candidate.withdrawn_at:
        raise NotAllowed("This candidate has withdrawn.")


def _join(interview: Interview, user: User) -> None:
    """Adds the user to the interviewers, who are each asked for a scorecard."""
    interview.interviewers.add(user)
    if interview.assignment.submission_id:
        panel.assign_scorers(interview.assignment)


def _record(interview: Interview, action: str, deed: str, by: User) -> None:
    assignment = interview.assignment
    audit.record(
        action, f"{deed} the live interview for {assignment.exercise}.", about=assignment.candidate, by=by
    )
