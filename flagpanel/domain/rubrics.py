"""Points change only between cycles, and only with a note that the next cycle displays."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, packets, stale
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Exercise, PacketVersion, User
from grading.revision import Revision, revised


def changed_since(exercise: Exercise) -> Exercise | None:
    """The packet's last use before this one, if its rubric was another."""
    cycle = exercise.cycle
    earlier = Exercise.objects.filter(
        version__name=exercise.version.name,
        cycle__is_demo=cycle.is_demo,
        cycle__opened_at__lt=cycle.opened_at or timezone.now(),
    )
    last = earlier.select_related("cycle", "version").order_by("cycle__opened_at").last()
    return last if last and last.spec.rubric != exercise.spec.rubric else None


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
            exercise.version = packets.freeze(copy, PacketVersion.Origin.EDITED, is_demo=cycle.is_demo)
    exercise.points_note = note
    exercise.save()
    audit.record(
        "rubric.changed", f"Changed the rubric of {exercise}, or its note.", about=cycle, by=by, note=note
    )
