"""The manager's call, and what it rested on."""

import msgspec
from django.db import transaction

from flagpanel import access
from flagpanel.domain import audit, stale
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Candidate, Decision, Scorecard, User
from flagpanel.models.decisions import Ground


@transaction.atomic
def decide(candidate: Candidate, call: str, reason: str, *, by: User, seen: str | None = None) -> Decision:
    lock(candidate)
    require_own_scorecards_in(candidate, by)
    stale.require(seen, state_of(candidate))
    grounds = grounds_for(candidate)
    latest = candidate.decisions.order_by("pk").last()
    if latest and (latest.call, latest.reason, latest.grounds) == (call, reason, grounds):
        return latest
    decision = candidate.decisions.create(
        call=call, reason=reason, rested_on=msgspec.to_builtins(grounds), made_by=by
    )
    summary = "Changed the decision." if latest else "Made a decision."
    audit.record("decision.made", summary, about=candidate, by=by, note=f"{decision}: {reason}")
    return decision


def require_own_scorecards_in(candidate: Candidate, user: User) -> None:
    if access.owed_scorecards(user).filter(assignment__candidate=candidate).exists():
        raise NotAllowed("You still owe a scorecard for this candidate. Submit it or step aside first.")


def grounds_for(candidate: Candidate) -> list[Ground]:
    cards = Scorecard.objects.filter(assignment__candidate=candidate, state=Scorecard.State.SUBMITTED)
    cards = cards.select_related("assignment__exercise__version", "scorer", "submission")
    return [_ground(card) for card in cards.order_by("assignment__exercise", "pk")]


def state_of(candidate: Candidate) -> stale.State:
    sent = candidate.assignments.exclude(submission=None).order_by("pk")
    return {
        "the scorecards": grounds_for(candidate),
        "the decision": sorted(candidate.decisions.values_list("pk", flat=True)),
        "their work": list(sent.values_list("submission", "awaits_choice")),
        "their withdrawal": bool(candidate.withdrawn_at),
    }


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
