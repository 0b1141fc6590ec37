"""A cycle's candidates by stage, and who is holding them up."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Exists, Min, OuterRef, QuerySet

from flagpanel.domain import stages
from flagpanel.domain.stages import Stage
from flagpanel.models import Assignment, Candidate, Cycle, Decision, Scorecard, User


@dataclass
class Backlog:
    scorer_id: int
    name: str
    is_active: bool
    count: int
    since: datetime


def by_stage(user: User, cycle: Cycle, candidates: QuerySet[Candidate]) -> dict[Stage, list[int]]:
    """The candidates' ids at each stage, the most urgent stage first."""
    ids: dict[Stage, list[int]] = {stage: [] for stage in stages.MOST_URGENT_FIRST}
    for pk, stage in candidates.order_by("pk").values_list("pk", stages.of_candidate(user, cycle)):
        ids[stage].append(pk)
    return ids


def awaited_scorecards(cycle: Cycle) -> QuerySet[Scorecard]:
    """A scorecard for someone who has withdrawn, or has been decided on, holds nothing up."""
    drafts = Scorecard.objects.awaited().filter(
        assignment__exercise__cycle=cycle,
        assignment__candidate__withdrawn_at=None,
    )
    return drafts.exclude(Exists(Decision.objects.filter(candidate=OuterRef("assignment__candidate"))))


def backlogs(cycle: Cycle) -> list[Backlog]:
    by_scorer = awaited_scorecards(cycle).values_list("scorer", "scorer__name", "scorer__is_active")
    counted = by_scorer.annotate(count=Count("pk"), since=Min("created_at")).order_by("-count", "since")
    return [Backlog(*fields) for fields in counted]


def awaiting_a_worker(cycle: Cycle) -> int:
    return Assignment.objects.filter(exercise__cycle=cycle, submission__isnull=False, run=None).count()
