import pytest
from playwright.sync_api import expect

from grading.authoring import new
from tests.grading.uploads import contents, zipped
from tests.support import factories

pytestmark = pytest.mark.slow


def send(page, files):
    upload = {"name": "ours.zip", "mimeType": "application/zip", "buffer": zipped(files)}
    page.locator(".dropzone input").set_input_files(upload)
    page.get_by_role("button", name="Upload and verify").click()


def test_a_manager_mends_uploads_previews_and_corrects_a_packet(visit, worker, manager, tmp_path):
    packet = new(tmp_path / "ours")
    files = contents(packet.folder)

    page = visit("/packets/", manager)
    send(page, {**files, "packet.toml": files["packet.toml"].replace(b"minutes =", b"minuts =")})
    expect(page.get_by_role("alert")).to_contain_text("Did you mean minutes?")
    send(page, files)
    expect(page.locator("#proof")).to_contain_text("Every check passed")
    page.get_by_role("link", name="As a candidate").click()
    expect(page.get_by_label("The brief")).to_contain_text("Parse a duration")

    cycle = factories.cycle(packet.folder)
    factories.submission(factories.assignment(cycle), sample="correct")
    page.goto(f"/cycles/{cycle.pk}/regrades/")
    page.get_by_role("link", name="Parse a duration").click()
    page.get_by_label("What was wrong").fill("A slip")
    page.get_by_label("Case id").fill("1")
    page.get_by_label("The right answer").fill("46")
    page.get_by_role("button", name="Preview the correction").click()
    expect(page.get_by_text("does not pass verification")).to_be_visible()
    expect(page.get_by_role("button", name="Apply and regrade everyone")).to_be_disabled()
