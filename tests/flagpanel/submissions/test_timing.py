from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain.submissions import from_candidate
from flagpanel.models import Assignment, AuditEvent
from tests.support import factories
from tests.support.visitor import Visitor, text_of


@pytest.fixture
def cycle(client, manager, interviewer):
    client.force_login(manager)
    return factories.cycle("flag-review", "retry-gate", panel=[interviewer], scorers_needed=1)


@pytest.fixture
def twice(cycle):
    """A candidate with one version on time and one late."""
    with time_machine.travel(timezone.now() - timedelta(hours=2)):
        visitor = Visitor(cycle).start()
        visitor.submit()
    visitor.submit("On reflection, revise flags.js.")
    return visitor


def extend(client, cycle, *visitors, **fields):
    chosen = {"action": "extend", "candidate": [each.candidate.pk for each in visitors]}
    form = client.post(reverse("act-on-candidates", args=[cycle.pk]), chosen).url
    return client.post(form, {"exercises": [cycle.exercises.first().pk], **fields}, follow=True)


def choose(client, visitor, version, **fields):
    given = {"submission": version.pk, **fields}
    return client.post(reverse("versions", args=[visitor.assignment.pk]), given, follow=True)


def test_many_get_extra_time_at_once_for_the_chosen_exercises(client, cycle):
    working, waiting, _ = Visitor(cycle).start(), Visitor(cycle), Visitor(cycle)
    due_at = working.now().due_at
    extend(client, cycle, working, waiting, minutes=45)
    assert list(Assignment.objects.exclude(time_box_extra=timedelta())) == [working.now(), waiting.now()]
    assert working.now().due_at == due_at + timedelta(minutes=45)


@pytest.mark.parametrize("fields", [{}, {"minutes": -5}, {"days": 10**12}, {"minutes": "soon"}])
def test_extra_time_must_be_a_sensible_amount(client, cycle, fields):
    visitor = Visitor(cycle)
    assert extend(client, cycle, visitor, **fields).context["form"].errors
    assert visitor.now().deadline_extra == timedelta()


def test_the_manager_is_warned_when_extra_time_is_too_little(client, cycle, twice):
    assert "Time is still up for 1 exercise" in extend(client, cycle, twice, minutes=10).text
    assert "Time is still up" not in extend(client, cycle, twice, minutes=60).text


@pytest.mark.parametrize("number", [1, 2])
def test_the_manager_chooses_between_on_time_and_late(client, twice, number):
    page = text_of(client.get(reverse("versions", args=[twice.assignment.pk])))
    assert "Version 2 Late" in page
    assert "30 minutes over" in page
    choose(client, twice, twice.versions()[number - 1], reason="A power cut.")
    assert (twice.now().submission.number, twice.now().awaits_choice) == (number, False)
    assert AuditEvent.objects.get(action="submission.chosen").note == "A power cut."


def test_another_candidates_version_cannot_be_chosen(client, cycle, twice):
    choose(client, twice, factories.submission(factories.assignment(cycle)))
    assert twice.now().submission == twice.versions()[0]


def test_a_scorer_sees_neither_the_reason_nor_a_late_badge(client, cycle, twice, interviewer):
    scorer, (_, late) = Client(), twice.versions()
    scorer.force_login(interviewer)
    assert scorer.get(late.get_absolute_url()).status_code == 404
    extend(client, cycle, twice, minutes=10, reason="Dyslexia")
    choose(client, twice, late, reason="A power cut.")
    pages = [late.get_absolute_url(), reverse("submissions"), reverse("queue"), cycle.get_absolute_url()]
    responses = [scorer.get(page, follow=True) for page in pages]
    assert {response.status_code for response in responses} == {200}
    words = " ".join(map(text_of, responses))
    assert [hint for hint in ("Dyslexia", "power cut", "Late", " late ", "xtra time") if hint in words] == []


