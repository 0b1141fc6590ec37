"""Grading a whole cycle again, as it stands or under a corrected answer key. No scorecard is touched."""

from typing import Any

import msgspec
from django.core.files import File
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from flagpanel.domain import audit, guards, packets, runs
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import (
    Cycle,
    Exercise,
    Job,
    PacketVersion,
    Preview,
    Regrade,
    Regraded,
    Run,
    Submission,
    User,
    Verification,
)
from flagpanel.workers import leases
from grading.authoring.correcting import write_corrected
from grading.packet import Packet
from grading.report import Verdict
from grading.text import counted, listed

# What candidates were promised and what scorers work from.
FIXED_KEYS = ("name", "kind", "minutes", "rules", "rubric", "live")


@transaction.atomic
def regrade_cycle(cycle: Cycle, exercise: Exercise | None = None, *, by: User, note: str = "") -> Regrade:
    lock(cycle)
    same = cycle.regrades.filter(exercise=exercise, revision=None)
    if under_way := same.filter(entries__after__state__in=[Job.State.QUEUED, Job.State.RUNNING]).first():
        return under_way
    regrade = cycle.regrades.create(exercise=exercise, state=Regrade.State.APPLIED, note=note, created_by=by)
    if not _answers(regrade).exists():
        raise NotAllowed("There is no submission to grade again.")
    _queue_runs(regrade)
    audit.record("regrade.requested", f"{regrade}.", about=cycle, by=by, note=note)
    return regrade


def propose_answer(exercise: Exercise, case_id: str, expected: Any, note: str, *, by: User) -> Regrade:
    with packets.scratch_folder() as folder:
        return _propose(exercise, write_corrected(exercise.packet, folder, case_id, expected), note, by)


def propose_packet(exercise: Exercise, archive: File[bytes], note: str, *, by: User) -> Regrade:
    with packets.scratch_folder() as folder:
        return _propose(exercise, packets.unpacked(archive, folder), note, by)


@transaction.atomic
def _propose(exercise: Exercise, packet: Packet, note: str, by: User) -> Regrade:
    _require_open(exercise.cycle)
    if changed := [key for key in FIXED_KEYS if getattr(packet.spec, key) != getattr(exercise.spec, key)]:
        raise NotAllowed(
            f"This revision changes {listed(changed)} in packet.toml, which may change only between cycles. "
            "Download this exercise's packet and change only what is wrong."
        )
    revision = packets.freeze(
        packet, PacketVersion.Origin.CORRECTED, is_demo=exercise.cycle.is_demo, original=exercise.version
    )
    if revision == exercise.version:
        raise NotAllowed("That is what the packet says already.")
    regrade = exercise.cycle.regrades.create(
        exercise=exercise,
        state=Regrade.State.PREVIEW,
        note=note,
        replaces=exercise.version,
        revision=revision,
        verification=packets.queue_verification(revision),
        created_by=by,
    )
    _complete_preview(regrade)
    audit.record("correction.proposed", f"Previewed {revision} for {exercise}.", about=exercise.cycle, by=by)
    return regrade


def unpreviewed(regrade: Regrade) -> QuerySet[Submission]:
    """Those that arrived, or were graded again, after the preview was made."""
    made_at = OuterRef("preview__created_at")
    newer = Run.objects.filter(
        Q(created_at__gt=made_at) | Q(finished_at__gt=made_at), submission=OuterRef("submission")
    )
    return _answers(regrade).exclude(pk__in=regrade.entries.exclude(Exists(newer)).values("submission"))


def _complete_preview(regrade: Regrade) -> int:
    """Returns how many submissions it added."""
    missing = list(unpreviewed(regrade))
    for submission in missing:
        regrade.entries.filter(submission=submission).delete()
        entry = regrade.entries.create(submission=submission, before=submission.shown_run())
        leases.enqueue(Preview.objects.create(entry=entry, lane=Job.Lane.BULK))
    return len(missing)


def state_of(regrade: Regrade) -> guards.State:
    return {"the preview": sorted(regrade.entries.values_list("pk", flat=True))}


