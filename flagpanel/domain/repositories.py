"""Repository links, with the hosts and the tokens that the operator has set."""

from pathlib import Path

from django.conf import settings

from grading.intake import addresses, repositories
from grading.intake.addresses import Link


def parse(text: str) -> Link:
    """Raises Refused unless the text is a link on an allowed host. It uses no network."""
    return addresses.parse(text, settings.GIT_HOSTS)


def token_for(link: Link, *, private: bool) -> str:
    """`private` says whether the sender may have private repositories opened. No demo visitor may."""
    return settings.GIT_TOKENS.get(link.host, "") if private else ""


def fetch_link(text: str, scratch: Path, *, private: bool) -> repositories.Fetched:
    """Fetches what the link leads to now. Raises Refused or GraderError."""
    token = token_for(link := parse(text), private=private)
    return repositories.fetch(repositories.pin(link, token), scratch, token)
