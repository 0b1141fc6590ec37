"""What a candidate sends through their link: versions, practice checks and the review editor's draft."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta
from math import ceil

from django.core.files import File
from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, mail, submissions
from flagpanel.domain.guards import NotAllowed, Stale, Tab, lock
from flagpanel.domain.submissions import clock
from flagpanel.models import Assignment, Draft, Submission
from flagpanel.queries import receipts
from grading.errors import Refused
from grading.text import counted

ANSWER, PRACTICE = Submission.Purpose.ANSWER, Submission.Purpose.PRACTICE
SNAPSHOT = Submission.Purpose.SNAPSHOT

WINDOW = timedelta(minutes=10)
MOST_IN_WINDOW = {ANSWER: 15, PRACTICE: 5, SNAPSHOT: 30}
MOST_KEPT = {ANSWER: 50, PRACTICE: 100, SNAPSHOT: 100}  # so that no link can fill the disk
SLOWEST_UPLOAD = timedelta(minutes=15)

log = logging.getLogger(__name__)


def submit(assignment: Assignment, upload: File[bytes], *, began_at: datetime) -> Submission:
    sent_at = time_of_sending(began_at)
    count_try(assignment, ANSWER)
    return accept(assignment, upload, sent_at=sent_at)


def time_of_sending(began_at: datetime) -> datetime:
    """A request is timed from its first byte, so that a slow line makes nobody late."""
    return max(began_at, timezone.now() - SLOWEST_UPLOAD)


def accept(
    assignment: Assignment,
    upload: File[bytes],
    *,
    sent_at: datetime,
    before: submissions.Step | None = None,
    after: submissions.Step | None = None,
) -> Submission:
    """Receives a version whose try has been counted, and sends its receipt."""
    if assignment.is_late(sent_at):
        _collect_draft(assignment)

    def admit(submission: Submission) -> None:
        require_replaceable(assignment)
        if before:
            before(submission)
        _mark_draft_handled(assignment)

    def confirm(submission: Submission) -> None:
        _send_receipt(submission)
        if after:
            after(submission)

    return submissions.receive(assignment, upload, sent_at=sent_at, before=admit, after=confirm)


def require_replaceable(assignment: Assignment) -> None:
    require_unscored(assignment)
    if assignment.is_live and not assignment.started_at:
        raise NotAllowed("This exercise is held live, so send your work from the interview's page.")


def require_unscored(assignment: Assignment) -> None:
    if assignment.has_scored_interview:
        raise NotAllowed(
            "The team is scoring your live interview, so its work can no longer be replaced. "
            "To add something, write to whoever invited you."
        )


def practise(assignment: Assignment, upload: File[bytes]) -> Submission:
    count_try(assignment, PRACTICE)
    return submissions.receive(assignment, upload, purpose=PRACTICE)


@transaction.atomic
def count_try(assignment: Assignment, purpose: Submission.Purpose) -> None:
    """Counts one try against the limits, or raises NotAllowed."""
    if purpose == PRACTICE and not assignment.exercise.spec.runs_code:
        raise NotAllowed("A review is not run, so there is nothing to check.")
    lock(assignment)
    if assignment.submissions.filter(purpose=purpose).count() >= MOST_KEPT[purpose]:
        raise NotAllowed(_no_more(purpose))
    now = timezone.now()
    assignment.upload_tries.filter(created_at__lte=now - WINDOW).delete()
    recent = assignment.upload_tries.filter(purpose=purpose)
    if recent.count() >= MOST_IN_WINDOW[purpose]:
        raise NotAllowed(_too_many(purpose, recent.earliest("created_at").created_at + WINDOW - now))
    assignment.upload_tries.create(purpose=purpose)


def _too_many(purpose: Submission.Purpose, wait: timedelta) -> str:
    what = "practice checks" if purpose == PRACTICE else "uploads"
    return (
        f"The limit is {MOST_IN_WINDOW[purpose]} {what} in {clock.spelled(WINDOW)}. "
        f"Try again in {counted(ceil(wait.total_seconds() / 60), 'minute')}."
        + (" You can still submit." if purpose == PRACTICE else "")
    )


def _no_more(purpose: Submission.Purpose) -> str:
    if purpose == PRACTICE:
        return f"The limit is {MOST_KEPT[purpose]} practice checks for one exercise. You can still submit."
    return (
        f"The limit is {MOST_KEPT[purpose]} {receipts.NOUNS[purpose]}s of one exercise, "
        "so this one was not taken. The others are kept. "
        "Send it to whoever invited you, who can upload it for you."
    )


def _send_receipt(submission: Submission) -> None:
    assert submission.candidate
    mail.queue(submission.candidate, "receipt", submission_id=submission.pk)


def save_draft(assignment: Assignment, text: str, tab: Tab) -> Draft:
    _collect_draft(assignment)  # before late words replace those that were written in time
    with transaction.atomic():
        lock(assignment)
        draft = receipts.draft_of(assignment)
        if draft.text == text or tab.is_overtaken(draft):
            return draft
        if not tab.may_replace(draft):
            raise Stale("The draft was changed on another device.")
        draft.text, draft.saved_at = text, timezone.now()
        draft.revision, draft.saved_from = draft.revision + 1, tab.this_save
        draft.pending = bool(text.strip())
        draft.save()
        return draft


def draft_as_upload(draft: Draft) -> ContentFile[bytes]:
    return ContentFile(draft.text.encode(), "review.md")


def _mark_draft_handled(assignment: Assignment) -> bool:
    """Marks the draft as dealt with. Of several callers, only the first is told True."""
    return bool(Draft.objects.filter(assignment=assignment, pending=True).update(pending=False))


def collect_overdue_drafts() -> None:
    """For the sweep. Safe to run in any number of processes at once."""
    pending = Assignment.objects.filter(draft__pending=True, candidate__withdrawn_at=None)
    for assignment in pending.select_related("exercise__cycle", "exercise__version"):
        try:
            _collect_draft(assignment)
        except Exception:  # it stays pending for the next sweep, and holds up nobody else's
            log.exception("The draft of assignment %s could not be collected", assignment.pk)


def _collect_draft(assignment: Assignment) -> None:
    if assignment.exercise.cycle.is_open and not assignment.is_overdue:
        return
    # Words typed too late stay in the editor, unless extra time comes to cover them.
    if (draft := receipts.draft_of(assignment)).pending and not assignment.is_late(draft.saved_at):
        try:
            _hand_in(assignment, draft)
        except Refused as refusal:
            _set_aside(assignment, str(refusal))


def _hand_in(assignment: Assignment, draft: Draft) -> None:
    def claim(submission: Submission) -> None:
        if not _mark_draft_handled(assignment):
            raise NotAllowed("The draft has been handed in already.")
        submission.from_draft = True

    with suppress(NotAllowed):  # another process was first, or the candidate has gone
        submissions.receive(
            assignment, draft_as_upload(draft), sent_at=draft.saved_at, before=claim, after=_send_receipt
        )


@transaction.atomic
def _set_aside(assignment: Assignment, reason: str) -> None:
    if _mark_draft_handled(assignment):
        summary = f"The draft left for {assignment.exercise} is kept, but could not be graded."
        audit.record("draft.refused", summary, about=assignment.candidate, note=reason)
