"""Work that may come as a repository's link.

The request pins the link to a commit, so that a queue gives nobody time to push more, and a private or
missing repository is refused on the form. A worker then fetches that commit and receives it as an upload.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, mail, repositories, submissions
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.submissions import from_candidate, from_staff
from flagpanel.domain.submissions.from_candidate import ANSWER, PRACTICE
from flagpanel.models import Assignment, Exercise, Fetch, Job, Source, Submission, User
from flagpanel.workers import leases
from grading.errors import GraderError, Refused
from grading.intake.addresses import Link
from grading.intake.links import OnlyALink
from grading.intake.repositories import Pin, fetch, pin

PAUSES = [timedelta(seconds=10), timedelta(minutes=1)]  # after a host fails: before the second try, and third
UPLOAD_NAME = "repo.tar.gz"  # the repository's own name may say whose it is


class Overtaken(NotAllowed):
    """Newer work arrived while the link waited."""


def send_own(
    assignment: Assignment, work: File[bytes] | Link, *, practice: bool, began_at: datetime
) -> Submission | Fetch:
    """Takes a candidate's file at once, or queues their link. Raises Refused or NotAllowed."""
    purpose, sent_at = PRACTICE if practice else ANSWER, from_candidate.time_of_sending(began_at)
    if isinstance(work, Link):
        from_candidate.count_try(assignment, purpose)
    else:
        try:
            if practice:
                return from_candidate.practise(assignment, work)
            return from_candidate.submit(assignment, work, began_at=began_at)
        except OnlyALink as note:
            work = _link_in(note, assignment.exercise)
    if not practice:
        from_candidate.require_replaceable(assignment)
    return _queue(assignment, _pin(work, assignment.exercise), purpose=purpose, sent_at=sent_at)


def send_for(exercise: Exercise, work: File[bytes] | Link, *, by: User, **who: Any) -> Submission | Fetch:
    """The same for staff. `who` names the candidate, as for `from_staff.receive`."""
    sent_at = timezone.now()
    if not isinstance(work, Link):
        try:
            return from_staff.receive(exercise, work, by=by, **who)
        except OnlyALink as note:
            work = _link_in(note, exercise)
    pinned = _pin(work, exercise)  # first, so that a wrong link leaves no candidate behind

    def is_same(counted: Submission) -> bool:
        return counted.fetches.filter(commit=pinned.commit, path=pinned.path).exists()

    with transaction.atomic():
        assignment = from_staff.assignment_for_upload(exercise, is_same, by=by, **who)
        return _queue(assignment, pinned, purpose=ANSWER, sent_at=sent_at, by=by)


def _link_in(note: OnlyALink, exercise: Exercise) -> Link:
    """The one repository that a note or a shortcut leads to. A review may merely be citing it."""
    found = set()
    for address in note.addresses if exercise.spec.runs_code else []:
        with suppress(Refused):
            found.add(repositories.parse(address))
    if len(found) != 1:
        raise note
    return found.pop()


def _pin(link: Link, exercise: Exercise) -> Pin:
    try:
        return pin(link, _token_for(link, exercise))
    except GraderError as failure:
        raise NotAllowed(str(failure)) from None


def _token_for(link: Link, exercise: Exercise) -> str:
    """None for a repository that a packet was made from, as it may hold the solution."""
    sources = Source.objects.exclude(link="").values_list("link", flat=True)
    root = f"{Link(link.host, link.repository)}/".lower()
    is_ours = any(f"{source}/".lower().startswith(root) for source in sources)
    return repositories.token_for(link, private=not (is_ours or exercise.cycle.is_demo))


@transaction.atomic
def _queue(
    assignment: Assignment, pinned: Pin, *, purpose: str, sent_at: datetime, by: User | None = None
) -> Fetch:
    submissions.lock_for_upload(assignment)
    last = assignment.fetches.filter(purpose=purpose).order_by("pk").last()
    is_waiting = last and not last.is_finished and not _newer_than(last)
    if last and is_waiting and (last.commit, last.path, last.by) == (pinned.commit, pinned.path, by):
        return last  # a second press
    job = assignment.fetches.create(
        purpose=purpose,
        by=by,
        link=str(pinned.link),
        commit=pinned.commit,
        path=pinned.path,
        created_at=sent_at,
        lane=Job.Lane.PRACTICE if purpose == PRACTICE else Job.Lane.FRESH,
    )
    leases.enqueue(job)
    return job


def _newer_than(job: Fetch) -> bool:
    """Whether work that was sent after the link has taken its place."""
    later = job.assignment.submissions.filter(purpose=job.purpose, created_at__gt=job.created_at)
    return later.filter(late=False, from_draft=False).exists()


def perform(job: Fetch) -> None:
    try:
        leases.finish(job, submission=_receive(job), problem="")
    except Overtaken as reason:
        leases.finish(job, problem=str(reason))
    except (Refused, NotAllowed) as refusal:
        give_up(job, str(refusal))
    except GraderError as failure:
        if job.tries > len(PAUSES):
            give_up(job, str(failure))
        else:  # the sweep queues it again when the lease runs out
            leases.write(job, problem=str(failure), lease_until=timezone.now() + PAUSES[job.tries - 1])


def _receive(job: Fetch) -> Submission:
    """Safe to repeat after a crash: one commit gives the same bytes, which make no second version."""
    assignment, link = job.assignment, repositories.parse(job.link)
    exercise = assignment.exercise

    def admit(submission: Submission) -> None:
        if not leases.held(job).exists():
            raise leases.Superseded
        if _newer_than(job):
            raise Overtaken("Newer work was sent while this link waited, and that is kept in its place.")
        submission.created_at = job.created_at
        submission.notices += fetched.notices

    with TemporaryDirectory(prefix="flagpanel-intake-") as scratch:
        pinned, token = Pin(link, job.commit, job.path), _token_for(link, exercise)
        fetched = fetch(pinned, Path(scratch), token, lone_file=not exercise.spec.runs_code)
        with fetched.archive.open("rb") as archive:
            upload, purpose = File(archive, UPLOAD_NAME), Submission.Purpose(job.purpose)
            if job.by or purpose == PRACTICE:
                return submissions.receive(assignment, upload, by=job.by, purpose=purpose, before=admit)
            return from_candidate.accept(assignment, upload, sent_at=job.created_at, before=admit)


@transaction.atomic
def give_up(job: Fetch, reason: str) -> None:
    """The sender may have left the page, so the history and an email say it too."""
    leases.finish(job, problem=reason)
    if job.purpose == PRACTICE:
        return
    candidate, exercise = job.assignment.candidate, job.assignment.exercise
    summary = f"A repository that was sent for {exercise} was not taken."
    note = f"{job.link} at {job.commit}, sent {job.created_at:%Y-%m-%d %H:%M} UTC. {reason}"
    audit.record("submission.not-fetched", summary, about=candidate, by=job.by, note=note)
    if not job.by and not candidate.withdrawn_at:
        mail.queue(candidate, "not-fetched", exercise=str(exercise), reason=reason)
