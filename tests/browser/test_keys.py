import pytest
from playwright.sync_api import expect

from tests.support import factories, scoring
from tests.support.waiting import wait_until


@pytest.fixture
def page(visit, interviewer):
    submission = scoring.submitted(factories.cycle(panel=[interviewer], scorers_needed=1)).submission
    opened = visit(submission.get_absolute_url(), interviewer)
    opened.wait_for_selector(".rubric-row.current")
    return opened


def once_saved(page, scorer):
    """The card, after a last note has proved that all before it was saved."""
    page.get_by_label("Questions for the call").fill("Done")
    wait_until(lambda: scorer.scorecards.get().questions == "Done")
    return scorer.scorecards.get()


def test_keys_that_scroll_give_no_marks(page, interviewer):
    def scroll():
        for key in ("Space", "ArrowDown", "ArrowDown", "ArrowUp"):
            page.keyboard.press(key)

    page.keyboard.press("3")
    scroll()
    page.keyboard.press("j")
    scroll()
    page.locator("[name=row-evidence][value='1']").click()
    scroll()
    page.locator(".misses label").first.click()
    scroll()
    card = once_saved(page, interviewer)
    assert (card.marks, len(card.misses)) == ({"sticky": 3, "evidence": 1}, 1)


def test_words_typed_outside_a_box_go_to_the_notes(page, interviewer):
    for words in ("3 mistakes in 2 files.", "Saw 1 more."):
        page.keyboard.type(words)
        page.keyboard.press("Escape")
    card = once_saved(page, interviewer)
    assert (card.marks, card.notes) == ({}, "3 mistakes in 2 files. Saw 1 more.")


def test_single_keys_can_be_switched_off_for_good(page, interviewer):
    page.get_by_role("button", name="Keys").click()
    page.get_by_label("Single-key shortcuts").uncheck()
    page.reload()
    page.wait_for_selector(".rubric-row.current")
    page.keyboard.type("32n")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#standing")).to_contain_text("Not submitted. Pick a level")
    assert once_saved(page, interviewer).marks == {}
