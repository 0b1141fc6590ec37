"""Webhooks from a real installation to a real receiver."""

import pytest
import requests
import standardwebhooks

from tests.support.installation import Installation
from tests.support.mail_server import MailServer
from tests.support.receiver import Receiver
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

PROBLEM = "result = Delivery.objects.get().problem"
SKIP_THE_WAIT = "result = Delivery.objects.filter(state='running').update(lease_until='2000-01-01T00:00Z')"


def test_a_message_outlasts_a_receiver_that_is_down_and_a_worker_that_is_killed():
    mail = MailServer()
    mail.start()
    settings = {"FLAGPANEL_WEBHOOK_NETWORKS": "127.0.0.1", "EMAIL_URL": f"smtp://127.0.0.1:{mail.port}"}
    with Receiver() as receiver, Installation(**settings) as installation:
        manager = installation.serve().first_manager()
        manager.fill("/connections/webhooks/", url=receiver.url, events="candidate.decided")
        secret = installation.evaluate("result = Webhook.objects.get().secret")
        assert installation.children("--webhooks") == []  # it starts with its first message

        program = requests.Session()
        token = installation.command("token", "manager@example.com").stdout.strip()
        program.headers["Authorization"] = f"Bearer {token}"

        def invite(email):
            invited = program.post(
                f"{installation.url}/api/v1/cycles/1/candidates", json={"name": "A B", "email": email}
            )
            return f"{installation.url}/api/v1/candidates/{invited.json()['id']}"

        decision = {"call": "hold", "reason": "A test."}
        program.post(f"{invite('first@example.com')}/decisions", json=decision).raise_for_status()
        wait_until(lambda: "refused" in installation.evaluate(PROBLEM))

        receiver.answer = lambda *_: None
        receiver.start()
        wait_until(lambda: receiver.requests)
        [sender] = installation.children("--webhooks")
        for process in (held := [*sender.children(), sender]):
            process.suspend()  # stuck for good, whatever the time-out
        invite("second@example.com")
        wait_until(lambda: mail.sent_to("second@example.com"))
        page = manager.upload("flag-review", "Test Applicant", b"Reject.", "review.md").url
        assert manager.verdict(page) == "needs-reading"

        for process in held:
            process.kill()
        receiver.answer = lambda *_: 204
        installation.evaluate(SKIP_THE_WAIT)
        wait_until(lambda: installation.evaluate("result = Delivery.objects.get().result") == "delivered")
    mail.stop()

    messages = [
        standardwebhooks.Webhook(secret).verify(each.body, each.headers) for each in receiver.requests
    ]
    assert [message["data"]["call"] for message in messages] == ["hold", "hold"]
    assert len({each.headers["webhook-id"] for each in receiver.requests}) == 1
