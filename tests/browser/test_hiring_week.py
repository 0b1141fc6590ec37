"""A hiring week from an empty database, through the pages and the mailbox alone."""

import csv
import re
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from flagpanel import archives
from flagpanel.domain import staff
from flagpanel.models import Exercise
from grading.packet import load
from tests.support.factories import PASSWORD
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

ENGINE, REVIEW = load("flag-engine"), load("flag-review")
PHONE = {"viewport": {"width": 375, "height": 700}}


@pytest.fixture
def mailbox(smtp, live_server, monkeypatch):
    """Waits for an email whose subject or text has the words, and gives the link in it."""
    monkeypatch.setenv("FLAGPANEL_URL", live_server.url)

    def link_for(address, words=""):
        def arrived():
            return [each.get_content() for each in smtp.sent_to(address) if words in each.get_content()]

        return re.search(r"http\S+/", wait_until(arrived)[0])[0]

    return link_for


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name).first.click()


def row_of(page, name):
    return page.get_by_role("row").filter(has_text=name)


def download(page, name):
    with page.expect_download() as started:
        follow(page, name)
    return started.value.path()


def become_the_manager(visit):
    page = visit(staff.welcome_path())
    page.get_by_label("Name").fill("Test Manager")
    page.get_by_label("Email").fill("manager@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Create my account")
    return page


def invite_interviewer(manager, visit, mailbox, name):
    address = f"{name.lower()}@example.com"
    follow(manager, "Staff")
    manager.get_by_label("Name").fill(name)
    manager.get_by_label("Email").fill(address)
    press(manager, "Invite")
    page = visit(mailbox(address))
    for field in page.get_by_label(re.compile("password", re.IGNORECASE)).all():
        field.fill(PASSWORD)
    press(page, "Save and sign in")
    return page


def open_a_cycle(manager):
    follow(manager, "Cycles", "New cycle")
    manager.get_by_label("Name", exact=True).fill("Spring hiring")
    for packet in (ENGINE, REVIEW):
        manager.get_by_role("checkbox", name=packet.spec.title).check()
    manager.get_by_role("checkbox", name="Test Manager").uncheck()
    manager.get_by_label("Hide candidates' names").check()
    press(manager, "Make the draft")
    press(manager, "Verify and open")
    follow(manager, "Add candidates")  # which appears once the worker has verified both packets


def invite_candidates(manager):
    manager.get_by_label("Or paste them").fill(
        "Dee Applicant, dee@example.com\nEve Applicant, eve@example.com"
    )
    press(manager, "Preview")
    manager.get_by_label("Email their invitations now").check()
    press(manager, "Add 2 candidates")


def start(candidate, packet):
    follow(candidate, re.compile(f"Read the rules.*{packet.spec.title}"))
    candidate.get_by_label("I have read the rule on data").check()
    press(candidate, "Start")


def do_both_exercises(candidate, folder):
    home = candidate.url
    start(candidate, ENGINE)
    with (folder / "work.zip").open("wb") as upload:
        variant = Exercise.objects.get(source__isnull=False).packet
        archives.pack(variant.sample_folder("first-match-wins"), upload)
    candidate.locator(".dropzone input").set_input_files(folder / "work.zip")
    press(candidate, "Submit")
    expect(candidate.get_by_role("heading", level=1)).to_contain_text("We have version 1")

    candidate.goto(home)
    start(candidate, REVIEW)
    candidate.get_by_label("Your review").fill(next(REVIEW.sample_folder("excellent").iterdir()).read_text())
    press(candidate, "Submit review")
    expect(candidate.get_by_role("heading", level=1)).to_contain_text("We have version 1")


def waiting_scorers(manager, packet):
    """As the pipeline names them, once the work is graded."""
    cell = row_of(manager, "Dee").get_by_role("cell").nth(1 + [ENGINE, REVIEW].index(packet))

    def named():
        follow(manager, "Pipeline")
        manager.wait_for_load_state()
        return re.findall(r"\b(?:Ann|Bo|Cy)\b", cell.inner_text())

    return wait_until(named)


