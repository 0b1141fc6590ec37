"""Erasure: the one exception to "added, never edited"."""

from datetime import timedelta
from functools import partial

from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from flagpanel.domain import audit, mentions, stored_files
from flagpanel.models import Assignment, Candidate, Cycle, Submission, User


@transaction.atomic
def erase_candidate(candidate: Candidate, *, by: User | None) -> None:
    """Queued and running work goes too: a worker writes only through a row that it still holds."""
    list(Assignment.objects.filter(candidate=candidate).select_for_update())  # waits for an upload under way
    _delete_files_of(Submission.objects.filter(assignment__candidate=candidate))
    candidate.events.update(note="")
    mentions.erase_from_cycle(candidate)
    if by:  # at the end of the retention period, the others go too
        mentions.erase_from_other_candidates(candidate)
    reason = "on request" if by else "at the end of the retention period"
    audit.record("candidate.erased", f"Erased a candidate {reason}.", about=candidate.cycle, by=by)
    candidate.delete()


@transaction.atomic
def erase_cycle(cycle: Cycle) -> None:
    _delete_files_of(Submission.objects.filter(exercise__cycle=cycle))
    cycle.delete()


def erase_expired() -> None:
    for cycle in Cycle.objects.filter(state=Cycle.State.CLOSED, candidates__isnull=False).distinct():
        if cycle.closed_at and cycle.closed_at + timedelta(days=cycle.retention_days) <= timezone.now():
            for candidate in cycle.candidates.all():
                erase_candidate(candidate, by=None)


def empty_write_ahead_log() -> None:
    """SQLite zeroes deleted rows in the database file, but its log keeps the pages as they were."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _delete_files_of(submissions: QuerySet[Submission]) -> None:
    for names in submissions.values_list("upload", "files"):
        for name in names:
            transaction.on_commit(partial(default_storage.delete, name), robust=True)
    transaction.on_commit(stored_files.delete_safety_copy, robust=True)
    transaction.on_commit(empty_write_ahead_log, robust=True)
