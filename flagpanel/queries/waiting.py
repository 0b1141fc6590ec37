"""What waits for one member of staff, and has been in none of their digests."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from flagpanel import access
from flagpanel.models import Assignment, Cycle, Decision, Nudge, Standing, User
from flagpanel.queries import queues, stages
from flagpanel.queries.stages import Stage

PATIENCE = timedelta(days=3)  # from when a scorecard was news until it is overdue


def news_for(user: User) -> list[Nudge]:
    """The nudges are not saved."""
    return [*_scorecards(user), *(_decisions(user) if user.is_manager else [])]


def _scorecards(user: User) -> Iterator[Nudge]:
    decided = Decision.objects.current().filter(candidate=OuterRef("assignment__candidate"))
    cards = queues.waiting_for_me(user).filter(~Exists(decided), assignment__exercise__cycle__is_demo=False)
    told = user.nudges.filter(assignment=OuterRef("assignment"), occasion=OuterRef("pk"))
    as_new = told.filter(kind=Nudge.Kind.NEW_WORK)
    news = {
        Nudge.Kind.NEW_WORK: cards.filter(~Exists(as_new)),
        Nudge.Kind.OVERDUE: cards.filter(
            Exists(as_new.filter(created_at__lte=timezone.now() - PATIENCE)),
            ~Exists(told.filter(kind=Nudge.Kind.OVERDUE)),
        ),
    }
    for kind, found in news.items():
        for pk, assignment in found.values_list("pk", "assignment"):
            yield Nudge(user=user, kind=kind, assignment_id=assignment, occasion=pk)


def _decisions(user: User) -> Iterator[Nudge]:
    for cycle in access.cycles(user).filter(is_demo=False, state__in=[Cycle.State.OPEN, Cycle.State.CLOSED]):
        # While they owe a scorecard on a candidate they cannot decide, and may not hear of a dispute.
        owed = access.owed_scorecards(user).values("assignment__candidate")
        work = Assignment.objects.filter(submission__isnull=False).exclude(candidate__in=owed)
        disputed = work.filter(
            candidate__in=stages.at(user, cycle, Stage.DISPUTED),
            standing__agreement=Standing.Agreement.DISPUTED,
        )
        yield from _untold(user, Nudge.Kind.DISPUTE, disputed)
        ready = work.filter(candidate__in=stages.at(user, cycle, Stage.READY_TO_DECIDE))
        yield from _untold(user, Nudge.Kind.READY, ready)


def _untold(user: User, kind: Nudge.Kind, assignments: QuerySet[Assignment]) -> Iterator[Nudge]:
    told = user.nudges.filter(kind=kind, assignment=OuterRef("pk"), occasion=OuterRef("submission"))
    for pk, submission in assignments.filter(~Exists(told)).values_list("pk", "submission"):
        yield Nudge(user=user, kind=kind, assignment_id=pk, occasion=submission)
