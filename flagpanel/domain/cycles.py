"""Making, changing, opening and closing a cycle, and changing its rubrics while it is a draft."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, candidates, guards, packets, submissions
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.domain.scoring import panel
from flagpanel.models import Assignment, Cycle, Exercise, PacketVersion, User, Verification
from flagpanel.queries import lists
from grading.authoring.revision import Revision, revised
from grading.text import listed

LABELS = {
    "name": "the name",
    "hide_names": "whether names are hidden",
    "time_zone": "the time zone",
    "deadline": "the deadline",
    "retention_days": "how long data is kept",
}


@dataclass(frozen=True)
class Settings:
    name: str
    scorers: dict[PacketVersion, int]  # the exercises, and how many scorers each needs
    panel: list[User]
    hide_names: bool = False
    time_zone: str = "UTC"
    deadline: datetime | None = None
    retention_days: int = 180
    kept_public: frozenset[PacketVersion] = frozenset()  # used as they are, in place of a fresh variant
    replacements: dict[Exercise, PacketVersion] = field(default_factory=dict)  # for retired ones, once open


def state_of(cycle: Cycle) -> guards.State:
    exercises = cycle.exercises.order_by("pk")
    return {label: getattr(cycle, name) for name, label in LABELS.items()} | {
        "the panel": sorted(cycle.panel.filter(is_active=True).values_list("pk", flat=True)),
        "the exercises": list(exercises.values_list("pk", "scorers_needed", "wants_variant")),
        "a packet or its rubric": list(exercises.values_list("version", "points_note")),
        "the state of the cycle": cycle.is_draft,
    }


@transaction.atomic
def create(settings: Settings, *, by: User) -> Cycle:
    cycle = Cycle.objects.create(is_demo=by.is_demo, **{name: getattr(settings, name) for name in LABELS})
    cycle.panel.set(settings.panel)
    _set_exercises(cycle, settings)
    audit.record("cycle.created", "Made the cycle.", about=cycle, by=by)
    return cycle


@transaction.atomic
def change(cycle: Cycle, settings: Settings, *, by: User, seen: str | None = None) -> None:
    lock(cycle)
    guards.require_unchanged(seen, state_of(cycle))
    before = {exercise.version: exercise.scorers_needed for exercise in cycle.exercises.all()}
    if not cycle.is_draft and before.keys() != settings.scorers.keys():
        raise NotAllowed("The exercises were frozen when the cycle was opened.")
    differs = {label: getattr(cycle, name) != getattr(settings, name) for name, label in LABELS.items()}
    differs["the panel"] = set(cycle.panel.filter(is_active=True)) != set(settings.panel)
    differs["the exercises" if cycle.is_draft else "the number of scorers"] = before != settings.scorers
    varied = {exercise.version for exercise in cycle.exercises.filter(wants_variant=True)}
    differs["whether it gets a variant"] = cycle.is_draft and any(
        (version in varied) != _wants_variant(version, settings)
        for version in before.keys() & settings.scorers
    )
    differs["a retired exercise"] = bool(settings.replacements)
    if not (changed := [label for label in differs if differs[label]]):
        return
    for name in LABELS:
        setattr(cycle, name, getattr(settings, name))
    cycle.save()
    # Someone who is deactivated is not on offer, but has their seat again if they come back.
    cycle.panel.set([*settings.panel, *cycle.panel.filter(is_active=False)])
    _set_exercises(cycle, settings)
    for retired, version in settings.replacements.items():
        _replace(retired, version, by)
    panel.rebalance(cycle)
    audit.record("cycle.changed", f"Changed {listed(changed)}.", about=cycle, by=by)
    if LABELS["deadline"] in changed:
        for assignment in Assignment.objects.filter(exercise__cycle=cycle, submissions__late=True).distinct():
            lock(assignment)
            submissions.clear_late_labels(assignment)


def _wants_variant(version: PacketVersion, settings: Settings) -> bool:
    return version not in settings.kept_public and packets.needs_variant(version)


def _set_exercises(cycle: Cycle, settings: Settings) -> None:
    cycle.exercises.exclude(version__in=settings.scorers).delete()
    for version, needed in settings.scorers.items():
        variant = {"wants_variant": _wants_variant(version, settings)} if cycle.is_draft else {}
        exercise, is_new = cycle.exercises.update_or_create(
            version=version, defaults={"scorers_needed": needed, **variant}
        )
        if is_new:
            Assignment.objects.bulk_create(
                Assignment(candidate=candidate, exercise=exercise) for candidate in cycle.candidates.all()
            )


def _replace(retired: Exercise, version: PacketVersion, by: User) -> None:
    """Adds the version as an exercise, and moves to it whoever has not begun the retired one."""
    lock(retired)
    cycle = retired.cycle
    if not (cycle.is_open and retired.is_retired):
        raise NotAllowed("Only a retired exercise of an open cycle can be replaced.")
    if version.is_retired or cycle.exercises.filter(version=version).exists():
        raise NotAllowed(f"“{version.title}” is retired, or in this cycle already.")
    exercise = cycle.exercises.create(
        version=version, scorers_needed=retired.scorers_needed, verification=_verification_of(version)
    )
    if packets.needs_variant(version):
        packets.replace_with_variant(exercise)
    candidates.untouched(retired.assignments.all()).update(exercise=exercise)
    Assignment.objects.bulk_create(
        Assignment(candidate=idle, exercise=exercise) for idle in cycle.candidates.filter(assignments=None)
    )
    audit.record("exercise.replaced", f"Replaced {retired} by {exercise}.", about=cycle, by=by)
    if not (retired.assignments.exists() or retired.submissions.exists()):
        retired.delete()


def _verification_of(version: PacketVersion) -> Verification | None:
    """The version's last verification. Refuses one that failed, or a team's packet that has none."""
    proof = version.verifications.order_by("pk").last()
    result = proof.result if proof else ""
    if result == Verification.Result.BROKEN:
        raise NotAllowed(f"The packet of “{version.title}” failed verification. Its page says why.")
    is_ours = version.origin in (PacketVersion.Origin.BUNDLED, PacketVersion.Origin.RESEEDED)
    if result != Verification.Result.HOLDS and not is_ours:
        raise NotAllowed(f"“{version.title}” is not verified yet. Verify it under Packets, then save again.")
    return proof


def _lacking_a_note(cycle: Cycle) -> list[Exercise]:
    return [
        each
        for each in cycle.exercises.all()
        if not each.points_note and lists.last_use_with_other_rubric(each)
    ]


@transaction.atomic
def begin_opening(cycle: Cycle, *, by: User, seen: str | None = None) -> None:
    """Queues a verification of every packet. The cycle opens when the last one passes."""
    _lock_in(cycle, Cycle.State.DRAFT, seen)
    if not cycle.exercises.exists():
        raise NotAllowed("Pick at least one exercise first.")
    if retired := [f"“{exercise}”" for exercise in cycle.exercises.all() if exercise.is_retired]:
        raise NotAllowed(f"The packet of {listed(retired)} has been retired. Pick another in the settings.")
    if unexplained := [f"“{exercise}”" for exercise in _lacking_a_note(cycle)]:
        raise NotAllowed(
            f"The rubric of {listed(unexplained)} has changed since its last use. Write a note on why."
        )
    for exercise in cycle.exercises.all():
        if lists.outdated_rubric_in_brief(exercise):
            raise NotAllowed(
                f"The brief of “{exercise}” gives other points than its rubric. "
                "“Change the points” updates it."
            )
        if exercise.wants_variant:
            packets.require_variant_possible(exercise)
        exercise.verification = packets.queue_verification(exercise.version)
        exercise.save(update_fields=["verification"])
    cycle.state, cycle.why_not_opened = Cycle.State.OPENING, ""
    cycle.save()
    audit.record(
        "cycle.opening", "Asked to open the cycle, once its packets are verified.", about=cycle, by=by
    )


@transaction.atomic
def close(cycle: Cycle, *, by: User, seen: str | None = None) -> None:
    _lock_in(cycle, Cycle.State.OPEN, seen)
    cycle.state, cycle.closed_at = Cycle.State.CLOSED, timezone.now()
    cycle.save()
    audit.record("cycle.closed", "Closed the cycle.", about=cycle, by=by)


@transaction.atomic
def reopen(cycle: Cycle, *, by: User, seen: str | None = None) -> None:
    _lock_in(cycle, Cycle.State.CLOSED, seen)
    cycle.state, cycle.closed_at = Cycle.State.OPEN, None
    cycle.save()
    audit.record("cycle.reopened", "Opened the cycle again, with the same packets.", about=cycle, by=by)


@transaction.atomic
def discard(cycle: Cycle, *, by: User, seen: str | None = None) -> None:
    _lock_in(cycle, Cycle.State.DRAFT, seen)
    if cycle.candidates.exists():
        raise NotAllowed("This draft has candidates. Erase them first.")
    cycle.delete()
    audit.record("cycle.discarded", "Discarded a draft cycle.", about=None, by=by)


def _lock_in(cycle: Cycle, expected: Cycle.State, seen: str | None) -> None:
    lock(cycle)
    if cycle.state != expected:
        raise NotAllowed(
            f"The cycle is no longer {'a draft' if expected == Cycle.State.DRAFT else expected}."
        )
    guards.require_unchanged(seen, state_of(cycle))


def rubric_state(exercise: Exercise) -> guards.State:
    return {"the rubric": exercise.version_id, "its note": exercise.points_note}


@transaction.atomic
def revise_rubric(
    exercise: Exercise, revision: Revision, note: str, *, by: User, seen: str | None = None
) -> None:
    """Makes another version of the packet, so the cycles that used this one keep their points."""
    lock(cycle := exercise.cycle)
    if not cycle.is_draft:
        raise NotAllowed(
            "Points change only between cycles. Make the change in the next one, while it is a draft."
        )
    if not cycle.exercises.filter(pk=exercise.pk).exists():
        raise NotAllowed("This exercise has been taken out of the cycle.")
    exercise.refresh_from_db()
    guards.require_unchanged(seen, rubric_state(exercise))
    packet = exercise.packet
    if (revision.rubric, revision.brief, revision.guide) != (packet.spec.rubric, packet.brief, packet.guide):
        with packets.scratch_folder() as folder:
            copy = revised(packet, revision, folder)
            exercise.version = packets.freeze(
                copy, PacketVersion.Origin.EDITED, is_demo=cycle.is_demo, original=exercise.version
            )
    exercise.points_note = note
    exercise.save()
    audit.record(
        "rubric.changed", f"Changed the rubric of {exercise}, or its note.", about=cycle, by=by, note=note
    )
