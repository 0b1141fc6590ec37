import pytest
from playwright.sync_api import expect

from flagpanel import archives
from flagpanel.domain import staff
from grading.packet import load
from tests.support.factories import PASSWORD

pytestmark = pytest.mark.slow


def test_from_the_welcome_link_to_clusters(visit, worker, tmp_path):
    with (tmp_path / "work.zip").open("wb") as upload:
        archives.pack(load("flag-engine").sample_folder("first-match-wins"), upload)

    page = visit(staff.welcome_path())
    page.get_by_label("Name").fill("Test Manager")
    page.get_by_label("Email").fill("manager@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create my account").click()

    page.get_by_label("Candidate's name").fill("Test Applicant")
    page.locator(".dropzone input").set_input_files(tmp_path / "work.zip")
    expect(page.locator(".dropzone")).to_contain_text("work.zip")
    page.get_by_role("button", name="Upload and grade").click()

    expect(page.get_by_role("heading", level=1)).to_contain_text("Test Applicant")
    expect(page.get_by_role("group", name="Each test's result")).to_be_attached()
    expect(page.get_by_role("region", name="Result", exact=True)).to_contain_text("all explained")
    expect(page.locator("#evidence")).to_contain_text("first-match-wins")
    expect(page.locator("#evidence")).to_contain_text("out of date")
