"""Keeping each candidate's stored stage, and the sums over them, equal to what their rows say.

A write to a `Watched` table leaves a `Change`, and `refresh` runs when it commits. Whoever reads a summary
calls `refresh` first. That catches a deadline which has lapsed since, and a process that died in between.
"""

from collections import Counter, defaultdict
from collections.abc import Collection

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from flagpanel.models import AssignmentSummary, Candidate, CandidateSummary, Change, Tally, Wait
from flagpanel.summaries import counts, rows

BATCH = 250  # candidates in one transaction, so that a change to a large cycle lets other writers in
LOCK = 0x666C6167  # any number that nothing else in the database locks


def refresh(**_signal: object) -> None:
    """Brings every summary up to date. It writes nothing, and waits for nobody, if they are."""
    while Change.objects.exists() or _lapsed().exists():
        _refresh_batch()


def _lapsed() -> QuerySet[CandidateSummary]:
    return CandidateSummary.objects.filter(good_until__lt=timezone.now())


@transaction.atomic
def _refresh_batch() -> None:
    _take_turn()
    _spread_over_cycles()
    changes = Change.objects.filter(of=Change.Of.CANDIDATE)
    ids = set(changes.order_by("row_id").values_list("row_id", flat=True).distinct()[:BATCH])
    ids = ids or set(_lapsed().values_list("pk", flat=True)[:BATCH])
    # Before their rows are read: a write that commits from here on leaves a change for the next round.
    changes.filter(row_id__in=ids).delete()
    _replace(ids, rows.of(ids))


def _take_turn() -> None:
    """One refresh at a time, or an older reading could be stored over a newer. SQLite has one writer."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [LOCK])


def _spread_over_cycles() -> None:
    """Turns each change to a cycle into one for everyone who is in it, or was."""
    changes = Change.objects.filter(of=Change.Of.CYCLE)
    if cycles := set(changes.values_list("row_id", flat=True)):
        changes.filter(row_id__in=cycles).delete()
        ids = {
            *Candidate.objects.filter(cycle__in=cycles).values_list("pk", flat=True),
            *CandidateSummary.objects.filter(cycle__in=cycles).values_list("pk", flat=True),
        }
        Change.objects.bulk_create(Change(of=Change.Of.CANDIDATE, row_id=pk) for pk in ids)


def _replace(candidate_ids: Collection[int], new: rows.Rows) -> None:
    old = AssignmentSummary.objects.filter(candidate__in=candidate_ids)
    gains: counts.Counts = defaultdict(Counter)
    for summaries, times in ((old, -1), (new.assignments, 1)):
        for each in summaries:
            counts.add(gains, each.exercise_id, [*each.counted, *each.counted_marks], times)
    _add_to_tallies({key: gain for key, gain in gains.items() if any(gain.values())})
    old.delete()
    Wait.objects.filter(candidate__in=candidate_ids).delete()
    CandidateSummary.objects.filter(pk__in=candidate_ids).delete()
    CandidateSummary.objects.bulk_create(new.candidates)
    AssignmentSummary.objects.bulk_create(new.assignments)
    Wait.objects.bulk_create(new.waits)


def _add_to_tallies(gains: dict[tuple[int, str], Counter[str]]) -> None:
    stored = Tally.objects.filter(exercise__in={exercise_id for exercise_id, _ in gains})
    old = [tally for tally in stored if (tally.exercise_id, tally.kind) in gains]
    for tally in old:
        gains[tally.exercise_id, tally.kind].update(tally.counts)
    Tally.objects.filter(pk__in=[tally.pk for tally in old]).delete()
    Tally.objects.bulk_create(
        Tally(exercise_id=exercise_id, kind=kind, counts=+sums)
        for (exercise_id, kind), sums in gains.items()
        if +sums
    )
