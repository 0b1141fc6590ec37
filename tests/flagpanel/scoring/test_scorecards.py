import pytest
from django.urls import reverse

from flagpanel.domain import runs
from flagpanel.domain.scoring import add_comment
from flagpanel.models import Scorecard
from tests.support import factories, scoring
from tests.support.review import Tab, signed_in

NINE, TWO = [3, 2, 2, 2], [1, 1, 0, 0]


@pytest.fixture
def colleague(db):
    return factories.user()


@pytest.fixture
def cycle(interviewer, colleague):
    return factories.cycle(panel=[interviewer, colleague])


@pytest.fixture
def submission(cycle):
    return scoring.submitted(cycle).submission


def page(user, submission):
    return signed_in(user).get(submission.get_absolute_url()).text


def test_no_point_is_filled_in_for_the_scorer(drain, interviewer, submission):
    drain()
    shown = page(interviewer, submission)
    assert "#passage-blocks-merge" in shown
    assert " checked" not in shown


def test_a_regrade_leaves_the_scorecard_untouched(drain, interviewer, submission):
    drain()
    Tab(interviewer, submission).submit(NINE, notes="Clear.")
    before = interviewer.scorecards.values().get()
    runs.regrade(submission, by=interviewer)
    drain()
    assert submission.runs.filter(state="finished").count() == 2
    assert interviewer.scorecards.values().get() == before
    assert (before["total"], before["outcome"]) == (9, "pass")


def test_two_scorers_who_save_at_once_both_keep_their_marks(interviewer, colleague, submission):
    mine, theirs = Tab(interviewer, submission), Tab(colleague, submission)
    mine.save([3], notes="Mine")
    theirs.save([0], notes="Theirs")
    assert set(Scorecard.objects.values_list("notes", "marks__sticky")) == {("Mine", 3), ("Theirs", 0)}


def test_a_stale_tab_is_warned_and_overwrites_nothing(interviewer, submission):
    first, second = Tab(interviewer, submission), Tab(interviewer, submission)
    first.save([3])
    first.save([3], notes="From the first tab")
    for refused in (second.save([1]), second.submit(NINE)):
        assert "changed in another tab" in refused.text
        assert "HX-Trigger" not in refused.headers
    card = interviewer.scorecards.get()
    assert (card.state, card.marks, card.notes) == ("draft", {"sticky": 3}, "From the first tab")


def test_a_scorecard_stays_on_the_version_that_was_scored(interviewer, submission):
    Tab(interviewer, submission).submit(NINE)
    second = factories.submission(submission.assignment, text="Reject, on second thoughts.")
    assert interviewer.scorecards.get(state="superseded").submission == submission
    assert "Scored on version 1" in page(interviewer, second)
    assert interviewer.scorecards.get(state="draft").marks == {}


def test_a_draft_moves_to_a_new_version_only_when_asked(interviewer, submission):
    Tab(interviewer, submission).save([3])
    second = factories.submission(submission.assignment, text="Reject, on second thoughts.")
    assert "on version 1; version 2 counts" in signed_in(interviewer).get(reverse("queue")).text
    assert "now counts" in page(interviewer, submission)
    assert "Your draft is on" in page(interviewer, second)
    signed_in(interviewer).post(reverse("move-scorecard", args=[second.pk]))
    card = interviewer.scorecards.get()
    assert (card.submission, card.marks) == (second, {"sticky": 3})


def everything_read_by(user, submission):
    client, cycle = signed_in(user), submission.exercise.cycle
    urls = [reverse(name) for name in ("queue", "scored", "submissions", "cycles", "calibration", "staff")]
    urls += [reverse(name, args=[submission.pk]) for name in ("submission", "files", "runs")]
    urls += [
        reverse(name, args=[cycle.pk]) for name in ("cycle", "compare", "export-results", "cycle-history")
    ]
    urls += [reverse(name, args=[submission.candidate.pk]) for name in ("candidate", "candidate-history")]
    urls += [reverse("scorers", args=[submission.assignment_id])]
    return "".join(client.get(url, {"sort": "-total"}).getvalue().decode() for url in urls)


@pytest.mark.parametrize("role", ["interviewer", "manager"])
def test_nothing_of_a_colleague_shows_before_ones_own_card_is_in(role, colleague):
    reader = factories.user(role=role)
    submission = scoring.submitted(factories.cycle(panel=[reader, colleague])).submission
    Tab(colleague, submission).submit([2, 2, 1, 1], wording_only="true", notes="Planted note")
    add_comment(submission, "review.md", 1, "Planted comment", by=colleague)
    planted = ["Planted note", "Planted comment", "Proceed</span>", "only for how it was put"]

    Tab(reader, submission).save(NINE)
    read = everything_read_by(reader, submission)
    assert [each for each in planted if each in read] == []

    Tab(reader, submission).submit(NINE)
    read = everything_read_by(reader, submission)
    assert [each for each in planted if each in read] == planted


