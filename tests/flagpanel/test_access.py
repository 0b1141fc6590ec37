import re
from collections import defaultdict
from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, resolve

from tests.support.addresses import API_TABLE, EVERYONE, NAME, TABLE, furnish, request_for
from tests.support.api import Program

FORM = {"step": "close"}
API_BODIES = {
    "candidates": {"name": "Someone New", "email": "new@example.com"},
    "decisions": {"call": "hold", "reason": "Not yet."},
    "withdrawal": {},
}


def test_the_table_holds_every_address():
    blanks = defaultdict(lambda: "1", reset="a/b")
    listed = {resolve(urlsplit(row.split()[-1].format_map(blanks)).path).url_name for row in TABLE}
    assert listed == {name for name in get_resolver().reverse_dict if isinstance(name, str)}


def test_the_apis_table_holds_every_operation(client):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    described = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    rows = {re.sub("^/", "GET /", row).replace("}", "_id}") for row in API_TABLE}
    assert rows == {*described, "GET /api/v1/openapi.json"}


@pytest.mark.slow
def test_each_address_admits_those_in_the_table_and_nobody_else(drain):
    site = furnish(drain)
    found = {row: {role for role in EVERYONE if admits(row, site, role)} for row in TABLE}
    assert {row: roles for row, roles in found.items() if roles != TABLE[row]} == {}


@pytest.mark.slow
def test_each_operation_of_the_api_admits_those_in_the_table_and_nobody_else(drain):
    site = furnish(drain)
    programs = {role: Program(site.users.get(role), site.tokens.get(role)) for role in EVERYONE}
    found = {
        row: {role for role in EVERYONE if api_admits(row, site, role, programs[role])} for row in API_TABLE
    }
    assert {row: roles for row, roles in found.items() if roles != API_TABLE[row]} == {}


@transaction.atomic
def api_admits(row, site, role, program):
    """Each request is a valid one, so whoever is admitted succeeds. What it changes is undone."""
    method, path = request_for(row, site, role)
    path, last = path.removeprefix("/api/v1"), path.rpartition("/")[2]
    if method != "POST":
        answer = program.delete(path) if method == "DELETE" else program.get(path)
    elif last == "submissions":
        answer = program.upload(path, name="Someone New", file=SimpleUploadedFile("a.py", b"x = 1"))
    else:
        answer = program.post(path, **API_BODIES[last])
    transaction.set_rollback(True)
    assert answer.status_code in {200, 201, 204, *((403, 404) if role in site.users else (401,))}, (row, role)
    assert role in {"manager", "interviewer", "recruiter"} or NAME not in answer.text, (row, role)
    return answer.status_code < 300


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
