"""An interviewer uploads for a candidate, who may be new to the cycle."""

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import audit, candidates, submissions
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Assignment, Candidate, Cycle, Exercise, Submission, User


def receive(
    exercise: Exercise,
    upload: File[bytes],
    *,
    name: str,
    email: str,
    acknowledged: bool,
    replaces: bool,
    by: User,
) -> Submission:
    def assign(submission: Submission) -> None:
        """After intake, so that a refused file leaves no candidate behind."""
        assignment = assignment_for(exercise, name=name, email=email, acknowledged=acknowledged, by=by)
        counted = assignment.submission
        if counted and counted.sha256 != submission.sha256 and not (email or replaces):
            # A name alone could put one person's work in place of their namesake's.
            raise NotAllowed(
                "Someone of this name has sent this exercise already. If it is the same person, "
                "tick that this replaces their work. If not, give an email."
            )
        submission.assignment = assignment

    return submissions.receive(exercise, upload, by=by, before=assign)


@transaction.atomic
def assignment_for(exercise: Exercise, *, name: str, email: str, acknowledged: bool, by: User) -> Assignment:
    lock(cycle := exercise.cycle)  # or a double click adds two
    candidate = _known(cycle, name, email) or candidates.add(cycle, name, email, by=by, exercises=[exercise])
    assignment, _ = candidate.assignments.get_or_create(exercise=exercise)
    if not access.sees_names(by, cycle):
        audit.record(
            "candidate.recognised", "Gave their name, and so learnt their alias.", about=candidate, by=by
        )
    if acknowledged and not assignment.acknowledged_at:
        _record_acknowledgement(assignment, by)
    return assignment


def _known(cycle: Cycle, name: str, email: str) -> Candidate | None:
    if email:
        return cycle.candidates.filter(email=email.lower()).first()
    namesakes = list(cycle.candidates.filter(name__iexact=name)[:2])
    if len(namesakes) > 1:
        raise NotAllowed("More than one candidate has this name. Give the email as well.")
    return next(iter(namesakes), None)


def _record_acknowledgement(assignment: Assignment, by: User) -> None:
    assignment.acknowledged_at = timezone.now()
    assignment.save(update_fields=["acknowledged_at"])
    summary = f"Recorded that they acknowledged the data rule of {assignment.exercise}."
    audit.record("assignment.acknowledged", summary, about=assignment.candidate, by=by)
