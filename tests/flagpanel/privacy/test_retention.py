from datetime import timedelta
from io import BytesIO

import pytest
import time_machine
from django.utils import timezone

from flagpanel.domain import candidates, cycles, decisions, interviews, privacy
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.submissions import clock
from flagpanel.models import Booking, Candidate
from flagpanel.queries import retention
from tests.support import factories
from tests.support.pages import Page
from tests.support.scenes import at, change
from tests.support.scoring import scored, submitted
from tests.support.visitor import Visitor, text_of


@pytest.fixture
def cycle(manager):
    return factories.cycle(panel=[manager], scorers_needed=1, retention_days=30, deadline_days=5)


def after(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


def left_after(days):
    with after(days):
        privacy.erase_expired()
    return {each.name for each in Candidate.objects.all()}


@pytest.mark.postgres
def test_each_candidate_has_their_own_count_while_the_cycle_stays_open(cycle, manager):
    factories.candidate(cycle, "Never Invited")
    Visitor(cycle, name="Never Started")
    scored(cycle, {manager: 8}, "Left Undecided")
    decided, withdrawn = scored(cycle, {manager: 3}, "Decided Later"), Visitor(cycle, name="Withdrew Later")
    with after(10):
        decisions.decide(decided.candidate, "decline", "Why.", by=manager)
    with after(20):
        candidates.withdraw(withdrawn.candidate)
    assert len(left_after(29)) == 5
    assert left_after(31) == {"Never Started", "Decided Later", "Withdrew Later"}
    assert left_after(36) == {"Decided Later", "Withdrew Later"}  # 30 days from the deadline
    assert left_after(41) == {"Withdrew Later"}
    assert left_after(51) == set()


def test_nobody_goes_with_work_or_time_under_way(cycle, manager):
    submitted(cycle, "Waits For A Score")
    clock.extend([Visitor(cycle, name="Has Time").assignment], days=90, by=manager)
    running = Visitor(cycle, name="Declined On The Clock").start()
    clock.extend([running.now()], days=90, by=manager)
    decisions.decide(running.candidate, "decline", "Why.", by=manager)
    interviews.start(factories.assignment(cycle, name="Interview Not Sent"), by=manager)
    late = Visitor(cycle, name="Sent After The Decision")
    decisions.decide(late.candidate, "hold", "Why.", by=manager)
    factories.submission(late.now())
    booked = factories.assignment(cycle, name="Has A Booking")
    Booking.objects.create(assignment=booked, host=manager, starts_at=timezone.now() + timedelta(days=85))
    assert len(left_after(80)) == 6

    with after(80):
        cycles.close(cycle, by=manager)
    assert (len(left_after(109)), len(left_after(111))) == (6, 0)


def test_someone_advanced_has_the_next_steps_time(manager):
    cycle = factories.cycle("flag-review", "retry-gate", retention_days=3, deadline_days=10)
    cycle.exercises.filter(version__name="retry-gate").update(step=2)
    visitor = Visitor(cycle)
    factories.submission(visitor.now())
    decisions.decide(visitor.candidate, "advance", "Why.", by=manager)
    assert (len(left_after(12)), len(left_after(14))) == (1, 0)


def test_asking_for_a_copy_keeps_nobody_longer_but_feedback_does(cycle, manager):
    asked, told = factories.candidate(cycle), factories.candidate(cycle, "Has Feedback To Read")
    with after(29):
        privacy.export(asked, BytesIO(), by=manager)
        decisions.release_feedback(told, "Thank you.", by=manager)
    assert left_after(31) == {told.name}


def test_activity_just_after_the_list_was_made_saves_them(cycle, manager, monkeypatch):
    candidate, listed = factories.candidate(cycle), retention.expired

    def list_then_decide(cycle):
        monkeypatch.setattr(retention, "expired", listed)
        found = listed(cycle)
        decisions.decide(candidate, "hold", "Why.", by=manager)
        return found

    monkeypatch.setattr(retention, "expired", list_then_decide)
    assert left_after(31) == {candidate.name}


def test_an_older_cycle_switches_only_on_the_list_that_a_manager_saw(client, manager):
    cycle = factories.cycle(retention_from="close", retention_days=30)
    factories.candidate(cycle, "Long Gone")
    submitted(cycle, "Being Scored")
    with after(380):
        factories.candidate(cycle, "Nearly Due")
    assert len(left_after(400)) == 3

    with after(409):
        client.force_login(manager)
        page = Page.open(client, at("cycle-retention", cycle))
    assert page.html.xpath("//tbody//a/text()") == ["Long Gone"]
    with after(411):
        client.post(page.path)
        page.press("Use this rule and erase 1 candidate")
        assert "would be erased changed" in text_of(client.get(page.path))
    assert len(left_after(411)) == 3

    with after(411):
        Page.open(client, page.path).press("Use this rule and erase 2 candidates")
    assert left_after(411) == {"Being Scored"}


def test_fewer_days_erase_nobody_unseen(cycle, manager):
    factories.candidate(cycle)
    with after(10):
        change(cycle, manager, retention_days=20)
        with pytest.raises(NotAllowed, match="would erase 1 candidate now"):
            change(cycle, manager, retention_days=5)


@pytest.mark.parametrize(
    ("rule", "said"), [("close", "after this hiring cycle closes"), ("activity", "after the last activity")]
)
def test_the_candidate_is_told_the_rule_that_applies(client, db, rule, said):
    visitor = Visitor(factories.cycle(retention_from=rule, retention_days=45))
    assert f"kept for 45 days {said}" in text_of(client.get(visitor.home))
