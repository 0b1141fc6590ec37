"""The URLs of the database, Redis and the mail server, as operators really write them."""

import re
from typing import Any
from urllib.parse import quote, urlsplit

import environ

IMPLICIT_TLS_PORT = 465
STARTTLS_PORTS = (25, 587, 2525, 2587)


def escaped(url: str) -> str:
    """The URL with any / ? # @ or bracket in its user name and password percent-encoded."""
    parts = re.fullmatch(r"(?P<scheme>[\w+]+://)(?P<credentials>[^/:]*:.*)(?P<rest>@[^@]*)", url.strip())
    if not parts or re.search(r"[?&]\w+=[^&]*$", parts["credentials"]):  # or that @ is in the query
        return url.strip()
    return f"{parts['scheme']}{quote(parts['credentials'], safe=':%')}{parts['rest']}"


def email_settings(url: str) -> dict[str, Any]:
    """Django's EMAIL_ settings. `smtps` is TLS from the first byte, except on a port that is for STARTTLS."""
    config: dict[str, Any] = environ.Env.email_url_config(url := escaped(url))
    scheme, port = urlsplit(url).scheme, config["EMAIL_PORT"]
    if port == IMPLICIT_TLS_PORT or (scheme == "smtps" and port not in STARTTLS_PORTS):
        config |= {"EMAIL_USE_SSL": True, "EMAIL_USE_TLS": False}
    return config
