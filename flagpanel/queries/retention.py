"""When each candidate's data is due to be erased."""

from datetime import datetime, timedelta

from django.db.models import Exists, Max, OuterRef, Q, QuerySet, prefetch_related_objects
from django.utils import timezone

from flagpanel.models import Assignment, AuditEvent, Candidate, Cycle, Decision, Scorecard

# What flagpanel does by itself, and what a request for privacy brings about, keep nobody's data longer.
NOT_ACTIVITY = Q(action__startswith="run.") | Q(
    action__in=["candidate.exported", "candidate.reminded", "link.revoked", "mail.failed"]
)


def kept_until(candidate: Candidate) -> datetime | None:
    """None while no count is running: the cycle has to close first, or they have work or time under way."""
    cycle = candidate.cycle
    since = _closed_at(cycle) if cycle.keeps_until_closed else quiet_since(candidate)
    return since and since + timedelta(days=cycle.retention_days)


def expired(cycle: Cycle) -> list[Candidate]:
    """Those who are due to be erased now, by name."""
    if not cycle.keeps_until_closed:
        return quiet_for(cycle, cycle.retention_days)
    closed_at = _closed_at(cycle)
    is_over = closed_at and closed_at + timedelta(days=cycle.retention_days) <= timezone.now()
    return list(_by_name(cycle)) if is_over else []


def quiet_for(cycle: Cycle, days: int) -> list[Candidate]:
    """Those whose decision or last activity is that long ago, and who have nothing under way."""
    cutoff = timezone.now() - timedelta(days=days)
    recent = AuditEvent.objects.filter(~NOT_ACTIVITY, candidate=OuterRef("pk"), created_at__gt=cutoff)
    likely = _by_name(cycle).filter(~Exists(recent), created_at__lte=cutoff)
    return [each for each in likely if (since := quiet_since(each)) and since <= cutoff]


def _closed_at(cycle: Cycle) -> datetime | None:
    return cycle.closed_at if cycle.state == Cycle.State.CLOSED else None


def _by_name(cycle: Cycle) -> QuerySet[Candidate]:
    return cycle.candidates.order_by("name__folded", "pk")


def quiet_since(candidate: Candidate) -> datetime | None:
    """Their latest activity, or the end of their time. What was under way at the close ended with it."""
    prefetch_related_objects([candidate], "assignments__exercise__cycle", "assignments__exercise__version")
    decision = candidate.decisions.current().order_by("pk").last()
    moments = [candidate.created_at, *_last_activity(candidate)]
    closed_at = _closed_at(candidate.cycle)
    for assignment in [] if candidate.withdrawn_at else candidate.assignments.all():
        if _is_under_way(assignment, decision):
            if not closed_at:
                return None
            moments.append(closed_at)
        elif end := _time_to_send(assignment, decision):
            moments.append(min(end, closed_at or end))
    return max(moments)


def _last_activity(candidate: Candidate) -> list[datetime]:
    """The history has all of it but practice checks and drafts."""
    event = candidate.events.exclude(NOT_ACTIVITY).aggregate(at=Max("created_at"))["at"]
    work = candidate.assignments.aggregate(sent=Max("submissions__created_at"), typed=Max("draft__saved_at"))
    return [moment for moment in (event, *work.values()) if moment]


def _time_to_send(assignment: Assignment, decision: Decision | None) -> datetime | None:
    """When their time ends or ended, for work that they have not sent and were meant to."""
    is_declined = decision and decision.call == Decision.Call.DECLINE
    if assignment.submission_id or assignment.is_called_off or (is_declined and not assignment.started_at):
        return None
    return assignment.due_at


def _is_under_way(assignment: Assignment, decision: Decision | None) -> bool:
    if assignment.is_on_the_clock:
        return True
    if not (submission := assignment.submission):
        has_time = bool(_time_to_send(assignment, decision)) and not assignment.is_overdue
        return has_time or (not decision and hasattr(assignment, "interview"))
    is_passed_over = assignment.exercise.step < assignment.candidate.step
    if is_passed_over or (decision and decision.created_at >= submission.created_at):
        return False
    cards = assignment.scorecards
    is_short = cards.filter(state=Scorecard.State.SUBMITTED).count() < assignment.exercise.scorers_needed
    return is_short or assignment.awaits_choice or cards.awaited().exists()
