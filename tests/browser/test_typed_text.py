"""No typed word is lost to a reload, a lost reply or leaving the page, and no tab conflicts with itself."""

import pytest
from playwright.sync_api import expect

from flagpanel.domain import decisions
from flagpanel.models import Comment, Draft, Feedback
from tests.support import factories
from tests.support.scenes import at, someone, to_score
from tests.support.visitor import Visitor
from tests.support.waiting import wait_until

SAVED = "Draft saved"


@pytest.fixture(params=["editor", "scorecard"])
def autosaved(request, visit, manager):
    """The page, its text box, the address that it saves to, and a function that reads what the server has."""
    if request.param == "editor":
        page = visit(Visitor(factories.cycle()).start().exercise)
        return (
            page,
            page.get_by_label("Your review"),
            "**/draft/",
            lambda: "".join(Draft.objects.values_list("text", flat=True)),
        )
    page = visit(at("submission", to_score(manager).submission), manager)
    return page, page.get_by_label("Notes"), "**/scorecard/", lambda: manager.scorecards.get().notes


def lose_the_reply(route):
    route.fetch(max_redirects=0)
    route.abort()


def type_on(box, words):
    box.press("Control+End")
    box.press_sequentially(words)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def kept(page):
    return page.evaluate("JSON.stringify({...sessionStorage, ...localStorage})")


def test_a_tab_loses_nothing_and_never_conflicts_with_itself(autosaved):
    page, box, address, stored = autosaved

    def is_saved(text):
        expect(box).to_have_value(text)
        expect(page.get_by_text(SAVED)).to_be_visible()
        assert stored() == text

    box.fill("One")
    is_saved("One")
    type_on(box, " two")
    page.reload()  # in mid-sentence
    expect(box).to_have_value("One two")
    type_on(box, " three")
    is_saved("One two three")

    page.route(address, lose_the_reply)
    type_on(box, " four")
    expect(page.get_by_text("Not saved")).to_be_visible()
    page.unroute(address)
    type_on(box, " five")
    is_saved("One two three four five")

    type_on(box, " six")
    page.goto("/sign-in/")
    page.go_back()
    type_on(box, " seven")
    is_saved("One two three four five six seven")
    assert "seven" not in kept(page)

    type_on(box, " eight")
    page.goto("about:blank")  # for good, so only the save on the way out can help
    wait_until(lambda: stored().endswith("eight"))


def test_words_that_never_arrived_come_back_after_a_reload_but_overwrite_no_other_tab(autosaved):
    page, box, address, stored = autosaved
    page.context.route(
        address,
        lambda route: route.abort() if route.request.post_data.count("Offline") else route.continue_(),
    )
    box.fill("Offline")
    expect(page.get_by_text("Not saved")).to_be_visible()
    other = page.context.new_page()
    other.goto(page.url)
    other.locator(f"#{box.get_attribute('id')}").fill("Second tab")
    expect(other.get_by_text(SAVED)).to_be_visible()
    page.context.unroute(address)
    page.reload()
    expect(box).to_have_value("Offline")
    expect(
        page.get_by_text("changed on another device").or_(page.get_by_text("changed in another tab"))
    ).to_be_visible()
    assert stored() == "Second tab"


@pytest.mark.parametrize("reply_is_lost", [False, True])
def test_a_scorecard_is_reopened_in_the_tab_that_submitted_it(visit, manager, reply_is_lost):
    page = visit(at("submission", to_score(manager).submission), manager)
    for row in page.locator(".rubric-row").all():
        row.locator("input").last.check(force=True)
    expect(page.get_by_text(SAVED)).to_be_visible()
    if reply_is_lost:
        page.route("**/scorecard/", lose_the_reply, times=1)
    page.get_by_role("button", name="Submit", exact=True).dblclick()
    page.get_by_text("Reopen my scorecard").click()
    page.get_by_label("Why reopen it?").fill("A slip")
    press(page, "Reopen")
    page.get_by_label("Notes").fill("Second thoughts")
    expect(page.get_by_text(SAVED)).to_be_visible()
    assert manager.scorecards.get().notes == "Second thoughts"


def test_feedback_outlasts_leaving_the_page_and_then_overwrites_nothing_unannounced(visit, manager):
    page = visit(at("feedback", candidate := someone()), manager)
    box = page.get_by_role("textbox", name="Feedback")
    box.fill("Half a thought")
    page.get_by_role("link", name="My queue").click()
    decisions.save_feedback(candidate, "A colleague's", by=manager)
    page.goto(at("feedback", candidate))
    expect(box).to_have_value("Half a thought")
    press(page, "Save without releasing")
    expect(page.get_by_role("alert").first).to_contain_text("The feedback changed while this page was open")
    expect(page.get_by_text("A colleague's")).to_be_visible()
    page.get_by_role("button", name="Release to the candidate").dblclick()
    expect(page.get_by_text("Released.")).to_be_visible()
    expect(page.locator("main .notice.error")).to_have_count(0)
    assert Feedback.objects.get().text == "Half a thought"
    page.wait_for_load_state()
    assert "Half a thought" not in kept(page)


def test_a_line_comment_outlasts_leaving_the_page_and_a_lost_reply(visit, manager):
    page = visit(files := at("files", to_score(manager).submission), manager)
    box = page.get_by_role("textbox", name="Comment")
    box.fill("Why here?")
    page.get_by_role("link", name="Runs and logs").click()
    page.go_back()
    expect(box).to_have_value("Why here?")
    page.route("**/files/", lose_the_reply, times=1)
    press(page, "Add the comment")
    wait_until(lambda: page.wait_for_timeout(50) or page.url.startswith("chrome-error"))
    page.goto(files)
    expect(box).to_have_value("Why here?")
    press(page, "Add the comment")
    expect(box).to_have_value("")
    assert [each.text for each in Comment.objects.all()] == ["Why here?"]


def test_closing_the_tab_on_unsent_feedback_asks_first(visit, manager):
    page = visit(at("feedback", someone()), manager)
    page.get_by_role("textbox", name="Feedback").press_sequentially("Unsent")
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()


@pytest.mark.parametrize("button", ["Sign out", "Erase for good"])
def test_signing_out_or_erasing_in_another_tab_removes_the_kept_text(visit, manager, button):
    page = visit(at("feedback", candidate := someone()), manager)
    page.get_by_role("textbox", name="Feedback").fill("Private words")
    page.get_by_role("link", name="My queue").click()
    assert "Private" in kept(page)
    other = page.context.new_page()
    other.goto(at("erase-candidate", candidate))
    press(other, button)
    wait_until(lambda: "Private" not in kept(page))
