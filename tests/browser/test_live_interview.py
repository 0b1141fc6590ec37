from datetime import timedelta

from django.db.models import F
from django.urls import reverse
from playwright.sync_api import expect

from flagpanel.domain import submissions
from flagpanel.models import Interview
from tests.browser.axe import serious_faults
from tests.support import factories


def drop(page, exercise, sample):
    upload = submissions.sample_upload(exercise, sample)
    file = {"name": upload.name, "mimeType": "application/zip", "buffer": upload.read()}
    page.locator(".dropzone input").set_input_files(file)


def test_a_live_interview_survives_a_reload_and_feeds_the_scorecard(visit, interviewer, worker):
    assignment = factories.assignment(factories.cycle("flag-engine", panel=[interviewer]))
    page = visit(reverse("interview", args=[assignment.pk]), interviewer)
    page.get_by_role("button", name="Start the clock").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.wait_for_load_state()

    for key in "11e/":
        page.keyboard.press(key)
    page.keyboard.type("Checked 2 recipes\n")
    expect(page.locator("#observed li")).to_have_count(4)
    drop(page, assignment.exercise, "first-match-wins")
    expect(page.locator("#chart")).to_contain_text("first-match-wins")
    page.keyboard.press("/")
    page.keyboard.type("Half a note")

    Interview.objects.update(running_since=F("running_since") - timedelta(minutes=39))
    page.reload()
    expect(page.locator("[data-stage]")).to_have_text("Diagnose the mismatches")
    expect(page.get_by_role("timer")).not_to_have_text(page.get_by_role("timer").inner_text())
    expect(page.locator("[value=leads] [data-count]")).to_have_text("2")
    expect(page.locator("#observed")).to_contain_text("Checked 2 recipes")
    expect(page.get_by_label("Note")).to_have_value("Half a note")

    drop(page, assignment.exercise, "correct")
    expect(page.locator("#chart tbody tr", has_text="first-match-wins")).to_contain_text("Fixed")
    assert serious_faults(page) == []
    page.locator(".dropzone input").set_input_files({"name": "a.py", "mimeType": "text/plain", "buffer": b""})
    expect(page.locator(".dropzone")).to_contain_text("not taken. The submitted file is empty")
    page.get_by_role("button", name="Score the last snapshot").click()
    expect(page.get_by_label("Scorecard")).to_contain_text("Picks the next step unprompted ×2")
    expect(page.get_by_role("main")).to_contain_text("Checked 2 recipes")
    expect(page.locator(".rubric-row :checked")).to_have_count(0)


def test_a_colleague_s_clock_and_a_second_note_give_no_signs(visit, interviewer, manager):
    assignment = factories.assignment(factories.cycle("flag-engine", panel=[interviewer, manager]))
    mine, theirs = (
        visit(reverse("interview", args=[assignment.pk]), user) for user in (interviewer, manager)
    )
    theirs.get_by_role("button", name="Start the clock").click()
    expect(mine.get_by_role("button", name="Pause")).to_be_visible()
    mine.wait_for_load_state()

    mine.keyboard.type("/Wrote the ")
    theirs.get_by_role("button", name="Pause").click()
    expect(mine.get_by_role("button", name="Resume")).to_be_visible()
    expect(mine.get_by_label("Clock")).to_contain_text("Paused")
    mine.keyboard.type("test first\nquite true\n")
    expect(mine.locator("#observed li")).to_have_count(2)
    mine.keyboard.type("were 2 retries\n")
    mine.locator("[value=leads]").click()
    mine.keyboard.type("we try it with no box\n")
    expect(mine.locator("#observed li")).to_have_count(5)
    assert [each.sign or each.text for each in assignment.interview.observations.all()] == [
        "Wrote the test first",
        "quite true",
        "were 2 retries",
        "leads",
        "we try it with no box",
    ]

    theirs.get_by_role("button", name="Resume").click()
    expect(mine.get_by_role("timer")).not_to_have_text(mine.get_by_role("timer").inner_text())
    mine.route("**/observations/", lambda request: request.abort())
    mine.keyboard.type("Never arrived\n")
    expect(mine.get_by_label("Note")).to_have_value("Never arrived")
