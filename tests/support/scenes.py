"""Short ways to set a scene, and to address its pages."""

from dataclasses import replace

from django.urls import reverse

from flagpanel.domain import cycles
from flagpanel.models import Cycle
from grading.authoring.revision import Revision
from tests.support import factories, scoring


def at(route, *rows):
    return reverse(route, args=[getattr(row, "pk", row) for row in rows])


def change(cycle, by, **changes):
    cycle = Cycle.objects.get(pk=cycle.pk)
    scorers = {each.version: each.scorers_needed for each in cycle.exercises.all()}
    as_it_is = cycles.Settings(cycle.name, scorers, list(cycle.panel.all()))
    cycles.change(cycle, replace(as_it_is, **changes), by=by)


def change_rubric(cycle, by):
    packet = (exercise := cycle.exercises.earliest("pk")).packet
    revision = Revision(packet.spec.rubric, packet.brief, f"{packet.guide}\nOne more line.", {})
    cycles.revise_rubric(exercise, revision, "A newer note", by=by)


def draft_cycle(me, *packets):
    return factories.cycle(*packets, panel=[me], state="draft", opened_at=None)


def to_score(me, *others, **about):
    return scoring.submitted(factories.cycle(panel=[me, *others], scorers_needed=1, **about))


def someone():
    return factories.candidate(factories.cycle())
