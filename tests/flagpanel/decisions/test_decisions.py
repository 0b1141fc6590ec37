import json
from datetime import timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain import links, scoring
from flagpanel.models import Decision, Feedback
from tests.support import factories
from tests.support.scoring import score, scored


@pytest.fixture
def assignment(client, manager, interviewer):
    client.force_login(manager)
    return scored(factories.cycle(), {interviewer: 8}, "Dee <b>Applicant</b>")


def url(route, assignment):
    return reverse(route, args=[assignment.candidate_id])


def decide(client, assignment, **fields):
    page = url("candidate", assignment)
    seen = client.get(page).context["form"].fingerprint
    return client.post(page, {"call": "advance", "reason": "A clear review.", "seen": seen, **fields})


def test_a_decision_keeps_the_scorecards_as_they_stood(client, interviewer, assignment):
    decide(client, assignment)
    scoring.reopen(assignment.scorecards.get(), "On a second reading.")
    score(assignment, interviewer, 3)
    [ground] = Decision.objects.get().grounds
    assert (ground.scorer, ground.total, ground.outcome) == (interviewer.name, 8, "pass")
    assert "The scorecards have changed since" in client.get(url("candidate", assignment)).text


def test_a_change_of_mind_is_another_decision_and_a_double_click_is_not(client, assignment):
    for call in ("hold", "hold", "decline"):
        decide(client, assignment, call=call)
    assert [each.call for each in Decision.objects.order_by("pk")] == ["hold", "decline"]
    assert client.get(url("candidate", assignment)).context["row"].decision.call == "decline"


def test_a_decision_needs_a_reason(client, assignment):
    assert decide(client, assignment, reason=" ").context["form"].errors.keys() == {"reason"}
    assert not Decision.objects.exists()


def test_a_scorecard_that_arrives_unseen_stops_the_decision_and_keeps_the_reason(client, assignment):
    seen = client.get(url("candidate", assignment)).context["form"].fingerprint
    score(assignment, factories.user(), 2)
    refused = decide(client, assignment, seen=seen)
    assert "The scorecards changed while this page was open" in refused.text
    assert "A clear review." in refused.text
    assert not Decision.objects.exists()
    assert decide(client, assignment, seen=refused.context["form"].fingerprint).status_code == 302


@pytest.mark.parametrize("route", ["candidate", "debrief", "feedback", "candidate-history"])
def test_typed_text_stays_text(client, assignment, route):
    decide(client, assignment, reason="<b>Why</b>")
    page = client.get(url(route, assignment)).text
    assert "Dee &lt;b&gt;Applicant" in page
    assert not [tag for tag in ("<b>Applicant", "<b>Why") if tag in page]


def test_feedback_reaches_the_candidate_only_while_released(client, manager, assignment):
    portal, editor = links.issue(assignment.candidate, by=manager), url("feedback", assignment)
    assert "Dear Dee" in client.get(editor).text
    assert not Feedback.objects.exists()
    client.post(editor, {"text": "First words."})
    assert "First words." not in client.get(portal).text
    client.post(editor, {"text": "Final words.", "release": ""})
    assert "Final words." in client.get(portal).text
    assert "Take it back before you change it" in client.post(editor, {"text": "From a stale tab."}).text
    client.post(url("take-back-feedback", assignment))
    assert "Final words." not in client.get(portal).text
    assert Feedback.objects.get().text == "Final words."


def test_the_hiring_file_holds_their_own_work_reports_and_scorecards(client, drain, assignment):
    factories.submission(assignment, text="A second go.", name="../odd: name.md")
    factories.submission(assignment, text="Only practice.", purpose="practice")
    scored(assignment.exercise.cycle, {}, "Somebody Else")
    drain()
    decide(client, assignment)

    archive = ZipFile(BytesIO(client.get(url("hiring-file", assignment)).getvalue()))
    assert sorted(name.removeprefix("1-flag-review/") for name in archive.namelist()) == [
        "scorecards.json",
        "summary.html",
        "version-1/report.json",
        "version-1/upload-review.md",
        "version-2/report.json",
        "version-2/upload-odd_name.md",
    ]
    assert archive.read("1-flag-review/version-1/upload-review.md").decode() == factories.REVIEW
    assert json.loads(archive.read("1-flag-review/version-1/report.json"))["verdict"] == "needs-reading"
    [card] = json.loads(archive.read("1-flag-review/scorecards.json"))
    assert (card["total"], card["version"]) == (8, 1)
    assert "A clear review." in archive.read("summary.html").decode()


def test_the_histories_tell_who_did_what_newest_first(client, manager, assignment):
    decide(client, assignment)
    other = factories.candidate(assignment.exercise.cycle)
    own = list(client.get(url("candidate-history", assignment)).context["page"])
    assert (own[0].actor, own[0].shown_note) == (manager, "Advance: A clear review.")
    assert own[-1].action == "candidate.added"
    whole = reverse("cycle-history", args=[other.cycle_id])
    assert list(client.get(whole).context["page"]) == [other.events.get(), *own]
    assert list(client.get(whole, {"q": "decision"}).context["page"]) == own[:1]


def test_work_that_follows_the_marks_and_the_decision_is_pointed_out(client, assignment):
    warnings = ["Not counted, as version 2", "New work has come in since"]
    decide(client, assignment)
    before = client.get(url("candidate", assignment)).text
    factories.submission(assignment, text="Approve.")
    after = client.get(url("candidate", assignment)).text
    assert [(warning in before, warning in after) for warning in warnings] == [(False, True)] * 2


@pytest.mark.parametrize("route", ["candidate", "feedback"])
def test_a_running_clock_is_pointed_out_before_a_decision_or_feedback(client, assignment, route):
    for hours_ago, is_running in [(0, True), (24, False)]:
        assignment.started_at = timezone.now() - timedelta(hours=hours_ago)
        assignment.save(update_fields=["started_at"])
        assert ("the work may still change" in client.get(url(route, assignment)).text) is is_running
