"""Setting webhooks up. `events` writes their messages, and `deliveries` sends them."""

from base64 import b64encode
from datetime import timedelta
from secrets import token_bytes

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from flagpanel.domain import audit, guards
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Candidate, Delivery, Event, Job, User, Webhook
from flagpanel.workers import leases

MOST = 20
OVERLAP = timedelta(days=1)  # how long a secret goes on signing after it is replaced
LOG_KEPT = timedelta(days=30)
TEST_TEXT = "This is a test from flagpanel. Nudges will arrive in this channel."


def switched_on(kind: Webhook.Kind) -> QuerySet[Webhook]:
    return Webhook.objects.filter(kind=kind, why_off="")


def queue(webhook: Webhook, event: Event, data: object, candidate: Candidate | None = None) -> None:
    """Call inside the event's own transaction, so that the two are stored together or not at all."""
    leases.enqueue(webhook.deliveries.create(event=event, data=data, candidate=candidate))


def state_of(webhook: Webhook) -> guards.State:
    return {
        "whether it is switched on": bool(webhook.why_off),
        "its events": webhook.events,
        "its secret": webhook.secret,
    }


@transaction.atomic
def add(url: str, events: list[str], *, by: User, kind: Webhook.Kind = Webhook.Kind.EVENTS) -> Webhook:
    """The address never changes, or one manager could turn another's webhook towards themselves."""
    if by.is_demo:
        raise NotAllowed("The demo sends nothing out.")
    if Webhook.objects.filter(url=url).exists():
        raise NotAllowed("There is a webhook with this address already.")
    if kind == Webhook.Kind.SLACK and Webhook.objects.filter(kind=kind).exists():
        raise NotAllowed("Slack is set up already. To use another channel, remove that one first.")
    if Webhook.objects.count() >= MOST:
        raise NotAllowed(f"There are {MOST} webhooks, which is the limit. Remove one first.")
    secret = "" if kind == Webhook.Kind.SLACK else _new_secret()
    webhook = by.webhooks.create(kind=kind, url=url, events=events, secret=secret)
    _record(webhook, "added", "Added", by)
    return webhook


@transaction.atomic
def choose_events(webhook: Webhook, events: list[str], *, by: User, seen: str | None = None) -> None:
    _lock_as_seen(webhook, seen)
    webhook.events = events
    webhook.save(update_fields=["events"])
    _record(webhook, "changed", "Changed the events of", by)


@transaction.atomic
def replace_secret(webhook: Webhook, *, by: User, seen: str | None = None) -> None:
    _lock_as_seen(webhook, seen)
    if webhook.is_slack:
        raise NotAllowed("Slack's messages are not signed: its address is the secret.")
    webhook.old_secret, webhook.old_secret_until = webhook.secret, timezone.now() + OVERLAP
    webhook.secret = _new_secret()
    webhook.save(update_fields=["secret", "old_secret", "old_secret_until"])
    _record(webhook, "secret-replaced", "Replaced the secret of", by)


@transaction.atomic
def switch_off(webhook: Webhook, why: str, *, by: User | None, seen: str | None = None) -> None:
    _lock_as_seen(webhook, seen)
    webhook.why_off = why
    webhook.save(update_fields=["why_off"])
    _record(webhook, "switched-off", "Switched off", by)


def switch_off_those_of(owner: User, *, by: User) -> None:
    """For a manager who leaves, as the address may be their own. Slack's channel is the team's."""
    for webhook in switched_on(Webhook.Kind.EVENTS).filter(owner=owner):
        switch_off(webhook, f"{owner} is no longer an active manager.", by=by)


@transaction.atomic
def switch_on(webhook: Webhook, *, by: User, seen: str | None = None) -> None:
    """It keeps its owner, unless they have left."""
    _lock_as_seen(webhook, seen)
    if not (webhook.owner.is_active and webhook.owner.is_manager):
        webhook.owner = by
    webhook.why_off, webhook.timed_out_at = "", None
    webhook.save(update_fields=["owner", "why_off", "timed_out_at"])
    _record(webhook, "switched-on", "Switched on", by)


@transaction.atomic
def remove(webhook: Webhook, *, by: User, seen: str | None = None) -> None:
    _lock_as_seen(webhook, seen)
    _record(webhook, "removed", "Removed", by)
    webhook.delete()


@transaction.atomic
def send_test(webhook: Webhook) -> None:
    _require_on(webhook)
    queue(webhook, Event.TEST, {"text": TEST_TEXT} if webhook.is_slack else {})


@transaction.atomic
def send_again(webhook: Webhook) -> int:
    """Starts the undelivered messages afresh, under their old ids. Returns how many there are."""
    _require_on(webhook)
    Webhook.objects.filter(pk=webhook.pk).update(timed_out_at=None)
    undelivered = webhook.deliveries.undelivered()
    count = undelivered.update(state=Job.State.QUEUED, tries=0, result="", problem="", finished_at=None)
    for delivery in webhook.deliveries.filter(state=Job.State.QUEUED).order_by("pk"):
        leases.enqueue(delivery)  # twice does no harm: one claim wins
    return count


def delete_old_deliveries() -> None:
    Delivery.objects.filter(finished_at__lt=timezone.now() - LOG_KEPT).delete()


def _require_on(webhook: Webhook) -> None:
    lock(webhook)
    if webhook.why_off:
        raise NotAllowed("It is switched off. Switch it on first.")


def _lock_as_seen(webhook: Webhook, seen: str | None) -> None:
    lock(webhook)
    guards.require_unchanged(seen, state_of(webhook))


def _new_secret() -> str:
    return f"whsec_{b64encode(token_bytes(32)).decode()}"


def _record(webhook: Webhook, action: str, deed: str, by: User | None) -> None:
    audit.record(f"webhook.{action}", f"{deed} the webhook to {webhook}.", about=None, by=by)
