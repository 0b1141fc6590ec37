"""Helpers for settings.py: the data folder, and service URLs as operators really write them."""

import os
import re
import secrets
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import quote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

IMPLICIT_TLS_PORT = 465
STARTTLS_PORTS = (25, 587, 2525, 2587)
USUAL_GIT_HOSTS = ["github.com", "gitlab.com", "codeberg.org", "bitbucket.org"]


def data_folder() -> Path:
    usual = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "flagpanel"
    folder = Path(os.environ.get("FLAGPANEL_DATA_DIR") or usual).absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        # A link appears whole or not at all, so processes that start together agree on one key.
        with NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(50), file=draft, flush=True)
            path.hardlink_to(draft.name)
    return path.read_text().strip()


def escaped_url(url: str) -> str:
    """The URL with any / ? # @ or bracket in its user name and password percent-encoded."""
    parts = re.fullmatch(r"(?P<scheme>[\w+]+://)(?P<credentials>[^/:]*:.*)(?P<rest>@[^@]*)", url.strip())
    if not parts or re.search(r"[?&]\w+=[^&]*$", parts["credentials"]):  # or that @ is in the query
        return url.strip()
    return f"{parts['scheme']}{quote(parts['credentials'], safe=':%')}{parts['rest']}"


def email_settings(url: str) -> dict[str, Any]:
    """Django's EMAIL_ settings. `smtps` is TLS from the first byte, except on a port that is for STARTTLS."""
    config: dict[str, Any] = environ.Env.email_url_config(url := escaped_url(url))
    scheme, port = urlsplit(url).scheme, config["EMAIL_PORT"]
    if port == IMPLICIT_TLS_PORT or (scheme == "smtps" and port not in STARTTLS_PORTS):
        config |= {"EMAIL_USE_SSL": True, "EMAIL_USE_TLS": False}
    return config


def git_hosts(text: str) -> list[str]:
    """The hosts in a list that commas or spaces divide, each perhaps written as a URL. `none` is no host."""
    written = _items(text.lower()) or USUAL_GIT_HOSTS
    hosts = (re.sub(r"^(https?://)?(www\.)?|(:443)?/*$", "", each) for each in written)
    return [host for host in hosts if host != "none"]


def git_tokens(text: str) -> dict[str, str]:
    """The tokens in a list of HOST=TOKEN, by host."""
    pairs = [each.partition("=") for each in _items(text)]
    if not all(host and token for host, _, token in pairs):
        raise ImproperlyConfigured("FLAGPANEL_GIT_TOKENS must name each token's host: github.com=TOKEN")
    return {host: token for written, _, token in pairs for host in git_hosts(written)}


def networks(text: str) -> list[IPv4Network | IPv6Network]:
    """The networks in a list of addresses, each perhaps with a prefix's length."""
    try:
        return [ip_network(each, strict=False) for each in _items(text)]
    except ValueError as error:
        example = "FLAGPANEL_WEBHOOK_NETWORKS takes addresses, not names, as in 10.1.2.0/24,192.168.7.20"
        raise ImproperlyConfigured(f"{example}: {error}") from None


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()
