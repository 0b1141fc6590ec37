"""An interviewer uploads for a candidate, who may be new to the cycle."""

from collections.abc import Callable
from typing import Any

from django.core.files import File
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import audit, candidates, submissions
from flagpanel.domain.candidates import assignments
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Assignment, Candidate, Cycle, Exercise, Submission, User
from flagpanel.queries import lists


def receive(exercise: Exercise, upload: File[bytes], *, by: User, **who: Any) -> Submission:
    """`who` names the candidate, as for `assignment_for_upload`."""

    def assign(submission: Submission) -> None:
        """After intake, so that a refused file leaves no candidate behind."""
        submission.assignment = assignment_for_upload(
            exercise, lambda counted: counted.sha256 == submission.sha256, by=by, **who
        )

    return submissions.receive(exercise, upload, by=by, before=assign)


def assignment_for_upload(
    exercise: Exercise,
    is_same: Callable[[Submission], bool],
    *,
    name: str,
    email: str,
    acknowledged: bool,
    replaces: bool,
    namesake: bool = False,
    by: User,
) -> Assignment:
    """Call in a transaction. `is_same` says whether an earlier version is the work that is being sent."""
    is_known_by_email = bool(email) and exercise.cycle.candidates.filter(email=email.lower()).exists()
    assignment = assignment_for(
        exercise, name=name, email=email, acknowledged=acknowledged, namesake=namesake, is_done=True, by=by
    )
    counted = assignment.submission
    if counted and not (is_known_by_email or replaces or is_same(counted)):
        # A name alone could put one person's work in place of their namesake's.
        raise NotAllowed(
            "Someone of this name has sent this exercise already. If it is the same person, tick that "
            "this replaces their work. If not, give an email and tick that this is another person."
        )
    return assignment


@transaction.atomic
def assignment_for(
    exercise: Exercise,
    *,
    name: str,
    email: str,
    acknowledged: bool,
    namesake: bool = False,
    is_done: bool = False,
    by: User,
) -> Assignment:
    """Finds the candidate, or adds them. `namesake` says that they are not the one of that name.

    Unless the work `is_done` already, the assignment may be to a variant of the exercise.
    """
    lock(cycle := exercise.cycle)  # or a double click adds two
    email = email.lower()
    if not is_done:
        exercise = exercise.stands_in_for or exercise
    candidate = _by_email(cycle, name, email, by) or _by_name(cycle, name, email, namesake, by)
    is_new = candidate is None
    candidate = candidate or candidates.add(cycle, name, email, by=by, exercises=[exercise], as_given=True)
    candidates.require_present(candidate)
    assignment = _own(candidate, exercise, is_new=is_new, is_done=is_done)
    if not access.sees_names(by, cycle):
        audit.record(
            "candidate.recognised", "Gave their name, and so learnt their alias.", about=candidate, by=by
        )
    if acknowledged and not assignment.acknowledged_at:
        _record_acknowledgement(assignment, by)
    return assignment


def _own(candidate: Candidate, exercise: Exercise, *, is_new: bool, is_done: bool) -> Assignment:
    """Their assignment to the exercise, or to what they have in its place."""
    cycle, original = exercise.cycle, exercise.stands_in_for or exercise
    added = assignments.give(cycle, [candidate], [exercise])
    theirs = candidate.assignments.filter(Q(exercise=original) | Q(exercise__stands_in_for=original))
    if not is_done:
        assignments.avoid_repeats(cycle, theirs if is_new else added)
    if not (assignment := theirs.filter(exercise=exercise).first() or theirs.first()):
        raise NotAllowed("They had this exercise in another cycle. Only a manager can give it to them again.")
    if is_done and assignment.exercise != exercise:  # or it would be graded on data that they never saw
        raise NotAllowed(f"They were given “{assignment.exercise}” instead. Pick that one.")
    return assignment


def _by_email(cycle: Cycle, name: str, email: str, by: User) -> Candidate | None:
    """The name must fit too. It may have more words or fewer, unless that makes it another candidate's."""
    if not (owner := cycle.candidates.filter(email=email).exclude(email="").first()):
        return None
    typed, theirs = set(lists.name_key(name)), set(lists.name_key(owner.name))
    is_close = typed < theirs or theirs < typed
    if typed == theirs or (is_close and not lists.namesakes(cycle, name).exists()):
        return owner
    whose = f"that of {owner.name}" if access.sees_names(by, cycle) else "that of a candidate of another name"
    raise NotAllowed(f"This email is {whose}, so nothing was stored. Check the name and the email.")


def _by_name(cycle: Cycle, name: str, email: str, namesake: bool, by: User) -> Candidate | None:
    """With an email that is new to the cycle, only someone who has none can be meant. They get it."""
    if namesake and not email:
        raise NotAllowed("Give an email, to tell the two people of this name apart.")
    found = lists.namesakes(cycle, name)
    found = found.filter(email="") if email else found
    if namesake or not (candidate := found.first()):
        return None
    if len(found) > 1:
        remedy = "A manager can add the email on the right one's page" if email else "Give the email as well"
        raise NotAllowed(f"More than one candidate has this name. {remedy}.")
    if email:
        candidates.give_email(candidate, email, by=by)
    return candidate


def _record_acknowledgement(assignment: Assignment, by: User) -> None:
    assignment.acknowledged_at = timezone.now()
    assignment.save(update_fields=["acknowledged_at"])
    summary = f"Recorded that they acknowledged the data rule of {assignment.exercise}."
    audit.record("assignment.acknowledged", summary, about=assignment.candidate, by=by)
