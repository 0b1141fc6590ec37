"""Deadlines that count from the invitation.

Each is fixed when the candidate can first open the exercise. They are told it then, so a later change to the
cycle's settings does not move it.
"""

from django.db.models import QuerySet
from django.utils import timezone

from flagpanel.models import Assignment, Cycle
from flagpanel.models.candidates import extended


def begin(cycle: Cycle, assignments: QuerySet[Assignment]) -> None:
    """Call when these may have come within their candidates' reach. Those that were already do not change."""
    if not cycle.is_open:
        return
    now = timezone.now()
    deadline = extended(now, cycle.time_allowed, cycle.zone) if cycle.time_allowed else None
    reached = assignments.filter(
        given_at=None, candidate__invited_at__isnull=False, candidate__revoked_at=None
    )
    reached.update(given_at=now, own_deadline=deadline)


def begin_all(cycle: Cycle) -> None:
    """For a cycle that has just opened, as links can be made before that."""
    begin(cycle, Assignment.objects.filter(exercise__cycle=cycle))


def keep_date(cycle: Cycle) -> None:
    """Call before the cycle's one date gives way to days, so that whoever was told the date keeps it."""
    told = Assignment.objects.filter(exercise__cycle=cycle, given_at__isnull=False, own_deadline=None)
    told.update(own_deadline=cycle.deadline)
