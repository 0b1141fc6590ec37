"""The guard on addresses. Connections go only to this test's own listeners; the rest is a pure function."""

import socket
from ipaddress import ip_address, ip_network

import pytest
from django.core.exceptions import ImproperlyConfigured

from flagpanel import environment, outbound
from flagpanel.forms.connections import WebhookForm
from tests.support.receiver import Receiver

INTERNAL = """
    0.0.0.0 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 100.100.100.200
    168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 ff0e::1
    64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1
"""
PUBLIC = "93.184.216.34 172.32.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::93.184.216.34"


def test_which_addresses_are_public():
    assert [each for each in INTERNAL.split() if outbound.is_public(ip_address(each))] == []
    assert [each for each in PUBLIC.split() if not outbound.is_public(ip_address(each))] == []


def test_the_operator_allows_only_the_networks_that_they_name(settings):
    settings.WEBHOOK_NETWORKS = environment.networks("10.1.2.3/24, fd00::1")
    asked = [("10.1.2.9", "http"), ("fd00::1", "https"), ("10.1.3.9", "https"), ("93.184.216.34", "http")]
    assert [outbound.objection(ip_address(address), scheme) for address, scheme in asked] == [
        "",
        "",
        outbound.INTERNAL,
        outbound.NOT_ENCRYPTED,
    ]
    with pytest.raises(ImproperlyConfigured):
        environment.networks("ats.internal")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_no_spelling_of_loopback_is_connected_to(host):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(outbound.Unreachable, match="private network"):
            outbound.post(f"https://{host}:{listener.getsockname()[1]}/", b"{}", {})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_connection_goes_to_the_address_that_was_checked(receiver, settings, monkeypatch):
    """The name first gives an allowed address beside a forbidden one, and then only the forbidden."""
    answers, real = [["127.0.0.2", "127.0.0.1"], ["127.0.0.2"]], socket.getaddrinfo

    def resolve(host, *arguments, **options):
        found = answers.pop(0) if host == "shifty.test" else [host]
        return [each for address in found for each in real(address, *arguments, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    with socket.create_server(("127.0.0.2", receiver.port)) as forbidden:
        assert outbound.post(f"http://shifty.test:{receiver.port}/é?a=1", b"{}", {}).status == 204
        forbidden.setblocking(False)
        with pytest.raises(BlockingIOError):
            forbidden.accept()
    [request] = receiver.requests
    assert (request.headers["host"], request.path) == (f"shifty.test:{receiver.port}", "/%C3%A9?a=1")


def test_a_certificate_must_be_trusted_and_for_the_name(settings, monkeypatch):
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    with Receiver(certified_as="localhost").start() as secure:

        def post(host):
            return outbound.post(f"https://{host}:{secure.port}/", b"{}", {})

        with pytest.raises(outbound.Unreachable, match="not trusted"):
            post("localhost")
        with secure.authority.cert_pem.tempfile() as authority:
            monkeypatch.setenv("SSL_CERT_FILE", authority)
            assert post("localhost").status == 204
            with pytest.raises(outbound.Unreachable, match="not trusted"):
                post("127.0.0.1")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        (" https://ats.example.com/hook?key=1\n", None),
        ("ats.example.com/hook", "whole address"),
        ("file:///etc/passwd", "whole address"),
        ("http://ats.example.com/hook", "Use an https://"),
        ("https://me:secret@ats.example.com/", "password out"),
        ("https://ats.example.com:99999/", "no port"),
        ("https://10.0.0.5/hook", "private network"),
        ("https://LOCALHOST/hook", "private network"),
        ("https://hooks.slack.com/services/T/B/x", "under Slack"),
    ],
)
def test_the_form_says_what_is_wrong_with_an_address(url, words):
    errors = WebhookForm({"url": url, "events": ["candidate.decided"]}).errors
    assert words in errors["url"][0] if words else not errors
