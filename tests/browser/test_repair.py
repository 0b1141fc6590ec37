import pytest
from playwright.sync_api import expect

from grading.packet import load
from tests.browser.axe import serious_faults
from tests.browser.test_phone import FAULTS, PHONE
from tests.support import factories

pytestmark = pytest.mark.slow


@pytest.fixture
def searching_worker(request, monkeypatch):
    monkeypatch.setenv("FLAGPANEL_REPAIRS", "true")
    return request.getfixturevalue("worker")


def test_from_an_upload_to_the_diff_beside_its_line(visit, manager, searching_worker, tmp_path):
    factories.cycle("split-bill", panel=[manager])
    right = (load("split-bill").sample_folder("correct") / "split.py").read_text()
    (tmp_path / "split.py").write_text(right.replace("subtotal - bill", "subtotal + bill"))

    page = visit("/submissions/new/", manager)
    page.get_by_label("Candidate's name").fill("Test Applicant")
    page.locator(".dropzone input").set_input_files(tmp_path / "split.py")
    page.get_by_role("button", name="Upload and grade").click()

    expect(page.get_by_role("region", name="Result", exact=True)).to_contain_text("One line from correct")
    fix = page.locator(".cluster .fix")
    expect(fix.locator(".removed mark")).to_have_text("+")
    expect(fix.locator(".added mark")).to_have_text("-")
    expect(fix).to_contain_text("that the search never saw")
    expect(page.locator(".fix + .question")).to_contain_text("split.py:8")
    assert serious_faults(page) == []

    fix.get_by_role("link", name="split.py:8").click()
    expect(page.locator("#L8.proven")).to_be_in_viewport()
    expect(page.locator(".code:has(#L8:last-child) + .finding .added")).to_contain_text("subtotal - bill")
    assert serious_faults(page) == []

    page.set_viewport_size(PHONE)
    assert page.evaluate(FAULTS, True) == []
    page.go_back()
    expect(fix).to_be_visible()
    assert page.evaluate(FAULTS, True) == []
