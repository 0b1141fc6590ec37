"""Fills in the new columns. Apart from 0002, as PostgreSQL cannot alter a table after changing its rows."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.apps.registry import Apps
from django.contrib.auth.hashers import make_password
from django.db import migrations
from django.db.models import Exists, F, OuterRef, Subquery

VARIANT = re.compile(r".+-([0-9a-f]{6})")
Rows = Callable[[str], Any]  # a model's manager, by the model's name

# Where a demo account may be named in a candidate's records: the model, its field, and the way to the cycle.
AUTHORS = [
    ("AuditEvent", "actor", "cycle"),
    ("Candidate", "invited_by", "cycle"),
    ("Comment", "author", "submission__exercise__cycle"),
    ("Decision", "made_by", "candidate__cycle"),
    ("Interview_interviewers", "user", "interview__assignment__exercise__cycle"),
    ("Observation", "author", "interview__assignment__exercise__cycle"),
    ("Scorecard", "scorer", "assignment__exercise__cycle"),
    ("Submission", "uploaded_by", "exercise__cycle"),
]


def rank_versions(apps: Apps, schema_editor: object) -> None:
    """Versions keep their order, except that a correction goes back beside the version that it corrects."""
    versions = apps.get_model("flagpanel", "PacketVersion").objects
    versions.update(generation=F("pk"))
    corrections = apps.get_model("flagpanel", "Regrade").objects.filter(revision__origin="corrected")
    for replaces, revision in corrections.order_by("pk").values_list("replaces", "revision"):
        original = versions.get(pk=replaces)
        versions.filter(pk=revision).update(generation=original.generation)
        if original.retired_at:
            versions.filter(pk=revision, retired_at=None).update(retired_at=original.retired_at)


def title_variants(apps: Apps, schema_editor: object) -> None:
    versions = apps.get_model("flagpanel", "PacketVersion").objects
    reseeded = set(versions.filter(origin="reseeded").values_list("name", flat=True))
    for version in versions.all():
        found = VARIANT.fullmatch(version.name)
        if found and (version.name in reseeded or version.name.startswith("flag-engine-")):
            versions.filter(pk=version.pk).update(title=f"{version.title[:180]} (variant {found[1]})")


def vary_an_unused_first_cycle(apps: Apps, schema_editor: object) -> None:
    events = apps.get_model("flagpanel", "AuditEvent").objects
    first = events.filter(action="cycle.opened", summary__startswith="Opened the first cycle").values("cycle")
    invited = apps.get_model("flagpanel", "Candidate").objects.exclude(invited_at=None).values("cycle")
    exercises = apps.get_model("flagpanel", "Exercise").objects.filter(version__name="flag-engine")
    exercises.filter(cycle__in=first).exclude(cycle__in=invited).update(wants_variant=True)


def move_real_people_out_of_the_demo(apps: Apps, schema_editor: object) -> None:
    """Real staff could once add candidates to the demo, where visitors saw them. They get a real cycle."""

    def rows(model: str) -> Any:
        return apps.get_model("flagpanel", model).objects

    for demo in rows("Cycle").filter(is_demo=True):
        added = demo.events.filter(action="candidate.added", actor__is_demo=False).exclude(candidate=None)
        seated = list(demo.panel.filter(is_demo=False))
        demo.panel.remove(*seated)
        if candidates := list(added.values_list("candidate", flat=True)):
            panel = [*seated, *added.values_list("actor", flat=True)]
            cycle = _real_cycle(rows, demo, candidates)
            cycle.panel.set(panel)
            _take_from_demo_staff(rows, cycle)
    rows("Scorecard").filter(
        assignment__exercise__cycle__is_demo=True, scorer__is_demo=False, state="draft", revision=0
    ).delete()


def _real_cycle(rows: Rows, demo: Any, candidates: list[int]) -> Any:
    cycle = rows("Cycle").get(pk=demo.pk)
    cycle.pk, cycle.name, cycle.is_demo = None, "Moved out of the demo", False
    cycle.save()
    for exercise in rows("Exercise").filter(cycle=demo):
        old = exercise.pk
        exercise.pk, exercise.cycle = None, cycle
        exercise.save()
        rows("Assignment").filter(exercise=old, candidate__in=candidates).update(exercise=exercise)
        rows("Submission").filter(assignment__exercise=exercise).update(exercise=exercise)
    rows("Regraded").filter(submission__exercise__cycle=cycle).delete()  # the demo's own lists of regrades
    rows("Candidate").filter(pk__in=candidates).update(cycle=cycle)
    rows("AuditEvent").filter(candidate__in=candidates).update(cycle=cycle)
    return cycle


def _take_from_demo_staff(rows: Rows, cycle: Any) -> None:
    """What they wrote stays under their name, on an account that nobody can sign in to."""
    rows("Scorecard").filter(
        assignment__exercise__cycle=cycle, scorer__is_demo=True, state="draft", revision=0
    ).delete()
    for guest in rows("User").filter(is_demo=True):
        for model, field, to_cycle in AUTHORS:
            if theirs := rows(model).filter(**{field: guest, to_cycle: cycle}):
                about = {"name": guest.name, "is_active": False, "password": make_password(None)}
                former, _ = rows("User").get_or_create(
                    email=f"former-{guest.pk}@demo.invalid", defaults=about
                )
                theirs.update(**{field: former})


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
    """Only marks for the version that counts make an outcome. Scorers of another are asked again."""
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


def move_mail(apps: Apps, schema_editor: object) -> None:
    apps.get_model("flagpanel", "Mail").objects.update(lane="mail")


PACKET_STEPS = [rank_versions, title_variants, vary_an_unused_first_cycle]
DEMO_STEPS = [move_real_people_out_of_the_demo]
SCORECARD_STEPS = [mark_tie_breaks, supersede, recount, mark_concluded_interviews]


class Migration(migrations.Migration):
    dependencies = [("flagpanel", "0002_update_schema")]
    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (*PACKET_STEPS, *DEMO_STEPS, *SCORECARD_STEPS, move_mail)
    ]
