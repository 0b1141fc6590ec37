"""Points change only between cycles, and only with a note that the next cycle displays."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from flagpanel.domain import audit, packets, stale
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Exercise, PacketVersion, User
from grading.revision import Revision, numbers_of, revised, with_new_points
from grading.rubric import Rubric


def changed_since(exercise: Exercise) -> Exercise | None:
    """The packet's last use before this one, if its rubric was another."""
    cycle, name = exercise.cycle, (exercise.source or exercise.version).name
    earlier = Exercise.objects.filter(
        Q(version__name=name) | Q(source__name=name),
        cycle__is_demo=cycle.is_demo,
        cycle__opened_at__lt=cycle.opened_at or timezone.now(),
    )
    last = earlier.select_related("cycle", "version").order_by("cycle__opened_at").last()
    return last if last and last.spec.rubric != exercise.spec.rubric else None


def left_in_the_brief(exercise: Exercise) -> Rubric | None:
    """An earlier version's rubric, if its points were others and the brief has not followed the change."""
    packet, version = exercise.packet, exercise.version
    for earlier in PacketVersion.objects.filter(name=version.name, pk__lt=version.pk).order_by("-pk"):
        old = earlier.packet.spec.rubric
        if numbers_of(old) != numbers_of(packet.spec.rubric):
            return old if with_new_points(packet.brief, old, packet.spec.rubric) != packet.brief else None
    return None


def state_of(exercise: Exercise) -> stale.State:
    return {"the rubric": exercise.version_id, "its note": exercise.points_note}


@transaction.atomic
def revise(exercise: Exercise, revision: Revision, note: str, *, by: User, seen: str | None = None) -> None:
    """Makes another version of the packet, so the cycles that used this one keep their points."""
    lock(cycle := exercise.cycle)
    if not cycle.is_draft:
        raise NotAllowed(
            "Points change only between cycles. Make the change in the next one, while it is a draft."
        )
    if not cycle.exercises.filter(pk=exercise.pk).exists():
        raise NotAllowed("This exercise has been taken out of the cycle.")
    exercise.refresh_from_db()
    stale.require(seen, state_of(exercise))
    packet = exercise.packet
    if (revision.rubric, revision.brief, revision.guide) != (packet.spec.rubric, packet.brief, packet.guide):
        with TemporaryDirectory(prefix="flagpanel-rubric-") as scratch:
            copy = revised(packet, revision, Path(scratch, "packet"))
            exercise.version = packets.freeze(
                copy, PacketVersion.Origin.EDITED, is_demo=cycle.is_demo, original=exercise.version
            )
    exercise.points_note = note
    exercise.save()
    audit.record(
        "rubric.changed", f"Changed the rubric of {exercise}, or its note.", about=cycle, by=by, note=note
    )
