"""Where each candidate is. The database works it out, so that a cycle of any size takes one query."""

from django.db.models import Case, Exists, F, IntegerChoices, Max, OuterRef, Q, QuerySet, Subquery, When
from django.utils import timezone

from flagpanel import access
from flagpanel.models import Assignment, Cycle, Decision, Run, Scorecard, Standing, User
from flagpanel.models.candidates import GRACE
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
    """An assignment that waits for its candidate counts as started, whether or not its own clock runs."""
    awaited = Q(pk__in=Scorecard.objects.awaited().values("assignment"))
    not_graded = Q(run__in=Run.objects.filter(verdict__in=NOT_GRADED))
    scored = Q(standing__cards__gte=F("exercise__scorers_needed")) & ~awaited
    return Case(
        When(submission=None, then=_unsent(cycle)),
        When(Q(standing__agreement=Standing.Agreement.DISPUTED) & ~owed_by(user), then=Stage.DISPUTED),
        When(awaits_choice=True, then=Stage.BLOCKED),
        When(scored, then=Stage.READY_TO_DECIDE),
        When(not_graded | ~awaited, then=Stage.BLOCKED),
        When(standing=None, then=Stage.SUBMITTED),
        default=Stage.BEING_SCORED,
    )


def _unsent(cycle: Cycle) -> Case | Stage:
    """Work that was not sent by their deadline holds up no decision."""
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


def owed_by(user: User) -> Q:
    """Matches the assignments whose marks, and all that follows from them, the user may not yet see."""
    return Q(pk__in=access.owed_scorecards(user).values("assignment"))


def standings(user: User) -> QuerySet[Standing]:
    return Standing.objects.exclude(owed_by(user))
