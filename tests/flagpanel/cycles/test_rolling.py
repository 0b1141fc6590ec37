import csv
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.db.models import F
from django.utils import timezone

from flagpanel.domain import candidates, cycles, decisions, exercises, links, packets
from flagpanel.domain.candidates import invitations
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.submissions import clock
from flagpanel.models import Cycle, Exercise, Mail, PacketVersion
from flagpanel.queries import results
from flagpanel.queries.stages import Stage
from grading.authoring.revision import Revision, revised
from grading.packet import load
from tests.support import factories
from tests.support.mail_server import link_in
from tests.support.pages import Page
from tests.support.scenes import at, change, draft_cycle
from tests.support.scoring import score, scored
from tests.support.visitor import Visitor, text_of

FIVE_DAYS = timedelta(days=5)


@pytest.fixture
def client(client, manager):
    client.force_login(manager)
    return client


@pytest.fixture
def role(manager):
    """A review, then a service, with five days for each."""
    cycle = factories.cycle("flag-review", "retry-gate", panel=[manager], scorers_needed=1, deadline_days=5)
    cycle.exercises.filter(version__name="retry-gate").update(step=2)
    return cycle


def after(**span):
    return time_machine.travel(timezone.now() + timedelta(**span), tick=False)


def bundled(name):
    return packets.freeze(load(name), PacketVersion.Origin.BUNDLED)


def packets_of(candidate):
    return [each.exercise.version.name for each in candidate.assignments.all()]


def stage_of(candidate, manager):
    return results.row_of(manager, candidate).stage


def test_each_deadline_counts_from_that_candidates_invitation(role):
    waiting = factories.assignment(role)
    with after(days=30):
        first = Visitor(role)
        assert first.now().deadline == timezone.now() + FIVE_DAYS
    with after(days=36):
        second, told = Visitor(role), first.now().deadline
        links.issue(first.candidate, by=None)
        assert first.start().now().deadline == told
        assert (first.now().started_at, second.start().now().started_at) == (None, timezone.now())
    waiting.refresh_from_db()
    assert waiting.deadline is None


def test_the_days_keep_the_time_of_day_across_a_clock_change(db):
    cycle = factories.cycle(deadline_days=5, time_zone="Europe/Berlin")
    with time_machine.travel(datetime(2031, 3, 28, 11, tzinfo=UTC), tick=False):
        assert Visitor(cycle).now().deadline == datetime(2031, 4, 2, 10, tzinfo=UTC)


def test_a_change_of_rule_moves_no_deadline_that_was_told(manager):
    date = timezone.now() + timedelta(days=20)
    cycle = factories.cycle(deadline=date)
    by_date = Visitor(cycle)
    change(cycle, manager, deadline_days=5)
    cycle.refresh_from_db()
    by_days = Visitor(cycle)
    change(cycle, manager, deadline_days=1)
    assert by_date.now().deadline == date
    assert by_days.now().deadline - by_days.now().given_at == FIVE_DAYS


def test_a_link_made_while_the_cycle_is_closed_counts_from_its_opening(role, manager):
    cycles.close(role, by=manager)
    early = Visitor(role)
    with after(days=9):
        cycles.reopen(role, by=manager)
        assert early.now().deadline == timezone.now() + FIVE_DAYS


def test_an_invitation_that_went_astray_costs_no_days(role, manager):
    visitor = Visitor(role)
    with after(days=6):
        candidates.correct(visitor.candidate, "A", "right@example.com", [visitor.now().exercise], by=manager)
        invitations.invite_or_link(visitor.candidate, by=manager)
        assert visitor.now().deadline == timezone.now() + FIVE_DAYS


def test_each_is_reminded_a_day_before_their_own_deadline(role, manager, settings):
    settings.EMAIL_URL = "memorymail://"
    due, extended, declined = (Visitor(role) for _ in range(3))
    clock.extend([extended.assignment], days=2, by=manager)
    decisions.decide(declined.candidate, "decline", "The role is another.", by=manager)
    with after(days=2):
        Visitor(role)
    with after(days=4, hours=1):
        invitations.remind_due()
    assert Mail.objects.get(kind="reminder").candidate == due.candidate


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"deadline": "2099-01-01T00:00", "deadline_days": 5}, "not both"),
        ({"step": 3}, "No exercise is in step 2"),
    ],
)
def test_settings_that_contradict_themselves_are_refused(client, manager, typed, said):
    cycle = draft_cycle(manager, "flag-review", "retry-gate")
    fields = {f"step-{bundled('retry-gate').pk}" if name == "step" else name: typed[name] for name in typed}
    assert said in Page.open(client, at("cycle-settings", cycle)).press("Save", **fields).text


def test_a_drafts_candidates_follow_a_change_of_steps(client, manager):
    cycle = draft_cycle(manager, "flag-review", "retry-gate")
    candidate, step = factories.candidate(cycle), f"step-{bundled('retry-gate').pk}"
    for number, expected in [(2, ["flag-review"]), (1, ["flag-review", "retry-gate"])]:
        Page.open(client, at("cycle-settings", cycle)).press("Save", **{step: number})
        assert packets_of(candidate) == expected


