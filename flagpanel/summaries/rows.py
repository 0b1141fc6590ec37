"""Working out candidates' summaries from the tables that they summarise. Nothing here is stored."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Prefetch, QuerySet
from django.utils import timezone

from flagpanel import names
from flagpanel.models import (
    Assignment,
    AssignmentSummary,
    Candidate,
    CandidateSummary,
    Decision,
    Exercise,
    Scorecard,
    Stage,
    Standing,
    Wait,
)
from flagpanel.summaries import counts, stages

LONGEST_SORT_NAME = 200  # folding can lengthen a name past what PostgreSQL will index
HEAVY = [
    *("run__report_json", "run__setup_json", "run__summary"),
    *("submission__history", "submission__history_search_json", "submission__notices"),
]

Cards = dict[int, list[Scorecard]]  # by assignment id


@dataclass
class Rows:
    candidates: list[CandidateSummary] = field(default_factory=list)
    assignments: list[AssignmentSummary] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)


def of(candidate_ids: Collection[int]) -> Rows:
    """The rows for those who still exist, in the same few queries for any number of them."""
    now, rows = timezone.now(), Rows()
    theirs = Scorecard.objects.filter(assignment__candidate__in=candidate_ids)
    awaited, handed_in = _by_assignment(theirs.awaited()), _by_assignment(theirs.exclude(submitted_at=None))
    decisions = Decision.objects.current().filter(candidate__in=candidate_ids)
    calls = dict(decisions.order_by("pk").values_list("candidate", "call"))
    for candidate in _with_assignments(candidate_ids):
        summaries = {
            each: _of_assignment(each, handed_in[each.pk], now, awaits_a_scorer=bool(awaited[each.pk]))
            for each in candidate.assignments.all()
        }
        current = {each: summary for each, summary in summaries.items() if stages.is_current(each)}
        whole = _of_candidate(candidate, current, calls.get(candidate.pk, ""))
        whole.good_until = stages.good_until(list(summaries), now)
        rows.candidates.append(whole)
        rows.assignments += summaries.values()
        if whole.stage not in (Stage.DECIDED, Stage.WITHDRAWN):
            rows.waits += (_wait(candidate, card) for each in current for card in awaited[each.pk])
    return rows


def _by_assignment(cards: QuerySet[Scorecard]) -> Cards:
    grouped = defaultdict(list)
    for card in cards.defer("notes", "questions", "reason", "why", "misses", "reopenings").order_by("pk"):
        grouped[card.assignment_id].append(card)
    return grouped


def _with_assignments(candidate_ids: Collection[int]) -> QuerySet[Candidate]:
    assignments = Assignment.objects.select_related("submission", "run", "standing", "interview", "booking")
    assignments = assignments.prefetch_related(Prefetch("exercise", Exercise.objects.select_related("cycle")))
    theirs = Prefetch("assignments", assignments.defer(*HEAVY))
    return Candidate.objects.filter(pk__in=candidate_ids).prefetch_related(theirs)


def _of_candidate(
    candidate: Candidate, current: dict[Assignment, AssignmentSummary], call: str
) -> CandidateSummary:
    at = {assignment: Stage(summary.stage) for assignment, summary in current.items()}
    is_over = bool(call or candidate.withdrawn_at)
    return CandidateSummary(
        candidate_id=candidate.pk,
        cycle_id=candidate.cycle_id,
        stage=stages.of_candidate(candidate, at, is_decided=bool(call)),
        is_disputed=not is_over and any(summary.is_disputed for summary in current.values()),
        call=call,
        sort_name=names.fold(candidate.name)[:LONGEST_SORT_NAME],
        search_text=names.fold(f"{candidate.name} {candidate.email} {candidate.alias}"),
    )


def _of_assignment(
    assignment: Assignment, cards: Sequence[Scorecard], now: datetime, *, awaits_a_scorer: bool
) -> AssignmentSummary:
    standing = stages.standing_of(assignment)
    agreement = standing.agreement if standing else ""
    outcome = standing.outcome if standing and stages.has_enough_marks(assignment) else ""
    return AssignmentSummary(
        assignment_id=assignment.pk,
        candidate_id=assignment.candidate_id,
        exercise_id=assignment.exercise_id,
        stage=stages.of_assignment(assignment, now, awaits_a_scorer=awaits_a_scorer),
        is_disputed=agreement == Standing.Agreement.DISPUTED and stages.is_current(assignment),
        is_sent=assignment.submission_id is not None,
        verdict=assignment.run.verdict if assignment.run else "",
        agreement=agreement,
        outcome=outcome,
        is_far_apart=bool(standing and standing.is_far_apart),
        rank=_rank(standing) if standing else None,
        counted=list(counts.of_work(assignment, cards)),
        counted_marks=list(counts.of_marks(cards, outcome)),
    )


def _rank(standing: Standing) -> int:
    """By the lowest total that was not outvoted, since a mean would let one high mark hide a low one."""
    return standing.sort_total << 32 | standing.lowest << 16 | standing.highest


def _wait(candidate: Candidate, card: Scorecard) -> Wait:
    return Wait(
        scorecard_id=card.pk,
        candidate_id=candidate.pk,
        cycle_id=candidate.cycle_id,
        scorer_id=card.scorer_id,
        since=card.created_at,
    )
