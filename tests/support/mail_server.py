"""A real SMTP server on loopback, which keeps what it is sent."""

import re
import ssl
from email import message_from_bytes, policy

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.installation import free_port


class MailServer:
    def __init__(self, tls=None, login=None):
        """`tls` is "starttls" or "implicit". With `login`, a name and a password, it wants those."""
        self.port = free_port()
        self.messages = []
        self.refusal = None  # an SMTP reply, given to every recipient while it is set
        self._controller, self._options = None, {}
        if tls:
            self.authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            self.authority.issue_cert("127.0.0.1").configure_cert(context)
            starttls = {"tls_context": context, "require_starttls": True}
            self._options |= (
                starttls if tls == "starttls" else {"ssl_context": context, "auth_require_tls": False}
            )
        if login:
            self._login = tuple(part.encode() for part in login)
            self._options |= {"authenticator": self._authenticate, "auth_required": True}

    def _authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(success=tuple(given) == self._login, handled=False)

    def start(self):
        self._controller = Controller(
            self, hostname="127.0.0.1", port=self.port, ready_timeout=60, **self._options
        )
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def sent_to(self, address):
        return [message for message in self.messages if message["To"] == address]

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if not self.refusal:
            envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


def link_in(message):
    return re.search(r"http\S+/c/\w+/", message.get_content())[0]
