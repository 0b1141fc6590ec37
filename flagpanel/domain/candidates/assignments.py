"""Giving exercises to candidates: step by step, and never one that they had in another cycle."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import product

from django.db.models import QuerySet

from flagpanel.domain import audit, deadlines, mail, packets
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Assignment, Candidate, Cycle, Exercise, User
from flagpanel.queries import returning, steps


def untouched(assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
    unbooked = assignments.exclude(booking__isnull=False, booking__cancelled_at=None)
    return unbooked.filter(started_at=None, submissions=None, scorecards=None, interview=None)


def give(
    cycle: Cycle, candidates: Collection[Candidate], exercises: Iterable[Exercise]
) -> QuerySet[Assignment]:
    """Returns the new assignments. Whoever has an exercise already, or one in its place, gets no second."""
    theirs = Assignment.objects.filter(candidate__in=candidates)
    rows = theirs.values_list("candidate", "exercise", "exercise__stands_in_for")
    held = {(candidate, original or exercise) for candidate, exercise, original in rows}
    made = Assignment.objects.bulk_create(
        Assignment(candidate=candidate, exercise=exercise)
        for candidate, exercise in product(candidates, exercises)
        if (candidate.pk, exercise.stands_in_for_id or exercise.pk) not in held
    )
    given = Assignment.objects.filter(pk__in=[each.pk for each in made])
    deadlines.begin(cycle, given)
    return given


def avoid_repeats(cycle: Cycle, assignments: QuerySet[Assignment], *, may_repeat: bool = False) -> None:
    """Moves whoever had one of these in another cycle to a variant that is new to them.

    Where no variant can be made they lose the exercise, unless a manager has said that they `may_repeat` it.
    A draft waits until it is opened, as its packets can still change.
    """
    if cycle.is_draft:
        return
    by_exercise = defaultdict(list)
    for assignment in untouched(assignments).select_related("candidate__cycle", "exercise__version"):
        by_exercise[assignment.exercise].append(assignment)
    for exercise, given in by_exercise.items():
        if exercise.wants_variant:  # its data is yet to be made
            continue
        can_vary = packets.can_vary(exercise.version)
        emails = [each.candidate.email for each in given]
        had = returning.packets_had(cycle, emails, opened_only=not can_vary)
        for assignment in (each for each in given if exercise.version.name in had[each.candidate.email]):
            if can_vary:
                _move_to_a_variant(assignment, had[assignment.candidate.email])
            elif not may_repeat:
                assignment.delete()
                summary = f"Left out {exercise}, which they had in another cycle."
                audit.record("assignment.left-out", summary, about=assignment.candidate)


def _move_to_a_variant(assignment: Assignment, had: set[str]) -> None:
    """All who apply again share one variant, so that they can be compared with each other."""
    original = assignment.exercise.stands_in_for or assignment.exercise
    lock(original)  # or two of them at once would each get one
    current = original.stand_ins.filter(replaced_at=None, version__retired_at=None)
    variant = current.exclude(version__name__in=had).first()
    assignment.exercise = variant or packets.add_variant(original, stands_in_for=original)
    assignment.save(update_fields=["exercise"])
    summary = f"Gave them {assignment.exercise}, as they had {original} in another cycle."
    audit.record("assignment.varied", summary, about=assignment.candidate)


def advance(candidate: Candidate, *, by: User) -> None:
    """Gives them the next step's exercises, if there is one to give. The caller holds their lock."""
    if not (step := steps.after(candidate)):
        return
    if not (exercises := steps.exercises_at(candidate.cycle, step)):
        raise NotAllowed(f"Every packet of step {step} is retired. Replace one in the cycle first.")
    candidate.step = step
    candidate.save(update_fields=["step"])
    avoid_repeats(candidate.cycle, give(candidate.cycle, [candidate], exercises))
    audit.record("candidate.advanced", f"Moved on to step {step}.", about=candidate, by=by)
    if candidate.invited_at and candidate.assignments.filter(exercise__step=step).exists():
        mail.queue(candidate, "next-exercise")
