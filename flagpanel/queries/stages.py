"""Which stage each candidate is at, as one user may know it, and who holds them up.

Stages are stored: `flagpanel.summaries` has the rules.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, Count, F, IntegerField, Min, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from flagpanel import access, names, summaries
from flagpanel.models import AssignmentSummary, CandidateSummary, Cycle, Scorecard, User, Wait
from flagpanel.models import Stage as Stage
from flagpanel.queries.paging import Chain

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


def _shown(user: User, stage: int) -> Stage:
    """A dispute hints at the marks and a block at the verdict, and a recruiter sees neither."""
    is_telling = stage in (Stage.DISPUTED, Stage.BLOCKED)
    return Stage.BEING_SCORED if is_telling and not access.sees_work(user) else Stage(stage)


def in_order(user: User) -> list[Stage]:
    return [stage for stage in IN_ORDER if _shown(user, stage) == stage]


def _disputes(user: User) -> QuerySet[AssignmentSummary]:
    """Those that set a stage for this user. Someone who still owes a scorecard is not swayed by one."""
    disputed = AssignmentSummary.objects.filter(is_disputed=True)
    return disputed.exclude(access.withheld_from(user)) if access.sees_work(user) else disputed


def _in_dispute(user: User) -> Q:
    return Q(is_disputed=True, pk__in=_disputes(user).values("candidate"))


def is_at(user: User, stage: Stage) -> Q:
    """Matches the summaries of the candidates whom the user sees at this stage."""
    stored = [each for each in Stage if _shown(user, each) == stage]
    undisputed = Q(stage__in=[each for each in stored if each != Stage.DISPUTED]) & ~_in_dispute(user)
    return undisputed | _in_dispute(user) if Stage.DISPUTED in stored else undisputed


def of_candidate(user: User) -> Coalesce:
    """An expression to annotate candidates with. Make it anew for each query."""
    disputed = _disputes(user).filter(candidate=OuterRef("pk")).values("candidate")
    return _looked_up(user, CandidateSummary.objects.all(), Q(is_disputed=True, pk__in=disputed))


def of_assignment(user: User) -> Coalesce:
    """The same for assignments."""
    disputed = _disputes(user).filter(pk=OuterRef("pk")).values("pk")
    return _looked_up(user, AssignmentSummary.objects.all(), Q(is_disputed=True, pk__in=disputed))


def _looked_up(user: User, stored: QuerySet[CandidateSummary | AssignmentSummary], disputed: Q) -> Coalesce:
    summaries.refresh()
    shown = Case(
        When(disputed, then=_shown(user, Stage.DISPUTED)),
        When(stage=Stage.BLOCKED, then=_shown(user, Stage.BLOCKED)),
        default=F("stage"),
        output_field=IntegerField(),
    )
    theirs = stored.filter(pk=OuterRef("pk")).values(shown=shown)
    return Coalesce(Subquery(theirs), Stage.INVITED)  # the row may have been added since the refresh


def everyone(cycle: Cycle, q: str = "") -> QuerySet[CandidateSummary]:
    """The summaries of those who match the search. It finds names that may be hidden from scorers."""
    summaries.refresh()
    return CandidateSummary.objects.filter(
        *(Q(search_text__contains=word) for word in names.search_words(q)), cycle=cycle
    )


def at(user: User, cycle: Cycle, stage: Stage) -> QuerySet[CandidateSummary, int]:
    return everyone(cycle).filter(is_at(user, stage)).order_by("pk").values_list("pk", flat=True)


class Pipeline:
    """The candidates who match the search and wait for the scorer, by stage."""

    def __init__(self, user: User, cycle: Cycle, q: str = "", scorer: int | None = None) -> None:
        self._user, self._listed = user, everyone(cycle, q)
        if scorer and access.sees_work(user):
            waiting = Wait.objects.filter(cycle=cycle, scorer=scorer).values("candidate")
            self._listed = self._listed.filter(pk__in=waiting)
        self.counts = Counter[Stage]()
        by_stage = self._listed.values_list("stage")
        for stage, count, disputed in by_stage.annotate(Count("pk"), n=Count("pk", filter=_in_dispute(user))):
            self.counts[_shown(user, stage)] += count - disputed
            self.counts[_shown(user, Stage.DISPUTED)] += disputed

    def ids(self, slug: str = "") -> Chain[int]:
        """Of one stage or of all, most urgent first."""
        ids = self._listed.order_by("pk").values_list("pk", flat=True)
        wanted = (stage for stage in MOST_URGENT_FIRST if slug in ("", stage.slug) and self.counts[stage])
        return Chain([(ids.filter(is_at(self._user, stage)), self.counts[stage]) for stage in wanted])


@dataclass
class Backlog:
    scorer_id: int
    name: str
    is_active: bool
    count: int
    since: datetime


def _waits(cycle: Cycle) -> QuerySet[Wait]:
    summaries.refresh()
    return Wait.objects.filter(cycle=cycle)


def awaited_scorecards(cycle: Cycle) -> QuerySet[Scorecard]:
    """The drafts that hold someone up: not those for a withdrawn or decided candidate."""
    return Scorecard.objects.filter(pk__in=_waits(cycle).values("pk"))


def backlogs(cycle: Cycle) -> list[Backlog]:
    by_scorer = _waits(cycle).values_list("scorer").annotate(count=Count("*"), first=Min("since"))
    counted = list(by_scorer.order_by("-count", "first"))
    scorers = User.objects.in_bulk([pk for pk, *_ in counted])
    return [Backlog(pk, scorers[pk].name, scorers[pk].is_active, *rest) for pk, *rest in counted]