def score(page, packet, *marks, evidence):
    follow(page, "My queue")
    row_of(page, packet.spec.title).get_by_role("link").first.click()
    expect(page.locator("#evidence")).to_contain_text(evidence)
    expect(page.locator("body")).not_to_contain_text("Dee Applicant")
    expect(page.locator("body")).not_to_contain_text("A note of")
    for row, points in zip(packet.spec.rubric.rows, marks, strict=True):
        page.locator(f'label:has([name="row-{row.id}"][value="{points}"])').click()
    page.get_by_label("Notes", exact=True).fill(f"A note of {sum(marks)} points.")
    press(page, "Submit")
    expect(page.get_by_role("heading", name="Scorecards")).to_be_visible()


def test_the_whole_week(mailbox, worker, visit, tmp_path):
    manager = become_the_manager(visit)
    panel = {name: invite_interviewer(manager, visit, mailbox, name) for name in ("Ann", "Bo", "Cy")}
    open_a_cycle(manager)
    invite_candidates(manager)

    do_both_exercises(visit(mailbox("dee@example.com"), **PHONE), tmp_path)

    first, second = waiting_scorers(manager, ENGINE)
    expect(row_of(manager, "Eve")).to_contain_text("Invited")
    score(panel[first], ENGINE, 2, 2, 1, 1, 1, 1, evidence="first-match-wins")
    score(panel[second], ENGINE, 2, 2, 2, 1, 1, 1, evidence="first-match-wins")

    first, second = waiting_scorers(manager, REVIEW)
    score(panel[first], REVIEW, 3, 3, 2, 1, evidence="flags.js")
    score(panel[second], REVIEW, 1, 1, 0, 0, evidence="flags.js")
    [third] = waiting_scorers(manager, REVIEW)
    expect(row_of(manager, "Dee")).to_contain_text("Disputed")
    assert third not in (first, second)
    score(panel[third], REVIEW, 3, 3, 1, 2, evidence="flags.js")

    follow(manager, "Consistency")
    expect(row_of(manager, "Dee")).to_contain_text(re.compile(r"9\s*2\s*9|2\s*9\s*9"))
    expect(row_of(manager, "Dee")).to_contain_text("Pass, 2 to 1")

    follow(manager, "Dee Applicant")
    manager.get_by_label("Advance").check()
    manager.get_by_label("Reason").fill("Two of three found the review sound.")
    press(manager, "Record the decision")
    expect(manager.get_by_text("Recorded: Advance.")).to_be_visible()

    follow(manager, "Feedback")
    draft = manager.get_by_role("textbox", name="Feedback")
    draft.fill(f"{draft.input_value()}\n\nWe would like to meet you.")
    press(manager, "Release to the candidate")
    expect(visit(mailbox("dee@example.com", "feedback"), **PHONE).locator("main")).to_contain_text("meet you")

    with ZipFile(download(manager, "Download the hiring file")) as hiring_file:
        variant = Exercise.objects.get(source__isnull=False).version
        work = hiring_file.read(f"1-{variant.name}/version-1/upload-work.zip")
    assert work == (tmp_path / "work.zip").read_bytes()

    follow(manager, "Spring hiring", "Compare")
    with download(manager, "Export CSV").open(encoding="utf-8-sig", newline="") as export:
        lines = [
            (line["candidate"], line["verdict"], line["total"], line["panel_outcome"], line["decision"])
            for line in csv.DictReader(export)
        ]
    assert sorted(lines) == [
        ("Dee Applicant", "needs-reading", "2", "pass", "advance"),
        ("Dee Applicant", "needs-reading", "9", "pass", "advance"),
        ("Dee Applicant", "needs-reading", "9", "pass", "advance"),
        ("Dee Applicant", "partial", "8", "pass", "advance"),
        ("Dee Applicant", "partial", "9", "pass", "advance"),
        *[("Eve Applicant", "", "", "", "")] * 2,
    ]
