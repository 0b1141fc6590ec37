from collections import defaultdict
from urllib.parse import urlsplit

import pytest
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, resolve

from tests.support.addresses import EVERYONE, NAME, TABLE, furnish, request_for

FORM = {"step": "close"}


def test_the_table_holds_every_address():
    blanks = defaultdict(lambda: "1", reset="a/b")
    listed = {resolve(urlsplit(row.split()[-1].format_map(blanks)).path).url_name for row in TABLE}
    assert listed == {name for name in get_resolver().reverse_dict if isinstance(name, str)}


@pytest.mark.slow
def test_each_address_admits_those_in_the_table_and_nobody_else(drain):
    site = furnish(drain)
    found = {row: {role for role in EVERYONE if admits(row, site, role)} for row in TABLE}
    assert {row: roles for row, roles in found.items() if roles != TABLE[row]} == {}


def admits(row, site, role):
    method, path = request_for(row, site, role)
    answer = ask(method, path, site, role)
    if role not in {"manager", "interviewer", "recruiter", "candidate"} and not answer.streaming:
        assert NAME not in answer.text, (row, role)
    if is_refusal(answer):
        assert is_refusal(posted := ask("POST", path, site, role)) or posted.status_code == 405, (row, role)
        return False
    assert answer.status_code < 500 or path == "/healthz", (row, role)
    assert answer.status_code != 405, row
    return True


@transaction.atomic
def ask(method, path, site, role):
    """From a browser that has done what the role can do to be known. What it changes is undone."""
    client = Client()
    if role in site.users:
        client.force_login(site.users[role])
    elif role in site.tokens:
        client.get(f"/c/{site.tokens[role]}/")
    answer = client.post(path, FORM) if method == "POST" else client.get(path)
    transaction.set_rollback(True)
    return answer


def is_refusal(answer):
    return answer.status_code in {403, 404} or answer.get("Location", "").startswith("/sign-in/?next=")
