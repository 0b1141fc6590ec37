"""Filling in a scorecard: drafts, submitting, reopening and stepping aside."""

from dataclasses import asdict, dataclass, field

from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, disputes, panel, stale
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Card, Scorecard, Submission
from grading.outcome import Marks, Score
from grading.report import Verdict


@dataclass(frozen=True)
class Entries:
    """What a scorer fills in."""

    marks: dict[str, int]
    misses: list[str] = field(default_factory=list)
    wording_only: bool | None = None
    reason: str = ""
    notes: str = ""
    questions: str = ""


def score_of(card: Card, submission: Submission) -> Score:
    run, assignment = submission.shown_run(), submission.assignment
    report = run.report if run and run.verdict != Verdict.ERROR else None
    return Score(
        submission.exercise.spec.rubric,
        Marks(card.marks, card.misses, card.wording_only, card.reason),
        checks={check.id: check.status for check in report.checks} if report else None,
        acknowledged=bool(assignment and assignment.acknowledged_at),
    )


@transaction.atomic
def save(card: Card, submission: Submission, entries: Entries, *, tab: stale.Tab | None = None) -> None:
    """Drafts are the scorer's own business, so saving one leaves no audit event."""
    _lock_in(card, Card.State.DRAFT)
    if tab and tab.is_overtaken(card):
        return
    if tab and not tab.may_replace(card):
        raise stale.Stale("This scorecard was changed in another tab, so what is here has not been saved.")
    if isinstance(card, Scorecard):
        if card.submission and card.submission != submission:
            raise NotAllowed(f"Your scorecard is on version {card.submission.number}.")
        card.submission = submission
    vars(card).update(asdict(entries))
    _revise(card, tab)


@transaction.atomic
def submit(card: Card, submission: Submission, entries: Entries, *, tab: stale.Tab | None = None) -> None:
    """Saves and locks the card. If a rule stands in the way, nothing changes."""
    if submission.assignment:
        lock(submission.assignment)  # or a version that arrives just now would miss this card
        _require_counting(submission)
    save(card, submission, entries, tab=tab)
    result = score_of(card, submission)
    if result.obstacles or not result.outcome:
        raise NotAllowed(" ".join(result.obstacles))
    card.state, card.submitted_at = Card.State.SUBMITTED, timezone.now()
    card.total, card.outcome, card.why = result.total, result.outcome, result.why
    if not result.turns_on_wording:
        card.wording_only = None
    if not result.reason_wanted:
        card.reason = ""
    card.save()
    if isinstance(card, Scorecard):
        _record(card, "scorecard.submitted", f"Scored version {submission.number} of {submission.exercise}.")
        disputes.reconsider(card.assignment)


def is_submitted_with(card: Card, entries: Entries) -> bool:
    """Submitting clears the answers that the rules did not ask for, so those may differ."""
    kept = Entries(
        card.marks,
        card.misses,
        entries.wording_only,
        card.reason or entries.reason,
        card.notes,
        card.questions,
    )
    return card.is_submitted and kept == entries


def _require_counting(submission: Submission) -> None:
    counted = submission.assignment and submission.assignment.submission
    if counted and counted != submission:
        raise NotAllowed(f"Only version {counted.number} can be scored, as it is the one that counts.")


def state_of(card: Card) -> stale.State:
    return {"your scorecard": (card.pk, card.revision)}


@transaction.atomic
def reopen(card: Scorecard, reason: str, *, seen: str | None = None) -> None:
    """By now the scorer may have read their colleagues' cards, so what theirs said stays on it."""
    _lock_in(card, Card.State.SUBMITTED)
    stale.require(seen, state_of(card))
    card.reopenings.append({"total": card.total, "outcome": card.outcome, "reason": reason})
    card.state, card.submitted_at = Card.State.DRAFT, None
    card.total, card.outcome, card.why = None, "", ""
    _revise(card)
    _record(card, "scorecard.reopened", f"Reopened their scorecard for {card.assignment.exercise}.")
    disputes.reconsider(card.assignment)


@transaction.atomic
def move(card: Scorecard, submission: Submission) -> None:
    """Carries a draft over to the version that counts, marks and all."""
    _lock_in(card, Card.State.DRAFT)
    _require_counting(submission)
    card.submission = submission
    _revise(card)
    summary = f"Moved their scorecard to version {submission.number} of {submission.exercise}."
    _record(card, "scorecard.moved", summary)


@transaction.atomic
def step_aside(card: Scorecard) -> None:
    _lock_in(card, Card.State.DRAFT)
    panel.replace(card)
    card.refresh_from_db()
    _record(card, "scorecard.stepped-aside", f"Stepped aside from scoring {card.assignment.exercise}.")
    disputes.reconsider(card.assignment)


STATE_REFUSALS = {
    Card.State.DRAFT.value: "This scorecard is still a draft.",
    Card.State.SUBMITTED.value: "This scorecard has been submitted, so it is locked.",
    Card.State.STEPPED_ASIDE.value: "You are no longer asked to score this.",
    Card.State.SUPERSEDED.value: "Another version counts now, so this scorecard has been set aside.",
}


def _lock_in(card: Card, expected: Card.State) -> None:
    if isinstance(card, Scorecard):
        lock(card.assignment)  # before the card, as a new version takes them, or the two could deadlock
    lock(card)
    if card.state != expected:
        raise NotAllowed(STATE_REFUSALS[card.state])


def _revise(card: Card, tab: stale.Tab | None = None) -> None:
    card.revision, card.saved_from = card.revision + 1, tab.this_save if tab else card.saved_from
    card.save()


def _record(card: Scorecard, action: str, summary: str) -> None:
    audit.record(action, summary, about=card.assignment.candidate, by=card.scorer)
