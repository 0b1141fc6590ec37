from datetime import timedelta

import pytest
import standardwebhooks
import time_machine
from django.utils import timezone

from flagpanel import outbound
from flagpanel.domain import webhooks
from flagpanel.domain.webhooks import deliveries
from flagpanel.models import Delivery, Event
from tests.support.pages import Page
from tests.support.receiver import Receiver
from tests.support.review import signed_in


def queue(webhook):
    webhooks.queue(webhook, Event.SUBMITTED, {})


def pause():
    return Delivery.objects.get().lease_until - timezone.now()


@pytest.mark.slow
def test_a_message_keeps_its_id_and_body_through_the_schedule_and_can_then_be_sent_again(
    webhook, receiver, drain, next_try, manager
):
    receiver.answer = lambda *_: 500
    queue(webhook)
    drain()
    for expected in deliveries.PAUSES:
        assert expected - timedelta(seconds=4) < pause() <= expected
        next_try()
    assert Delivery.objects.values_list("result", "problem").get() == (
        "failed",
        "It answered with an error (500).",
    )
    client = signed_in(manager)
    assert "1 message to a webhook" in client.get("/status/").text

    receiver.answer = lambda *_: 200
    Page.open(client, webhook.get_absolute_url()).press("Send the undelivered again")
    drain()
    assert (Delivery.objects.get().result, len(receiver.requests)) == ("delivered", deliveries.MOST_TRIES + 1)
    assert len({(request.headers["webhook-id"], request.body) for request in receiver.requests}) == 1


@pytest.mark.parametrize(("asked", "minutes"), [("600", 10), ("999999", 24 * 60), ("soon", 0)])
def test_retry_after_lengthens_the_pause_up_to_a_day(webhook, receiver, drain, asked, minutes):
    receiver.answer, receiver.headers = lambda *_: 429, {"Retry-After": asked}
    queue(webhook)
    drain()
    assert round(pause() / timedelta(minutes=1)) == minutes


def test_a_redirect_is_not_followed(webhook, receiver, drain):
    receiver.answer, receiver.headers = lambda *_: 307, {"Location": f"{receiver.url}/elsewhere"}
    queue(webhook)
    drain()
    assert [request.path for request in receiver.requests] == ["/hook"]
    assert "redirect (307)" in Delivery.objects.get().problem


def test_gone_switches_the_webhook_off(webhook, receiver, drain):
    receiver.answer = lambda *_: 410
    queue(webhook)
    queue(webhook)
    drain()
    webhook.refresh_from_db()
    assert ("410" in webhook.why_off, len(receiver.requests)) == (True, 1)


def test_a_receiver_that_never_finishes_is_cut_off_and_holds_up_no_other(
    webhook, receiver, drain, manager, monkeypatch
):
    monkeypatch.setattr(outbound, "SECONDS", 1)
    receiver.answer = lambda *_: None
    with Receiver().start() as healthy:
        for each in (webhook, webhook, webhook, webhooks.add(healthy.url, [], by=manager)):
            queue(each)
        drain()
    assert (len(receiver.requests), len(healthy.requests)) == (1, 1)
    assert webhook.deliveries.earliest("pk").problem == "It did not answer in time."
    assert webhook.deliveries.undelivered().filter(result="").count() == 3


def test_a_test_is_tried_once_and_the_page_says_what_came_of_it(drain, receiver, manager):
    with Receiver() as down:
        page = Page.open(signed_in(manager), webhooks.add(down.url, [], by=manager).get_absolute_url())
        page.press("Send a test")
        drain()
    assert Delivery.objects.get().result == "failed"
    assert "The connection failed: Connection refused." in page.client.get(page.path).text


def test_a_replaced_secret_signs_for_one_more_day(webhook, receiver, drain, manager):
    old = webhook.secret
    webhooks.replace_secret(webhook, by=manager)
    webhooks.send_test(webhook)
    drain()
    [request] = receiver.requests
    for secret in (old, webhook.secret):
        assert (
            standardwebhooks.Webhook(secret).verify(request.body, request.headers)["type"] == "webhook.test"
        )
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        assert old not in webhook.secrets
