import re
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain import candidates
from flagpanel.domain.submissions import clock
from flagpanel.models import Candidate, Cycle, Mail
from tests.support import factories
from tests.support.visitor import Visitor, text_of


@pytest.fixture
def cycle(client, manager):
    client.force_login(manager)
    return factories.cycle("flag-review", "retry-gate")


def index(client, cycle, **query):
    return client.get(reverse("invitations", args=[cycle.pk]), query)


def act(client, cycle, action, *chosen, **fields):
    given = {"action": action, "candidate": [each.pk for each in chosen], **fields}
    return client.post(reverse("act-on-candidates", args=[cycle.pk]), given, follow=True)


def paths_in(response):
    return list(dict.fromkeys(re.findall(r"/c/\w+/", response.text)))


def correct(client, candidate, **fields):
    given = {"name": candidate.name, "email": candidate.email, **fields}
    given.setdefault("exercises", [each.exercise_id for each in candidate.assignments.all()])
    return client.post(reverse("candidate-link", args=[candidate.pk]), given, follow=True)


def test_without_email_the_links_are_there_to_copy_once(client, cycle):
    people = [factories.candidate(cycle, name) for name in ("Ann Test", "Bo Test")]
    assert "Email is not set up" in index(client, cycle).text
    response = act(client, cycle, "invite", uninvited="")
    assert "no-store" in response["Cache-Control"]
    assert [client.get(path).wsgi_request.candidate for path in paths_in(response)] == people
    assert paths_in(index(client, cycle)) == []
    assert "not yet invited" not in index(client, cycle).text
    assert not Mail.objects.exists()


def test_someone_with_no_address_gets_a_link_while_the_rest_get_email(client, smtp, drain, cycle):
    reachable, unreachable = factories.candidate(cycle), candidates.add(cycle, "No Address", by=None)
    response = act(client, cycle, "invite", reachable, unreachable)
    drain()
    assert [message["To"] for message in smtp.messages] == [reachable.email]
    assert [client.get(path).wsgi_request.candidate for path in paths_in(response)] == [unreachable]


@pytest.mark.parametrize("remedy", ["invite", "copy"])
def test_a_failed_email_is_pointed_out_until_they_are_reached(client, smtp, drain, cycle, remedy):
    unlucky, lucky = factories.candidate(cycle), factories.candidate(cycle)
    smtp.refusal = "550 No such user"
    act(client, cycle, "invite", unlucky)
    drain()
    assert "1 candidate could not be sent" in text_of(index(client, cycle))
    failed = index(client, cycle, failed="").text
    assert ("refused the address (550)" in failed, lucky.email in failed) == (True, False)
    assert "Not reached" in failed
    smtp.refusal = None
    act(client, cycle, remedy, unlucky)
    drain()
    assert "could not be sent" not in index(client, cycle).text


def test_those_who_are_skipped_are_counted_with_the_reason(client, smtp, cycle):
    invited, uninvited = Visitor(cycle).candidate, factories.candidate(cycle)
    page = act(client, cycle, "remind", invited, uninvited).text
    assert "Queued a reminder for 1 candidate." in page
    assert "Skipped 1 candidate. They have no link." in page


def test_nobody_is_emailed_before_the_cycle_opens(client, smtp, cycle):
    Cycle.objects.update(state="draft")
    assert "The cycle is not open" in act(client, cycle, "invite", factories.candidate(cycle)).text
    assert not Mail.objects.exists()


def test_reissuing_ends_the_old_link_and_shows_a_new_one(client, cycle):
    visitor = Visitor(cycle)
    [fresh] = paths_in(act(client, cycle, "reissue", visitor.candidate))
    assert (client.get(visitor.home).status_code, client.get(fresh).status_code) == (410, 200)


def test_an_action_reaches_nobody_in_another_cycle(client, cycle):
    outsider = Visitor(factories.cycle())
    assert "Tick at least one" in act(client, cycle, "revoke", outsider.candidate).text
    assert client.get(outsider.home).status_code == 200


