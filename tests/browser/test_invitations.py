from datetime import timedelta

from playwright.sync_api import expect

from flagpanel.models import Assignment
from tests.browser.axe import serious_faults
from tests.support import factories


def test_from_a_pasted_list_to_copied_links_and_extra_time(visit, manager):
    cycle = factories.cycle()
    page = visit(
        f"/cycles/{cycle.pk}/invitations/add/", manager, permissions=["clipboard-read", "clipboard-write"]
    )
    page.get_by_label("Or paste them").fill("Ann Test, ann@example.com\nBo Test, bo@example.com\nCy, cy@")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_label("Bad rows, left out: rows")).to_contain_text("not valid")
    assert serious_faults(page) == []
    page.get_by_role("button", name="Add 2 candidates").click()

    page.get_by_role("button", name="Make links for them").click()
    page.get_by_role("button", name="Copy", exact=True).first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    link = page.evaluate("navigator.clipboard.readText()")
    assert serious_faults(page) == []
    expect(visit(link).get_by_role("heading", level=1)).to_have_text("Hello, Ann Test")

    page.get_by_role("link", name="Done").click()
    page.get_by_label("Tick everyone on this page").check()
    page.get_by_role("button", name="Give extra time").click()
    page.get_by_label("Minutes").fill("30")
    page.get_by_role("button", name="Give extra time").dblclick()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert [each.time_box_extra for each in Assignment.objects.all()] == [timedelta(minutes=30)] * 2
