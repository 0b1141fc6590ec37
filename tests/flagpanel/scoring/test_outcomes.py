"""What a set of scorecards comes to, as each page and download tells it."""

import csv
import json
from io import StringIO

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from flagpanel.domain import decisions, scoring, submissions
from flagpanel.domain.scoring import panel
from flagpanel.models import Run
from flagpanel.queries import results
from tests.support import factories
from tests.support.review import Tab, signed_in, unzipped
from tests.support.scoring import score, submitted

SECOND_TRY = "Approve. The test is green."


@pytest.fixture
def cycle(db):
    return factories.cycle(panel=[factories.user() for _ in range(3)])


@pytest.fixture
def assignment(cycle):
    return submitted(cycle, "Dee")


@pytest.fixture
def read(manager, cycle):
    client = signed_in(manager)

    def get(route, *args, **query):
        return client.get(reverse(route, args=args or [cycle.pk]), query)

    return get


def words(response):
    return " ".join(strip_tags(response.text).split())


def asked(assignment):
    return [card.scorer for card in assignment.scorecards.filter(state="draft").order_by("pk")]


def give(assignment, *totals):
    return [score(assignment, asked(assignment)[0], total) for total in totals]


def exported(read):
    return list(csv.DictReader(StringIO(read("export-results").getvalue().decode("utf-8-sig"))))


def outcome(read):
    [told] = {(line["stage"], line["panel_outcome"]) for line in exported(read)}
    return told


def listed(read, **query):
    return [row.candidate.name for row in read("compare", **query).context["rows"]]


def test_a_new_version_has_no_outcome_until_it_is_scored(read, assignment):
    scorers = [card.scorer for card in give(assignment, 9, 8)]
    factories.submission(assignment, text=SECOND_TRY)
    assert outcome(read) == ("submitted", "")
    assert set(asked(assignment)) == set(scorers)
    assert listed(read, outcome="pass") == []
    hiring_file = unzipped(read("hiring-file", assignment.candidate_id))
    pages = [read(route, assignment.candidate_id).text for route in ("candidate", "debrief")]
    for page in [*pages, hiring_file["summary.html"]]:
        assert ("Pass</span>" in page, "gave version 1 a total of 9" in page) == (False, True)
    assert [each["counts"] for each in json.loads(hiring_file["1-flag-review/scorecards.json"])] == [
        False
    ] * 2
    assert results.grounds_for(assignment.candidate) == []

    give(assignment, 2, 3)
    assert outcome(read) == ("ready-to-decide", "fail")
    assert [(line["scorecard"], line["total"]) for line in exported(read)] == [
        ("submitted", "2"),
        ("submitted", "3"),
        ("submitted-for-another-version", "9"),
        ("submitted-for-another-version", "8"),
    ]


def test_marks_for_an_old_version_break_no_tie(read, assignment):
    first = assignment.submission
    give(assignment, 9)
    [slow] = asked(assignment)
    tab = Tab(slow, first)
    tab.save([3], notes="Begun on the first")
    factories.submission(assignment, text=SECOND_TRY)
    score(assignment, asked(assignment)[1], 9)
    score(assignment, panel.not_asked(assignment).get(), 2)
    assert "Only version 2 can be scored" in tab.submit([3, 2, 2, 2], notes="Kept").text
    assert outcome(read) == ("disputed", "")
    assert slow.scorecards.get().notes == "Kept"


def test_marks_count_again_when_their_version_does(read, assignment, manager):
    first = assignment.submission
    give(assignment, 9, 8)
    second = factories.submission(assignment, text=SECOND_TRY)
    drafter = asked(assignment)[0]
    Tab(drafter, second).save([1], notes="Half done")
    submissions.choose(first, by=manager)
    assert (outcome(read), asked(assignment)) == (("ready-to-decide", "pass"), [])
    submissions.choose(second, by=manager)
    assert outcome(read) == ("submitted", "")
    assert drafter.scorecards.get(state="draft").notes == "Half done"


