from datetime import timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest
import standardwebhooks
from django.db import transaction
from django.utils import timezone

from flagpanel.domain import decisions, privacy, runs, scoring, staff, webhooks
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.scoring import panel
from flagpanel.models import Candidate, Delivery, Run
from flagpanel.workers import leases
from tests.support import factories
from tests.support.review import signed_in
from tests.support.scoring import score, scored, submitted

pytestmark = pytest.mark.postgres

NAME = "Zebulon Planted"


def told(event):
    return list(Delivery.objects.filter(event=event).order_by("pk").values_list("data", flat=True))


def test_the_reference_library_verifies_each_event_and_none_holds_a_name(
    webhook, receiver, drain, manager, interviewer
):
    candidate = factories.candidate(factories.cycle(panel=[interviewer], scorers_needed=1), NAME)
    Candidate.objects.update(external_id="application-1")
    factories.submission(assignment := candidate.assignments.get(), text=f"{NAME} says: reject.")
    drain()
    score(assignment, interviewer, 9, notes=f"{NAME} is good.")
    decisions.decide(Candidate.objects.get(), "advance", f"{NAME} did well.", by=manager)
    drain()

    verifier = standardwebhooks.Webhook(webhook.secret)
    messages = [verifier.verify(request.body, request.headers) for request in receiver.requests]
    assert receiver.types == [
        "assignment.submitted",
        "assignment.graded",
        "assignment.scored",
        "candidate.decided",
    ]
    _, graded, result, decided = (message["data"] for message in messages)
    assert (graded["verdict"], result["outcome"], decided["call"]) == ("needs-reading", "pass", "advance")
    assert {message["data"]["external_id"] for message in messages} == {"application-1"}
    assert not any(each in str(messages) for each in ("Zebulon", candidate.email, candidate.alias))


def test_an_event_that_is_rolled_back_is_not_told(webhook, receiver, drain, manager):
    candidate = factories.candidate(factories.cycle())
    with transaction.atomic():
        decisions.decide(candidate, "hold", "Not yet.", by=manager)
        assert Delivery.objects.exists()
        transaction.set_rollback(True)
    drain()
    assert receiver.requests == []


def test_nothing_is_told_of_practice_the_demo_our_own_failure_or_an_event_that_was_not_chosen(
    webhook, manager
):
    submitted(factories.cycle(is_demo=True))
    factories.submission(factories.assignment(cycle := factories.cycle()), purpose="practice")
    webhooks.choose_events(webhook, ["assignment.graded"], by=manager)
    runs.give_up(leases.claim(Run, submitted(cycle).submission.latest_run().pk), "The sandbox broke.")
    assert not Delivery.objects.exists()


def test_scored_waits_for_every_scorecard_and_comes_again_only_with_another_result(webhook):
    first, second, third = people = [factories.user() for _ in range(3)]
    assignment = submitted(factories.cycle(panel=people[:2]))
    assignment.exercise.cycle.panel.add(third)
    score(assignment, first, 9)
    card = score(assignment, second, 2)
    assert told("assignment.scored") == []  # the third has been asked to break the tie
    score(assignment, third, 9)
    for total in (2, 9):
        scoring.reopen(card, "A second look.")
        card = score(assignment, second, total)
    results = [(each["agreement"], each["lowest_total"]) for each in told("assignment.scored")]
    assert results == [("settled", 2), ("agreed", 9)]


def test_scored_comes_when_the_last_one_awaited_steps_aside(webhook, interviewer):
    assignment = submitted(factories.cycle(panel=[interviewer], scorers_needed=1))
    extra = panel.ask(assignment, volunteer := factories.user(), by=volunteer)
    score(assignment, interviewer, 9)
    assert told("assignment.scored") == []
    scoring.step_aside(extra)
    assert len(told("assignment.scored")) == 1


def test_a_decision_waits_while_the_webhooks_owner_owes_a_scorecard(
    webhook, receiver, drain, next_try, manager
):
    assignment, other = submitted(factories.cycle(panel=[manager])), factories.user(role="manager")
    decisions.decide(assignment.candidate, "decline", "Too thin.", by=other)
    drain()
    next_try()
    assert "candidate.decided" not in receiver.types
    assert Delivery.objects.get(event="candidate.decided").tries == 0
    logs = [signed_in(each).get(webhook.get_absolute_url()).text for each in (manager, other)]
    assert ["decline" in log for log in logs] == [False, True]
    score(assignment, manager, 3)
    next_try()
    assert receiver.types.count("candidate.decided") == 1


@pytest.mark.parametrize(
    "leave",
    [
        lambda user, by: staff.set_active(user, False, by=by),
        lambda user, by: staff.change_role(user, "recruiter", by=by),
    ],
)
def test_a_webhook_stops_when_its_owner_leaves_until_another_takes_it_over(
    webhook, receiver, drain, manager, leave
):
    candidate, successor = factories.candidate(factories.cycle()), factories.user(role="manager")
    decisions.decide(candidate, "hold", "Queued before.", by=successor)
    leave(manager, successor)
    drain()
    assert receiver.requests == []
    webhooks.switch_on(webhook, by=successor)
    webhooks.send_again(webhook)
    drain()
    assert (receiver.types, webhook.owner) == (["candidate.decided"], successor)


def test_the_log_is_in_the_personal_export_and_goes_with_an_erasure(webhook, receiver, drain, manager):
    candidate = scored(factories.cycle(scorers_needed=1), {factories.user(): 8}).candidate
    privacy.export(candidate, export := BytesIO(), by=manager)
    assert b"assignment.scored" in ZipFile(export).read("records.json")
    privacy.erase_candidate(candidate, by=manager)
    drain()
    assert (Delivery.objects.count(), receiver.requests) == (0, [])


def test_the_log_forgets_old_messages_but_none_that_waits(webhook):
    long_ago = timezone.now() - timedelta(days=31)
    webhook.deliveries.create(state="finished", created_at=long_ago, finished_at=long_ago)
    waiting = webhook.deliveries.create(state="running", created_at=long_ago)
    webhooks.delete_old_deliveries()
    assert list(Delivery.objects.all()) == [waiting]


def test_the_demo_can_neither_add_a_webhook_nor_see_one(webhook, receiver):
    guest = factories.user(role="manager", is_demo=True)
    with pytest.raises(NotAllowed):
        webhooks.add(f"{receiver.url}/demo", [], by=guest)
    assert str(webhook) not in signed_in(guest).get("/connections/webhooks/").text
