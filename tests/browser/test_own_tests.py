from playwright.sync_api import expect

from tests.support import factories


def test_the_grid_shows_which_test_caught_each_fault(visit, interviewer, drain):
    assignment = factories.assignment(factories.cycle("retry-gate", panel=[interviewer]))
    submission = factories.submission(assignment, sample="correct")
    drain()
    page = visit(submission.get_absolute_url(), interviewer)
    card = page.locator("#own-tests")
    expect(card.locator("thead th")).to_have_text(
        ["Test", "As sent", "Limit changed", "Refusal still counts", "Forgets at a restart"]
    )
    expect(card.locator("tfoot td")).to_have_text(["Caught"] * 3)
    expect(card.locator("tbody tr", has_text="In the narration").first).to_contain_text("Red")
    expect(card.locator("#fault-limit ins")).to_contain_text("3")
