"""Receiving an upload, and choosing the version that counts."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from uuid import uuid4
from zipfile import ZipFile

import msgspec
from django.core.files import File
from django.core.files.base import ContentFile
from django.db import transaction

from flagpanel import archives
from flagpanel.domain import audit, candidates, guards, runs, storage
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.domain.scoring import panel
from flagpanel.domain.webhooks import events
from flagpanel.models import Assignment, Exercise, Job, Submission, User
from flagpanel.queries import queues
from grading.intake import unpack
from grading.packet.spec import Sample
from grading.report import Verdict

Step = Callable[[Submission], object]


def receive(
    target: Assignment | Exercise,
    upload: File[bytes] | None,
    *,
    by: User | None = None,
    purpose: Submission.Purpose = Submission.Purpose.ANSWER,
    sent_at: datetime | None = None,
    lane: Job.Lane | None = None,
    before: Step | None = None,
    after: Step | None = None,
) -> Submission:
    """Stores an upload and queues its run. The same bytes sent again return the earlier submission.

    Only an upload with a `sent_at` can be late. `before` and `after` run in the transaction that saves the
    submission: `before` may refuse it or fill it in, and `after` runs only if it is new.
    With no upload the submission is blank. Raises Refused or NotAllowed, and then keeps nothing.
    """
    assignment = target if isinstance(target, Assignment) else None
    exercise = target.exercise if isinstance(target, Assignment) else target
    submission = Submission(exercise=exercise, assignment=assignment, purpose=purpose, uploaded_by=by)
    # Intake is slow, so it comes before the transaction and holds up no other writer.
    with _stored(upload, submission), transaction.atomic():
        if assignment:
            lock_for_upload(assignment)
        if assignment and sent_at:
            submission.created_at, submission.late = sent_at, assignment.is_late(sent_at)
        if before:
            before(submission)
        if submission.assignment and not assignment:
            lock_for_upload(submission.assignment)
        if (previous := _previous(submission)) and _repeats(submission, previous):
            if previous.latest_run().verdict == Verdict.ERROR:  # they try again after a failure of ours
                runs.queue(previous, previous.latest_run().setup)
            return previous
        submission.number = previous.number + 1 if previous else 1
        _save(submission, lane)
        if after:
            after(submission)
        return submission


def lock_for_upload(assignment: Assignment) -> None:
    """The lock puts the two requests of a double click in order, so that the second sees the first."""
    try:
        lock(assignment)
    except Assignment.DoesNotExist:
        raise NotAllowed("This candidate was erased during the upload, so nothing was stored.") from None
    candidates.require_present(assignment.candidate)


def _previous(submission: Submission) -> Submission | None:
    if not submission.assignment:
        return None
    return submission.assignment.submissions.filter(purpose=submission.purpose).order_by("number").last()


def _save(submission: Submission, lane: Job.Lane | None) -> None:
    submission.save()
    runs.queue(submission, runs.inherited_setup(submission), lane=lane)
    if submission.assignment and submission.purpose != Submission.Purpose.PRACTICE:
        _record(submission)
    if submission.assignment and submission.purpose == Submission.Purpose.ANSWER:
        events.submitted(submission)
        _count_or_await_choice(submission.assignment, submission)


def receive_sample(exercise: Exercise, name: str) -> Submission:
    return receive(exercise, sample_upload(exercise, name), purpose=Submission.Purpose.SAMPLE)


def sample_upload(exercise: Exercise, name: str) -> File[bytes]:
    with TemporaryFile() as archive:
        archives.pack(exercise.packet.sample_folder(name), archive)
        return ContentFile(archive.read(), f"{name}.zip")


def count(assignment: Assignment, submission: Submission) -> None:
    """Makes this the version that is scored."""
    assignment.submission, assignment.run = submission, submission.shown_run()
    assignment.awaits_choice = False
    assignment.save(update_fields=["submission", "run", "awaits_choice"])
    panel.follow_version(assignment)


def state_of(assignment: Assignment) -> guards.State:
    sent = assignment.submissions.filter(purpose=Submission.Purpose.ANSWER).order_by("pk")
    return {
        "the versions": list(sent.values_list("pk", "late")),
        "the version that counts": assignment.submission_id,
    }


@transaction.atomic
def choose(submission: Submission, *, by: User, reason: str = "", seen: str | None = None) -> None:
    """Makes the version that a manager has picked the one that counts, and records why."""
    assignment = submission.assignment
    assert assignment
    lock(assignment)
    guards.require_unchanged(seen, state_of(assignment))
    count(assignment, submission)
    summary = f"Chose version {submission.number} of {submission.exercise} as the one that counts."
    audit.record("submission.chosen", summary, about=assignment.candidate, by=by, note=reason)


def clear_late_labels(assignment: Assignment) -> None:
    """Treats each late version that the present due time covers as sent in time. Call under the lock."""
    labelled = list(assignment.submissions.filter(late=True).order_by("number"))
    if not (covered := [each for each in labelled if not assignment.is_late(each.created_at)]):
        return
    assignment.submissions.filter(pk__in=[each.pk for each in covered]).update(late=False)
    newest, counted = covered[-1], assignment.submission
    if counted and counted.number < newest.number:
        count(assignment, newest)
        if assignment.submissions.filter(purpose=newest.purpose, number__gt=newest.number).exists():
            _await_choice(assignment)
        summary = f"Version {newest.number} of {assignment.exercise} counts in place of {counted.number}."
        audit.record("submission.excused", summary, about=assignment.candidate)


def _repeats(submission: Submission, previous: Submission) -> bool:
    """Whether the upload is the previous one again. It is not if it would shed a late or draft label."""
    is_labelled = previous.late or previous.from_draft
    return submission.sha256 == previous.sha256 and (submission.late or not is_labelled)


def _count_or_await_choice(assignment: Assignment, submission: Submission) -> None:
    """Counts the new version, unless it is late, or a draft that would replace a submitted version."""
    counted = assignment.submission
    if counted and (submission.late or (submission.from_draft and not counted.from_draft)):
        _await_choice(assignment)
        return
    count(assignment, submission)
    # A link that was sent in time may be fetched after a late version has come.
    if assignment.submissions.filter(late=True, created_at__gt=submission.created_at).exists():
        _await_choice(assignment)


def _await_choice(assignment: Assignment) -> None:
    assignment.awaits_choice = True
    assignment.save(update_fields=["awaits_choice"])


def _record(submission: Submission) -> None:
    what = "version" if submission.purpose == Submission.Purpose.ANSWER else submission.purpose
    summary = f"Received {what} {submission.number} of {submission.exercise}."
    audit.record("submission.received", summary, about=submission.candidate, by=submission.uploaded_by)


@contextmanager
def _stored(upload: File[bytes] | None, submission: Submission) -> Iterator[None]:
    """Puts the submission's files in storage. They are taken back unless the block saves it."""
    with ExitStack() as undo:
        undo.callback(lambda: submission.files.delete(save=False))
        undo.callback(lambda: submission.upload.delete(save=False))
        if upload is None:
            _store_blank(submission)
        else:
            _store(upload, submission)
        yield
        if submission.pk:
            undo.pop_all()


