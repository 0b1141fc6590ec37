"""Adding candidates to a cycle, correcting their details, and withdrawing them."""

import re
from collections.abc import Iterable
from itertools import product

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from flagpanel.domain import audit, guards, links
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.domain.scoring import panel
from flagpanel.models import Assignment, Candidate, Cycle, Exercise, Scorecard, User
from flagpanel.queries import lists

# The domains that are reserved for examples, and so are nobody's.
MADE_UP_ADDRESS = re.compile(r"[@.](example\.(com|net|org)|example|invalid|test)$", re.IGNORECASE)
MAY_BE_KNOWN = "Someone of this name is here with no email. If it is the same person, add it on their page."


def untouched(assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
    return assignments.filter(started_at=None, submissions=None, scorecards=None, interview=None)


def require_present(candidate: Candidate) -> None:
    if candidate.withdrawn_at:
        raise NotAllowed("This candidate has withdrawn. A manager can undo the withdrawal.")


def _require_made_up(cycle: Cycle, email: str) -> None:
    if cycle.is_demo and email and not MADE_UP_ADDRESS.search(email):
        raise NotAllowed("The demo is for made-up people. Give an address at example.com, or none.")


def add(
    cycle: Cycle, name: str, email: str = "", *, by: User | None, exercises: Iterable[Exercise] = ()
) -> Candidate:
    [candidate] = add_all(cycle, [(name, email)], by=by, exercises=exercises)
    return candidate


@transaction.atomic
def add_all(
    cycle: Cycle, people: Iterable[tuple[str, str]], *, by: User | None, exercises: Iterable[Exercise] = ()
) -> list[Candidate]:
    """Adds each (name, email) and assigns them the given exercises, or else every one on offer."""
    if not (given := list(exercises or lists.offered_exercises(cycle))):
        raise NotAllowed(
            "Every packet of this cycle is retired, so they would have nothing to do. "
            "Replace one in the cycle's settings first."
        )
    new = [Candidate(cycle=cycle, name=name, email=email.lower()) for name, email in people]
    for candidate in new:
        _require_made_up(cycle, candidate.email)
    added = Candidate.objects.bulk_create(new)
    Assignment.objects.bulk_create(
        Assignment(candidate=candidate, exercise=exercise) for candidate, exercise in product(added, given)
    )
    audit.record_for_each("candidate.added", "Added to the cycle.", added, by=by)
    return added


def details_of(candidate: Candidate) -> guards.State:
    return {
        "their name": candidate.name,
        "their email": candidate.email,
        "their exercises": sorted(candidate.assignments.values_list("exercise", flat=True)),
    }


@transaction.atomic
def correct(
    candidate: Candidate,
    name: str,
    email: str,
    exercises: Iterable[Exercise],
    *,
    by: User,
    seen: str | None = None,
) -> None:
    """Changes their details and exercises. A new email revokes their links; begun exercises stay."""
    lock(candidate)
    guards.require_unchanged(seen, details_of(candidate))
    _require_made_up(candidate.cycle, email)
    if candidate.email not in ("", email) and candidate.invited_at:
        links.revoke(candidate, by=by)
    candidate.name, candidate.email = name, email
    candidate.save(update_fields=["name", "email"])
    untouched(candidate.assignments.all()).exclude(exercise__in=exercises).delete()
    for exercise in exercises:
        candidate.assignments.get_or_create(exercise=exercise)
    audit.record("candidate.corrected", "Changed their name, email or exercises.", about=candidate, by=by)


@transaction.atomic
def give_email(candidate: Candidate, email: str, *, by: User) -> None:
    """For someone who was known only by name."""
    _require_made_up(candidate.cycle, email)
    candidate.email = email
    candidate.save(update_fields=["email"])
    audit.record("candidate.corrected", "Added their email.", about=candidate, by=by)


@transaction.atomic
def withdraw(candidate: Candidate, *, by: User | None = None, reason: str = "") -> None:
    lock(candidate)
    if candidate.withdrawn_at:
        return
    candidate.withdrawn_at = timezone.now()
    candidate.save(update_fields=["withdrawn_at"])
    # A scorecard that someone has begun is their work, so it is kept; queues leave it out.
    Scorecard.objects.filter(
        assignment__candidate=candidate, state=Scorecard.State.DRAFT, submission=None
    ).delete()
    audit.record("candidate.withdrew", "Withdrew from the cycle.", about=candidate, by=by, note=reason)


@transaction.atomic
def reinstate(candidate: Candidate, *, by: User) -> None:
    lock(candidate)
    if not candidate.withdrawn_at:
        raise NotAllowed("They have not withdrawn.")
    candidate.withdrawn_at = None
    candidate.save(update_fields=["withdrawn_at"])
    for assignment in candidate.assignments.exclude(submission=None):
        panel.update_standing(assignment)  # their untouched scorecards went when they withdrew
    audit.record("candidate.reinstated", "Brought back into the cycle.", about=candidate, by=by)
