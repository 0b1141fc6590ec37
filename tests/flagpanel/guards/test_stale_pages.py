"""What a stale page comes back with. test_forms.py checks that every form is refused."""

from datetime import UTC, datetime

import pytest

from flagpanel.domain import decisions
from flagpanel.models import Draft, Feedback
from tests.support import factories
from tests.support.pages import Page
from tests.support.review import signed_in
from tests.support.scenes import at, change, change_rubric, draft_cycle, someone
from tests.support.visitor import Visitor, text_of


def again(page, button, **typed):
    return Page(page.client, page.press(button, **typed))


def test_settings_come_back_with_their_edits_over_the_newer_rubric_and_panel(manager, interviewer):
    cycle, (theirs, mine) = draft_cycle(manager), (factories.user(), factories.user())
    cycle.panel.add(interviewer)
    page = Page.open(signed_in(manager), at("cycle-settings", cycle))
    change_rubric(cycle, manager)
    newer = {
        "deadline": datetime(2099, 1, 2, 3, 4, tzinfo=UTC),
        "hide_names": True,
        "time_zone": "Asia/Tokyo",
    }
    change(cycle, manager, panel=[manager, interviewer, theirs], **newer)
    exercise = cycle.exercises.values().get()

    page = again(page, "Save", name="Renamed", panel=[manager.pk, mine.pk])
    assert "the panel and a packet or its rubric changed" in text_of(page.response)
    change(cycle, manager, panel=[manager, interviewer, theirs], retention_days=7, **newer)
    again(page, "Save").press("Save")

    cycle.refresh_from_db()
    assert (cycle.name, cycle.retention_days) == ("Renamed", 7)
    assert {name: getattr(cycle, name) for name in newer} == newer
    assert set(cycle.panel.all()) == {manager, theirs, mine}
    assert cycle.exercises.values().get() == exercise


def test_a_mistake_in_a_stale_form_does_not_hide_that_it_is_stale(manager):
    page = Page.open(signed_in(manager), at("cycle-settings", cycle := draft_cycle(manager)))
    change(cycle, manager, name="Newer")
    assert "The name changed while" in page.press("Save", retention_days=0).text


def test_feedback_shows_both_texts_before_one_replaces_the_other(manager):
    page = Page.open(signed_in(manager), at("feedback", candidate := someone()))
    decisions.save_feedback(candidate, "Theirs,\r\non two lines", by=manager)
    page = again(page, "Save without releasing", text="Mine")
    assert "which yours would replace Theirs, on two lines" in text_of(page.response)
    page.press("Save without releasing")
    assert Feedback.objects.get().text == "Mine"


def test_text_sent_to_a_page_that_is_gone_can_be_copied(manager):
    page = Page.open(signed_in(manager), at("change-points", (cycle := draft_cycle(manager)).exercises.get()))
    cycle.exercises.all().delete()
    gone = page.press("Save the rubric", note="A <long> note")
    assert (gone.status_code, "A &lt;long&gt; note" in gone.text) == (404, True)


@pytest.mark.parametrize(
    ("tab", "status", "kept"),
    [
        ("first.2", 200, "second"),  # a retry after a lost reply
        ("first.3", 200, "second"),
        ("first.2 reloaded.1", 200, "second"),
        ("first.1", 200, "first"),  # an earlier save that arrives late
        ("first.1 duplicate.1", 409, "first"),
        ("other.9", 409, "first"),
        ("", 409, "first"),
        ("first.x", 400, "first"),
    ],
)
def test_only_the_tab_that_wrote_a_revision_may_save_without_having_heard_of_it(db, tab, status, kept):
    visitor = Visitor(factories.cycle()).start()
    visitor.post("draft/", text="first", revision=0, tab="first.2")
    assert visitor.post("draft/", text="second", revision=0, tab=tab).status_code == status
    assert Draft.objects.get().text == kept
