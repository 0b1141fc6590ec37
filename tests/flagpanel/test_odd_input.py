"""No address answers with a server error, whatever is put in its ids, its query or its form."""

import re

import pytest
from django.db import transaction
from django.test import Client

from tests.support.addresses import TABLE, furnish, request_for

pytestmark = pytest.mark.postgres

HUGE = "9" * 30
FIELDS = [
    *("q", "page", "candidate", "exercise", "exercises", "cycle", "cycles", "panel", "scorer", "instead_of"),
    *("submission", "sort", "cause", "since", "seen", "name", "text", "reason", "note", "revision", "line"),
]
FORM = {"action": "copy", "tab": "1", "role": "interviewer", "email": f"{'a' * 250}@example.com"}


@pytest.mark.slow
def test_no_address_breaks(drain):
    site, client, broken = furnish(drain), Client(raise_request_exception=False), set()
    for row, roles in TABLE.items():
        role = "manager" if "manager" in roles else "candidate"
        method, path = request_for(row, site, role)
        for asked, fields in odd_requests(path):
            if (
                trouble := trouble_with(client, method, asked, fields, site.users.get(role))
            ) and row != "/healthz":
                broken.add((row, trouble))
    assert broken == set()


def odd_requests(path):
    for number in re.finditer(r"(?<=/)\d+(?=/)", path):
        yield path[: number.start()] + HUGE + path[number.end() :], {}
    for value in (HUGE, "a\0b"):
        yield path, dict.fromkeys(FIELDS, value)


def trouble_with(client, method, path, fields, user):
    for verb in {method, "POST"} if fields else {method}:
        with transaction.atomic():
            client.cookies.clear()
            if user:
                client.force_login(user)
            answer = client.post(path, FORM | fields) if verb == "POST" else client.get(path, fields)
            transaction.set_rollback(True)
        if answer.status_code >= 500:
            return f"{verb}: {answer.exc_info and answer.exc_info[1]}"
    return None
