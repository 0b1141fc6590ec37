"""A scorer's own work: saving, submitting and reopening a scorecard, and commenting on lines."""

from dataclasses import asdict, dataclass, field

from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, guards
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.domain.scoring import panel
from flagpanel.models import Card, Comment, Scorecard, Submission, User
from grading.packet.outcome import Marks, Score
from grading.report import Verdict

STATE_REFUSALS = {
    Card.State.DRAFT.value: "This scorecard is still a draft.",
    Card.State.SUBMITTED.value: "This scorecard has been submitted, so it is locked.",
    Card.State.STEPPED_ASIDE.value: "You are no longer asked to score this.",
    Card.State.SUPERSEDED.value: "Another version counts now, so this scorecard has been set aside.",
}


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
def save(card: Card, submission: Submission, entries: Entries, *, tab: guards.Tab | None = None) -> None:
    """Saves a draft. It records no audit event, as drafts are private to their scorer."""
    _lock_in(card, Card.State.DRAFT)
    if tab and tab.is_overtaken(card):
        return
    if tab and not tab.may_replace(card):
        raise guards.Stale("This scorecard was changed in another tab, so what is here has not been saved.")
    if isinstance(card, Scorecard):
        if card.submission and card.submission != submission:
            raise NotAllowed(f"Your scorecard is on version {card.submission.number}.")
        card.submission = submission
    vars(card).update(asdict(entries))
    _revise(card, tab)


@transaction.atomic
def submit(card: Card, submission: Submission, entries: Entries, *, tab: guards.Tab | None = None) -> None:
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
        panel.update_standing(card.assignment)


def is_submitted_with(card: Card, entries: Entries) -> bool:
    """Whether the card was submitted with these entries, apart from those that submitting clears."""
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


def state_of(card: Card) -> guards.State:
    return {"your scorecard": (card.pk, card.revision)}


@transaction.atomic
def reopen(card: Scorecard, reason: str, *, seen: str | None = None) -> None:
    """Makes the card a draft again. It keeps its earlier total, as the scorer has now seen others'."""
    _lock_in(card, Card.State.SUBMITTED)
    guards.require_unchanged(seen, state_of(card))
    card.reopenings.append({"total": card.total, "outcome": card.outcome, "reason": reason})
    card.state, card.submitted_at = Card.State.DRAFT, None
    card.total, card.outcome, card.why = None, "", ""
    _revise(card)
    _record(card, "scorecard.reopened", f"Reopened their scorecard for {card.assignment.exercise}.")
    panel.update_standing(card.assignment)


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
    panel.update_standing(card.assignment)


def _lock_in(card: Card, expected: Card.State) -> None:
    if isinstance(card, Scorecard):
        lock(card.assignment)  # before the card, as a new version takes them, or the two could deadlock
    lock(card)
    if card.state != expected:
        raise NotAllowed(STATE_REFUSALS[card.state])


def _revise(card: Card, tab: guards.Tab | None = None) -> None:
    card.revision, card.saved_from = card.revision + 1, tab.this_save if tab else card.saved_from
    card.save()


def _record(card: Scorecard, action: str, summary: str) -> None:
    audit.record(action, summary, about=card.assignment.candidate, by=card.scorer)


@transaction.atomic
def add_comment(submission: Submission, path: str, line: int, text: str, *, by: User) -> Comment:
    """Adds a comment on a line, or returns the author's identical one, as after a repeated request."""
    said = {"author": by, "path": path, "line": line, "text": text}
    if earlier := submission.comments.filter(**said).first():
        return earlier
    _record_comment(submission, "comment.added", "Commented on", by)
    return submission.comments.create(**said)


@transaction.atomic
def remove_comment(comment: Comment) -> None:
    _record_comment(comment.submission, "comment.removed", "Removed their comment on", comment.author)
    comment.delete()


def _record_comment(submission: Submission, action: str, deed: str, by: User) -> None:
    if submission.candidate:
        audit.record(action, f"{deed} a line of {submission.exercise}.", about=submission.candidate, by=by)
