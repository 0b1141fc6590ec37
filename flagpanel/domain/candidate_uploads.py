"""What a candidate sends through their link: versions, and practice checks."""

from datetime import datetime, timedelta
from math import ceil

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from flagpanel.domain import clock, drafts, receipts, submissions
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Assignment, Submission
from grading.text import counted

ANSWER, PRACTICE = Submission.Purpose.ANSWER, Submission.Purpose.PRACTICE

WINDOW = timedelta(minutes=10)
MOST_IN_WINDOW = {ANSWER: 15, PRACTICE: 5}
MOST_KEPT = {ANSWER: 50, PRACTICE: 100}  # for one assignment, so that no link can fill the disk
SLOWEST_UPLOAD = timedelta(minutes=15)


def submit(assignment: Assignment, upload: File[bytes], *, began_at: datetime) -> Submission:
    """An upload is timed from its first byte, so that a slow line makes nobody late."""
    sent_at = max(began_at, timezone.now() - SLOWEST_UPLOAD)
    _count_try(assignment, ANSWER)
    if assignment.is_late(sent_at):
        drafts.collect(assignment)

    def admit(_: Submission) -> None:
        if assignment.has_scored_interview:
            raise NotAllowed(
                "The team is scoring your live interview, so its work can no longer be replaced. "
                "To add something, write to whoever invited you."
            )
        drafts.settle(assignment)

    return submissions.receive(assignment, upload, sent_at=sent_at, before=admit, after=receipts.send)


def practise(assignment: Assignment, upload: File[bytes]) -> Submission:
    if assignment.exercise.spec.kind == "review":
        raise NotAllowed("A review is not run, so there is nothing to check.")
    _count_try(assignment, PRACTICE)
    return submissions.receive(assignment, upload, purpose=PRACTICE)


@transaction.atomic
def _count_try(assignment: Assignment, purpose: Submission.Purpose) -> None:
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
        f"The limit is {MOST_KEPT[purpose]} versions of one exercise, so this one was not taken. "
        "The others are kept. Send it to whoever invited you, who can upload it for you."
    )