@pytest.mark.parametrize(("minutes", "counts"), [(10, 1), (60, 2)])
def test_extra_time_that_covers_a_late_version_makes_it_count(client, cycle, twice, minutes, counts):
    extend(client, cycle, twice, minutes=minutes)
    still_late = counts == 1
    assert [version.late for version in twice.versions()] == [False, still_late]
    assert (twice.now().submission.number, twice.now().awaits_choice) == (counts, still_late)


def test_a_version_that_is_still_late_is_left_to_the_manager(client, cycle, twice):
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        twice.submit("Later still: revise flags.js.")
        extend(client, cycle, twice, minutes=60)
    assert [version.late for version in twice.versions()] == [False, False, True]
    assert (twice.now().submission.number, twice.now().awaits_choice) == (2, True)


def test_extra_time_does_not_put_older_work_over_what_staff_uploaded(client, cycle, twice, manager):
    newest = factories.submission(twice.now(), text="Sent by email: revise flags.js.", by=manager)
    extend(client, cycle, twice, minutes=60)
    assert twice.now().submission == newest


def test_a_later_deadline_excuses_as_extra_time_does(client, cycle):
    visitor = Visitor(cycle).start()
    visitor.submit()
    cycle.deadline = timezone.now() - timedelta(minutes=10)
    cycle.save()
    visitor.submit("On reflection, revise flags.js.")
    url = reverse("cycle-settings", args=[cycle.pk])
    shown = {field.name: field.value() for field in client.get(url).context["form"] if field.value()}
    client.post(url, shown | {"deadline": ""})
    assert (visitor.now().submission.number, visitor.now().submission.late) == (2, False)


@pytest.mark.parametrize("finished_after", [95, 130])
def test_after_extra_time_the_finished_draft_counts(client, cycle, finished_after):
    visitor, began = Visitor(cycle).start(), timezone.now()
    steps = {
        0: lambda: visitor.type("Half of a"),
        93: from_candidate.collect_overdue_drafts,
        finished_after: lambda: visitor.type(factories.REVIEW),
        100: lambda: extend(client, cycle, visitor, minutes=60),
        160: from_candidate.collect_overdue_drafts,
    }
    for minutes, step in sorted(steps.items()):
        with time_machine.travel(began + timedelta(minutes=minutes)):
            step()
    assert (visitor.now().submission.upload.read().decode(), visitor.now().awaits_choice) == (
        factories.REVIEW,
        False,
    )


@pytest.mark.parametrize(
    ("before_start", "after_start", "in_their_place", "on_the_clock"),
    [(2, 0, 1, 0), (2, 0, 3, 0), (0, 2, 1, 1), (2, 1, 2, 0), (2, 2, 3, 1)],
)
def test_replaced_days_stay_off_the_clock_if_they_were_off_it(
    client, cycle, before_start, after_start, in_their_place, on_the_clock
):
    visitor = Visitor(cycle)
    extend(client, cycle, visitor, days=before_start)
    extend(client, cycle, visitor.start(), days=after_start)
    extend(client, cycle, visitor, days=in_their_place, afresh="on")
    assert visitor.now().time_box == timedelta(days=on_the_clock, minutes=90)
    assert visitor.now().deadline_extra == timedelta(days=in_their_place)


def test_a_manager_who_owes_a_scorecard_still_sees_that_work_was_late(client, manager):
    client.force_login(manager)
    cycle = factories.cycle(panel=[manager])
    with time_machine.travel(timezone.now() - timedelta(hours=2)):
        visitor = Visitor(cycle).start()
    visitor.submit()
    assert visitor.now().scorecards.get().scorer == manager
    pages = [
        reverse("candidate", args=[visitor.candidate.pk]),
        reverse("pipeline", args=[cycle.pk]),
        reverse("submissions"),
        visitor.now().submission.get_absolute_url(),
    ]
    assert [page for page in pages if "Late" not in text_of(client.get(page)).split()] == []
