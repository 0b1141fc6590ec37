"""Posting to an address that a user typed, without letting them reach into the server's own network.

The host is looked up once, and the connection goes to the very address that was checked, so a name that
changes its answer gains nothing. No redirect is followed, no proxy is used and no reply's body is read.
"""

import re
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from http.client import HTTPConnection, HTTPException
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from threading import Timer
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.encoding import iri_to_uri

SECONDS = 15  # for the whole exchange
CONNECT_SECONDS = 5  # for each of a host's addresses

GLOBAL_UNICAST = ip_network("2000::/3")
NAT64 = ip_network("64:ff9b::/96")
# Python takes these for public: protocol assignments (in some versions), and Azure's host agent.
ALSO_INTERNAL = [ip_network("192.0.0.0/24"), ip_network("168.63.129.16")]

ASK_OPERATOR = "Whoever runs the server can allow it, with FLAGPANEL_WEBHOOK_NETWORKS."
INTERNAL = f"That address is inside a private network. {ASK_OPERATOR}"
NOT_ENCRYPTED = (
    "Use an https:// address. Plain http:// is only for networks that the server's operator allows."
)

Address = IPv4Address | IPv6Address


class Unreachable(Exception):
    """Nothing was delivered, as far as we know. The message says why."""


class TimedOut(Unreachable):
    pass


class Reply(NamedTuple):
    status: int
    retry_after: timedelta


def is_public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        is_special = address.is_multicast or any(address in network for network in ALSO_INTERNAL)
        return address.is_global and not is_special
    translated = IPv4Address(address.packed[-4:]) if address in NAT64 else None
    if carried := address.ipv4_mapped or address.sixtofour or translated:
        return is_public(carried)
    return address.is_global and address in GLOBAL_UNICAST


def objection(address: Address, scheme: str) -> str:
    """Why nothing may be posted to this address. Empty if it may."""
    if any(address in network for network in settings.WEBHOOK_NETWORKS):
        return ""
    if not is_public(address):
        return INTERNAL
    return "" if scheme == "https" else NOT_ENCRYPTED


def objection_to_url(url: str) -> str:
    """What can be said against a URL without looking its host up."""
    parts = urlsplit(url)
    with suppress(ValueError):
        host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname
        return objection(ip_address(host or ""), parts.scheme)
    return "" if parts.scheme == "https" or settings.WEBHOOK_NETWORKS else NOT_ENCRYPTED


def post(url: str, body: bytes, headers: Mapping[str, str]) -> Reply:
    """Posts JSON, within SECONDS of looking the host up. Raises Unreachable."""
    try:
        return _post(url, body, {"Content-Type": "application/json", "User-Agent": "flagpanel", **headers})
    except TimeoutError:
        raise TimedOut("It did not answer in time.") from None
    except (socket.gaierror, UnicodeError):
        raise Unreachable("No server of that name was found.") from None
    except ssl.SSLCertVerificationError as error:
        raise Unreachable(f"Its certificate is not trusted: {error.verify_message.rstrip('.')}.") from None
    except ssl.SSLError:
        raise Unreachable("No secure connection could be made.") from None
    except OSError as error:
        raise Unreachable(f"The connection failed: {error.strerror or 'it was closed'}.") from None
    except HTTPException:
        raise Unreachable("Its answer was not HTTP.") from None


def _post(url: str, body: bytes, headers: dict[str, str]) -> Reply:
    parts = urlsplit(url)
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    target = iri_to_uri((parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
    addresses = _allowed_addresses(host, port, parts.scheme)
    deadline = time.monotonic() + SECONDS
    with closing(HTTPConnection(host, port)) as connection:
        connection.sock = _connect(addresses, port, deadline)
        with _cut_off(connection.sock, deadline):
            if parts.scheme == "https":
                connection.default_port = 443  # which the Host header leaves out
                connection.sock = ssl.create_default_context().wrap_socket(
                    connection.sock, server_hostname=host
                )
            connection.request("POST", target, body, headers)
            with connection.getresponse() as response:
                wait = re.fullmatch(r"[0-9]{1,6}", response.getheader("Retry-After", ""))
                return Reply(response.status, timedelta(seconds=int(wait[0]) if wait else 0))


def _allowed_addresses(host: str, port: int, scheme: str) -> list[Address]:
    found = [ip_address(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if not (allowed := [address for address in found if not objection(address, scheme)]):
        raise Unreachable(objection(found[0], scheme))
    return allowed


def _connect(addresses: list[Address], port: int, deadline: float) -> socket.socket:
    failure: OSError = TimeoutError()
    for address in addresses:
        if (left := deadline - time.monotonic()) > 0:
            try:
                return socket.create_connection((str(address), port), min(left, CONNECT_SECONDS))
            except OSError as error:
                failure = error
    raise failure


@contextmanager
def _cut_off(connected: socket.socket, deadline: float) -> Iterator[None]:
    """Ends the connection at the deadline. A socket's own time-out starts again with each byte."""
    connected.settimeout(SECONDS)
    with connected.dup() as handle:  # TLS takes the original over

        def cut() -> None:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

        timer = Timer(deadline - time.monotonic(), cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            if time.monotonic() >= deadline:
                raise TimeoutError
