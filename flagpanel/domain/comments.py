"""Remarks on lines. The audit note stays empty, as a manager who still owes a card can read it."""

from django.db import transaction

from flagpanel.domain import audit
from flagpanel.models import Comment, Submission, User


@transaction.atomic
def add(submission: Submission, path: str, line: int, text: str, *, by: User) -> Comment:
    """The same words on the same line are one comment, as when a reply was lost and they are sent again."""
    said = {"author": by, "path": path, "line": line, "text": text}
    if earlier := submission.comments.filter(**said).first():
        return earlier
    _record(submission, "comment.added", "Commented on", by)
    return submission.comments.create(**said)


@transaction.atomic
def remove(comment: Comment) -> None:
    _record(comment.submission, "comment.removed", "Removed their comment on", comment.author)
    comment.delete()


def _record(submission: Submission, action: str, deed: str, by: User) -> None:
    if submission.candidate:
        audit.record(action, f"{deed} a line of {submission.exercise}.", about=submission.candidate, by=by)
