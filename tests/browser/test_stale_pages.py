from playwright.sync_api import expect

from flagpanel.domain import staff
from flagpanel.models import Decision, Link
from tests.support import factories
from tests.support.scenes import at, draft_cycle, someone


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_back_to_settings_after_changing_a_rubric_loses_neither(visit, manager):
    cycle = draft_cycle(manager)
    page = visit(at("cycle-settings", cycle), manager)
    settings = page.context.new_page()
    settings.goto(page.url)
    page.goto(at("change-points", cycle.exercises.get()))
    page.get_by_label("Why the points changed").fill("Clearer levels")
    levels = page.locator("[name=row-sticky]")
    levels.fill(f"{levels.input_value()} Really.")
    button(page, "Save the rubric").click()
    expect(page.get_by_text("This is a draft")).to_be_visible()
    edited = cycle.exercises.values().get()
    page.go_back()
    page.go_back()
    page.get_by_label("Days to keep").fill("7")
    with page.expect_navigation():
        button(page, "Save").click()
    if page.url.endswith("/settings/"):  # refused, as Back took the page from the cache. It may fetch it anew
        button(page, "Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()

    page = settings
    page.get_by_label("Name", exact=True).fill("Renamed")
    button(page, "Save").click()
    expect(page.get_by_role("alert").first).to_contain_text("its rubric changed while this page was open")
    expect(page.get_by_label("Name", exact=True)).to_have_value("Renamed")
    button(page, "Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    cycle.refresh_from_db()
    assert (cycle.name, cycle.retention_days, cycle.exercises.values().get()) == ("Renamed", 7, edited)


def test_a_second_tab_is_told_of_the_first_tabs_decision(visit, manager):
    first = visit(at("candidate", someone()), manager)
    second = first.context.new_page()
    second.goto(first.url)
    for page, call in ((first, "Decline"), (second, "Advance")):
        page.get_by_label(call).check()
        page.get_by_label("Reason").fill(f"Why {call}")
        button(page, "Record the decision").dblclick()
        expect(page.locator("main")).to_contain_text("Recorded" if page is first else "The decision changed")
    expect(second.get_by_text("Why Decline")).to_be_visible()
    expect(second.get_by_label("Reason")).to_have_value("Why Advance")
    assert Decision.objects.get().call == "decline"


def test_a_second_press_while_the_first_is_slow_makes_one_link_which_copies_over_plain_http(visit, manager):
    page = visit(at("candidate-link", someone()), manager, permissions=["clipboard-read"])
    page.context.add_init_script(
        "window.realClipboard = navigator.clipboard; delete Navigator.prototype.clipboard"
    )

    def send_twice(route):
        route.fetch()
        route.continue_()

    page.route("**/act/", send_twice)
    button(page, "Make a link to copy").click()
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_focused()
    assert page.evaluate("realClipboard.readText()") == page.locator(".private-link").inner_text()
    assert Link.objects.count() == 1


def test_enter_pressed_twice_on_a_new_password_signs_in(visit, manager):
    page = visit(staff.issue_link(factories.user(), by=manager))
    for box in page.locator("[type=password]").all():
        box.fill("a new long password")
    page.evaluate(
        "const form = document.querySelector('main form');"
        "form.requestSubmit(); setTimeout(() => form.requestSubmit(), 20)"
    )
    expect(button(page, "Sign out")).to_be_visible()
