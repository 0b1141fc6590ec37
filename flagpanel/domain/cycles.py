"""Making, changing, opening and closing a cycle, and changing its rubrics while it is a draft."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import audit, deadlines, exercises, guards, packets, submissions
from flagpanel.domain.candidates import assignments
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.domain.scoring import panel
from flagpanel.models import Assignment, Candidate, Cycle, Exercise, PacketVersion, User
from flagpanel.queries import lists, retention
from grading.authoring.revision import Revision, revised
from grading.text import counted, listed

LABELS = {
    "name": "the name",
    "hide_names": "whether names are hidden",
    "time_zone": "the time zone",
    "deadline": "the deadline",
    "deadline_days": "the days from an invitation",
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
    deadline_days: int | None = None
    steps: dict[PacketVersion, int] = field(default_factory=dict)  # any other is in the first

    def step_of(self, version: PacketVersion) -> int:
        return self.steps.get(version, 1)


def state_of(cycle: Cycle) -> guards.State:
    given = cycle.exercises.order_by("pk")
    return {label: getattr(cycle, name) for name, label in LABELS.items()} | {
        "the panel": sorted(cycle.panel.filter(is_active=True).values_list("pk", flat=True)),
        "the exercises": list(given.values_list("pk", "scorers_needed", "wants_variant", "step")),
        "a packet or its rubric": list(given.values_list("version", "points_note")),
        "the state of the cycle": cycle.is_draft,
    }


@transaction.atomic
def create(settings: Settings, *, by: User) -> Cycle:
    access.require_manager(by)
    cycle = Cycle.objects.create(is_demo=by.is_demo, **{name: getattr(settings, name) for name in LABELS})
    cycle.panel.set(settings.panel)
    _set_exercises(cycle, settings)
    audit.record("cycle.created", "Made the cycle.", about=cycle, by=by)
    return cycle


@transaction.atomic
def change(cycle: Cycle, settings: Settings, *, by: User, seen: str | None = None) -> None:
    access.require_manager(by)
    lock(cycle)
    guards.require_unchanged(seen, state_of(cycle))
    before = {exercise.version: exercise.scorers_needed for exercise in cycle.exercises.all()}
    if not cycle.is_draft and before.keys() != settings.scorers.keys():
        raise NotAllowed(
            "The exercises were frozen when the cycle was opened. Add or swap one on its overview."
        )
    differs = {label: getattr(cycle, name) != getattr(settings, name) for name, label in LABELS.items()}
    differs["the panel"] = set(cycle.panel.filter(is_active=True)) != set(settings.panel)
    differs["the exercises" if cycle.is_draft else "the number of scorers"] = before != settings.scorers
    varied = {exercise.version for exercise in cycle.exercises.filter(wants_variant=True)}
    differs["whether it gets a variant"] = cycle.is_draft and any(
        (version in varied) != _wants_variant(version, settings)
        for version in before.keys() & settings.scorers
    )
    differs["the steps"] = cycle.is_draft and any(
        step != settings.step_of(version)
        for version, step in _steps(cycle).items()
        if version in settings.scorers
    )
    differs["a retired exercise"] = bool(settings.replacements)
    if not (changed := [label for label in differs if differs[label]]):
        return
    _require_nobody_erased(cycle, settings.retention_days)
    if cycle.deadline and settings.deadline_days:
        deadlines.keep_date(cycle)
    for name in LABELS:
        setattr(cycle, name, getattr(settings, name))
    cycle.save()
    # Someone who is deactivated is not on offer, but has their seat again if they come back.
    cycle.panel.set([*settings.panel, *cycle.panel.filter(is_active=False)])
    _set_exercises(cycle, settings)
    for retired, version in settings.replacements.items():
        exercises.swap(retired, version, by=by)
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
    before = _steps(cycle)
    for version, needed in settings.scorers.items():
        in_a_draft = {"wants_variant": _wants_variant(version, settings), "step": settings.step_of(version)}
        cycle.exercises.update_or_create(
            version=version, defaults={"scorers_needed": needed, **(in_a_draft if cycle.is_draft else {})}
        )
    if moved := [version for version, step in _steps(cycle).items() if before.get(version) != step]:
        _deal_again(cycle, moved)


def _steps(cycle: Cycle) -> dict[PacketVersion, int]:
    return {exercise.version: exercise.step for exercise in cycle.exercises.select_related("version")}


def _deal_again(draft: Cycle, versions: list[PacketVersion]) -> None:
    """The draft's candidates get those of these that are now in the first step, and lose the others."""
    draft.candidates.update(step=1)
    changed = draft.exercises.filter(version__in=versions)
    assignments.untouched(Assignment.objects.filter(exercise__in=changed.filter(step__gt=1))).delete()
    assignments.give(draft, list(draft.candidates.all()), changed.filter(step=1))