def test_a_manager_records_a_withdrawal_and_undoes_it(client, cycle):
    visitor = Visitor(cycle)
    assert "Undo the withdrawal" in act(client, cycle, "withdraw", visitor.candidate, alone="").text
    assert visitor.get().status_code == 403
    act(client, cycle, "reinstate", visitor.candidate)
    assert visitor.get().status_code == 200


def test_a_new_address_ends_the_old_links_and_a_new_name_does_not(client, cycle):
    visitor = Visitor(cycle)
    correct(client, visitor.candidate, name="Spelt Right")
    assert "Spelt Right" in client.get(visitor.home).text
    assert "invite them again" in correct(client, visitor.candidate, email="right@example.com").text
    assert client.get(visitor.home).status_code == 410


def test_an_exercise_that_was_begun_cannot_be_taken_away(client, cycle):
    begun, untouched, last = Visitor(cycle).start(), Visitor(cycle), cycle.exercises.last()
    for visitor in (begun, untouched):
        correct(client, visitor.candidate, exercises=[last.pk])
    assert [each.assignments.count() for each in Candidate.objects.order_by("pk")] == [2, 1]


def test_search_finds_a_name_or_an_address(client, cycle):
    ann = factories.candidate(cycle, "Ann Test", "first@example.com")
    factories.candidate(cycle, "Bo Test")
    for text in ("ann", "FIRST@", "Ann\0"):
        assert list(index(client, cycle, q=text).context["page"]) == [ann]


def test_the_list_takes_as_many_queries_for_many_as_for_one(client, smtp, cycle):
    def queries():
        act(client, cycle, "invite", uninvited="")
        with CaptureQueriesContext(connection) as captured:
            index(client, cycle)
        return len(captured)

    factories.candidate(cycle)
    for_one = queries()
    for _ in range(10):
        factories.candidate(cycle)
    assert queries() == for_one


@pytest.mark.parametrize("email", ["late@example.com", ""])
def test_nobody_is_invited_after_their_deadline(client, smtp, cycle, manager, email):
    Cycle.objects.update(deadline=timezone.now() - timedelta(hours=1))
    candidate = candidates.add(cycle, "Late Comer", email, by=None)
    assert "Their deadline has passed" in act(client, cycle, "invite", candidate).text
    assert (Mail.objects.count(), Candidate.objects.get().invited_at) == (0, None)
    clock.extend(candidate.assignments.all(), days=1, by=manager)
    act(client, cycle, "invite", candidate)
    assert Candidate.objects.get().invited_at


def test_a_link_can_be_reissued_after_the_deadline_with_no_invitation(client, smtp, cycle):
    visitor = Visitor(cycle)
    Cycle.objects.update(deadline=timezone.now() - timedelta(hours=1))
    [path] = paths_in(act(client, cycle, "reissue", visitor.candidate))
    assert (client.get(path).status_code, client.get(visitor.home).status_code) == (200, 410)
    assert not Mail.objects.exists()


@pytest.mark.parametrize("action", ["invite", "remind"])
@pytest.mark.parametrize("meanwhile", ["withdrew", "deadline passed"])
def test_an_email_that_waited_until_it_had_no_point_is_not_sent(
    client, smtp, drain, cycle, action, meanwhile
):
    Cycle.objects.update(deadline=timezone.now() + timedelta(minutes=5))
    candidate = Visitor(cycle).candidate
    act(client, cycle, action, candidate)
    if meanwhile == "withdrew":
        act(client, cycle, "withdraw", candidate)
    with time_machine.travel(timezone.now() + timedelta(minutes=0 if meanwhile == "withdrew" else 10)):
        drain()
    assert (smtp.messages, Mail.objects.get().result) == ([], "cancelled")
    assert meanwhile in index(client, cycle).text
