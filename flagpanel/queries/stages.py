"""Which stage each candidate is at, and who holds them up. A cycle of any size takes one query."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    IntegerChoices,
    Max,
    Min,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    When,
)
from django.utils import timezone

from flagpanel import access
from flagpanel.models import Assignment, Cycle, Decision, Run, Scorecard, Standing, User
from flagpanel.models.candidates import GRACE
from flagpanel.queries import lists
from grading.report import Verdict

NOT_GRADED = [Verdict.NEEDS_SETUP, Verdict.ERROR]


class Stage(IntegerChoices):
    """A candidate is at the highest stage of any of their assignments, so trouble is never hidden."""

    INVITED = 1
    READY_TO_DECIDE = 2, "Ready to decide"
    STARTED = 3
    SUBMITTED = 4
    BEING_SCORED = 5, "Being scored"
    BLOCKED = 6
    DISPUTED = 7
    DECIDED = -1
    WITHDRAWN = -2

    @property
    def slug(self) -> str:
        return self.name.lower().replace("_", "-")


IN_ORDER = [
    Stage.INVITED,
    Stage.STARTED,
    Stage.SUBMITTED,
    Stage.BLOCKED,
    Stage.BEING_SCORED,
    Stage.DISPUTED,
    Stage.READY_TO_DECIDE,
    Stage.DECIDED,
    Stage.WITHDRAWN,
]
# Those who need a manager come first, then those who need a scorer.
MOST_URGENT_FIRST = [
    Stage.DISPUTED,
    Stage.BLOCKED,
    Stage.READY_TO_DECIDE,
    Stage.BEING_SCORED,
    Stage.SUBMITTED,
    Stage.STARTED,
    Stage.INVITED,
    Stage.DECIDED,
    Stage.WITHDRAWN,
]


def of_assignment(user: User, cycle: Cycle) -> Case:
    """An expression for an assignment's stage. One that waits for its candidate counts as started."""
    awaited = Q(pk__in=Scorecard.objects.awaited().values("assignment"))
    not_graded = Q(run__in=Run.objects.filter(verdict__in=NOT_GRADED))
    scored = Q(standing__cards__gte=F("exercise__scorers_needed")) & ~awaited
    return Case(
        When(submission=None, then=_unsent(cycle)),
        When(
            Q(standing__agreement=Standing.Agreement.DISPUTED) & ~access.withheld_from(user),
            then=Stage.DISPUTED,
        ),
        When(awaits_choice=True, then=Stage.BLOCKED),
        When(scored, then=Stage.READY_TO_DECIDE),
        When(not_graded | ~awaited, then=Stage.BLOCKED),
        When(standing=None, then=Stage.SUBMITTED),
        default=Stage.BEING_SCORED,
    )


def _unsent(cycle: Cycle) -> Case | Stage:
    """The stage of an assignment with no work. Past its deadline, it holds up no decision."""
    if cycle.state == Cycle.State.CLOSED:
        return Stage.READY_TO_DECIDE
    if not cycle.deadline:
        return Stage.STARTED
    lapsed = Q(deadline_extra__lt=timezone.now() - cycle.deadline - GRACE, interview=None)
    return Case(When(lapsed, then=Stage.READY_TO_DECIDE), default=Stage.STARTED)


def of_candidate(user: User, cycle: Cycle) -> Case:
    theirs = Assignment.objects.filter(candidate=OuterRef("pk"))
    begun = theirs.filter(
        Q(started_at__isnull=False) | Q(submission__isnull=False) | Q(interview__isnull=False)
    )
    highest = theirs.values("candidate").annotate(stage=Max(of_assignment(user, cycle))).values("stage")
    return Case(
        When(withdrawn_at__isnull=False, then=Stage.WITHDRAWN),
        When(Exists(Decision.objects.filter(candidate=OuterRef("pk"))), then=Stage.DECIDED),
        When(Exists(begun), then=Subquery(highest)),
        default=Stage.INVITED,
    )


@dataclass
class Backlog:
    scorer_id: int
    name: str
    is_active: bool
    count: int
    since: datetime


def by_stage(user: User, cycle: Cycle, q: str = "", scorer: int | None = None) -> dict[Stage, list[int]]:
    """The ids at each stage, most urgent first, of those who match the search and wait for the scorer."""
    candidates = lists.search_candidates(cycle.candidates.all(), q)
    if scorer:
        awaited = awaited_scorecards(cycle).filter(scorer=scorer)
        candidates = candidates.filter(pk__in=awaited.values("assignment__candidate"))
    ids: dict[Stage, list[int]] = {stage: [] for stage in MOST_URGENT_FIRST}
    for pk, stage in candidates.order_by("pk").values_list("pk", of_candidate(user, cycle)):
        ids[stage].append(pk)
    return ids


def awaited_scorecards(cycle: Cycle) -> QuerySet[Scorecard]:
    """The drafts that hold someone up: not those for a withdrawn or decided candidate."""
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
