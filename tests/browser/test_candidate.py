"""A candidate's journey, on a phone in Los Angeles whose own clock is wrong."""

import os
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from flagpanel.domain import decisions, submissions
from flagpanel.domain.submissions import clock
from flagpanel.models import Assignment, Draft
from grading.intake import MAX_UPLOAD_BYTES
from tests.browser.axe import serious_faults
from tests.support import factories
from tests.support.visitor import Visitor, zipped

PHONE = {
    "viewport": {"width": 360, "height": 740},
    "is_mobile": True,
    "has_touch": True,
    "timezone_id": "America/Los_Angeles",
    "locale": "en-US",
}
SAVED = "Draft saved, not yet submitted"


def look_at(page, heading):
    """Arrives at a page that fits the phone, and in which axe finds nothing in light or dark."""
    expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert serious_faults(page) == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def start(page, title):
    page.get_by_role("link", name=title).click()
    look_at(page, title)
    page.get_by_label("I have read the rule on data").check()
    press(page, "Start")
    expect(page.get_by_role("timer")).to_be_visible()


def choose(page, path, data):
    path.write_bytes(data)
    page.locator(".dropzone input").set_input_files(path)


@pytest.fixture
def at_work(visit):
    def open_exercise(packet):
        visitor = Visitor(factories.cycle(packet)).start()
        return visitor, visit(visitor.exercise, **PHONE)

    return open_exercise


def test_from_the_link_to_feedback(visit, drain, manager, tmp_path):
    deadline = datetime(2099, 1, 15, 7, 59, tzinfo=UTC)
    visitor = Visitor(factories.cycle("flag-review", "retry-gate", deadline=deadline))
    page = visit(visitor.home, **PHONE)
    look_at(page, "Hello")
    expect(page.locator("main")).to_contain_text("Jan 14, 2099, 23:59 PST")

    start(page, "Review a green patch")
    page.get_by_label("Your review").fill(factories.REVIEW)
    expect(page.locator("#editor")).to_contain_text("9 of 400 words")
    page.reload()
    expect(page.get_by_label("Your review")).to_have_value(factories.REVIEW)
    look_at(page, "Review a green patch")
    press(page, "Submit review")
    look_at(page, "We have version 1")

    page.get_by_role("link", name="Your exercises").click()
    start(page, "Retry gate")
    work = submissions.sample_upload(visitor.candidate.cycle.exercises.last(), "correct").read()
    choose(page, tmp_path / "work.zip", work)
    press(page, "Check that it starts")
    expect(page.get_by_label("Practice check")).to_contain_text("Checking")
    drain()
    expect(page.get_by_text("We found your program and it runs")).to_be_visible()
    look_at(page, "Retry gate")
    page.get_by_role("button", name="Submit", exact=True).dblclick()
    look_at(page, "We have version 1")
    expect(page.locator("main")).to_contain_text(sha256(work).hexdigest())
    expect(page.locator("blockquote").first).to_contain_text("test_third_retry_is_refused")
    assert [each.submission.number for each in Assignment.objects.all()] == [1, 1]

    decisions.release_feedback(visitor.candidate, "A clear review.", by=manager)
    page.goto(visitor.home)
    expect(page.get_by_text("A clear review.")).to_be_visible()
    page.get_by_role("link", name="Withdraw").click()
    look_at(page, "Withdraw from")
    press(page, "Withdraw")
    look_at(page, "You have withdrawn")


def test_a_brief_with_a_wide_table_fits_the_phone(at_work):
    _, page = at_work("flag-engine")
    look_at(page, "Infer a flag engine")


def test_the_countdown_follows_the_server_not_the_device(at_work, manager):
    visitor, page = at_work("flag-review")
    page.clock.install(time=timezone.now() + timedelta(days=3))
    page.reload()
    expect(page.get_by_role("timer")).to_contain_text("1:2")
    page.get_by_label("Your review").fill("Still typing")
    clock.extend([visitor.assignment], minutes=120, by=manager)
    page.clock.run_for(21_000)
    expect(page.get_by_role("timer")).to_contain_text("3:2")
    expect(page.get_by_label("Your review")).to_have_value("Still typing")


def test_two_devices_never_overwrite_each_other_unasked(at_work, visit):
    visitor, phone = at_work("flag-review")
    laptop = visit(visitor.exercise)
    laptop.get_by_label("Your review").fill("From the laptop.")
    expect(laptop.get_by_text(SAVED)).to_be_visible()
    phone.get_by_label("Your review").fill("From the phone.")
    expect(phone.locator("[data-conflict] pre")).to_have_text("From the laptop.")
    assert Draft.objects.get().text == "From the laptop."
    press(phone, "Keep the text in my editor")
    expect(phone.get_by_text(SAVED)).to_be_visible()
    assert Draft.objects.get().text == "From the phone."


def test_words_typed_offline_are_saved_when_the_line_returns(at_work):
    _, page = at_work("flag-review")
    page.context.set_offline(True)
    page.get_by_label("Your review").fill("In a tunnel.")
    expect(page.get_by_text("Not saved.")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text(SAVED)).to_be_visible()
    assert Draft.objects.get().text == "In a tunnel."


def test_refusals_come_at_once_and_leave_the_form_usable(at_work, tmp_path):
    visitor, page = at_work("retry-gate")
    outcome, chooser = page.locator("#outcome"), page.locator(".dropzone input")
    page.get_by_text("Paste one file's text instead").click()
    page.get_by_role("textbox", name="Text").fill("print('kept')")

    (tmp_path / "huge.zip").touch()
    os.truncate(tmp_path / "huge.zip", MAX_UPLOAD_BYTES + 1)
    chooser.set_input_files(tmp_path / "huge.zip")
    expect(outcome).to_contain_text("over the limit of 100 MB")
    expect(page.get_by_role("textbox", name="Text")).to_have_value("print('kept')")

    page.get_by_role("textbox", name="Text").clear()
    choose(page, tmp_path / "work.zip", zipped({}))
    press(page, "Submit")
    expect(outcome).to_contain_text("holds no files")

    (tmp_path / "work.zip").write_bytes(zipped({"app.py": "print('mended')"}))
    os.utime(tmp_path / "work.zip", (0, 1_000_000))
    press(page, "Submit")
    expect(outcome).to_contain_text("the file has changed since you chose it")

    chooser.set_input_files(tmp_path / "work.zip")
    press(page, "Submit")
    look_at(page, "We have version 1")
    assert len(visitor.versions()) == 1


def test_it_all_works_with_no_script(visit):
    visitor = Visitor(factories.cycle())
    page = visit(visitor.exercise, java_script_enabled=False)
    page.get_by_label("I have read the rule on data").check()
    press(page, "Start")
    page.get_by_label("Your review").fill(factories.REVIEW)
    press(page, "Submit review")
    expect(page.get_by_role("heading", level=1)).to_contain_text("We have version 1")
