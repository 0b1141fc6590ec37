"""Brings stored scorecards under the rule that only marks for the version that counts make an outcome."""

from collections import Counter
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Exists, F, OuterRef, Subquery


def mark_tie_breaks(apps: Apps, schema_editor: object) -> None:
    disputes = apps.get_model("flagpanel", "AuditEvent").objects.filter(
        action="dispute.opened",
        candidate=OuterRef("assignment__candidate"),
        created_at__lte=OuterRef("created_at"),
    )
    for card in apps.get_model("flagpanel", "Scorecard").objects.filter(Exists(disputes)):
        before = card.assignment.scorecards.filter(pk__lt=card.pk).exclude(state="stepped-aside")
        card.breaks_tie = before.count() >= card.assignment.exercise.scorers_needed
        card.save(update_fields=["breaks_tie"])


def supersede(apps: Apps, schema_editor: object) -> None:
    cards = apps.get_model("flagpanel", "Scorecard").objects
    for card in list(cards.filter(state="submitted").exclude(submission=F("assignment__submission"))):
        assignment = card.assignment
        if (
            card.submission
            and assignment.submission
            and card.submission.sha256 == assignment.submission.sha256
        ):
            cards.filter(pk=card.pk).update(submission=assignment.submission)
            continue
        cards.filter(pk=card.pk).update(state="superseded")
        if not card.breaks_tie and _may_score(card.scorer, assignment.candidate):
            cards.create(assignment=assignment, scorer=card.scorer, volunteered=True)


def _may_score(scorer: Any, candidate: Any) -> bool:
    has_access = scorer.role == "manager" or candidate.cycle.panel.filter(pk=scorer.pk).exists()
    return bool(scorer.is_active and has_access and not candidate.withdrawn_at)


def recount(apps: Apps, schema_editor: object) -> None:
    model = apps.get_model("flagpanel", "Standing")
    cards = apps.get_model("flagpanel", "Scorecard").objects.filter(state="submitted").order_by("assignment")
    by_assignment = groupby(cards.values_list("assignment", "outcome", "total"), itemgetter(0))
    standings = [model(assignment_id=pk, **_standing(list(marks))) for pk, marks in by_assignment]
    model.objects.all().delete()
    model.objects.bulk_create(standings, batch_size=500)


def _standing(marks: list[Any]) -> dict[str, object]:
    [(commonest, majority)] = Counter(outcome for _, outcome, _ in marks).most_common(1)
    outcome = commonest if majority > len(marks) / 2 else ""
    totals = [total for _, _, total in marks]
    return {
        "agreement": "agreed" if majority == len(marks) else "settled" if outcome else "disputed",
        "outcome": outcome,
        "cards": len(marks),
        "majority": majority,
        "lowest": min(totals),
        "highest": max(totals),
        "sort_total": min(total for _, given, total in marks if outcome in ("", given)),
        "is_contested": not outcome or (max(totals) - min(totals) >= 3 and len(marks) < 3),
    }


def mark_concluded_interviews(apps: Apps, schema_editor: object) -> None:
    answers = apps.get_model("flagpanel", "Submission").objects.filter(
        purpose="answer",
        uploaded_by__isnull=False,
        assignment=OuterRef("assignment"),
        assignment__interview__snapshots__submission__sha256=F("sha256"),
    )
    first = Subquery(answers.order_by("pk").values("created_at")[:1])
    apps.get_model("flagpanel", "Interview").objects.update(concluded_at=first)


class Migration(migrations.Migration):
    dependencies = [("flagpanel", "0007_counting_marks")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (mark_tie_breaks, supersede, recount, mark_concluded_interviews)
    ]
