"""Changing what an open cycle gives. Each version is an exercise of its own, with its own results."""

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import audit, guards, mail, packets
from flagpanel.domain.candidates import assignments
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Candidate, Cycle, Decision, Exercise, PacketVersion, User, Verification


def state_of(cycle: Cycle) -> guards.State:
    given = cycle.exercises.filter(stands_in_for=None)
    return {"the exercises": list(given.values_list("pk", "version")), "the state of the cycle": cycle.state}


@transaction.atomic
def add(
    cycle: Cycle,
    version: PacketVersion,
    *,
    step: int,
    scorers_needed: int,
    give_now: bool = False,
    by: User,
    seen: str | None = None,
) -> Exercise:
    """Whoever reaches the step gets it. With `give_now`, so do the undecided who are there already."""
    _lock_open(cycle, by, seen)
    if cycle.exercises.filter(version__name=version.name, replaced_at=None).exists():
        raise NotAllowed(f"“{version.title}” is in this cycle already. Swap the exercise for this version.")
    exercise = _create(cycle, version, step=step, scorers_needed=scorers_needed)
    audit.record("exercise.added", f"Added {exercise} to step {step}.", about=cycle, by=by)
    if give_now:
        there = cycle.candidates.filter(step=step, withdrawn_at=None)
        undecided = there.exclude(pk__in=Decision.objects.current().values("candidate"))
        _give_and_tell(exercise, list(undecided))
    return exercise


@transaction.atomic
def swap(old: Exercise, version: PacketVersion | None, *, by: User, seen: str | None = None) -> Exercise:
    """Puts the version, or else a fresh variant, in its place. Whoever has begun the old one finishes it."""
    _lock_open(cycle := old.cycle, by, seen)
    lock(old)
    if old.replaced_at:
        raise NotAllowed(f"“{old}” has been swapped already.")
    if version:
        new = _create(cycle, version, step=old.step, scorers_needed=old.scorers_needed)
    else:
        packets.require_variant_possible(old)
        new = packets.add_variant(old)
    if old.stands_in_for_id:  # only this variant goes, and the exercise that it stood in for stays
        new.stands_in_for_id = old.stands_in_for_id
        new.save(update_fields=["stands_in_for"])
    audit.record("exercise.replaced", f"Replaced {old} by {new}.", about=cycle, by=by)
    for outgoing in [*old.stand_ins.all(), old]:
        _hand_over(outgoing, new)
    if old.is_retired and new.is_offered:  # while it was, they could be given nothing
        _give_and_tell(new, list(cycle.candidates.filter(step=new.step, assignments=None)))
    assignments.avoid_repeats(cycle, new.assignments.all())
    return new


def _lock_open(cycle: Cycle, by: User, seen: str | None) -> None:
    access.require_manager(by)
    lock(cycle)
    guards.require_unchanged(seen, state_of(cycle))
    if not cycle.is_open:
        raise NotAllowed("The cycle is not open. A draft's exercises are picked in its settings.")


def _create(cycle: Cycle, version: PacketVersion, *, step: int, scorers_needed: int) -> Exercise:
    if version.is_retired or cycle.exercises.filter(version=version).exists():
        raise NotAllowed(f"“{version.title}” is retired, or in this cycle already.")
    namesakes = cycle.exercises.filter(version__title=version.title)
    needs_variant = packets.needs_variant(version)  # which has a title of its own
    exercise = cycle.exercises.create(
        version=version,
        step=step,
        edition=1 if needs_variant else namesakes.aggregate(last=Max("edition", default=0))["last"] + 1,
        scorers_needed=scorers_needed,
        verification=_verification_of(version),
    )
    if needs_variant:
        packets.require_variant_possible(exercise)
        packets.replace_with_variant(exercise)
    return exercise


def _verification_of(version: PacketVersion) -> Verification | None:
    """The version's last verification. Refuses one that failed, or a team's packet that has none."""
    proof = version.verifications.order_by("pk").last()
    result = proof.result if proof else ""
    if result == Verification.Result.BROKEN:
        raise NotAllowed(f"The packet of “{version.title}” failed verification. Its page says why.")
    is_ours = version.origin in (PacketVersion.Origin.BUNDLED, PacketVersion.Origin.RESEEDED)
    if result != Verification.Result.HOLDS and not is_ours:
        raise NotAllowed(f"“{version.title}” is not verified yet. Verify it under Packets, then try again.")
    return proof


def _hand_over(old: Exercise, new: Exercise) -> None:
    """Those who have not begun move, with their deadline and extra time. An exercise left unused goes."""
    list(old.assignments.select_for_update(no_key=True))  # waits for someone who is pressing Start
    unbegun = assignments.untouched(old.assignments.all())
    unbegun.exclude(candidate__assignments__exercise=new).update(exercise=new)
    unbegun.delete()
    if not (old.assignments.exists() or old.submissions.exists()):
        old.delete()
        return
    old.replaced_at, old.stands_in_for = old.replaced_at or timezone.now(), new.stands_in_for or new
    old.save(update_fields=["replaced_at", "stands_in_for"])


def _give_and_tell(exercise: Exercise, candidates: list[Candidate]) -> None:
    given = assignments.give(exercise.cycle, candidates, [exercise])
    assignments.avoid_repeats(exercise.cycle, given)
    if mail.serves(exercise.cycle):
        reached = Candidate.objects.filter(assignments__in=given.exclude(given_at=None), withdrawn_at=None)
        mail.queue_for_each(list(reached.exclude(email="")), "next-exercise")
