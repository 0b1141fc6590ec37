"""The manager's decision on a candidate, and the feedback that they read once it is released."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import msgspec
from django.db import transaction
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import audit, guards, mail
from flagpanel.domain.candidates import assignments
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.domain.webhooks import events
from flagpanel.models import Candidate, Decision, Feedback, User
from flagpanel.queries import results, steps


@transaction.atomic
def decide(candidate: Candidate, call: str, reason: str, *, by: User, seen: str | None = None) -> Decision:
    """To advance someone gives them the next step, where the cycle has one. A repeat changes nothing."""
    lock(candidate)
    _require_may_decide(candidate, by)
    guards.require_unchanged(seen, state_of(candidate))
    grounds = results.grounds_for(candidate)
    latest = candidate.decisions.order_by("pk").last()
    is_current = latest is not None and latest.step == candidate.step
    moves_on = call == Decision.Call.ADVANCE and steps.after(candidate) is not None
    is_same = latest and (latest.call, latest.reason, latest.grounds) == (call, reason, grounds)
    # The same words are no repeat if the cycle has gained a step since, or if a page showed the step after.
    if latest and is_same and not (moves_on if is_current else seen):
        return latest
    decision = candidate.decisions.create(
        call=call, step=candidate.step, reason=reason, rested_on=msgspec.to_builtins(grounds), made_by=by
    )
    summary = "Changed the decision." if is_current else "Made a decision."
    audit.record("decision.made", summary, about=candidate, by=by, note=f"{decision}: {reason}")
    if moves_on:
        assignments.advance(candidate, by=by)
    events.decided(decision)
    return decision


@transaction.atomic
def decide_among(
    shortlist: Collection[Candidate],
    calls: Mapping[Candidate, tuple[str, str]],
    *,
    by: User,
    seen: str | None = None,
) -> list[Decision]:
    """Records every call with its reason, or none. Each rests on the whole shortlist being as it was seen."""
    for candidate in sorted(shortlist, key=lambda each: each.pk):
        lock(candidate)
    guards.require_unchanged(seen, state_of_all(shortlist, by))
    return [
        decide(candidate, call, reason, by=by, seen=seen and guards.fingerprint(state_of(candidate)))
        for candidate, (call, reason) in calls.items()
    ]


def _require_may_decide(candidate: Candidate, user: User) -> None:
    access.require_manager(user)
    if access.owes_scorecard(user, candidate):
        raise NotAllowed("You still owe a scorecard for this candidate. Submit it or step aside first.")


def state_of(candidate: Candidate) -> guards.State:
    sent = candidate.assignments.exclude(submission=None).order_by("pk")
    return {
        "the scorecards": results.grounds_for(candidate),
        "the decision": sorted(candidate.decisions.values_list("pk", flat=True)),
        "their work": list(sent.values_list("submission", "awaits_choice")),
        "their withdrawal": bool(candidate.withdrawn_at),
        "the next step": [exercise.pk for exercise in steps.next_exercises(candidate)],
    }


def state_of_all(candidates: Collection[Candidate], user: User) -> guards.State:
    """Without those whose marks are withheld from the user, as even a change to them would tell something."""
    by_name = defaultdict(list)  # two may share one
    for each in candidates:
        shown = None if access.owes_scorecard(user, each) else state_of(each)
        by_name[f"the work, marks or decision of {each.name}"].append(shown)
    return by_name


def feedback_state(candidate: Candidate) -> guards.State:
    return {
        "the feedback": Feedback.objects.filter(candidate=candidate).values("text", "released_at").first()
    }


@transaction.atomic
def save_feedback(candidate: Candidate, text: str, *, by: User, seen: str | None = None) -> Feedback:
    lock(candidate)
    _require_may_decide(candidate, by)
    guards.require_unchanged(seen, feedback_state(candidate))
    if access.released_feedback(candidate):
        raise NotAllowed("This feedback is released. Take it back before you change it.")
    feedback, _ = Feedback.objects.update_or_create(candidate=candidate, defaults={"text": text})
    audit.record("feedback.saved", "Saved the feedback.", about=candidate, by=by)
    return feedback


@transaction.atomic
def release_feedback(candidate: Candidate, text: str, *, by: User, seen: str | None = None) -> Feedback:
    """Takes the text, so that what is released is what its author last saw."""
    feedback = save_feedback(candidate, text, by=by, seen=seen)
    feedback.released_at = timezone.now()
    feedback.save(update_fields=["released_at"])
    audit.record("feedback.released", "Released the feedback.", about=candidate, by=by, note=text)
    mail.queue(candidate, "feedback")
    return feedback


@transaction.atomic
def take_back_feedback(candidate: Candidate, *, by: User, seen: str | None = None) -> None:
    access.require_manager(by)
    lock(candidate)
    guards.require_unchanged(seen, feedback_state(candidate))
    if Feedback.objects.filter(candidate=candidate, released_at__isnull=False).update(released_at=None):
        audit.record("feedback.taken-back", "Took the feedback back.", about=candidate, by=by)