def _store(upload: File[bytes], submission: Submission) -> None:
    submission.upload_name = Path(upload.name or "upload").name[-255:]
    with TemporaryDirectory(prefix="flagpanel-intake-") as scratch, TemporaryFile() as kept:
        source = Path(scratch, "upload")
        submission.sha256, submission.size = _copy(upload, source), upload.size
        received = unpack(
            source, Path(scratch, "kept"), name=submission.upload_name, packet=submission.exercise.packet
        )
        submission.notices, submission.history = received.notices, msgspec.to_builtins(received.history)
        submission.history_search_json = msgspec.to_builtins(received.history_search)
        archives.pack(received.folder, kept)
        storage.store(
            (submission.upload, uuid4().hex, upload), (submission.files, f"{uuid4().hex}.zip", File(kept))
        )


def _store_blank(submission: Submission) -> None:
    submission.upload_name, submission.sha256, submission.size = "nothing.txt", sha256().hexdigest(), 0
    no_files = BytesIO()
    ZipFile(no_files, "w").close()
    storage.store(
        (submission.upload, uuid4().hex, ContentFile(b"")),
        (submission.files, f"{uuid4().hex}.zip", ContentFile(no_files.getvalue())),
    )


def _copy(upload: File[bytes], path: Path) -> str:
    checksum = sha256()
    with path.open("wb") as copy:
        for chunk in upload.chunks():
            checksum.update(chunk)
            copy.write(chunk)
    return checksum.hexdigest()


@transaction.atomic
def begin_calibration(exercise: Exercise, sample: Sample, scorer: User) -> Submission:
    """Gives the scorer a calibration card for the sample, and returns the sample's one submission."""
    lock(exercise)
    graded = exercise.submissions.filter(
        purpose=Submission.Purpose.SAMPLE, upload_name=queues.sample_upload_name(sample)
    )
    submission = graded.first() or receive_sample(exercise, sample.name)
    submission.calibration_cards.get_or_create(scorer=scorer)
    return submission
