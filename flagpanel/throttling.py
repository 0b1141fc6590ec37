"""How django-axes tells whose sign-in attempts to count together."""

import re
from ipaddress import IPv6Address, IPv6Network, ip_address

from django.conf import settings
from django.http import HttpRequest


def client_address(request: HttpRequest) -> str:
    # The last entry is our own proxy's. Any before it are the client's word.
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    given = forwarded if settings.BEHIND_TLS_PROXY and forwarded else request.META.get("REMOTE_ADDR", "")
    try:
        # Some proxies add the port, which is new for each connection.
        address = ip_address(re.sub(r"^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$", r"\1\2", given))
    except ValueError:
        return str(request.META.get("REMOTE_ADDR", ""))
    if isinstance(address, IPv6Address):  # one subscriber holds a whole /64
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False).network_address)
    return str(address)


def attempted_email(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """In one letter case, or each spelling would get its own allowance of guesses."""
    return (credentials or request.POST).get("username", "").lower()
