"""Inviting and reminding candidates by email."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import audit, guards, links, mail
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Assignment, Candidate, Cycle, Decision, User
from flagpanel.queries import lists

NOTICE = timedelta(days=1)  # how long before their deadline a candidate is reminded unasked
QUIET = timedelta(hours=12)  # after an invitation
REPEAT = timedelta(minutes=10)  # a second reminder this soon is a slip of the hand
# SQLite has one writer, and those who wait try every 0.1 s. An upload must get its turn between batches.
BATCH, BREATHER_SECONDS = 250, 0.11

Action = Callable[..., str | None]  # returns the path of a link to show, if it made one


def state_of(candidate: Candidate) -> guards.State:
    revoked = sorted(link.pk for link in candidate.links.all() if link.revoked_at)
    return {
        "their email": candidate.email,
        "their link": (bool(candidate.invited_at), candidate.revoked_at, revoked),
        "their withdrawal": candidate.withdrawn_at,
    }


class Outcome(NamedTuple):
    links: list[tuple[Candidate, str]]  # the paths to copy, which cannot be shown again
    refusals: Counter[str]


@transaction.atomic
def act(action: Action, candidate: Candidate, *, by: User, seen: str | None) -> str | None:
    """Invites, revokes, withdraws and so on, if the candidate is still as the page showed them."""
    lock(candidate)
    guards.require_unchanged(seen, state_of(candidate))
    return action(candidate, by=by)


def act_on_all(
    action: Action, chosen: list[Candidate], *, by: User, seen: Mapping[int, str | None]
) -> Outcome:
    """Applies the action to each candidate, and returns the links made and the refusals, counted."""
    outcome = Outcome([], Counter())
    if action is invite_or_link:  # the one action that takes a whole roster
        for start in range(0, len(chosen), BATCH):
            _invite_batch(chosen[start : start + BATCH], outcome, by=by, seen=seen)
            if start + BATCH < len(chosen):
                time.sleep(BREATHER_SECONDS)
        return outcome
    for candidate in chosen:
        with _refusal_counted(outcome):
            if path := act(action, candidate, by=by, seen=seen.get(candidate.pk)):
                outcome.links.append((candidate, path))
    return outcome


@transaction.atomic
def _invite_batch(
    chosen: list[Candidate], outcome: Outcome, *, by: User, seen: Mapping[int, str | None]
) -> None:
    fresh = (
        Candidate.objects.select_for_update(no_key=True)
        .prefetch_related(
            "cycle", "links", "mails", "assignments__exercise__cycle", "assignments__exercise__version"
        )
        .in_bulk([each.pk for each in chosen])
    )
    emailed: list[Candidate] = []
    linked: list[Candidate] = []
    for candidate in (fresh[each.pk] for each in chosen if each.pk in fresh):
        with _refusal_counted(outcome):
            guards.require_unchanged(seen.get(candidate.pk), state_of(candidate))
            by_email = mail.reaches(candidate)
            (_require_invitable if by_email else _require_time_left)(candidate)
            if not (by_email or access.may_open_link(by, candidate)):
                raise NotAllowed(links.SHOWS_FEEDBACK)
            (emailed if by_email else linked).append(candidate)
    _email_invitations(emailed, by=by)
    outcome.links.extend(zip(linked, links.issue_all(linked, by=by), strict=True))


@contextmanager
def _refusal_counted(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except NotAllowed as refusal:
        outcome.refusals[str(refusal)] += 1


def state_of_uninvited(cycle: Cycle) -> guards.State:
    return {"the list of those not yet invited": list(lists.uninvited(cycle).values_list("pk", "email"))}


@transaction.atomic
def invite(candidate: Candidate, *, by: User | None) -> None:
    lock(candidate)
    _require_invitable(candidate)
    _email_invitations([candidate], by=by)


def _require_invitable(candidate: Candidate) -> None:
    _require_reachable(candidate)
    _require_time_left(candidate)
    if any(each.kind == "invitation" and not each.result for each in candidate.mails.all()):
        raise NotAllowed("An invitation is on its way already.")


def _email_invitations(candidates: list[Candidate], *, by: User | None) -> None:
    links.mark_invited(candidates, by=by)
    mail.queue_for_each(candidates, "invitation")
    audit.record_for_each("candidate.invited", "Invited by email.", candidates, by=by)


def invite_or_link(candidate: Candidate, *, by: User, by_email: bool = True) -> str | None:
    """By email if that is wanted and one can reach them. If not, returns the path of a link to copy."""
    if not (by_email and mail.reaches(candidate)):
        _require_time_left(candidate)
        return links.issue(candidate, by=by)
    invite(candidate, by=by)
    return None


@transaction.atomic
def reissue(candidate: Candidate, *, by: User) -> str | None:
    links.revoke(candidate, by=by)
    if candidate.cycle.is_open and candidate.has_time_left and not candidate.withdrawn_at:
        return invite_or_link(candidate, by=by)
    return links.issue(candidate, by=by)  # not an invitation, but a way to their receipts and feedback


@transaction.atomic
def remind(candidate: Candidate, *, by: User | None) -> None:
    access.require_recruiting(by)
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
        .filter(exercise__cycle__is_demo=False, exercise__version__retired_at=None)
        .exclude(given_at__gt=now - QUIET, own_deadline__isnull=False)
        .alias(agreed=Coalesce("own_deadline", "exercise__cycle__deadline"))
        .alias(ends=F("agreed") + F("deadline_extra"))
        .filter(agreed__lte=now + NOTICE, ends__range=(now, now + NOTICE))
    )
    waiting = Candidate.objects.filter(
        pk__in=unstarted.values("candidate"), invited_at__lte=now - QUIET, revoked_at=None, withdrawn_at=None
    )
    decided = Decision.objects.current().values("candidate")
    return waiting.exclude(pk__in=decided).exclude(email="").exclude(reminded_at__gte=now - NOTICE)


def _require_time_left(candidate: Candidate) -> None:
    if candidate.withdrawn_at:
        raise NotAllowed("They have withdrawn.")
    if all(assignment.is_called_off for assignment in candidate.assignments.all()):
        raise NotAllowed("They have no exercise that they could start. Give them one first.")
    if not candidate.has_time_left:
        raise NotAllowed("Their deadline has passed. Give them extra time first.")


def _require_reachable(candidate: Candidate) -> None:
    if candidate.withdrawn_at:
        raise NotAllowed("They have withdrawn.")
    if not candidate.cycle.is_open:
        raise NotAllowed("The cycle is not open.")
    if not mail.reaches(candidate):
        raise NotAllowed("No email can reach them. Copy a link instead.")
