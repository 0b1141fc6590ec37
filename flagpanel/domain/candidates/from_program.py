"""A program adds and invites a candidate in one request, which it may repeat."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction

from flagpanel import access
from flagpanel.domain import candidates, links, mail
from flagpanel.domain.candidates import invitations
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Candidate, Cycle, Exercise, User
from flagpanel.queries import lists


class Invited(NamedTuple):
    candidate: Candidate
    is_new: bool
    path: str | None  # a link to pass on, if no email carries one


@transaction.atomic
def invite(
    cycle: Cycle,
    name: str,
    email: str,
    external_id: str,
    exercises: Sequence[Exercise],
    *,
    by_email: bool,
    by: User,
) -> Invited:
    """Someone who is known by `external_id` or `email` is neither added nor emailed again.

    They do get another link, as the reply that held the first may have been lost. A repeat never undoes a
    withdrawal or a revocation.
    """
    access.require_recruiting(by)
    lock(cycle)  # or two requests at once would each add them
    known = _known(cycle, email, external_id)
    if not (cycle.is_open or (known and known.invited_at)):
        raise NotAllowed("The cycle is not open.")
    candidate = known or _add(cycle, name, email, exercises, by)
    lock(candidate)
    if external_id and not candidate.external_id:
        candidate.external_id = external_id
        candidate.save(update_fields=["external_id"])
    if candidate.withdrawn_at or candidate.revoked_at or not access.may_open_link(by, candidate):
        path = None
    elif not candidate.invited_at:
        path = invitations.invite_or_link(candidate, by=by, by_email=by_email)
    else:
        path = None if by_email and mail.reaches(candidate) else links.issue(candidate, by=by)
    return Invited(candidate, known is None, path)


def _known(cycle: Cycle, email: str, external_id: str) -> Candidate | None:
    if external_id and (found := cycle.candidates.filter(external_id=external_id).first()):
        if email and found.email != email:
            raise NotAllowed(f"Candidate {found.pk} has this external_id, and not this email.")
        return found
    found = cycle.candidates.filter(email=email).first() if email else None
    if found and external_id and found.external_id:
        raise NotAllowed(f"Candidate {found.pk} has this email, and another external_id.")
    return found


def _add(cycle: Cycle, name: str, email: str, exercises: Sequence[Exercise], by: User) -> Candidate:
    if not email and lists.namesakes(cycle, name).exists():
        raise NotAllowed("Someone in this cycle has this name. Give an email to tell them apart.")
    return candidates.add(cycle, name, email, by=by, exercises=exercises)
