"""Candidates with their results, as one manager may see them.

Every list, page and download takes its marks from here, so this is where they are withheld.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from flagpanel import access
from flagpanel.models import Assignment, Candidate, Cycle, Decision, Exercise, Scorecard, Standing, User
from flagpanel.models.decisions import Ground
from flagpanel.queries import stages
from flagpanel.queries.stages import Stage
from grading.packet.outcome import BROKE_DATA_RULE


@dataclass
class Result:
    assignment: Assignment
    stage: Stage
    cards: list[Scorecard] = field(default_factory=list)  # for the version that counts, unless withheld
    superseded: list[Scorecard] = field(default_factory=list)  # for other versions; in no outcome
    awaited: list[User] = field(default_factory=list)
    standing: Standing | None = None
    withheld: bool = False  # the reader still owes their own scorecard

    @property
    def exercise(self) -> Exercise:
        return self.assignment.exercise

    @property
    def outcome(self) -> str:
        """Empty while the scorers disagree, or too few of them have spoken."""
        enough = self.standing and self.standing.cards >= self.exercise.scorers_needed
        return self.standing.outcome if self.standing and enough else ""

    @property
    def reasons_to_fail(self) -> list[str]:
        """Why a scorecard is a fail although its total reaches the pass mark."""
        rubric, reasons = self.exercise.spec.rubric, []
        for card in self.cards:
            if card.outcome == card.Outcome.FAIL and (card.total or 0) >= rubric.pass_mark:
                breaches = [
                    miss for miss in rubric.misses if miss.kind == "process" and miss.id in card.misses
                ]
                named = [f"Broke a rule that they agreed to: “{miss.title}”." for miss in breaches]
                reasons += named if card.why == BROKE_DATA_RULE else [card.why]
        return list(dict.fromkeys(filter(None, reasons)))

    @property
    def is_scored(self) -> bool:
        return self.stage == Stage.READY_TO_DECIDE and self.assignment.submission_id is not None

    @property
    def is_graded_on_another_version(self) -> bool:
        run = self.assignment.run
        return run is not None and run.version_id != self.exercise.version_id


@dataclass
class Row:
    candidate: Candidate
    stage: Stage
    cells: list[Result | None]  # one for each exercise, in order
    decision: Decision | None = None  # the latest at their step, unless withheld

    @property
    def results(self) -> list[Result]:
        return [cell for cell in self.cells if cell]

    @property
    def by_exercise(self) -> dict[int, Result]:
        return {result.exercise.pk: result for result in self.results}

    @property
    def withheld(self) -> bool:
        return any(result.withheld for result in self.results)

    @property
    def has_just_advanced(self) -> bool:
        """They have been given a later step, and have not begun it."""
        is_on_a_later_step = any(result.exercise.step < self.candidate.step for result in self.results)
        return is_on_a_later_step and self.stage == Stage.INVITED

    @property
    def has_work_since_decision(self) -> bool:
        sent = (result.assignment.submission for result in self.results)
        return any(each and self.decision and each.created_at > self.decision.created_at for each in sent)


def exercises_of(cycle: Cycle) -> list[Exercise]:
    return list(cycle.exercises.select_related("version"))


def row_of(user: User, candidate: Candidate) -> Row:
    return rows(user, candidate.cycle, exercises_of(candidate.cycle), [candidate.pk])[0]


def rows(user: User, cycle: Cycle, exercises: list[Exercise], candidate_ids: Sequence[int]) -> list[Row]:
    """In the order given, and in the same number of queries for any number of candidates."""
    results = _results(user, exercises, candidate_ids)
    decisions = Decision.objects.current() if access.sees_work(user) else Decision.objects.none()
    decisions = decisions.filter(candidate__in=candidate_ids).select_related("made_by")
    latest = {decision.candidate_id: decision for decision in decisions.order_by("pk")}
    found = {}
    listed = Candidate.objects.filter(pk__in=candidate_ids)
    for candidate in listed.annotate(stage=stages.of_candidate(user)):
        candidate.cycle = cycle
        cells = [results[candidate.pk].get(exercise.pk) for exercise in exercises]
        found[candidate.pk] = Row(candidate, Stage(candidate.stage), cells)
        if not found[candidate.pk].withheld:  # a decision tells how the marks fell
            found[candidate.pk].decision = latest.get(candidate.pk)
    return [found[pk] for pk in candidate_ids if pk in found]


def _results(
    user: User, exercises: list[Exercise], candidate_ids: Sequence[int]
) -> dict[int, dict[int, Result]]:
    exercise_by_id = {exercise.pk: exercise for exercise in exercises}
    assignments = _light(Assignment.objects.filter(candidate__in=candidate_ids))
    by_candidate: dict[int, dict[int, Result]] = defaultdict(dict)
    by_assignment = {}
    for assignment in assignments.annotate(stage=stages.of_assignment(user)):
        assignment.exercise = exercise_by_id[assignment.exercise_id]
        by_assignment[assignment.pk] = result = Result(assignment, Stage(assignment.stage))
        by_candidate[assignment.candidate_id][assignment.exercise_id] = result
    if access.sees_work(user):
        _add_marks(user, by_assignment)
    return by_candidate


def _light(assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
    heavy = ["run__report_json", "run__setup_json", "submission__history", "submission__notices"]
    related = assignments.select_related("submission", "run__repair_search", "interview", "booking")
    return related.defer(*heavy, "run__repair_search__report_json")


def _add_marks(user: User, results: dict[int, Result]) -> None:
    ids = list(results)
    for standing in access.standings(user).filter(pk__in=ids):
        results[standing.pk].standing = standing
    given = access.marks_for_any_version(user).filter(assignment__in=ids)
    for card in given.select_related("scorer").order_by("pk"):
        result = results[card.assignment_id]
        (result.cards if card.is_submitted else result.superseded).append(card)
    awaited = Scorecard.objects.awaited().filter(assignment__in=ids)
    for card in awaited.select_related("scorer").only("assignment", "scorer").order_by("pk"):
        results[card.assignment_id].awaited.append(card.scorer)
    for pk in access.owed_scorecards(user).filter(assignment__in=ids).values_list("assignment", flat=True):
        results[pk].withheld = True


def grounds_for(candidate: Candidate) -> list[Ground]:
    cards = Scorecard.objects.filter(assignment__candidate=candidate, state=Scorecard.State.SUBMITTED)
    cards = cards.select_related("assignment__exercise__version", "scorer", "submission")
    return [_ground(card) for card in cards.order_by("assignment__exercise", "pk")]


def _ground(card: Scorecard) -> Ground:
    exercise = card.assignment.exercise
    return Ground(
        scorecard=card.pk,
        exercise=str(exercise),
        version=card.submission.number if card.submission else None,
        scorer=card.scorer.name,
        marks=card.marks,
        misses=card.misses,
        total=card.total,
        out_of=exercise.spec.rubric.points,
        outcome=card.outcome,
    )


def overview(user: User, candidate: Candidate) -> dict[str, Any]:
    row = row_of(user, candidate)
    context = {"cycle": candidate.cycle, "row": row}
    if row.withheld:
        return context
    return context | {
        "decisions": list(candidate.decisions.select_related("made_by").order_by("-pk")),
        "scorecards_changed": row.decision and row.decision.grounds != grounds_for(candidate),
        "unfinished": [result for result in row.results if not result.is_scored],
    }
