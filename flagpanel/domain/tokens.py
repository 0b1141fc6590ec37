"""Tokens for the API. A token exists only in the reply that hands it out."""

from contextlib import suppress
from datetime import timedelta
from secrets import token_hex

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from redis import RedisError

from flagpanel.domain import audit, links
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Token, User
from flagpanel.workers import health

PREFIX = "flagpanel_"  # so that one found in a log or a repository is known for what it is
MOST_EACH = 20
MINUTE = timedelta(minutes=1)


@transaction.atomic
def issue(owner: User, name: str) -> str:
    """Returns a new token. It cannot be shown again."""
    lock(owner)  # or a deactivation just now would miss it
    if not owner.is_active:
        raise NotAllowed(f"Reactivate {owner} first.")
    if owner.tokens.count() >= MOST_EACH:
        raise NotAllowed(f"{owner} has {MOST_EACH} tokens, which is the limit. Revoke one first.")
    secret = PREFIX + token_hex(20)
    owner.tokens.create(name=name, token_hash=links.hashed(secret), ending=secret[-4:])
    audit.record("token.issued", f"Made an API token for {owner}.", about=None, by=owner)
    return secret


@transaction.atomic
def revoke(token: Token, *, by: User) -> None:
    audit.record("token.revoked", f"Revoked an API token of {token.owner}.", about=None, by=by)
    token.delete()


def use(secret: str) -> Token | None:
    """The token with this secret, if its owner is active. Notes when it was used."""
    found = Token.objects.filter(token_hash=links.hashed(secret), owner__is_active=True)
    token, now = found.select_related("owner").first(), timezone.now()
    if token and (token.used_at is None or token.used_at < now - MINUTE):  # so that few reads write
        found.update(used_at=now)
    return token


def count_request(token: Token) -> int:
    """Returns the seconds to wait if the token is over its rate, and otherwise 0.

    Redis keeps the count, so that it holds across processes. While Redis is down, nobody is turned away.
    """
    key = f"flagpanel:requests:{token.pk}"
    with suppress(RedisError), health.connection().pipeline() as pipeline:
        pipeline.set(key, 0, nx=True, ex=MINUTE)
        pipeline.incr(key)
        pipeline.ttl(key)
        _, count, seconds_left = pipeline.execute()
        if count > settings.API_RATE:
            return max(int(seconds_left), 1)
    return 0
