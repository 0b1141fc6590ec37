from datetime import timedelta

import msgspec
import pytest
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain import decisions, links
from flagpanel.domain.scoring import panel
from flagpanel.domain.submissions import clock
from flagpanel.models import Assignment, Decision, Run, Scorecard
from flagpanel.queries import shortlist
from flagpanel.templatetags.decisions import finding_title
from grading.packet import load
from grading.report import FORMAT, Report
from grading.report.oracle import OracleEvidence, Tally
from tests.support import factories
from tests.support.pages import Page
from tests.support.scoring import score, scored, submitted
from tests.support.visitor import text_of

RECORD = "Record the decisions"


@pytest.fixture
def cycle(client, manager):
    client.force_login(manager)
    return factories.cycle()


@pytest.fixture
def pair(db):
    return factories.user(name="Ann"), factories.user(name="Bo")


@pytest.fixture
def three(cycle, pair):
    totals = {"Ada": (9, 10), "Ben": (8, 8), "Cleo": (3, 4)}
    return [scored(cycle, dict(zip(pair, each, strict=True)), name) for name, each in totals.items()]


def address(*assignments):
    query = {"candidate": [each.candidate_id for each in assignments]}
    return reverse("side-by-side", args=[assignments[0].exercise.cycle_id], query=query)


def typed(calls):
    return {
        f"{field}-{assignment.candidate_id}": value
        for assignment, values in calls.items()
        for field, value in zip(("call", "reason"), values, strict=True)
    }


def made():
    return list(Decision.objects.order_by("pk").values_list("candidate__name", "call", "reason"))


def test_one_press_decides_on_several_and_leaves_the_rest(client, three):
    ada, _, cleo = three
    calls = typed({ada: ("advance", "The best."), cleo: ("decline", "Well short.")})
    response = Page.open(client, address(*three)).press(RECORD, **calls)
    assert made() == [("Ada", "advance", "The best."), ("Cleo", "decline", "Well short.")]
    assert "Recorded: Advance for Ada and Decline for Cleo." in text_of(client.get(response.url))


@pytest.mark.parametrize(
    ("second", "message"),
    [(("hold", " "), "Say why."), (("", "Close."), "Pick a call, or clear the reason.")],
)
def test_half_a_decision_records_none_and_keeps_the_text(client, three, second, message):
    calls = typed({three[0]: ("advance", "The best."), three[1]: second})
    response = Page.open(client, address(*three)).press(RECORD, **calls)
    assert made() == []
    assert message in response.text
    assert "The best." in response.text


def test_a_change_to_any_of_them_refuses_all_and_names_whom(client, three):
    page, calls = Page.open(client, address(*three)), typed({three[0]: ("advance", "The best.")})
    score(three[1], factories.user(), 10)
    refused = page.press(RECORD, **calls)
    assert made() == []
    assert "The work, marks or decision of Ben changed" in refused.text
    Page(client, refused).press(RECORD)
    assert made() == [("Ada", "advance", "The best.")]


def test_a_manager_who_owes_a_scorecard_sees_no_difference_from_it_and_cannot_decide(client, manager, three):
    ada, ben, cleo = three
    panel.ask(cleo, manager, by=manager)
    assert client.get(address(ben, cleo)).context["differences"] == []
    refused = client.post(address(*three), typed({ada: ("advance", "Best."), cleo: ("decline", "Typed.")}))
    assert made() == []
    assert "You still owe a scorecard" in refused.text
    assert "Typed." in refused.text


def test_an_advance_says_that_it_gives_the_next_step_and_then_that_it_did(client, cycle, three):
    cycle.exercises.create(version=cycle.exercises.get().version, step=2)
    assert "Advance sends them step 2" in client.get(address(*three)).text
    Page.open(client, address(*three)).press(RECORD, **typed({three[0]: ("advance", "The best.")}))
    after = text_of(client.get(address(*three)))
    assert "Ada: They now have" in after
    assert "Advanced to step 2" in after


def test_what_differs_most_comes_first_and_what_is_alike_is_left_out(client, cycle, pair):
    rows = cycle.exercises.get().spec.rubric.rows
    low, high = submitted(cycle), submitted(cycle)
    for scorer in pair:
        score(low, scorer, 0, marks={row.id: 0 for row in rows})
        score(high, scorer, 0, marks={row.id: mark for row, mark in zip(rows, (0, 1, 2, 0), strict=True)})
    differences = client.get(address(low, high)).context["differences"]
    assert [each.title for each in differences] == [rows[2].title, rows[1].title]


