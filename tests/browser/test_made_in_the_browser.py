"""From a repository that a manager drops to a candidate's graded upload, with no TOML."""

import pytest
from playwright.sync_api import expect

from flagpanel.domain import drafts, links
from flagpanel.models import Cycle, PacketDraft, Submission
from grading.intake.entry_filter import write_files
from tests.browser.axe import serious_faults
from tests.browser.test_phone import faults_of
from tests.grading.uploads import zipped
from tests.support import factories
from tests.support.drafts import HALF_SOLVED, REPOSITORY, SOLVED
from tests.support.scenes import at


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drop(page, *paths):
    """As from a file manager, which only the browser itself can imitate."""
    page.wait_for_load_state()
    page.locator(".dropzone").scroll_into_view_if_needed()
    zone, browser = page.locator(".dropzone").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    with page.expect_navigation():
        for step in ("dragEnter", "dragOver", "drop"):
            browser.send(
                "Input.dispatchDragEvent",
                {"type": step, "x": zone["x"] + 20, "y": zone["y"] + 20, "data": data},
            )


@pytest.mark.slow
def test_from_a_dropped_repository_to_a_graded_upload(visit, drain, manager, tmp_path):
    installed = {"node_modules/big.js": b"x", "données/é.txt": b"\xff\x00"}
    write_files({**REPOSITORY, **installed, "solution/names.py": HALF_SOLVED}, tmp_path / "initials")
    page = visit("/packets/", manager)
    page.get_by_role("link", name="Make a packet").click()
    press(page, "Continue")
    drop(page, tmp_path / "initials")
    expect(page.get_by_label("Solution", exact=True)).to_have_value("initials/solution")
    expect(page.locator("ul.source li")).to_have_text(["README.md", "données/é.txt", "names.py"])
    assert (serious_faults(page), faults_of(page)) == ([], [])
    press(page, "Save and continue")
    expect(page.get_by_label("Title")).to_have_value("Initials")
    press(page, "Save and continue")
    expect(page.get_by_label("Pass mark")).to_be_visible()
    press(page, "Save and continue")

    def verify():
        press(page, "Verify and add the packet")
        expect(page.locator("#proof")).to_contain_text("Verifying")
        drain()

    verify()
    expect(page.locator("#proof")).to_contain_text("test_small_letters")
    assert faults_of(page) == []
    page.get_by_role("link", name="Files").click()
    (tmp_path / "initials/solution/names.py").write_bytes(SOLVED)
    with page.expect_navigation():
        page.get_by_label("Choose a folder").set_input_files(tmp_path / "initials")
    expect(page.get_by_label("What was added").get_by_role("listitem")).to_contain_text(["5 files"])
    page.get_by_role("link", name="Verify").click()
    verify()

    page.get_by_role("link", name="Use it in a new cycle").click()
    page.get_by_label("Name", exact=True).fill("Spring")
    press(page, "Make the draft")
    with page.expect_navigation():
        press(page, "Verify and open")
    drain()

    theirs = visit(links.create(factories.candidate(Cycle.objects.get(state="open"))))
    theirs.get_by_role("link", name="Initials").click()
    theirs.get_by_label("I have read the rule on data").check()
    press(theirs, "Start")
    expect(theirs.locator("main")).to_contain_text("Finish initials in names.py")
    assert "test_initials" not in theirs.content()
    work = {"name": "work.zip", "mimeType": "application/zip", "buffer": zipped({"names.py": HALF_SOLVED})}
    theirs.locator(".dropzone input").set_input_files(work)
    with theirs.expect_navigation():
        press(theirs, "Submit")
    drain()

    submission = Submission.objects.get(assignment__isnull=False)
    suite = submission.shown_run().report.suite
    assert (suite.passed, suite.total) == (1, 2)
    page.goto(submission.get_absolute_url())
    expect(page.locator("main")).to_contain_text("test_small_letters")


def test_what_is_typed_outlives_a_reload_and_back(visit, manager):
    draft = drafts.create("service", by=manager)
    page = visit(at("draft-check", draft), manager)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("What holds when it passes").fill("Notes are kept.")
    page.locator("[name=step-1-send]").fill("POST /notes")
    page.get_by_text("Add step 2").click()
    page.locator("[name=step-2-send]").fill("/notes")
    page.reload()
    page.get_by_role("link", name="Rubric").click()
    page.go_back()
    expect(page.locator("[name=step-2-send]")).to_have_value("/notes")
    press(page, "Save the check")
    expect(page.locator("main")).to_contain_text("Give a method and a path")
    page.locator("[name=step-2-send]").fill("GET /notes")
    press(page, "Save the check")
    page.get_by_role("link", name="Add a check").click()
    expect(page.get_by_label("What holds when it passes")).to_have_value("")
    assert [step.send for step in PacketDraft.objects.get().plan.scripts[0].steps] == [
        "POST /notes",
        "GET /notes",
    ]
