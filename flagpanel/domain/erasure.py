"""Erasure: the one exception to "added, never edited"."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from axes.models import AccessAttempt
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from flagpanel.domain import audit, mentions, stale, stored_files
from flagpanel.models import Candidate, Cycle, Submission, User


def state_of(candidate: Candidate) -> stale.State:
    return {"their name": candidate.name, "their email": candidate.email}


def erase_candidate(candidate: Candidate, *, by: User, seen: str | None = None) -> None:
    stale.require(seen, state_of(candidate))
    _erase([candidate], "on request", by)


@transaction.atomic
def _erase(people: Sequence[Candidate], reason: str, by: User | None) -> None:
    """Queued and running work goes too: a worker writes only through a row that it still holds."""
    for candidate in people:
        list(candidate.assignments.select_for_update())  # waits for an upload under way
        _delete_files_of(Submission.objects.filter(assignment__candidate=candidate))
        candidate.events.update(note="")
        AccessAttempt.objects.filter(username=candidate.email).delete()  # they tried the staff's sign-in
        audit.record("candidate.erased", f"Erased a candidate {reason}.", about=candidate.cycle, by=by)
        candidate.delete()
    mentions.erase(people)
    _delete_copies()


@transaction.atomic
def erase_cycle(cycle: Cycle) -> None:
    _delete_files_of(Submission.objects.filter(exercise__cycle=cycle))
    cycle.delete()
    _delete_copies()


def erase_expired() -> None:
    for cycle in Cycle.objects.filter(state=Cycle.State.CLOSED, candidates__isnull=False).distinct():
        if cycle.closed_at and cycle.closed_at + timedelta(days=cycle.retention_days) <= timezone.now():
            _erase(list(cycle.candidates.all()), "at the end of the retention period", by=None)


def empty_write_ahead_log() -> None:
    """SQLite zeroes deleted rows in the database file, but its log keeps the pages as they were."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _delete_files_of(submissions: QuerySet[Submission]) -> None:
    for names in submissions.values_list("upload", "files"):
        for name in names:
            transaction.on_commit(partial(default_storage.delete, name), robust=True)


def _delete_copies() -> None:
    transaction.on_commit(stored_files.delete_safety_copy, robust=True)
    transaction.on_commit(empty_write_ahead_log, robust=True)
