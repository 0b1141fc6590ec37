"""Feedback to a candidate: saved as often as needed, and read by them only once released."""

from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, decisions, mail, stale
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Candidate, Feedback, User


def state_of(candidate: Candidate) -> stale.State:
    return {
        "the feedback": Feedback.objects.filter(candidate=candidate).values("text", "released_at").first()
    }


@transaction.atomic
def save(candidate: Candidate, text: str, *, by: User, seen: str | None = None) -> Feedback:
    lock(candidate)
    decisions.require_own_scorecards_in(candidate, by)
    stale.require(seen, state_of(candidate))
    if Feedback.objects.filter(candidate=candidate, released_at__isnull=False).exists():
        raise NotAllowed("This feedback is released. Take it back before you change it.")
    feedback, _ = Feedback.objects.update_or_create(candidate=candidate, defaults={"text": text})
    audit.record("feedback.saved", "Saved the feedback.", about=candidate, by=by)
    return feedback


@transaction.atomic
def release(candidate: Candidate, text: str, *, by: User, seen: str | None = None) -> Feedback:
    """Takes the text, so that what is released is what its author last saw."""
    feedback = save(candidate, text, by=by, seen=seen)
    feedback.released_at = timezone.now()
    feedback.save(update_fields=["released_at"])
    audit.record("feedback.released", "Released the feedback.", about=candidate, by=by, note=text)
    mail.queue(candidate, "feedback")
    return feedback


@transaction.atomic
def take_back(candidate: Candidate, *, by: User, seen: str | None = None) -> None:
    lock(candidate)
    stale.require(seen, state_of(candidate))
    if Feedback.objects.filter(candidate=candidate, released_at__isnull=False).update(released_at=None):
        audit.record("feedback.taken-back", "Took the feedback back.", about=candidate, by=by)
