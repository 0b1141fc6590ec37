import json

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.browser.axe import serious_faults
from tests.flagpanel.conversations.test_attaching import ACCOUNT
from tests.support import factories
from tests.support.review import upload
from tests.support.visitor import Visitor

pytestmark = pytest.mark.slow


def test_a_candidate_shares_one_conversation_and_a_scorer_pins_its_reply(visit, interviewer):
    visitor = Visitor(factories.cycle("flag-engine", panel=[interviewer])).start()
    page = visit(visitor.exercise, viewport={"width": 390, "height": 844})
    page.get_by_role("link", name="Attach your conversation").click()
    export = {"name": "conversations.json", "mimeType": "text/json", "buffer": json.dumps(ACCOUNT).encode()}
    page.locator(".dropzone input").set_input_files(export)
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Pick Flags").click()
    expect(page.get_by_role("group", name="The conversation", exact=True)).to_contain_text(
        "Write the conditions. ••"
    )
    assert serious_faults(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("button", name="Share this conversation").dblclick()
    expect(page.get_by_role("heading", name="Shared with the team")).to_be_visible()

    submission = upload(visitor.assignment, {"a.py": "pass"})
    page = visit(reverse("submission", args=[submission.pk]), interviewer)
    page.get_by_role("link", name="Conversation", exact=True).click()
    page.get_by_text("1 reply").click()
    page.locator(".turn summary").click()
    page.get_by_role("link", name="Pin turn 2").click()
    page.get_by_label("Pin it to").select_option(label="Accepts a large rewrite")
    assert serious_faults(page) == []
    page.get_by_role("button", name="Pin this turn").click()
    expect(page.locator(".pinned-turn")).to_contain_text("A reply to prompt 1: “Here.”")
