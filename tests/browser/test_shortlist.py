"""A manager decides among six, with a reload and a colleague in the way."""

import pytest
from playwright.sync_api import expect

from flagpanel.domain import decisions
from flagpanel.models import Decision
from tests.support import factories
from tests.support.scenes import at
from tests.support.scoring import scored

LAPTOP = {"width": 1280, "height": 720}


@pytest.mark.slow
def test_deciding_among_six_on_one_screen(visit, manager):
    cycle, pair = factories.cycle(), [factories.user(), factories.user()]
    totals = {"Ada": 10, "Ben": 9, "Cleo": 8, "Dev": 7, "Eli": 3, "Fay": 1}
    six = {name: scored(cycle, dict.fromkeys(pair, total), name).candidate for name, total in totals.items()}
    page = visit(at("compare", cycle), manager, viewport=LAPTOP)
    page.get_by_role("button", name="Decide among the ticked").click()
    record = page.get_by_role("button", name="Record the decisions")
    expect(record).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Why, for Fay")).to_be_in_viewport(ratio=1)

    for name, call in (("Ada", "Advance"), ("Fay", "Decline")):
        page.get_by_label(f"Your call on {name}").select_option(call)
        page.get_by_label(f"Why, for {name}").fill(f"About {name}.")
    page.on("dialog", lambda leaving: leaving.accept())
    page.reload()
    expect(page.get_by_label("Why, for Fay")).to_have_value("About Fay.")

    decisions.decide(six["Fay"], "hold", "Ask her again.", by=factories.user(role="manager"))
    record.click()
    expect(page.get_by_role("alert").first).to_contain_text("decision of Fay changed")
    expect(page.get_by_text("Ask her again.")).to_be_visible()
    record.dblclick()
    expect(page.get_by_text("Recorded: Advance for Ada and Decline for Fay.")).to_be_visible()
    expect(page.get_by_text("You typed this earlier")).to_have_count(0)
    assert list(Decision.objects.order_by("pk").values_list("call", flat=True)) == [
        "hold",
        "advance",
        "decline",
    ]
