"""A cycle's steps: which exercises each gives, and which comes next for a candidate."""

from django.db.models import Min, QuerySet

from flagpanel.models import Candidate, Cycle, Exercise
from flagpanel.queries import lists


def of(cycle: Cycle) -> list[int]:
    return sorted(set(cycle.exercises.values_list("step", flat=True)))


def first(cycle: Cycle) -> int:
    return min(of(cycle), default=1)


def after(candidate: Candidate) -> int | None:
    """The step that advancing them would give. None after the last, and when they could not take it."""
    if candidate.withdrawn_at or not candidate.cycle.is_open:
        return None
    later = candidate.cycle.exercises.filter(step__gt=candidate.step)
    step: int | None = later.aggregate(next=Min("step"))["next"]
    return step


def exercises_at(cycle: Cycle, step: int) -> QuerySet[Exercise]:
    return lists.offered_exercises(cycle).filter(step=step)


def next_exercises(candidate: Candidate) -> list[Exercise]:
    step = after(candidate)
    return list(exercises_at(candidate.cycle, step)) if step else []


def choices_for(candidate: Candidate) -> QuerySet[Exercise]:
    """Their own exercises, and those on offer up to their step in whose place they have no other."""
    own = Exercise.objects.filter(assignments__candidate=candidate)
    covered = own.exclude(stands_in_for=None).values("stands_in_for")
    offered = (
        lists.offered_exercises(candidate.cycle).filter(step__lte=candidate.step).exclude(pk__in=covered)
    )
    kept = [each.pk for each in own if not each.is_retired]
    return candidate.cycle.exercises.filter(pk__in=[*kept, *offered.values_list("pk", flat=True)])
