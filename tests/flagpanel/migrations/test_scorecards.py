"""Scorecards and interviews as the first release stored them, through the migration that recounts them."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.base import ContentFile

from flagpanel.domain import interviews
from flagpanel.models import Assignment, Interview, Scorecard, Standing, Submission
from tests.support import factories
from tests.support.scoring import score, submitted

pytestmark = pytest.mark.postgres


def recount():
    for step in import_module("flagpanel.migrations.0003_update_rows").SCORECARD_STEPS:
        step(apps, None)


def scored(cycle, *totals):
    assignment = submitted(cycle)
    for total in totals:
        score(assignment, assignment.scorecards.filter(state="draft").first().scorer, total)
    return assignment


def test_stored_scorecards_come_to_what_new_ones_would(db):
    cycle = factories.cycle(panel=[factories.user() for _ in range(3)])
    for totals in [(0, 6, 3), (9, 2, 9), (9, 2), (8, 9)]:
        scored(cycle, *totals)

    def state():
        cards = Scorecard.objects.order_by("pk").values_list("pk", "state")
        return list(Standing.objects.order_by("pk").values()), list(cards)

    expected, waiting = state(), Scorecard.objects.get(state="draft", breaks_tie=True)
    Standing.objects.update(agreement="disputed", outcome="", is_contested=False, sort_total=0)
    Scorecard.objects.update(breaks_tie=False)
    recount()
    assert state() == expected
    assert Scorecard.objects.get(state="draft", breaks_tie=True) == waiting


def test_stored_marks_for_an_old_version_stop_counting(db):
    assignment = scored(factories.cycle(panel=[factories.user(), factories.user()]), 9, 8)
    second = Submission.objects.get()
    second.pk, second.number, second.sha256 = None, 2, "other work"
    second.save()
    Assignment.objects.update(submission=second)
    recount()
    cards = assignment.scorecards.order_by("pk").values_list("state", "total")
    assert list(cards) == [("superseded", 9), ("superseded", 8), ("draft", None), ("draft", None)]
    assert not Standing.objects.exists()


def test_an_interview_whose_snapshot_was_sent_for_scoring_is_concluded(manager):
    cycle = factories.cycle("flag-engine")
    sent, unsent = (interviews.start(factories.assignment(cycle), by=manager) for _ in range(2))
    for interview in (sent, unsent):
        interviews.take_snapshot(interview, ContentFile(b"x = 1", "flags.py"), by=manager)
    interviews.conclude(sent, by=manager)
    Interview.objects.update(concluded_at=None)
    recount()
    assert list(Interview.objects.exclude(concluded_at=None)) == [sent]
