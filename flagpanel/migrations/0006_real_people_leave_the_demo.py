"""Real staff could once add candidates to the demo, where visitors saw them. They get a real cycle."""

from collections.abc import Callable
from typing import Any

from django.apps.registry import Apps
from django.contrib.auth.hashers import make_password
from django.db import migrations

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


def move_out(apps: Apps, schema_editor: object) -> None:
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


class Migration(migrations.Migration):
    dependencies = [("flagpanel", "0005_rank_packets")]

    operations = [migrations.RunPython(move_out, migrations.RunPython.noop)]
