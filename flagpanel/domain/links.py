"""Candidates' private links. A token exists only in the address that is handed out."""

from hashlib import sha256
from secrets import token_hex

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain import audit, variants
from flagpanel.domain.locks import lock
from flagpanel.models import Candidate, Link, Mail, User


def find(token: str) -> Link | None:
    return Link.objects.select_related("candidate__cycle").filter(token_hash=_hash(token)).first()


def mint(candidate: Candidate) -> str:
    """The path of a new link, which works beside their others."""
    token = token_hex(20)  # no punctuation for a mail program to break the address at
    candidate.links.create(token_hash=_hash(token))
    return reverse("portal", args=[token])


def absolute(path: str) -> str:
    return f"{settings.SITE_URL}{path}"


@transaction.atomic
def issue(candidate: Candidate, *, by: User | None) -> str:
    """The path of a link to copy. It cannot be shown again."""
    admit(candidate, by=by)
    audit.record("link.issued", "Made a link to copy.", about=candidate, by=by)
    return mint(candidate)


def admit(candidate: Candidate, *, by: User | None) -> None:
    lock(candidate)
    variants.settle(candidate.cycle)
    candidate.invited_at, candidate.revoked_at = candidate.invited_at or timezone.now(), None
    candidate.invited_by = by
    candidate.save(update_fields=["invited_at", "invited_by", "revoked_at"])


@transaction.atomic
def revoke(candidate: Candidate, *, by: User) -> None:
    """Ends every link of theirs, and stops the emails that would have carried another."""
    lock(candidate)
    candidate.revoked_at = timezone.now()
    candidate.save(update_fields=["revoked_at"])
    candidate.links.filter(revoked_at=None).update(revoked_at=candidate.revoked_at)
    candidate.mails.filter(result="").update(
        state=Mail.State.FINISHED, result=Mail.Result.CANCELLED, finished_at=candidate.revoked_at
    )
    audit.record("link.revoked", "Revoked their links.", about=candidate, by=by)


def _hash(token: str) -> str:
    # A fast hash is enough: the token is 160 random bits, not a password.
    return sha256(token.encode()).hexdigest()
