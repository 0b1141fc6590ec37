from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from flagpanel.domain.submissions import clock, from_candidate
from flagpanel.forms.portal import LONGEST_DRAFT
from flagpanel.models import AuditEvent, Cycle, Draft
from flagpanel.workers import upkeep
from tests.support.factories import REVIEW
from tests.support.visitor import text_of


def after(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


def kept(visitor):
    return [(each.upload.read().decode(), each.from_draft, each.late) for each in visitor.versions()]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# Reject\r\n\r\n- flags.js — it’s wrong\r\n", 4),
        ("Reject flags.js.\n\n| a | b |\n|---|---|\n|c|d|\n\n```js\nreturn x;\n```", 9),
        ("\ufeffRejeté\u00a0: voir flags.js 拒否 🚫", 4),
    ],
)
def test_the_editor_the_receipt_and_the_panel_count_the_same_words(drain, reviewer, text, words):
    assert reviewer.type(text).json()["words"] == words
    assert f"{words} of 400 words" in text_of(reviewer.submit(text))
    drain()
    assert reviewer.now().run.report.writing.review.words == words


def test_a_stale_device_is_shown_the_other_text_and_overwrites_nothing(reviewer):
    reviewer.type("From the laptop.")
    response = reviewer.post("draft/", text="From the phone.", revision=0)
    assert (response.status_code, response.json()["text"]) == (409, "From the laptop.")
    assert Draft.objects.get().text == "From the laptop."


def test_a_stale_device_submits_on_the_second_press(reviewer):
    reviewer.type("From the laptop.")
    form = reviewer.post("review/", text=REVIEW, revision=0).context["draft_form"]
    assert "changed on another device" in form.non_field_errors()[0]
    reviewer.post("review/", text=form["text"].value(), revision=form["revision"].value())
    assert kept(reviewer) == [(REVIEW, False, False)]


def test_a_double_click_on_a_review_makes_one_version(reviewer):
    for _ in range(2):
        assert "We have version 1" in text_of(reviewer.post("review/", text=REVIEW, revision=0))
    assert len(reviewer.versions()) == 1


def test_an_empty_review_is_refused(reviewer):
    assert "is empty" in reviewer.submit(" \n").text
    assert reviewer.versions() == []


def test_an_overlong_draft_is_refused_and_the_last_one_stays(reviewer):
    reviewer.type(REVIEW)
    response = reviewer.type("x" * (LONGEST_DRAFT + 1))
    assert (response.status_code, Draft.objects.get().text) == (400, REVIEW)
    assert f"at most {LONGEST_DRAFT} characters" in response.text


def test_the_upkeep_hands_in_a_draft_once_when_time_runs_out(redis, reviewer):
    reviewer.type(REVIEW)
    upkeep.often()
    assert reviewer.versions() == []
    with after(minutes=95):
        upkeep.often()
        upkeep.often()
    assert kept(reviewer) == [(REVIEW, True, False)]
    assert reviewer.now().submission.created_at == Draft.objects.get().saved_at
    assert "we handed in the draft" in reviewer.get("versions/1/").text


def test_a_draft_does_not_replace_what_they_chose_to_submit(reviewer):
    reviewer.submit()
    reviewer.type("Half an edit to flags.js")
    with after(minutes=95):
        from_candidate.collect_overdue_drafts()
    assert kept(reviewer) == [(REVIEW, False, False), ("Half an edit to flags.js", True, False)]
    assert (reviewer.now().submission.number, reviewer.now().awaits_choice) == (1, True)


def test_a_draft_that_a_file_replaced_is_not_handed_in(reviewer):
    reviewer.type("Notes to myself.")
    reviewer.upload(REVIEW.encode(), "review.md")
    with after(minutes=95):
        from_candidate.collect_overdue_drafts()
    assert kept(reviewer) == [(REVIEW, False, False)]


def test_words_typed_in_time_survive_late_ones_even_with_no_worker(reviewer):
    reviewer.type(REVIEW)
    with after(minutes=95):
        reviewer.type("Late words on flags.js.")
        from_candidate.collect_overdue_drafts()
        assert kept(reviewer) == [(REVIEW, True, False)]
        reviewer.submit("Late words on flags.js.")
    assert kept(reviewer)[1:] == [("Late words on flags.js.", False, True)]
    assert reviewer.now().submission.number == 1


def test_extra_time_covers_words_that_were_late(reviewer, manager):
    with after(minutes=100):
        reviewer.type(REVIEW)
        clock.extend([reviewer.assignment], minutes=20, by=manager)
    with after(minutes=115):
        from_candidate.collect_overdue_drafts()
    assert kept(reviewer) == [(REVIEW, True, False)]


def test_closing_the_cycle_hands_in_a_draft(reviewer):
    reviewer.type(REVIEW)
    Cycle.objects.update(state="closed")
    from_candidate.collect_overdue_drafts()
    assert kept(reviewer) == [(REVIEW, True, False)]


def test_a_draft_that_intake_refuses_is_kept_for_the_manager(client, reviewer, manager):
    cv = "Experience\nFive years.\nEducation\nA degree."
    reviewer.type(cv)
    with after(minutes=95):
        from_candidate.collect_overdue_drafts()
        client.force_login(manager)
        assert cv in client.get(f"/assignments/{reviewer.assignment.pk}/versions/").text
    assert "looks like a CV" in AuditEvent.objects.get(action="draft.refused").note
    assert reviewer.versions() == []