def _require_nobody_erased(cycle: Cycle, days: int) -> None:
    """Fewer days can make an erasure due at once, which nobody should learn afterwards."""
    if cycle.keeps_until_closed or days >= cycle.retention_days:
        return
    if going := retention.quiet_for(cycle, days):
        raise NotAllowed(
            f"Keeping data for {counted(days, 'day')} would erase {counted(len(going), 'candidate')} now. "
            "Change it under “See who would be erased”, which lists them first."
        )


def retention_state(cycle: Cycle, days: int, going: Iterable[Candidate]) -> guards.State:
    return {
        "how long data is kept": (cycle.retention_from, cycle.retention_days, days),
        "the list of those who would be erased": sorted(each.pk for each in going),
    }


@transaction.atomic
def count_retention_from_activity(cycle: Cycle, days: int, *, by: User, seen: str) -> int:
    """Only for a manager who has `seen` exactly who would go. Returns how many the workers will now erase."""
    access.require_manager(by)
    lock(cycle)
    going = retention.quiet_for(cycle, days)
    guards.require_unchanged(seen or "nothing", retention_state(cycle, days, going))
    cycle.retention_from, cycle.retention_days = Cycle.RetentionFrom.ACTIVITY, days
    cycle.save(update_fields=["retention_from", "retention_days"])
    summary = (
        f"Set data to be kept for {counted(days, 'day')} from each candidate's decision or last activity, "
        f"having seen that {counted(len(going), 'candidate')} would be erased."
    )
    audit.record("cycle.retention-changed", summary, about=cycle, by=by)
    return len(going)


def _lacking_a_note(cycle: Cycle) -> list[Exercise]:
    return [
        each
        for each in cycle.exercises.all()
        if not each.points_note and lists.last_use_with_other_rubric(each)
    ]


@transaction.atomic
def begin_opening(cycle: Cycle, *, by: User, seen: str | None = None) -> None:
    """Queues a verification of every packet. The cycle opens when the last one passes."""
    _lock_in(cycle, Cycle.State.DRAFT, by, seen)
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
    assignments.avoid_repeats(cycle, Assignment.objects.filter(exercise__cycle=cycle))
    audit.record(
        "cycle.opening", "Asked to open the cycle, once its packets are verified.", about=cycle, by=by
    )


@transaction.atomic
def close(cycle: Cycle, *, by: User, seen: str | None = None) -> None:
    _lock_in(cycle, Cycle.State.OPEN, by, seen)
    cycle.state, cycle.closed_at = Cycle.State.CLOSED, timezone.now()
    cycle.save()
    audit.record("cycle.closed", "Closed the cycle.", about=cycle, by=by)


@transaction.atomic
def reopen(cycle: Cycle, *, by: User, seen: str | None = None) -> None:
    _lock_in(cycle, Cycle.State.CLOSED, by, seen)
    cycle.state, cycle.closed_at = Cycle.State.OPEN, None
    cycle.save()
    deadlines.begin_all(cycle)
    audit.record("cycle.reopened", "Opened the cycle again, with the same packets.", about=cycle, by=by)


@transaction.atomic
def discard(cycle: Cycle, *, by: User, seen: str | None = None) -> None:
    _lock_in(cycle, Cycle.State.DRAFT, by, seen)
    if cycle.candidates.exists():
        raise NotAllowed("This draft has candidates. Erase them first.")
    cycle.delete()
    audit.record("cycle.discarded", "Discarded a draft cycle.", about=None, by=by)


def _lock_in(cycle: Cycle, expected: Cycle.State, by: User, seen: str | None) -> None:
    access.require_manager(by)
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
