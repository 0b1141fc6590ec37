"""Sending a webhook's messages, signed and retried as the Standard Webhooks specification says."""

from datetime import timedelta
from http import HTTPStatus

import msgspec
import standardwebhooks
from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from flagpanel import access, outbound
from flagpanel.domain import webhooks
from flagpanel.models import Delivery, Event, Webhook
from flagpanel.workers import leases

PAUSES = [
    timedelta(seconds=5),
    *(timedelta(minutes=each) for each in (1, 5, 30)),
    *(timedelta(hours=each) for each in (2, 5, 10, 14, 20, 24)),
]
MOST_TRIES = len(PAUSES) + 1
REST = timedelta(minutes=1)  # after a time-out, so that one receiver's backlog does not hold up the others
WITHHELD_PAUSE = timedelta(minutes=1)
SLACK_REFUSALS = {
    400: "Slack did not accept the message (400).",
    403: "Slack no longer lets this address post (403).",
    404: "Slack knows no such address or channel (404).",
}


def body_of(delivery: Delivery) -> bytes:
    if delivery.webhook.is_slack:
        return msgspec.json.encode(delivery.data)
    data = dict(delivery.data)
    if delivery.candidate_id:
        data["url"] = settings.SITE_URL + reverse("candidate", args=[delivery.candidate_id])
    message = {"type": delivery.event, "timestamp": delivery.created_at, "data": data}
    return msgspec.json.encode(message, order="deterministic")


def perform(delivery: Delivery) -> None:
    webhook = delivery.webhook
    if webhook.why_off:
        give_up(delivery, "The webhook was switched off before this could be sent.")
    elif access.is_withheld(webhook.owner, delivery):
        _withhold(delivery)
    elif _is_resting(webhook) and not _is_last_try(delivery):
        _try_later(delivery, "It had just failed to answer another message in time.")
    else:
        _send(delivery)


def give_up(delivery: Delivery, reason: str) -> None:
    leases.finish(delivery, result=Delivery.Result.FAILED, problem=reason)


def _withhold(delivery: Delivery) -> None:
    """Waiting counts as no try, so the message outlasts any wait."""
    problem = f"It waits until {delivery.webhook.owner} has scored this candidate or stepped aside."
    until = timezone.now() + WITHHELD_PAUSE
    leases.write(delivery, problem=problem, lease_until=until, tries=delivery.tries - 1)


def _is_resting(webhook: Webhook) -> bool:
    return webhook.timed_out_at is not None and webhook.timed_out_at > timezone.now() - REST


def _is_last_try(delivery: Delivery) -> bool:
    """Whoever presses the test button is waiting for the answer."""
    return delivery.event == Event.TEST or delivery.tries >= MOST_TRIES


def _send(delivery: Delivery) -> None:
    webhook, body = delivery.webhook, body_of(delivery)
    try:
        reply = outbound.post(webhook.url, body, {} if webhook.is_slack else _signed(delivery, body))
    except outbound.Unreachable as failure:
        if isinstance(failure, outbound.TimedOut):
            Webhook.objects.filter(pk=webhook.pk).update(timed_out_at=timezone.now())
        _try_later(delivery, str(failure))
    else:
        _act_on(reply, delivery)


def _signed(delivery: Delivery, body: bytes) -> dict[str, str]:
    message_id, now = f"msg_{delivery.message_id.hex}", timezone.now()
    signers = map(standardwebhooks.Webhook, delivery.webhook.secrets)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signer.sign(message_id, now, body.decode()) for signer in signers),
    }


@transaction.atomic
def _act_on(reply: outbound.Reply, delivery: Delivery) -> None:
    if 200 <= reply.status < 300:
        leases.finish(delivery, result=Delivery.Result.DELIVERED, problem="")
    elif reply.status == HTTPStatus.GONE:
        give_up(delivery, reason := "It answered that the address is gone for good (410).")
        webhooks.switch_off(delivery.webhook, reason, by=None)
    elif delivery.webhook.is_slack and reply.status in SLACK_REFUSALS:
        give_up(delivery, SLACK_REFUSALS[reply.status])
    elif 300 <= reply.status < 400:
        _try_later(delivery, f"It answered with a redirect ({reply.status}), and those are not followed.")
    else:
        _try_later(delivery, f"It answered with an error ({reply.status}).", reply.retry_after)


def _try_later(delivery: Delivery, problem: str, asked: timedelta = timedelta()) -> None:
    if _is_last_try(delivery):
        give_up(delivery, problem)
    else:  # the sweep queues it again when the lease runs out
        pause = max(PAUSES[delivery.tries - 1], min(asked, PAUSES[-1]))
        leases.write(delivery, problem=problem, lease_until=timezone.now() + pause)
