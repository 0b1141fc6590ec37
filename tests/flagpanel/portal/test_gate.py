import json
import re

import pytest
from django.apps import apps
from django.core import serializers
from django.test import Client

from flagpanel.domain import links
from flagpanel.domain.candidates import invitations
from flagpanel.models import AuditEvent, Cycle
from flagpanel.views import portal
from tests.support.visitor import Visitor, post, text_of


def every_address(visitor):
    for pattern in portal.under_link:
        route = str(pattern.pattern).replace("<int:pk>", str(visitor.assignment.pk))
        yield visitor.home + re.sub(r"<(int|slug):\w+>", "1", route.replace("<path:name>", "flags.js"))


def every_row():
    models = apps.get_app_config("flagpanel").get_models()
    return json.loads(serializers.serialize("json", (row for model in models for row in model.objects.all())))


def test_a_mail_scanner_spends_nothing_and_starts_nothing(client, invited):
    before = every_row()
    for address in every_address(invited):
        client.head(address)
        client.get(address, {"acknowledged": "on", "reason": "a scanner"}, follow=True)
    assert every_row() == before
    assert "Not started" in text_of(client.get(invited.home))
    assert invited.start().now().started_at


def test_the_link_works_on_a_second_device_with_the_same_clock(reviewer):
    started_at = reviewer.now().started_at
    reviewer.type("Begun on a laptop.")
    reviewer.start()
    assert "Begun on a laptop." in reviewer.get().text
    assert reviewer.now().started_at == started_at
    assert AuditEvent.objects.filter(action="assignment.started").count() == 1


def test_only_a_hash_of_the_token_is_stored(reviewer):
    reviewer.submit()
    token = reviewer.home.split("/")[2]
    assert len(token) == 40
    assert token not in json.dumps(every_row())


def test_no_page_is_cached_or_tells_another_site_its_address(client, reviewer):
    reviewer.submit()
    for address in every_address(reviewer):
        response = client.get(address)
        assert response["Referrer-Policy"] == "strict-origin"
        assert "no-store" in response["Cache-Control"]


def test_revoking_ends_every_link_and_keeps_the_work(client, reviewer, manager):
    second = links.issue(reviewer.candidate, by=manager)
    reviewer.submit()
    links.revoke(reviewer.candidate, by=manager)
    assert {client.get(address).status_code for address in [second, *every_address(reviewer)]} == {410}
    assert reviewer.candidate.name not in client.get(second).text
    assert len(reviewer.versions()) == 1


def test_a_reissued_link_carries_on_where_the_old_one_stopped(client, reviewer, manager):
    reviewer.type("Half a thought")
    fresh = invitations.reissue(reviewer.candidate, by=manager)
    assert client.get(reviewer.home).status_code == 410
    assert "Half a thought" in client.get(f"{fresh}{reviewer.assignment.pk}/").text


def test_text_sent_by_a_revoked_link_is_handed_back(reviewer, manager):
    links.revoke(reviewer.candidate, by=manager)
    response = reviewer.submit("An hour of <work>")
    assert "This was not saved" in response.text
    assert "An hour of &lt;work&gt;" in response.text


def test_a_mangled_link_says_what_to_do(client, invited):
    response = client.get(invited.home[:-5] + "/")
    assert response.status_code == 404
    assert "copied the whole address" in response.text


def test_a_link_that_lost_its_last_slash_works(client, invited):
    assert client.get(invited.home.rstrip("/"), follow=True).status_code == 200


def test_a_link_opens_nobody_elses_exercise(client, reviewer):
    reviewer.submit()
    other = Visitor(reviewer.candidate.cycle).start()
    other.assignment = reviewer.assignment
    theirs = [address for address in every_address(other) if f"/{reviewer.assignment.pk}/" in address]
    assert {post(each, text="mine", revision=1).status_code for each in theirs} == {404, 405}
    assert {client.get(each).status_code for each in theirs} == {404, 405}


@pytest.mark.parametrize(("state", "title"), [("draft", "Not open yet"), ("closed", "have closed")])
def test_only_an_open_cycle_can_be_started(invited, state, title):
    Cycle.objects.update(state=state)
    assert title in Client().get(invited.home).text
    assert title in invited.post("", acknowledged="on").text
    assert invited.now().started_at is None


def test_receipts_outlast_the_cycle(reviewer):
    reviewer.submit()
    Cycle.objects.update(state="closed")
    receipt = text_of(reviewer.get("versions/1/"))
    assert reviewer.versions()[0].sha256 in receipt
    assert "You can replace it" not in receipt
