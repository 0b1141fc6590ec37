"""Starting an assignment's clock, and giving it more time."""

from collections.abc import Container, Iterable
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import audit, guards, mail, submissions
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Assignment, Candidate, Exercise, User
from grading.text import counted


@transaction.atomic
def start(assignment: Assignment, *, time_zone: str = "") -> None:
    """Records their acknowledgement of the data rule too. A second press changes nothing."""
    lock(assignment)
    if assignment.started_at:
        return
    if assignment.submission_id:  # sent by staff, perhaps from a live interview
        raise NotAllowed("The team has your work for this exercise already.")
    if assignment.is_live:
        raise NotAllowed("This exercise is held live, and your interviewer starts its clock.")
    if assignment.is_called_off:
        raise NotAllowed("This exercise has been withdrawn. Whoever invited you will be in touch.")
    if assignment.is_overdue:
        raise NotAllowed("The deadline has passed. Ask whoever invited you for more time.")
    assignment.started_at = timezone.now()
    assignment.acknowledged_at = assignment.acknowledged_at or assignment.started_at
    assignment.save(update_fields=["started_at", "acknowledged_at"])
    if time_zone:
        Candidate.objects.filter(pk=assignment.candidate_id).update(time_zone=time_zone)
    summary = f"Acknowledged the data rule and started {assignment.exercise}."
    rule = assignment.exercise.spec.rules.data
    audit.record("assignment.started", summary, about=assignment.candidate, note=rule)


def state_of(assignments: Iterable[Assignment]) -> guards.State:
    given = sorted((each.pk, each.deadline_extra, each.time_box_extra) for each in assignments)
    return {"their extra time": given}


@transaction.atomic
def extend(
    assignments: Iterable[Assignment],
    *,
    exercises: Container[Exercise] | None = None,
    days: int = 0,
    minutes: int = 0,
    afresh: bool = False,
    reason: str = "",
    tell: bool = False,
    by: User,
    seen: str | None = None,
) -> list[Assignment]:
    """Moves the deadline and the clock. Before a start, days move only the deadline: the time box stays.

    Returns the assignments that got it: all, or those to the given exercises.
    """
    access.require_recruiting(by)
    assignments = list(assignments)
    for assignment in assignments:
        lock(assignment)
    guards.require_unchanged(seen, state_of(assignments))
    extended = [each for each in assignments if exercises is None or each.exercise in exercises]
    for assignment in extended:
        _add_time(assignment, days, minutes, afresh)
        audit.record(
            "assignment.extended",
            f"Changed the extra time for {assignment.exercise}.",
            about=assignment.candidate,
            by=by,
            note=f"Now {spelled(assignment.deadline_extra)} in all. {reason}".strip(),
        )
        submissions.clear_late_labels(assignment)
    for candidate in {each.candidate for each in extended} if tell else []:
        if candidate.invited_at and not candidate.withdrawn_at:
            mail.queue(candidate, "new-times")
    return extended


def _add_time(assignment: Assignment, days: int, minutes: int, afresh: bool) -> None:
    clock_days = days if assignment.started_at else 0
    if afresh:
        # Days that were given before the start moved only the deadline, and so do those that replace them.
        if earlier := (assignment.deadline_extra - assignment.time_box_extra).days:
            clock_days = min(max(clock_days - earlier, 0), assignment.time_box_extra.days)
        assignment.deadline_extra = assignment.time_box_extra = timedelta()
    assignment.deadline_extra += timedelta(days=days, minutes=minutes)
    assignment.time_box_extra += timedelta(days=clock_days, minutes=minutes)
    assignment.save(update_fields=["deadline_extra", "time_box_extra"])


def spelled(span: timedelta) -> str:
    hours, minutes = divmod(span.seconds // 60, 60)
    parts = [(span.days, "day"), (hours, "hour"), (minutes, "minute")]
    return " ".join(counted(count, unit) for count, unit in parts if count) or "no time"