def apply(regrade: Regrade, *, by: User, seen: str | None = None) -> None:
    """Puts the correction in force. If the preview lacks some submissions, adds them and refuses."""
    with transaction.atomic():
        lock(regrade.cycle)
        regrade.refresh_from_db()
        if obstacle := why_not_applicable(regrade):
            raise NotAllowed(obstacle)
        if not (added := _complete_preview(regrade)):
            guards.require_unchanged(seen, state_of(regrade))
            _put_in_force(regrade, by)
    if added:
        raise guards.Stale(
            f"Nothing was applied, as the preview lacked {counted(added, 'newer result')}. "
            "It is being brought up to date. Read it again, then apply."
        )


def _put_in_force(regrade: Regrade, by: User) -> None:
    exercise = Exercise.objects.filter(regrades=regrade)
    exercise.update(version=regrade.revision, verification=regrade.verification)
    _move(regrade, Regrade.State.APPLIED)
    _queue_runs(regrade)
    unlisted = [Submission.Purpose.SAMPLE, Submission.Purpose.SNAPSHOT]
    for submission in Submission.objects.filter(exercise__in=exercise, purpose__in=unlisted):
        _queue(submission)
    summary = f"Corrected {regrade.exercise} from {regrade.replaces} to {regrade.revision}, and regraded it."
    audit.record("correction.applied", summary, about=regrade.cycle, by=by, note=regrade.note)


def why_not_applicable(regrade: Regrade) -> str | None:
    if regrade.state != Regrade.State.PREVIEW:
        return f"This correction has been {regrade.state}."
    if not regrade.cycle.is_open:
        return "The cycle is not open."
    if not Exercise.objects.filter(regrades=regrade, version=regrade.replaces).exists():
        return "Another correction was applied since this one was made. Discard this one and make it afresh."
    if not (regrade.verification and regrade.verification.is_finished):
        return "The revision is still being verified."
    if regrade.verification.result == Verification.Result.BROKEN:
        return "The revision does not pass verification, so it cannot be applied."
    if regrade.verification.result == Verification.Result.ERROR:
        return (
            "The revision could not be verified, by our fault. Make the correction again once grading works."
        )
    if regrade.entries.filter(preview__state__in=[Job.State.QUEUED, Job.State.RUNNING]).exists():
        return "The preview is not complete yet."
    return None


@transaction.atomic
def discard(regrade: Regrade, *, by: User) -> None:
    lock(regrade.cycle)
    regrade.refresh_from_db()
    if regrade.state != Regrade.State.PREVIEW:
        raise NotAllowed(f"This correction has been {regrade.state}.")
    _move(regrade, Regrade.State.DISCARDED)
    regrade.entries.all().delete()
    audit.record("correction.discarded", f"Discarded {regrade.revision}.", about=regrade.cycle, by=by)


def perform(preview: Preview) -> None:
    submission, revision = preview.entry.submission, preview.entry.regrade.revision
    assert revision
    report = runs.report_of(submission, revision, submission.latest_run().setup)
    found = {"verdict": report.verdict, "summary": report.summary, "causes": report.causes}
    leases.finish(preview, report_json=msgspec.to_builtins(report), **found)


def give_up(preview: Preview, reason: str) -> None:
    leases.finish(preview, verdict=Verdict.ERROR, summary=reason)


def _answers(regrade: Regrade) -> QuerySet[Submission]:
    """The submissions to regrade: every version, as a scorecard may be for an earlier one."""
    answers = Submission.objects.filter(exercise__cycle=regrade.cycle, purpose=Submission.Purpose.ANSWER)
    answers = answers.filter(exercise=regrade.exercise_id) if regrade.exercise_id else answers
    return answers.select_related("exercise__version").order_by("pk")


def _queue_runs(regrade: Regrade) -> None:
    regrade.entries.all().delete()  # the previews have served
    Regraded.objects.bulk_create(
        Regraded(regrade=regrade, submission=answer, before=answer.shown_run(), after=_queue(answer))
        for answer in _answers(regrade)
    )


def _queue(submission: Submission) -> Run:
    return runs.queue(submission, submission.latest_run().setup, lane=Job.Lane.BULK)


def _move(regrade: Regrade, state: Regrade.State) -> None:
    regrade.state = state
    regrade.save(update_fields=["state"])


def _require_open(cycle: Cycle) -> None:
    if not cycle.is_open:
        raise NotAllowed("An answer key can be corrected only while the cycle is open.")
