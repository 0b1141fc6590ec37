from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from flagpanel.domain import links
from flagpanel.models import Candidate, Cycle, Mail
from tests.support import factories
from tests.support.api import Program

ADA = {"name": "Ada Example", "email": "ada@example.com", "external_id": "application-1"}


@pytest.fixture
def cycle(db):
    return factories.cycle("flag-review", "retry-gate")


@pytest.fixture
def invite(cycle):
    program = Program(factories.user(role="recruiter"))
    return lambda **fields: program.post(f"/cycles/{cycle.pk}/candidates", **ADA | fields)


@pytest.fixture
def _mail(settings):
    settings.EMAIL_URL = "memorymail://"


@pytest.mark.usefixtures("_mail")
def test_a_repeat_adds_nobody_and_emails_nobody(invite):
    first = invite()
    Mail.objects.update(state="finished", result="sent")
    second = invite(email=" ADA@example.com")
    assert (first.status_code, second.status_code) == (201, 200)
    assert first.json() == second.json()
    assert (first.json()["stage"], first.json()["link"], Mail.objects.count()) == ("invited", None, 1)


@pytest.mark.usefixtures("_mail")
def test_a_caller_who_passes_links_on_gets_one_each_time_and_all_work(invite):
    given = [invite(send_email=False).json()["link"] for _ in range(2)]
    assert ["Hello, Ada" in Client().get(link).text for link in given] == [True, True]
    assert not Mail.objects.exists()


def test_a_repeat_does_not_undo_a_revocation(invite, manager):
    invite()
    links.revoke(Candidate.objects.get(), by=manager)
    assert (invite().json()["link"], Candidate.objects.get().links.filter(revoked_at=None).count()) == (
        None,
        0,
    )


def test_someone_who_was_added_by_hand_gets_the_callers_id(invite, cycle):
    by_hand = factories.candidate(cycle, "Ada E.", ADA["email"])
    answer = invite(external_id=4711).json()
    assert (answer["id"], answer["external_id"], bool(answer["invited_at"])) == (by_hand.pk, "4711", True)


@pytest.mark.parametrize("other", [{"email": "bo@example.com"}, {"external_id": "application-2"}])
def test_an_id_and_an_email_that_disagree_are_refused(invite, other):
    invite()
    assert (invite(**other).status_code, Candidate.objects.count()) == (409, 1)


def test_a_closed_cycle_answers_a_repeat_and_takes_nobody_new(invite):
    invite()
    Cycle.objects.update(state="closed", closed_at=timezone.now())
    assert [invite().status_code, invite(email="bo@example.com", external_id="2").status_code] == [200, 409]


def test_an_invitation_that_cannot_be_sent_leaves_no_candidate(invite):
    Cycle.objects.update(deadline=timezone.now() - timedelta(days=1))
    assert ("deadline has passed" in invite().json()["detail"], Candidate.objects.count()) == (True, 0)


def test_only_the_chosen_exercises_are_given(invite, cycle):
    chosen, foreign = cycle.exercises.last().pk, factories.cycle().exercises.get().pk
    assert invite(exercise_ids=[chosen, foreign]).status_code == 422
    assert [each["exercise_id"] for each in invite(exercise_ids=[chosen]).json()["assignments"]] == [chosen]


@pytest.mark.parametrize(
    ("fields", "start"),
    [
        ({"name": "  "}, "name: "),
        ({"name": "a\0b"}, "name: "),
        ({"name": "\ud800"}, "name: "),
        ({"email": "ada@"}, "email: that is not an email address."),
        ({"email": None, "external_id": None}, "body: give an email or an external_id"),
        ({"send_mail": False}, "send_mail: "),
    ],
)
def test_a_refusal_names_the_field(invite, fields, start):
    answer = invite(**fields)
    assert (answer.status_code, answer.json()["detail"][: len(start)]) == (422, start)


@pytest.mark.postgres
def test_the_same_invitation_from_two_threads_adds_one(transactional_db, cycle, manager):
    def send(program):
        try:
            return program.post(f"/cycles/{cycle.pk}/candidates", **ADA).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        assert sorted(threads.map(send, [Program(manager), Program(manager)])) == [200, 201]


def test_the_list_is_paged_and_filtered(invite, cycle, manager):
    ids = [invite(email=f"{number}@example.com", external_id=number).json()["id"] for number in range(5)]
    program, path = Program(manager), f"/cycles/{cycle.pk}/candidates"
    program.post(f"/candidates/{ids[1]}/withdrawal")

    def listed(**query):
        page = program.get(path, **query).json()
        return [each["id"] for each in page["items"]], page["count"]

    assert listed(limit=2, offset=2) == (ids[2:4], 5)
    assert listed(external_id="3") == listed(email="3@EXAMPLE.com") == ([ids[3]], 1)
    assert listed(stage="withdrawn") == ([ids[1]], 1)
    assert program.get(path, limit=501).status_code == 422


@pytest.mark.usefixtures("_mail")
def test_the_demo_emails_nobody_and_real_accounts_cannot_write_to_it(manager, cycle):
    demo, guest = factories.cycle(is_demo=True), Program(factories.user(role="manager", is_demo=True))
    assert guest.post(f"/cycles/{demo.pk}/candidates", **ADA).status_code == 201
    assert not Mail.objects.exists()
    assert [each["id"] for each in guest.get("/cycles").json()["items"]] == [demo.pk]
    real, made_up = Program(manager), Candidate.objects.get().pk
    writes = [
        real.post(f"/cycles/{demo.pk}/candidates", **ADA),
        real.post(f"/candidates/{made_up}/withdrawal"),
        real.post(f"/candidates/{made_up}/decisions", call="hold", reason="Why not."),
        real.upload(f"/exercises/{demo.exercises.get().pk}/submissions", name="Ada Example"),
        real.delete(f"/candidates/{made_up}"),
    ]
    assert {each.status_code for each in writes} == {403}
