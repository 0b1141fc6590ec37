"""The rules for which stage a candidate is at, as if no dispute were known."""

from collections.abc import Sequence
from datetime import datetime

from flagpanel.models import Assignment, Candidate, Cycle, Stage, Standing
from flagpanel.models.candidates import GRACE
from grading.report import Verdict

NOT_GRADED = [Verdict.NEEDS_SETUP, Verdict.ERROR]


def of_candidate(candidate: Candidate, current: dict[Assignment, Stage], *, is_decided: bool) -> Stage:
    """`current` holds the stage of each assignment at the step that they have reached."""
    if candidate.withdrawn_at:
        return Stage.WITHDRAWN
    if is_decided:
        return Stage.DECIDED
    return max(current.values()) if any(map(is_begun, current)) else Stage.INVITED


def of_assignment(assignment: Assignment, now: datetime, *, awaits_a_scorer: bool) -> Stage:
    """One that waits for its candidate counts as started. Past its deadline, it holds up no decision."""
    if not assignment.submission_id:
        lapse = _lapses_at(assignment)
        is_over = assignment.exercise.cycle.state == Cycle.State.CLOSED or (lapse and lapse < now)
        return Stage.READY_TO_DECIDE if is_over else Stage.STARTED
    if assignment.awaits_choice:
        return Stage.BLOCKED
    if not awaits_a_scorer:
        return Stage.READY_TO_DECIDE if has_enough_marks(assignment) else Stage.BLOCKED
    if assignment.run and assignment.run.verdict in NOT_GRADED:
        return Stage.BLOCKED
    return Stage.BEING_SCORED if standing_of(assignment) else Stage.SUBMITTED


def good_until(assignments: Sequence[Assignment], now: datetime) -> datetime | None:
    """When time alone next changes the stage of one of them."""
    return min((lapse for lapse in map(_lapses_at, assignments) if lapse and lapse >= now), default=None)


def _lapses_at(assignment: Assignment) -> datetime | None:
    is_for_an_interviewer = _is_held_live(assignment) or assignment.is_booked
    if assignment.submission_id or is_for_an_interviewer or not assignment.deadline:
        return None
    return assignment.deadline + GRACE


def is_begun(assignment: Assignment) -> bool:
    return bool(assignment.started_at or assignment.submission_id) or _is_held_live(assignment)


def _is_held_live(assignment: Assignment) -> bool:
    return hasattr(assignment, "interview")


def is_current(assignment: Assignment) -> bool:
    return assignment.exercise.step >= assignment.candidate.step


def standing_of(assignment: Assignment) -> Standing | None:
    return getattr(assignment, "standing", None)


def has_enough_marks(assignment: Assignment) -> bool:
    standing = standing_of(assignment)
    return standing is not None and standing.cards >= assignment.exercise.scorers_needed
