"""The review editor's saved text. What it holds when time runs out reaches the panel."""

import logging
from contextlib import suppress
from hashlib import sha256

from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, receipts, submissions
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.domain.stale import Stale, Tab
from flagpanel.models import Assignment, Draft, Submission
from grading.errors import Refused

log = logging.getLogger(__name__)


def of(assignment: Assignment) -> Draft:
    return Draft.objects.filter(assignment=assignment).first() or Draft(assignment=assignment)


def unsent(assignment: Assignment) -> Draft | None:
    """The draft, if it holds words that are in no version."""
    draft = of(assignment)
    is_sent = assignment.submissions.filter(sha256=sha256(draft.text.encode()).hexdigest()).exists()
    return draft if draft.text.strip() and not is_sent else None


def save(assignment: Assignment, text: str, tab: Tab) -> Draft:
    collect(assignment)  # before late words replace those that were written in time
    with transaction.atomic():
        lock(assignment)
        draft = of(assignment)
        if draft.text == text or tab.is_overtaken(draft):
            return draft
        if not tab.may_replace(draft):
            raise Stale("The draft was changed on another device.")
        draft.text, draft.saved_at = text, timezone.now()
        draft.revision, draft.saved_from = draft.revision + 1, tab.this_save
        draft.pending = bool(text.strip())
        draft.save()
        return draft


def as_upload(draft: Draft) -> ContentFile[bytes]:
    return ContentFile(draft.text.encode(), "review.md")


def settle(assignment: Assignment) -> bool:
    """Marks the draft as dealt with. Of several callers, only the first is told True."""
    return bool(Draft.objects.filter(assignment=assignment, pending=True).update(pending=False))


def collect_overdue() -> None:
    """For the sweep. Safe to run in any number of processes at once."""
    pending = Assignment.objects.filter(draft__pending=True, candidate__withdrawn_at=None)
    for assignment in pending.select_related("exercise__cycle", "exercise__version"):
        try:
            collect(assignment)
        except Exception:  # it stays pending for the next sweep, and holds up nobody else's
            log.exception("The draft of assignment %s could not be collected", assignment.pk)


def collect(assignment: Assignment) -> None:
    if assignment.exercise.cycle.is_open and not assignment.is_overdue:
        return
    # Words typed too late stay in the editor, unless extra time comes to cover them.
    if (draft := of(assignment)).pending and not assignment.is_late(draft.saved_at):
        try:
            _hand_in(assignment, draft)
        except Refused as refusal:
            _set_aside(assignment, str(refusal))


def _hand_in(assignment: Assignment, draft: Draft) -> None:
    def claim(submission: Submission) -> None:
        if not settle(assignment):
            raise NotAllowed("The draft has been handed in already.")
        submission.from_draft = True

    with suppress(NotAllowed):  # another process was first, or the candidate has gone
        submissions.receive(
            assignment, as_upload(draft), sent_at=draft.saved_at, before=claim, after=receipts.send
        )


@transaction.atomic
def _set_aside(assignment: Assignment, reason: str) -> None:
    if settle(assignment):
        summary = f"The draft left for {assignment.exercise} is kept, but could not be graded."
        audit.record("draft.refused", summary, about=assignment.candidate, note=reason)
