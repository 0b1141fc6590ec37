import re
from pathlib import Path

import environ
import pytest

from flagpanel import environment


@pytest.mark.parametrize("typed", ["a/b", "12/3", "a#b?c", "a@b:c", "[a]+b", "100%"])
def test_a_password_is_taken_as_it_was_typed(typed):
    mail = environment.email_settings(f"smtp+tls://me@example.com:{typed}@mail.example.com:587")
    assert (mail["EMAIL_HOST_USER"], mail["EMAIL_HOST_PASSWORD"]) == ("me@example.com", typed)
    assert (mail["EMAIL_HOST"], mail["EMAIL_PORT"]) == ("mail.example.com", 587)
    database = environ.Env.db_url_config(environment.escaped_url(f"postgres://me:{typed}@db.internal/name"))
    assert (database["PASSWORD"], database["HOST"]) == (typed, "db.internal")


@pytest.mark.parametrize(
    "url",
    ["smtp://me:a%2Fb@host", "postgres://db:5432/name?user=me@host", "sqlite:////a@b/c", "redis://:a@host/0"],
)
def test_a_well_formed_url_stays_as_it_is(url):
    assert environment.escaped_url(url) == url


@pytest.mark.parametrize(
    ("url", "implicit", "starttls"),
    [
        ("smtps://host:465", True, False),
        ("smtps://host", True, False),
        ("smtp+tls://host:465", True, False),
        ("smtps://host:587", False, True),
        ("smtp+tls://host:587", False, True),
        ("smtp://host", False, False),
    ],
)
def test_each_port_gets_the_kind_of_tls_that_it_speaks(url, implicit, starttls):
    found = environment.email_settings(url)
    assert (found.get("EMAIL_USE_SSL", False), found.get("EMAIL_USE_TLS", False)) == (implicit, starttls)


def test_compose_passes_on_every_documented_setting():
    root = Path(__file__).parents[2]
    table = re.findall(r"^\| (`[A-Z].*?) \|", (root / "docs/operations.md").read_text(), re.MULTILINE)
    passed = re.findall(r"^ +([A-Z_0-9]+):", (root / "deploy/compose.yaml").read_text(), re.MULTILINE)
    fixed_by_the_image = {"FLAGPANEL_DATA_DIR", "FLAGPANEL_CACHE_DIR", "FLAGPANEL_DEBUG"}
    assert set(re.findall(r"[A-Z_0-9]{5,}", " ".join(table))) - set(passed) == fixed_by_the_image