def test_advancing_gives_the_next_step_with_its_own_days_and_an_email(smtp, drain, role, client, manager):
    visitor = Visitor(role).start()
    candidate = visitor.candidate
    factories.submission(visitor.now())
    score(visitor.assignment, manager, 9)
    assert (packets_of(candidate), stage_of(candidate, manager)) == (["flag-review"], Stage.READY_TO_DECIDE)

    with after(days=10):
        client.force_login(manager)
        page = Page.open(client, at("candidate", candidate))
        assert "Advance gives them step 2" in text_of(page.response)
        page.press("Record the decision", call="advance", reason="Private words.")
        second = candidate.assignments.get(exercise__step=2)
        assert second.deadline == timezone.now() + FIVE_DAYS
    assert stage_of(candidate, manager) == Stage.INVITED
    drain()
    [message] = smtp.sent_to(candidate.email)
    assert str(second.exercise) in message.get_content()
    assert "Private words" not in message.get_content()
    assert str(second.exercise) in text_of(client.get(link_in(message)))

    decisions.decide(candidate, "advance", "Good again.", by=manager, seen=None)
    assert (candidate.step, stage_of(candidate, manager)) == (2, Stage.DECIDED)


@pytest.mark.parametrize("call", ["hold", "decline"])
def test_no_other_call_gives_a_step(role, manager, call):
    decisions.decide(candidate := factories.candidate(role), call, "Why.", by=manager)
    assert (packets_of(candidate), stage_of(candidate, manager)) == (["flag-review"], Stage.DECIDED)


def test_an_advance_sent_twice_moves_one_step(role, manager):
    exercises.add(role, bundled("split-bill"), step=3, scorers_needed=1, by=manager)
    candidate = factories.candidate(role)
    first, second = (decisions.decide(candidate, "advance", "Why.", by=manager) for _ in range(2))
    assert (first, packets_of(candidate)) == (second, ["flag-review", "retry-gate"])


def test_nobody_is_advanced_to_a_retired_packet(role, manager):
    packets.retire(bundled("retry-gate"), "Leaked.", by=manager)
    with pytest.raises(NotAllowed, match="step 2 is retired"):
        decisions.decide(candidate := factories.candidate(role), "advance", "Why.", by=manager)
    assert not candidate.decisions.exists()


def test_a_dispute_in_a_later_step_still_gets_a_third_scorer(role, manager):
    scorers = [factories.user() for _ in range(3)]
    role.panel.set(scorers)
    role.exercises.update(scorers_needed=2, step=3 - F("step"))  # a review can be scored before it is graded
    decisions.decide(candidate := factories.candidate(role), "advance", "Why.", by=manager)
    factories.submission(second := candidate.assignments.get(exercise__step=2))
    for card, total in zip(second.scorecards.all(), (9, 2), strict=True):
        score(second, card.scorer, total)
    assert second.scorecards.count() == 3


@pytest.mark.parametrize("give_now", [False, True])
def test_an_open_cycle_gains_an_exercise(role, client, manager, give_now):
    waiting, declined = Visitor(role).candidate, factories.candidate(role)
    decisions.decide(declined, "decline", "Why.", by=manager)
    typed = {"version": bundled("split-bill").pk, "step": 1} | ({"give_now": "on"} if give_now else {})
    Page.open(client, at("add-exercise", role)).press("Add the exercise", **typed)
    assert packets_of(waiting) == ["flag-review", "split-bill"][: 1 + give_now]
    assert all(each.deadline for each in waiting.assignments.all())
    assert packets_of(declined) == ["flag-review"]
    assert packets_of(factories.candidate(role)) == ["flag-review", "split-bill"]


@pytest.mark.postgres
def test_a_swap_spares_those_who_began_and_keeps_results_apart(role, client, manager, tmp_path):
    old = role.exercises.get(step=1)
    done, waiting = scored(role, {manager: 9}, "Did The Old One"), Visitor(role)
    told, packet = waiting.now().deadline, old.packet
    edit = Revision(packet.spec.rubric, f"{packet.brief}\nOne more line.", packet.guide, {})
    version = packets.add(
        revised(packet, edit, tmp_path / "p"), PacketVersion.Origin.UPLOADED, manager, passed=[]
    )

    Page.open(client, at("swap-exercise", old)).press("Swap the exercise", version=version.pk)
    new = waiting.now().exercise
    assert (new.version, str(new), waiting.now().deadline) == (version, f"{old} (edition 2)", told)
    assert (done.candidate.assignments.get().exercise, factories.assignment(role).exercise) == (old, new)

    scored(role, {manager: 7}, "Did The New One")
    for exercise, expected in [(old, [True, False]), (new, [False, True])]:
        text = client.get(at("compare-exercise", role, exercise)).text
        assert ["Did The Old One" in text, "Did The New One" in text] == expected

    exported = csv.reader(client.get(at("export-results", role)).getvalue().decode("utf-8-sig").splitlines())
    assert len(columns := next(exported)) == len(set(columns))

    Page.open(client, at("candidate-link", done.candidate)).press("Save", name="Renamed")
    assert done.candidate.assignments.get().exercise == old


def test_a_fresh_variant_takes_the_place_of_an_unused_exercise(client):
    old = factories.cycle("flag-engine").exercises.get()
    waiting = Visitor(Cycle.objects.get())
    Page.open(client, at("swap-exercise", old)).press("Swap the exercise")
    new = Exercise.objects.get()
    assert waiting.now().exercise == new
    assert new.spec.flags.seed != old.spec.flags.seed
    assert new.spec.rubric == old.spec.rubric
