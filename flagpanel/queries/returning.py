"""People who apply again. They are known by their email alone, so an erased record is never matched."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Q, QuerySet

from flagpanel import access
from flagpanel.models import Assignment, Candidate, Cycle, User
from flagpanel.queries import results
from flagpanel.queries.results import Row

OPENED = Q(started_at__isnull=False) | Q(submission__isnull=False) | Q(interview__isnull=False)


def _elsewhere(cycle: Cycle, emails: Iterable[str]) -> QuerySet[Candidate]:
    """The demo's people and real ones never match."""
    known = Candidate.objects.filter(email__in=set(emails) - {""}, cycle__is_demo=cycle.is_demo)
    return known.exclude(cycle=cycle)


def among(cycle: Cycle, candidates: Iterable[Candidate]) -> set[str]:
    """The emails of those who are in another cycle too."""
    return set(_elsewhere(cycle, (each.email for each in candidates)).values_list("email", flat=True))


def packets_had(cycle: Cycle, emails: Iterable[str], *, opened_only: bool) -> dict[str, set[str]]:
    """By email, the names of the packets that they were given in other cycles. A variant has its own name."""
    theirs = Assignment.objects.filter(candidate__in=_elsewhere(cycle, emails))
    theirs = theirs.filter(OPENED if opened_only else OPENED | Q(given_at__isnull=False))
    had = defaultdict(set)
    for email, name in theirs.values_list("candidate__email", "exercise__version__name"):
        had[email].add(name)
    return had


def other_applications(user: User, candidate: Candidate) -> list[Row]:
    """Their results in other cycles, newest first. For managers, and not while one still owes a scorecard."""
    if not user.is_manager or access.owes_scorecard(user, candidate):
        return []
    others = access.candidates(user) & _elsewhere(candidate.cycle, [candidate.email])
    return [results.row_of(user, other) for other in others.order_by("-created_at")]
