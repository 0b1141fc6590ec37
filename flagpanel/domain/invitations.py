"""Inviting and reminding candidates by email."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from flagpanel.domain import audit, links, mail, stale
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Assignment, Candidate, Cycle, User

NOTICE = timedelta(days=1)  # how long before their deadline a candidate is reminded unasked
QUIET = timedelta(hours=12)  # after an invitation
REPEAT = timedelta(minutes=10)  # a second reminder this soon is a slip of the hand


def state_of(candidate: Candidate) -> stale.State:
    revoked = sorted(link.pk for link in candidate.links.all() if link.revoked_at)
    return {
        "their email": candidate.email,
        "their link": (bool(candidate.invited_at), candidate.revoked_at, revoked),
        "their withdrawal": candidate.withdrawn_at,
    }


@transaction.atomic
def act(action: Callable[..., str | None], candidate: Candidate, *, by: User, seen: str | None) -> str | None:
    """Invites, revokes, withdraws and so on, if the candidate is still as the page showed them."""
    lock(candidate)
    stale.require(seen, state_of(candidate))
    return action(candidate, by=by)


def uninvited(cycle: Cycle) -> QuerySet[Candidate]:
    return cycle.candidates.filter(invited_at=None, withdrawn_at=None, revoked_at=None).order_by("name", "pk")


def state_of_uninvited(cycle: Cycle) -> stale.State:
    return {"the list of those not yet invited": list(uninvited(cycle).values_list("pk", "email"))}


@transaction.atomic
def invite(candidate: Candidate, *, by: User | None) -> None:
    lock(candidate)
    _require_reachable(candidate)
    _require_time_left(candidate)
    if candidate.mails.filter(kind="invitation", result="").exists():
        raise NotAllowed("An invitation is on its way already.")
    links.admit(candidate, by=by)
    mail.queue(candidate, "invitation")
    audit.record("candidate.invited", "Invited by email.", about=candidate, by=by)


def invite_somehow(candidate: Candidate, *, by: User) -> str | None:
    """By email if one can reach them. If not, returns the path of a link to copy."""
    if not mail.reaches(candidate):
        _require_time_left(candidate)
        return links.issue(candidate, by=by)
    invite(candidate, by=by)
    return None


@transaction.atomic
def reissue(candidate: Candidate, *, by: User) -> str | None:
    links.revoke(candidate, by=by)
    if candidate.cycle.is_open and candidate.has_time_left and not candidate.withdrawn_at:
        return invite_somehow(candidate, by=by)
    return links.issue(candidate, by=by)  # not an invitation, but a way to their receipts and feedback


@transaction.atomic
def remind(candidate: Candidate, *, by: User | None) -> None:
    lock(candidate)
    _require_reachable(candidate)
    if not candidate.invited_at or candidate.revoked_at:
        raise NotAllowed("They have no link. Invite them first.")
    if candidate.reminded_at and candidate.reminded_at > timezone.now() - REPEAT:
        raise NotAllowed("They were reminded a moment ago.")
    if not any(assignment.is_awaited for assignment in candidate.assignments.all()):
        raise NotAllowed("They have nothing left that they could submit in time.")
    candidate.reminded_at = timezone.now()
    candidate.save(update_fields=["reminded_at"])
    mail.queue(candidate, "reminder")
    audit.record("candidate.reminded", "Reminded by email.", about=candidate, by=by)


def remind_due() -> None:
    """For the sweep. Safe to run in any number of processes at once."""
    if mail.is_configured():
        for candidate in _due_a_reminder():
            with suppress(NotAllowed):
                remind(candidate, by=None)


def _due_a_reminder() -> QuerySet[Candidate]:
    now = timezone.now()
    unstarted = (
        Assignment.objects.filter(exercise__cycle__state=Cycle.State.OPEN, started_at=None, submission=None)
        .filter(exercise__cycle__is_demo=False, exercise__cycle__deadline__lte=now + NOTICE)
        .filter(exercise__version__retired_at=None)
        .alias(ends=F("exercise__cycle__deadline") + F("deadline_extra"))
        .filter(ends__range=(now, now + NOTICE))
    )
    waiting = Candidate.objects.filter(
        pk__in=unstarted.values("candidate"), invited_at__lte=now - QUIET, revoked_at=None, withdrawn_at=None
    )
    return waiting.exclude(email="").exclude(reminded_at__gte=now - NOTICE)


def _require_time_left(candidate: Candidate) -> None:
    if candidate.withdrawn_at:
        raise NotAllowed("They have withdrawn.")
    if all(assignment.is_called_off for assignment in candidate.assignments.all()):
        raise NotAllowed("They have no exercise that they could start. Give them one first.")
    if not candidate.has_time_left:
        raise NotAllowed("Their deadline has passed. Give them extra time, or move the deadline, first.")


def _require_reachable(candidate: Candidate) -> None:
    if candidate.withdrawn_at:
        raise NotAllowed("They have withdrawn.")
    if not candidate.cycle.is_open:
        raise NotAllowed("The cycle is not open.")
    if not mail.reaches(candidate):
        raise NotAllowed("No email can reach them. Copy a link instead.")
