"""The bundled flag-engine's answers are public, so a cycle gets a fresh variant of it unless it opts out."""

from django.db import transaction
from django.db.models import Q

from flagpanel.domain import audit, packets, verifications, work
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Assignment, Cycle, Exercise, PacketVersion, Verification
from grading.errors import PacketError
from grading.flags.model import FLAGS_FILE
from grading.flags.variant import require_reseedable
from grading.packet import BUNDLED


def is_needed_for(version: PacketVersion) -> bool:
    """Whether it has the public flags. A changed rubric or brief leaves the answers as public as before."""
    if not version.packet.spec.flags:
        return False
    if version.origin == PacketVersion.Origin.BUNDLED:
        return True
    public = BUNDLED / "flag-engine" / "handout" / FLAGS_FILE
    return (version.packet.handout / FLAGS_FILE).read_bytes() == public.read_bytes()


def require_possible(exercise: Exercise) -> None:
    try:
        require_reseedable(exercise.packet)
    except PacketError as mistake:
        raise NotAllowed(
            f"No variant of “{exercise}” can be made. Mend it, or keep its public data in the settings. "
            f"{mistake}"
        ) from mistake


def verify(verification: Verification) -> None:
    """A worker's job. For a cycle that is opening, it makes the variant first and verifies that."""
    if exercise := Exercise.objects.filter(verification=verification, wants_variant=True).first():
        variant = _make(exercise)
        with transaction.atomic():
            work.write(verification, version=variant)
            # Another packet's failure may have made the cycle a draft again, and open to changes.
            if Exercise.objects.filter(pk=exercise.pk, version=exercise.version, wants_variant=True).exists():
                _adopt(exercise, variant)
        verification.version = variant
    verifications.perform(verification)


@transaction.atomic
def settle(cycle: Cycle) -> None:
    """Call before a candidate is given a way into a cycle that is open already, such as the first one.

    If work has begun, it is on the public data, and the cycle keeps that.
    """
    for exercise in cycle.exercises.filter(wants_variant=True, cycle__state=Cycle.State.OPEN):
        lock(exercise)
        if exercise.wants_variant and not exercise.is_retired and not _has_work(cycle):
            replace_now(exercise)
        else:
            cycle.exercises.filter(pk=exercise.pk).update(wants_variant=False)


def replace_now(exercise: Exercise) -> None:
    variant = _make(exercise)
    exercise.verification = verifications.queue(variant)
    exercise.save(update_fields=["verification"])
    _adopt(exercise, variant)


def _has_work(cycle: Cycle) -> bool:
    begun = Q(started_at__isnull=False) | Q(submissions__isnull=False) | Q(interview__isnull=False)
    return Assignment.objects.filter(begun, exercise__cycle=cycle).exists()


def _make(exercise: Exercise) -> PacketVersion:
    with packets.workshop() as folder:
        variant = packets.reseeded(exercise.version, folder)
        return packets.freeze(variant, PacketVersion.Origin.RESEEDED, is_demo=exercise.cycle.is_demo)


def _adopt(exercise: Exercise, variant: PacketVersion) -> None:
    exercise.source, exercise.version, exercise.wants_variant = exercise.version, variant, False
    exercise.save(update_fields=["source", "version", "wants_variant"])
    summary = f"Made the variant {variant} for this cycle, as the answers of {exercise.source} are public."
    audit.record("packet.reseeded", summary, about=exercise.cycle)