def test_an_interviewer_who_was_not_asked_sees_no_marks(cycle, interviewer, submission):
    Tab(interviewer, submission).submit(NINE, notes="Planted note")
    cycle.panel.add(bystander := factories.user())
    assert "Planted note" not in everything_read_by(bystander, submission)


def test_nine_nine_and_two_is_shown_as_a_disagreement(cycle, interviewer, colleague, submission):
    cycle.panel.add(third := factories.user())
    Tab(interviewer, submission).submit(NINE)
    Tab(colleague, submission).submit(TWO)
    assert "The scorers disagree on the outcome, with totals from 2 to 9" in page(interviewer, submission)
    Tab(third, submission).submit(NINE)
    shown = page(interviewer, submission)
    assert "Pass, by 2 to 1, with totals from 2 to 9" in shown
    assert "<td>9</td><td>2</td><td>9</td>" in shown


def test_a_submit_that_a_rule_refuses_is_still_saved(interviewer, submission):
    response = Tab(interviewer, submission).submit([3, 3, 2, 0], notes="Keep this")
    card = interviewer.scorecards.get()
    assert "Not submitted. Write down why" in response.text
    assert (card.state, card.notes) == ("draft", "Keep this")


def test_a_process_miss_fails_once_the_data_rule_was_acknowledged(interviewer, submission):
    submission.assignment.acknowledged_at = submission.created_at
    submission.assignment.save()
    Tab(interviewer, submission).submit(NINE, misses=["forbidden-tool"], reason="The review says so.")
    assert interviewer.scorecards.get().outcome == "fail"


def test_a_service_that_forgets_cannot_be_passed(interviewer, drain):
    cycle = factories.cycle("retry-gate", panel=[interviewer])
    submission = factories.submission(factories.assignment(cycle), sample="memory-only")
    generous = [row.points - bool(row.needs) for row in submission.exercise.spec.rubric.rows]
    tab = Tab(interviewer, submission)
    assert "still running" in tab.submit(generous).text
    drain()
    tab.submit(generous)
    card = interviewer.scorecards.get()
    assert (card.total, card.outcome) == (9, "fail")


@pytest.mark.parametrize("bad", [{"row-sticky": 4}, {"misses": "made-up"}, {"notes": "x" * 20_001}])
def test_bad_input_leaves_the_saved_draft_alone(interviewer, submission, bad):
    tab = Tab(interviewer, submission)
    tab.save([3], notes="Good")
    assert "Not saved" in tab.save(**bad).text
    assert interviewer.scorecards.values_list("marks", "notes").get() == ({"sticky": 3}, "Good")


def test_submitting_locks_the_card_and_reopening_is_recorded(interviewer, submission):
    tab, reopen = Tab(interviewer, submission), reverse("reopen-scorecard", args=[submission.pk])
    tab.submit(NINE)
    assert "it is locked" in tab.save(TWO).text
    tab.client.post(reopen, {"reason": ""})
    assert interviewer.scorecards.get().is_submitted

    tab.client.post(reopen, {"reason": "I misread a line."})
    Tab(interviewer, submission).submit(TWO)
    assert "Reopened after giving 9 (pass)</dt><dd>I misread a line." in page(interviewer, submission)
    assert submission.candidate.events.get(action="scorecard.reopened").actor == interviewer


def test_stepping_aside_hands_the_card_on(cycle, interviewer, colleague, submission):
    cycle.panel.add(third := factories.user())
    Tab(colleague, submission).submit(NINE, notes="Planted note")
    signed_in(interviewer).post(reverse("step-aside", args=[submission.pk]))
    assert Scorecard.objects.get(state="draft").scorer == third
    assert "Planted note" not in page(interviewer, submission)


def test_a_manager_hands_a_draft_to_someone_else(cycle, manager, interviewer, submission):
    cycle.panel.add(third := factories.user())
    url, card = reverse("scorers", args=[submission.assignment_id]), interviewer.scorecards.get()
    signed_in(manager).post(url, {"scorer": third.pk, "instead_of": card.pk})
    assert (interviewer.scorecards.get().state, third.scorecards.get().state) == ("stepped-aside", "draft")


def test_an_expired_sign_in_redirects_the_whole_page_and_keeps_the_draft(interviewer, submission):
    tab = Tab(interviewer, submission)
    tab.save([3], notes="Half written")
    tab.client.logout()
    headers = {"HX-Request": "true", "HX-Current-URL": f"http://testserver{submission.get_absolute_url()}"}
    poll = tab.client.get(reverse("evidence", args=[submission.pk]), headers=headers)
    assert poll["HX-Redirect"] == f"/sign-in/?next=%2Fsubmissions%2F{submission.pk}%2F"
    assert "Half written" in page(interviewer, submission)
