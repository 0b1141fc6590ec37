from playwright.sync_api import expect

from flagpanel.models import Submission
from flagpanel.workers import handlers
from tests.support import factories
from tests.support.visitor import Visitor


def refused(visit, manager, tmp_path):
    factories.candidate(factories.cycle(), "Ada Example", "ada@example.com")
    (tmp_path / "review.md").write_text(factories.REVIEW)
    page = visit("/submissions/new/", manager)
    page.get_by_label("Candidate's name").fill("Ben Example")
    page.get_by_label("Candidate's email").fill("ada@example.com")
    page.locator(".dropzone input").set_input_files(tmp_path / "review.md")
    page.get_by_role("button", name="Upload and grade").click()
    expect(page.locator("#upload")).to_contain_text("This email is that of Ada Example")
    page.get_by_label("Candidate's email").fill("ben@example.com")
    return page


def sent(page):
    page.get_by_role("button", name="Upload and grade").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Ben Example")
    return Submission.objects.get().upload_name


def test_a_refusal_keeps_the_chosen_file(visit, manager, tmp_path):
    page = refused(visit, manager, tmp_path)
    expect(page.locator(".dropzone")).to_contain_text("review.md")
    expect(page.locator("progress")).to_be_hidden()
    assert sent(page) == "review.md"


def test_pasted_text_takes_the_place_of_a_kept_file(visit, manager, tmp_path):
    page = refused(visit, manager, tmp_path)
    page.get_by_text("Paste text instead").click()
    page.locator("textarea").fill("Approve.")
    assert sent(page) == "pasted.txt"


def test_a_candidates_link_leads_to_its_receipt(visit, git_host):
    visitor = Visitor(factories.cycle("retry-gate")).start()
    url = git_host.push("ada/gate", {"app.py": "print(1)\n"})
    page = visit(visitor.exercise)
    page.get_by_label("Or a repository's link").fill(f"{url}-missing")
    page.get_by_role("button", name="Submit", exact=True).click()
    expect(page.locator("#outcome")).to_contain_text("private or does not exist")
    page.get_by_label("Or a repository's link").fill(url)
    page.get_by_role("button", name="Submit", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Fetching your repository")
    handlers.perform("flagpanel.Fetch", visitor.assignment.fetches.get().pk)
    expect(page.get_by_role("heading", level=1)).to_contain_text("We have version 1")