def test_the_same_work_sent_again_keeps_its_marks(read, assignment):
    give(assignment, 9, 8)
    factories.submission(assignment, text=SECOND_TRY)
    assert factories.submission(assignment).number == 3
    assert (outcome(read), asked(assignment)) == (("ready-to-decide", "pass"), [])


def test_a_scorer_who_is_asked_again_is_blind_again(assignment):
    mine, theirs = (card.scorer for card in give(assignment, 9, 8))
    second = factories.submission(assignment, text=SECOND_TRY)
    score(assignment, theirs, 2, notes="Planted note")
    page = signed_in(mine).get(second.get_absolute_url()).text
    assert ("You are asked again" in page, "Planted note" in page) == (True, False)


@pytest.mark.parametrize(("totals", "given"), [((0, 6, 3), "fail"), ((10, 7, 8), "pass")])
def test_spread_totals_are_no_dispute(read, assignment, totals, given):
    give(assignment, *totals)
    assert outcome(read) == ("ready-to-decide", given)
    assert listed(read, outcome=given) == listed(read, outcome="far-apart") == ["Dee"]
    assert f"{given.title()} Totals far apart" in words(read("pipeline"))
    assert {(line["agreement"], int(line["spread"])) for line in exported(read)} == {
        ("agreed", max(totals) - min(totals))
    }


@pytest.mark.parametrize("third_has_begun", [False, True])
def test_scorers_who_come_to_agree_wait_for_no_third(read, assignment, third_has_begun):
    _, low = give(assignment, 9, 2)
    [third] = asked(assignment)
    if third_has_begun:
        Tab(third, assignment.submission).save([3], notes="Begun")
    scoring.reopen(low, "I misread it.")
    score(assignment, low.scorer, 8)
    assert outcome(read) == ("ready-to-decide", "pass")
    assert read("pipeline").context["backlogs"] == []
    assert [card.notes for card in third.scorecards.all()] == ["Begun"] * third_has_begun


def test_a_new_panel_member_is_asked_into_an_open_dispute(cycle):
    cycle.panel.remove(newcomer := cycle.panel.first())
    give(assignment := submitted(cycle), 9, 2)
    cycle.panel.add(newcomer)
    panel.rebalance(cycle)
    assert asked(assignment) == [newcomer]


def test_a_decision_ends_the_call_for_another_scorer(read, cycle, manager, drain):
    cycle.panel.remove(cycle.panel.first())
    give(assignment := submitted(cycle), 9, 2)
    drain()
    assert "Ask another scorer" in read("pipeline").text
    decisions.decide(assignment.candidate, "decline", "Read it myself.", by=manager)
    assert "Ask another scorer" not in read("pipeline").text + read("candidate", assignment.candidate_id).text


def test_an_outvoted_total_does_not_set_the_order(read, cycle):
    for name, totals in {"Outvoted": (9, 2, 9), "Weak": (4, 4), "Strong": (9, 9), "Low": (10, 3, 3)}.items():
        give(submitted(cycle, name), *totals)
    assert listed(read, sort=f"-{cycle.exercises.get().pk}") == ["Strong", "Outvoted", "Weak", "Low"]


def test_a_service_that_never_started_cannot_be_passed(interviewer, drain):
    cycle = factories.cycle("retry-gate", panel=[interviewer])
    submission = factories.submission(factories.assignment(cycle), text="print('hello')", name="app.py")
    drain()
    tab = Tab(interviewer, submission)
    assert "a check that it needs has not run" in tab.submit([3, 2, 2, 2, 1]).text
    assert "Correct the set-up" in tab.submit([3, 2, 1, 2, 1]).text
    Run.objects.update(verdict="error")
    assert "must be graded again" in tab.submit([3, 2, 1, 2, 1], reason="No server.").text
    Run.objects.update(verdict="needs-setup")
    tab.submit([3, 2, 1, 2, 1], reason="There is no server in it.")
    assert interviewer.scorecards.get().outcome == "fail"
