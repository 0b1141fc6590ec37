"""Adding candidates to a cycle, correcting their details, and withdrawing them."""

import re
from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import audit, guards, links
from flagpanel.domain.candidates import assignments
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.domain.scoring import panel
from flagpanel.models import Candidate, Cycle, Exercise, Scorecard, User
from flagpanel.queries import steps

# The domains that are reserved for examples, and so are nobody's.
MADE_UP_ADDRESS = re.compile(r"[@.](example\.(com|net|org)|example|invalid|test)$", re.IGNORECASE)
MAY_BE_KNOWN = "Someone of this name is here with no email. If it is the same person, add it on their page."


def require_present(candidate: Candidate) -> None:
    if candidate.withdrawn_at:
        raise NotAllowed("This candidate has withdrawn. A manager can undo the withdrawal.")


def _require_made_up(cycle: Cycle, email: str) -> None:
    if cycle.is_demo and email and not MADE_UP_ADDRESS.search(email):
        raise NotAllowed("The demo is for made-up people. Give an address at example.com, or none.")


def _require_reached(exercises: list[Exercise], step: int, by: User | None) -> None:
    if by and by.is_recruiter and any(exercise.step > step for exercise in exercises):
        raise NotAllowed("A later step is given when a manager advances them.")


def add(
    cycle: Cycle,
    name: str,
    email: str = "",
    *,
    by: User | None,
    exercises: Iterable[Exercise] = (),
    as_given: bool = False,
) -> Candidate:
    [candidate] = add_all(cycle, [(name, email)], by=by, exercises=exercises, as_given=as_given)
    return candidate


@transaction.atomic
def add_all(
    cycle: Cycle,
    people: Iterable[tuple[str, str]],
    *,
    by: User | None,
    exercises: Iterable[Exercise] = (),
    as_given: bool = False,
) -> list[Candidate]:
    """Adds each (name, email) and assigns them the given exercises, or else those of the first step.

    Someone who had one in another cycle does not get it again, unless it is to be `as_given`.
    """
    first = steps.first(cycle)
    if not (given := list(exercises or steps.exercises_at(cycle, first))):
        raise NotAllowed(
            "Every packet of this cycle is retired, so they would have nothing to do. "
            "Replace one in the cycle's settings first."
        )
    _require_reached(given, first, by)
    step = min(exercise.step for exercise in given)
    new = [Candidate(cycle=cycle, name=name, email=email.lower(), step=step) for name, email in people]
    for candidate in new:
        _require_made_up(cycle, candidate.email)
    added = Candidate.objects.bulk_create(new)
    audit.record_for_each("candidate.added", "Added to the cycle.", added, by=by)
    assigned = assignments.give(cycle, added, given)
    if not as_given:
        assignments.avoid_repeats(cycle, assigned)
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
    """Changes their details and exercises. A new email revokes their links; begun exercises stay.

    This is the one place where a manager can repeat an exercise of which no variant can be made.
    """
    access.require_recruiting(by)
    lock(candidate)
    guards.require_unchanged(seen, details_of(candidate))
    _require_made_up(cycle := candidate.cycle, email)
    exercises, theirs = list(exercises), candidate.assignments.all()
    _require_reached([each for each in exercises if not theirs.filter(exercise=each)], candidate.step, by)
    is_new_email = email != candidate.email
    if is_new_email and not access.may_open_link(by, candidate):
        raise NotAllowed(links.SHOWS_FEEDBACK)
    if is_new_email and candidate.email and candidate.invited_at:
        links.revoke(candidate, by=by)
        # The invitation went astray, so their days count from the next one.
        assignments.untouched(theirs).update(given_at=None, own_deadline=None)
    candidate.name, candidate.email = name, email
    candidate.save(update_fields=["name", "email"])
    assignments.untouched(theirs).exclude(exercise__in=exercises).delete()
    added = assignments.give(cycle, [candidate], exercises)
    if is_new_email:
        assignments.avoid_repeats(cycle, theirs)
    else:
        assignments.avoid_repeats(cycle, added, may_repeat=by.is_manager)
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
    access.require_manager(by)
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
    access.require_manager(by)
    lock(candidate)
    if not candidate.withdrawn_at:
        raise NotAllowed("They have not withdrawn.")
    candidate.withdrawn_at = None
    candidate.save(update_fields=["withdrawn_at"])
    for assignment in candidate.assignments.exclude(submission=None):
        panel.update_standing(assignment)  # their untouched scorecards went when they withdrew
    audit.record("candidate.reinstated", "Brought back into the cycle.", about=candidate, by=by)
