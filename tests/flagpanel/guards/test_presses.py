from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test import Client
from django.utils import timezone

from flagpanel.domain import guards
from flagpanel.models import Link, Press
from tests.support import factories
from tests.support.pages import Page
from tests.support.review import signed_in
from tests.support.scenes import at


@pytest.fixture
def candidate(db):
    return factories.candidate(factories.cycle(), "Zebulon Planted")


def link_page(manager, candidate):
    return Page.open(signed_in(manager), at("candidate-link", candidate))


@pytest.mark.postgres
def test_requests_that_overlap_make_one_link_and_all_show_it(transactional_db, manager, candidate):
    page = link_page(manager, candidate)

    def press(_):
        twin = Page(Client(), page.response)
        twin.client.cookies = deepcopy(page.client.cookies)
        try:
            return twin.press("Make a link to copy").text
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        [reply] = set(pool.map(press, range(4)))
    assert (Link.objects.count(), "/c/" in reply) == (1, True)


def test_the_stored_reply_gives_away_no_name_or_link_and_expires(manager, candidate):
    link = link_page(manager, candidate).press("Make a link to copy").context["made"][0][1]
    row = str(Press.objects.values().get())
    assert link.split("/")[-2] not in row
    assert "Zebulon" not in row
    with time_machine.travel(timezone.now() + guards.PRESS_REMEMBERED + timedelta(seconds=1)):
        guards.delete_expired_presses()
    assert not Press.objects.exists()


def test_the_message_shows_once_whether_or_not_the_first_reply_arrived(manager, candidate):
    page = link_page(manager, candidate)
    cookies = deepcopy(page.client.cookies)
    page.press("Save", name="Another")
    for jar in (page.client.cookies, cookies):
        page.client.cookies = jar
        assert page.client.get(page.press("Save", name="Another")["Location"]).text.count("Saved.") == 1


def test_the_same_input_from_a_fresh_page_is_a_new_press(manager, candidate):
    client = signed_in(manager)
    for _ in range(2):
        Page.open(client, at("candidate-link", candidate)).press("Make a link to copy")
    assert Link.objects.count() == 2


def test_a_program_that_sends_no_page_fields_acts_each_time(manager, candidate):
    client = Client(enforce_csrf_checks=True)
    client.force_login(manager)
    address = f"{at('extra-time', candidate.cycle)}?candidate={candidate.pk}"
    client.get(address)
    fields = {"csrfmiddlewaretoken": client.cookies["csrftoken"].value, "days": 1}
    for _ in range(2):
        client.post(address, {**fields, "exercises": candidate.cycle.exercises.get().pk})
    assert candidate.assignments.get().deadline_extra == timedelta(days=2)


def test_a_refusal_is_not_repeated_once_its_cause_is_gone(manager, candidate):
    page = Page.open(signed_in(manager), at("add-candidates", cycle := candidate.cycle))
    person = {"name": "Another", "email": candidate.email}
    assert "has this address already" in page.press("Add", **person).text
    candidate.delete()
    page.press("Add", **person)
    assert cycle.candidates.get().name == "Another"


def test_a_press_whose_process_died_can_be_made_again(db):
    key = bytes(32)
    assert guards.begin_press("browser", key) is None
    with time_machine.travel(timezone.now() + guards.PRESS_ABANDONED + timedelta(seconds=1)):
        assert guards.begin_press("browser", key) is None
