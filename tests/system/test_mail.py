"""Mail from a real installation to a real SMTP server."""

import socket

import pytest

from tests.support.installation import Installation
from tests.support.mail_server import MailServer
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

LOGIN = ("team@example.com", "a/b+c#d?e@f:g")
SENDER = "Hiring <hiring@example.com>"


def invite(manager):
    manager.fill(
        "/staff/", name="New Colleague", email="new@example.com", role="interviewer"
    ).raise_for_status()


@pytest.mark.parametrize(("scheme", "tls"), [("smtp+tls", "starttls"), ("smtps", "implicit")])
@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS", "ignore:Session.login_data")
def test_mail_goes_over_tls_with_a_password_as_it_was_typed(scheme, tls):
    server = MailServer(tls, LOGIN)
    url = f"{scheme}://{':'.join(LOGIN)}@127.0.0.1:{server.port}"
    server.start()
    with (
        server.authority.cert_pem.tempfile() as authority,
        Installation(EMAIL_URL=url, FLAGPANEL_FROM_EMAIL=SENDER, SSL_CERT_FILE=authority) as installation,
    ):
        invite(installation.serve().first_manager())
        [message] = wait_until(lambda: server.sent_to("new@example.com"))
    server.stop()
    assert (message["From"], "/password/set/" in message.get_content()) == (SENDER, True)


def test_a_mail_server_that_hangs_holds_up_no_grading():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        Installation(EMAIL_URL=f"smtp://127.0.0.1:{silent.getsockname()[1]}") as installation,
    ):
        invite(manager := installation.serve().first_manager())
        with silent.accept()[0]:
            manager.verdict(manager.upload("flag-review", "Test Applicant", b"Reject.", "review.md").url)
            assert installation.evaluate(
                "result = Mail.objects.values_list('state', 'problem').earliest('pk')"
            ) == [
                "running",
                "",
            ]
