"""When each candidate's data is due to be erased."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, Prefetch, Q, QuerySet, Subquery
from django.utils import timezone

from flagpanel.models import Assignment, AuditEvent, Candidate, Cycle, Decision, Push, Scorecard, Submission
from flagpanel.models.candidates import GRACE

BATCH = 500
ANYONE = Q()
# What flagpanel does by itself, and what a request for privacy brings about, keep nobody's data longer.
NOT_ACTIVITY = Q(action__startswith="run.") | Q(
    action__in=["candidate.exported", "candidate.reminded", "link.revoked", "mail.failed"]
)


def kept_until(candidate: Candidate) -> datetime | None:
    """None while no count is running: the cycle has to close first, or they have work or time under way."""
    cycle = candidate.cycle
    if cycle.keeps_until_closed:
        since = _closed_at(cycle)
    else:
        since = next((since for _, since in _quiet(cycle, Q(pk=candidate.pk))), None)
    return since and since + timedelta(days=cycle.retention_days)


def expired(cycle: Cycle, among: Q = ANYONE) -> list[Candidate]:
    """Those who are due to be erased now."""
    if not cycle.keeps_until_closed:
        return list(quiet_for(cycle, cycle.retention_days, among))
    closed_at = _closed_at(cycle)
    is_over = closed_at and closed_at + timedelta(days=cycle.retention_days) <= timezone.now()
    return list(cycle.candidates.filter(among)) if is_over else []


def quiet_for(cycle: Cycle, days: int, among: Q = ANYONE) -> dict[Candidate, datetime]:
    """Those with nothing under way whose last activity is that long ago, by name, and when it was."""
    cutoff = timezone.now() - timedelta(days=days)
    likely = Q(~Exists(_activity().filter(created_at__gt=cutoff)), among, created_at__lte=cutoff)
    return {candidate: since for candidate, since in _quiet(cycle, likely) if since <= cutoff}


def _closed_at(cycle: Cycle) -> datetime | None:
    return cycle.closed_at if cycle.state == Cycle.State.CLOSED else None


def _activity() -> QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(~NOT_ACTIVITY, candidate=OuterRef("pk"))


def _latest(rows: QuerySet[Any], owner: str) -> Subquery:
    return Subquery(rows.order_by().values(owner).annotate(at=Max("created_at")).values("at"))


def _quiet(cycle: Cycle, among: Q) -> Iterator[tuple[Candidate, datetime]]:
    """Each who has nothing under way, and since when. It takes a few queries for each batch."""
    assignments: QuerySet[Assignment] = (
        Assignment.objects.select_related("submission", "interview", "booking", "draft")
        .defer("submission__history", "submission__notices", "draft__text")
        .prefetch_related("exercise__cycle", "exercise__version")
        .annotate(
            last_upload=_latest(Submission.objects.filter(assignment=OuterRef("pk")), "assignment"),
            last_push=_latest(Push.objects.filter(assignment=OuterRef("pk")), "assignment"),
            scored=Count("scorecards", filter=Q(scorecards__state=Scorecard.State.SUBMITTED)),
            awaits_a_scorer=Exists(Scorecard.objects.awaited().filter(assignment=OuterRef("pk"))),
        )
    )
    candidates = (
        cycle.candidates.filter(among)
        .annotate(last_event=_latest(_activity(), "candidate"))
        .prefetch_related(
            Prefetch("assignments", assignments),
            Prefetch("decisions", Decision.objects.current().defer("rested_on").order_by("-pk")),
        )
    )
    for candidate in candidates.order_by("name__folded", "pk").iterator(BATCH):
        if since := _quiet_since(candidate, _closed_at(cycle)):
            yield candidate, since


def _quiet_since(candidate: Any, closed_at: datetime | None) -> datetime | None:
    """Their latest activity, or the end of their time. What was under way at the close ended with it."""
    decision = next(iter(candidate.decisions.all()), None)
    moments: list[datetime | None] = [candidate.created_at, candidate.last_event]
    for assignment in candidate.assignments.all():
        # The history has no practice check, push or draft.
        moments += [assignment.last_upload, assignment.last_push]
        moments += [assignment.draft.saved_at] if hasattr(assignment, "draft") else []
        if candidate.withdrawn_at:
            continue
        if _is_under_way(assignment, decision):
            if not closed_at:
                return None
            moments.append(closed_at)
        elif end := _time_to_send(assignment, decision):
            moments.append(min(end, closed_at or end))
    return max(filter(None, moments))


def _time_to_send(assignment: Assignment, decision: Decision | None) -> datetime | None:
    """When their time ends or ended, for work that they have not sent and were meant to."""
    if assignment.submission_id:
        return None
    ends = []
    is_declined = decision and decision.call == Decision.Call.DECLINE
    if assignment.started_at or not (is_declined or assignment.is_called_off):
        ends.append(assignment.due_at and assignment.due_at + GRACE)
    if assignment.is_booked:
        ends.append(assignment.booking.starts_at + assignment.time_box)
    return max(filter(None, ends), default=None)


def _is_under_way(assignment: Any, decision: Decision | None) -> bool:
    if assignment.is_on_the_clock:
        return True
    is_passed_over = assignment.exercise.step < assignment.candidate.step
    if not (submission := assignment.submission):
        end = _time_to_send(assignment, decision)
        is_held_live = hasattr(assignment, "interview") and not (decision or is_passed_over)
        return is_held_live or (end is not None and end > timezone.now())
    if is_passed_over or (decision and decision.created_at >= submission.created_at):
        return False
    is_short = assignment.scored < assignment.exercise.scorers_needed
    return bool(is_short or assignment.awaits_choice or assignment.awaits_a_scorer)
