"""A role that stays open, from a tracker's invitation by API to the decision that a webhook brings back.

The tracker is the code in docs/applicant-tracking.md.
"""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from flagpanel.models import Assignment
from grading.packet import load
from tests.browser.axe import serious_faults
from tests.browser.test_hiring_week import follow, mailbox, press, row_of, score, start  # noqa: F401
from tests.support import factories
from tests.support.receiver import tracker_from_the_manual
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

REVIEW = load("flag-review")


def make_a_token(recruiter):
    follow(recruiter, "Connections")
    recruiter.get_by_label("What it is for").fill("The tracker")
    press(recruiter, "Make the token")
    token = recruiter.locator("#token").inner_text()
    assert serious_faults(recruiter) == []
    recruiter.reload()
    expect(row_of(recruiter, "The tracker")).to_contain_text(token[-4:])
    expect(recruiter.locator("body")).not_to_contain_text(token)
    return token


def add_a_webhook(manager, url):
    follow(manager, "Connections", "Webhooks and Slack")
    manager.get_by_label("The receiver's address").fill(url)
    manager.get_by_role("button", name="Add the webhook").dblclick()
    secret = manager.locator("#secret").inner_text()
    follow(manager, "Done")
    return secret


def decide(manager, url, call):
    manager.goto(url)
    manager.get_by_label(call).check()
    manager.get_by_label("Reason").fill("The review finds the fault.")
    press(manager, "Record the decision")


def test_from_an_invitation_by_api_to_a_decision_by_webhook(
    mailbox,  # noqa: F811
    receiver,
    worker,
    visit,
    live_server,
    manager,
    interviewer,
):
    role = factories.cycle(
        "flag-review", "retry-gate", panel=[interviewer], scorers_needed=1, deadline_days=5, hide_names=True
    )
    role.exercises.filter(version__name="retry-gate").update(step=2)
    token = make_a_token(visit("/", factories.user(role="recruiter")))
    desk = visit("/", manager)
    application = {"name": "Dee Applicant", "email": "dee@example.com", "stage": "New", "notes": []}
    tracker = tracker_from_the_manual(
        live_server.url, token, add_a_webhook(desk, receiver.url), {"A-1": application}
    )
    receiver.answer = tracker.receive
    press(desk, "Send a test")
    expect(desk.get_by_text("Delivered", exact=True)).to_be_visible()

    for _ in range(2):  # as after a time-out
        tracker.invite("A-1", role.pk)
    candidate = visit(mailbox("dee@example.com"))
    assignment = Assignment.objects.get()
    assert abs(assignment.deadline - assignment.given_at - timedelta(days=5)) <= timedelta(days=1)
    start(candidate, REVIEW)
    candidate.get_by_label("Your review").fill(next(REVIEW.sample_folder("excellent").iterdir()).read_text())
    press(candidate, "Submit review")
    wait_until(lambda: "assignment.graded" in receiver.types)
    score(visit("/", interviewer), REVIEW, 3, 3, 2, 1, evidence="flags.js")

    wait_until(lambda: len(application["notes"]) == 2)
    sent, result = application["notes"]
    assert (sent, result.partition(". ")[0]) == (f"Sent {REVIEW.spec.title}.", f"{REVIEW.spec.title}: pass")
    decide(desk, page := re.search(r"http\S+", result)[0], "Advance")
    wait_until(lambda: application["stage"] == "Take-home")
    expect(visit(mailbox("dee@example.com", load("retry-gate").spec.title)).locator("main")).to_contain_text(
        load("retry-gate").spec.title
    )
    decide(desk, page, "Decline")
    wait_until(lambda: application["stage"] == "Rejected")

    repeat = receiver.requests[1]
    assert [tracker.receive(body, repeat.headers) for body in (repeat.body, repeat.body + b" ")] == [204, 401]
    assert len(application["notes"]) == 2
    assert role.events.filter(action="candidate.invited").count() == 1
