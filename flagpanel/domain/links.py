"""Private links: a candidate's way in, and the one-time links that set staff's passwords and addresses.

A token exists only in the address that is handed out.
"""

from datetime import timedelta
from hashlib import sha256
from secrets import token_hex
from typing import Any

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core import signing
from django.db import transaction
from django.db.models import F, Value
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from flagpanel import access
from flagpanel.domain import audit, deadlines, packets
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Assignment, Candidate, Link, Mail, User

ADDRESS_LINK_LIFE = timedelta(days=1)
SHOWS_FEEDBACK = (
    "Their link now shows the team's feedback, so only a manager can copy it or change where it goes."
)


def find(token: str) -> Link | None:
    return Link.objects.select_related("candidate__cycle").filter(token_hash=hashed(token)).first()


def create(candidate: Candidate, *, room: Assignment | None = None) -> str:
    """Makes another link for the candidate and returns its path. Their earlier links keep working.

    With a `room`, it opens only that assignment's live interview.
    """
    return _create_all([candidate], room)[0]


def _create_all(candidates: list[Candidate], room: Assignment | None = None) -> list[str]:
    tokens = [token_hex(20) for _ in candidates]  # no punctuation for a mail program to break the address at
    Link.objects.bulk_create(
        Link(candidate=each, token_hash=hashed(token), room=room)
        for each, token in zip(candidates, tokens, strict=True)
    )
    return [reverse("portal", args=[token]) for token in tokens]


def absolute(path: str) -> str:
    return f"{settings.SITE_URL}{path}"


@transaction.atomic
def issue(candidate: Candidate, *, by: User | None) -> str:
    """Marks the candidate as invited, and returns the path of a new link. It cannot be shown again."""
    lock(candidate)
    return issue_all([candidate], by=by)[0]


def issue_all(candidates: list[Candidate], *, by: User | None) -> list[str]:
    if by and not all(access.may_open_link(by, each) for each in candidates):
        raise NotAllowed(SHOWS_FEEDBACK)
    mark_invited(candidates, by=by)
    audit.record_for_each("link.issued", "Made a link to copy.", candidates, by=by)
    return _create_all(candidates)


def mark_invited(candidates: list[Candidate], *, by: User | None) -> None:
    """Marks candidates as invited. The caller holds their locks."""
    access.require_recruiting(by)
    cycles = {each.cycle for each in candidates}
    for cycle in cycles:
        packets.make_pending_variants(cycle)
    now = timezone.now()
    for each in candidates:
        each.invited_at, each.revoked_at, each.invited_by = each.invited_at or now, None, by
    Candidate.objects.filter(pk__in=[each.pk for each in candidates]).update(
        invited_at=Coalesce("invited_at", Value(now)), revoked_at=None, invited_by=by
    )
    for cycle in cycles:
        deadlines.begin(cycle, Assignment.objects.filter(candidate__in=candidates, exercise__cycle=cycle))


@transaction.atomic
def revoke(candidate: Candidate, *, by: User) -> None:
    """Ends every link of theirs, and stops the emails that would have carried another."""
    access.require_recruiting(by)
    lock(candidate)
    candidate.revoked_at = timezone.now()
    candidate.save(update_fields=["revoked_at"])
    candidate.links.filter(revoked_at=None).update(revoked_at=candidate.revoked_at)
    candidate.mails.filter(result="").update(
        state=Mail.State.FINISHED, result=Mail.Result.CANCELLED, finished_at=candidate.revoked_at
    )
    audit.record("link.revoked", "Revoked their links.", about=candidate, by=by)


def hashed(token: str) -> str:
    # A fast hash is enough: the token is 160 random bits, not a password.
    return sha256(token.encode()).hexdigest()


class PasswordTokens(PasswordResetTokenGenerator):
    def check_token(self, user: Any, token: str | None) -> bool:
        return bool(user and user.is_active) and super().check_token(user, token)

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{super()._make_hash_value(user, timestamp)}{user.links_cancelled or ''}"


password_tokens = PasswordTokens()


def password_link(user: User) -> str:
    address = [urlsafe_base64_encode(str(user.pk).encode()), password_tokens.make_token(user)]
    return f"{settings.SITE_URL}{reverse('password_reset_confirm', args=address)}"


def address_link(user: User, address: str) -> str:
    return absolute(reverse("confirm-address", args=[_address_signer(user, address).sign("new")]))


def confirms_address(user: User, token: str) -> bool:
    """Whether the token was sent to the address that the user is waiting to confirm."""
    try:
        _address_signer(user, user.new_email).unsign(token, max_age=ADDRESS_LINK_LIFE)
    except signing.BadSignature:
        return False
    return bool(user.new_email)


def _address_signer(user: User, address: str) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"address {user.pk} {user.email} {address}", sep=".")


def cancel_password_links(user: User) -> None:
    User.objects.filter(pk=user.pk).update(links_cancelled=F("links_cancelled") + 1)
    user.refresh_from_db(fields=["links_cancelled"])
