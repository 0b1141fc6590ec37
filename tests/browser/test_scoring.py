import re

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from flagpanel.queries import queues
from tests.browser.axe import serious_faults
from tests.support import factories, scoring
from tests.support.waiting import wait_until


@pytest.fixture
def submission(interviewer):
    return scoring.submitted(factories.cycle(panel=[interviewer], scorers_needed=1)).submission


def press(page, *keys):
    page.wait_for_selector(".rubric-row.current")
    for key in keys:
        page.keyboard.press(key)


def saved(page):
    expect(page.locator("#standing")).to_contain_text("Draft saved")


def test_scoring_a_review_by_keyboard_alone(visit, interviewer, submission, drain):
    scoring.submitted(submission.exercise.cycle)
    drain()
    first, second = queues.waiting_for_me(interviewer)
    page = visit("/", interviewer)
    page.keyboard.press("s")

    press(page, "3", "9", "0", "k", "1", "2", "e")
    expect(page).to_have_url(re.compile("#passage-blocks-merge$"))
    press(page, "0", "Control+Enter")
    expect(page.locator("#standing")).to_contain_text("Not submitted. Say whether the idea")
    press(page, "w")
    expect(page.get_by_label("Written reason")).to_be_visible()
    assert serious_faults(page) == []
    for key, words in [("r", "Only 3 words over"), ("n", "Knows 1 thing well"), ("q", "Why sticky?")]:
        press(page, key)
        page.keyboard.type(words)
        press(page, "Escape")
    press(page, "m", "Tab", "Space", "Control+Enter")

    expect(page).to_have_url(re.compile(f"{second.get_absolute_url()}$"))
    expect(page.get_by_text("Your last scorecard is in, with a total of 6: proceed.")).to_be_visible()
    first.refresh_from_db()
    assert first.marks == {"sticky": 3, "kill-switch": 1, "evidence": 2, "hygiene": 0}
    assert (first.reason, first.notes, first.questions) == (
        "Only 3 words over",
        "Knows 1 thing well",
        "Why sticky?",
    )
    assert first.misses == ["trusts-green"]

    page.wait_for_load_state()
    press(page, "3", "3", "2", "2", "Control+Enter")
    expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()


def test_two_scorers_are_blind_to_each_other(visit, interviewer, manager):
    submission = scoring.submitted(factories.cycle(panel=[interviewer, manager])).submission
    first, second = (visit(submission.get_absolute_url(), user) for user in (interviewer, manager))
    press(first, "3", "3", "2", "2")
    first.get_by_label("Notes").fill("First opinion")
    press(second, "1", "1", "0", "0")
    second.get_by_label("Notes").fill("Second opinion")
    saved(second)

    first.get_by_role("button", name="Submit", exact=True).click()
    expect(first.get_by_text(f"Waiting for {manager}")).to_be_visible()
    assert "Second opinion" not in first.content()
    second.reload()
    expect(second.get_by_label("Notes")).to_have_value("Second opinion")
    assert "First opinion" not in second.content()

    second.get_by_role("button", name="Submit", exact=True).click()
    expect(second.get_by_label("Scorecard")).to_contain_text("First opinion")
    expect(second.get_by_label("Scorecard")).to_contain_text("The scorers disagree")


def test_a_stale_tab_is_warned_and_may_then_win(visit, interviewer, submission):
    first, second = (visit(submission.get_absolute_url(), interviewer) for _ in range(2))
    first.get_by_label("Notes").fill("From the first tab")
    saved(first)
    second.get_by_label("Notes").fill("From the second tab")
    expect(second.locator("#standing")).to_contain_text("changed in another tab")
    assert interviewer.scorecards.get().notes == "From the first tab"

    second.get_by_role("button", name="Keep this tab's").click()
    saved(second)
    press(second, "2")
    wait_until(lambda: interviewer.scorecards.get().marks)
    assert interviewer.scorecards.get().notes == "From the second tab"


def test_a_save_that_fails_is_tried_again(visit, interviewer, submission):
    page = visit(submission.get_absolute_url(), interviewer)
    page.route("**/scorecard/", lambda request: request.abort())
    press(page, "3")
    expect(page.locator("#standing")).to_contain_text("Not saved yet")
    page.unroute("**/scorecard/")
    saved(page)
    assert interviewer.scorecards.get().marks == {"sticky": 3}


def test_what_is_typed_as_the_sign_in_expires_is_kept(visit, interviewer, submission):
    page = visit(submission.get_absolute_url(), interviewer)  # ungraded, so its evidence polls
    press(page, "3")
    saved(page)
    page.route("**/scorecard/", lambda request: request.abort())
    page.get_by_label("Notes").fill("Never reached the server")
    Session.objects.all().delete()

    expect(page).to_have_url(re.compile("/sign-in/"))
    page.unroute("**/scorecard/")
    assert interviewer.scorecards.get().notes == ""
    page.get_by_label("Email").fill(interviewer.email)
    page.get_by_label("Password").fill(factories.PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Notes")).to_have_value("Never reached the server")
    wait_until(lambda: interviewer.scorecards.get().notes)
    assert interviewer.scorecards.get().marks == {"sticky": 3}


def test_evidence_that_arrives_later_joins_the_rows_and_disturbs_no_typing(
    visit, interviewer, submission, drain
):
    page = visit(submission.get_absolute_url(), interviewer)
    page.get_by_label("Notes").fill("Half a thou")
    drain()
    expect(page.locator(".rubric-row").last).to_contain_text("A refusal to merge")
    page.keyboard.type("ght")
    expect(page.get_by_label("Notes")).to_have_value("Half a thought")

    page.get_by_role("button", name="Add to my questions").first.click()
    asked = page.locator(".question").first.inner_text().removesuffix("Added").strip()
    page.get_by_role("link", name="Files", exact=True).click()
    expect(page.get_by_label("Questions for the call")).to_have_value(asked)
    wait_until(lambda: interviewer.scorecards.get().questions)