def test_high_totals_that_fail_say_why_wherever_they_are_compared(client, cycle, pair, three):
    breach = next(miss for miss in cycle.exercises.get().spec.rubric.misses if miss.kind == "process")
    clock.start(failed := factories.assignment(cycle))
    factories.submission(failed)
    for scorer, total in zip(pair, (8, 7), strict=True):
        score(failed, scorer, total, misses=[breach.id], reason="I saw it.")
    pages = [
        reverse("compare", args=[cycle.pk]),
        reverse("compare-exercise", args=[cycle.pk, failed.exercise_id]),
    ]
    for page in [*pages, address(failed, *three)]:
        text = text_of(client.get(page))
        assert text.count(f"Broke a rule that they agreed to: “{breach.title}”.") == 1
        assert "below the pass mark" not in text  # totals of 3 and 4 speak for themselves
    assert client.get(address(failed, *three)).context["differences"][0].title == breach.title

    Scorecard.objects.filter(assignment=failed).update(why="A check has failed under “Kill switch”.")
    assert "A check has failed under “Kill switch”." in client.get(pages[0]).text


@pytest.mark.parametrize(
    ("verdict", "sealed", "shown"),
    [
        ("pass", Tally(9000, 9000), "100% of cases pass"),
        ("partial", Tally(8999, 9000), "99.9% of cases pass"),
        ("needs-reading", Tally(4500, 9000, 4500), "50% of cases pass, 4,500 not tried"),
        ("needs-setup", Tally(0, 9000), "Needs setup"),
    ],
)
def test_the_share_of_cases_never_flatters_or_blames(client, manager, verdict, sealed, shown):
    client.force_login(manager)
    cycle = factories.cycle("flag-engine")
    two = [factories.assignment(cycle) for _ in range(2)]
    work = factories.submission(two[0], text="x = 1", name="flags.py")
    oracle = OracleEvidence(Tally(990, 1000), sealed, [])  # some published answers are stale
    report = Report(format=FORMAT, packet="any", verdict=verdict, summary="", checks=[], oracle=oracle)
    Run.objects.update(state="finished", verdict=verdict, report_json=msgspec.to_builtins(report))
    Assignment.objects.filter(submission=work).update(run=work.latest_run())
    assert shown in text_of(client.get(address(*two)))
    assert (shortlist.passed_in(Run.objects.get()) is None) == (verdict == "needs-setup")


def test_compare_opens_on_those_ready_to_decide_with_them_ticked(client, manager, cycle, three):
    def listed(**query):
        response = client.get(reverse("compare", args=[cycle.pk]), query)
        return [row.candidate.name for row in response.context["rows"]], response.text.count(" checked>")

    submitted(cycle, "Dan")
    decisions.decide(three[2].candidate, "decline", "Well short.", by=manager)
    assert listed() == listed(page="1") == (["Ada", "Ben"], 2)
    assert listed(decision="") == listed(sort="") == (["Ada", "Ben", "Cleo", "Dan"], 0)
    decisions.decide_among([], {each.candidate: ("hold", "Later.") for each in three[:2]}, by=manager)
    assert listed() == (["Ada", "Ben", "Cleo", "Dan"], 0)


def test_an_exercise_that_only_people_judge_has_no_column_for_checks(client, cycle, three):
    Run.objects.update(state="finished", verdict="needs-reading")
    for each in three:
        Assignment.objects.filter(pk=each.pk).update(run=each.submission.latest_run())
    for args in ([cycle.pk], [cycle.pk, three[0].exercise_id]):
        page = client.get(reverse("compare-exercise" if args[1:] else "compare", args=args)).text
        table = page.split('<table class="candidates">')[1].split("</table>")[0]
        assert "Needs reading" not in table
        assert three[0].submission.get_absolute_url() in table


def test_the_funnel_counts_each_step_and_times_only_their_own_uploads(client, manager, cycle, pair):
    factories.candidate(cycle)  # added, and never invited
    links.issue(factories.candidate(cycle), by=manager)
    clock.start(factories.assignment(cycle))
    sent = []
    for minutes, total, by in [(10, 9, None), (20, 9, None), (25, 2, None), (28, 8, None), (500, 8, manager)]:
        clock.start(assignment := factories.assignment(cycle))
        factories.submission(assignment, by=by, sent_at=timezone.now() + timedelta(minutes=minutes))
        sent.append(assignment)
        for scorer in pair:
            score(assignment, scorer, total)
    panel.ask(sent[0], manager, by=manager)  # so that this pass is withheld
    response = client.get(reverse("compare", args=[cycle.pk]))
    [funnel] = response.context["funnels"]
    assert funnel.steps == [("Invited", 7), ("Started", 6), ("Submitted", 5), ("Passed", 3)]
    assert "20 min Half took 10 min to 25 min" in text_of(response)


@pytest.mark.parametrize(
    ("packet", "key", "title"),
    [
        ("flag-engine", "false-wins", "A matching false beats a matching true"),
        ("flag-engine", "approx-unimplemented", "<code>~=</code> is not implemented"),
        ("retry-gate", "get-read-only", "GET changes nothing"),
        ("retry-gate", "tests-present", "Has tests"),
    ],
)
def test_a_finding_is_named_in_words(packet, key, title):
    assert finding_title(key, load(packet).spec) == title
