"""Adding the demo and removing it. Its uploads wait in the last lane, behind anything real."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from io import BytesIO
from zipfile import ZipFile

from django.core.files.base import ContentFile, File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import ProtectedError
from django.utils import timezone

from flagpanel.demo import cast, conversation, pushes
from flagpanel.demo.cast import Colleague, Part, Story
from flagpanel.domain import (
    audit,
    candidates,
    copies,
    drafts,
    interviews,
    links,
    packets,
    privacy,
    submissions,
)
from flagpanel.domain.submissions import clock
from flagpanel.models import (
    Assignment,
    AuditEvent,
    Candidate,
    Cycle,
    Interview,
    Job,
    PacketDraft,
    PacketVersion,
    Submission,
    User,
)

NAME, ROLE_NAME = "Demo cycle", "Demo role that stays open"
BEGAN, ENDS = timedelta(days=-5), timedelta(days=30)
SITTING = timedelta(hours=3)  # from the start of one candidate's exercise to the next
UPLOAD_NAME = "work.zip"  # the sample's own name would tell a scorer what is wrong with it
RENAMES = {
    "actual": "have",
    "wanted": "want",
    "resembles": "is_like",
    "condition_holds": "fits",
    "digits": "head",
}


@transaction.atomic
def add() -> None:
    """If the demo is there already, only repairs what its three links need."""
    if User.objects.filter(is_demo=True).exists():
        _repair()
        return
    began = timezone.now() + BEGAN
    manager = _add_colleague(cast.MORGAN)
    versions = {version.name: version for version in packets.freeze_bundled()}
    cycle = _open_cycle(manager, versions, began)
    invited = [(story, _invite(story, cycle, manager)) for story in cast.STORIES]
    cycle.events.update(created_at=began)
    cycle.candidates.update(created_at=began, invited_at=began)
    sittings = [(story, candidate, part) for story, candidate in invited for part in story.parts]
    for number, (story, candidate, part) in enumerate(sittings, 1):
        assignment = candidate.assignments.get(exercise__version__name=part.packet)
        _take_exercise(assignment, part, began + number * SITTING if part.sample else timezone.now())
        if story.withdraws:
            candidates.withdraw(candidate, reason="Took another offer.")
    _open_role(manager, versions, began + BEGAN)


def _repair() -> None:
    """Undoes what time or a visitor has done to the three people whom the links sign in."""
    for colleague in (cast.MORGAN, cast.IVY):
        colleague.accounts.update(is_active=True, role=colleague.role)
    if not (cycle := Cycle.objects.filter(is_demo=True).order_by("pk").first()):
        return
    cycle.state, cycle.closed_at = Cycle.State.OPEN, None
    cycle.deadline = cycle.deadline and max(cycle.deadline, _deadline())
    cycle.save()
    if not cycle.candidates.filter(email=cast.VISITOR.email).update(revoked_at=None, withdrawn_at=None):
        _invite(cast.VISITOR, cycle, cast.MORGAN.accounts.get())


def _deadline() -> datetime:
    return (timezone.now() + ENDS).replace(hour=23, minute=59, second=0, microsecond=0)


def _add_colleague(colleague: Colleague) -> User:
    user = User(name=colleague.name, email=colleague.email, role=colleague.role, is_demo=True)
    user.set_unusable_password()
    user.save()
    return user


def _open_cycle(manager: User, versions: dict[str, PacketVersion], began: datetime) -> Cycle:
    cycle = Cycle.objects.create(
        name=NAME,
        is_demo=True,
        state=Cycle.State.OPEN,
        created_at=began,
        opened_at=began,
        deadline=_deadline(),
    )
    cycle.panel.set(_add_colleague(colleague) for colleague in cast.PANEL)
    for name in cast.PACKETS:
        cycle.exercises.create(version=versions[name])
    audit.record("cycle.opened", "Opened the demo, with the bundled packets.", about=cycle, by=manager)
    return cycle


def _open_role(manager: User, versions: dict[str, PacketVersion], began: datetime) -> None:
    """Nothing in it needs grading. Its first applicant has started."""
    role = Cycle.objects.create(
        name=ROLE_NAME,
        is_demo=True,
        state=Cycle.State.OPEN,
        created_at=began,
        opened_at=began,
        deadline_days=5,
    )
    role.panel.set(colleague.accounts.get() for colleague in (cast.PAT, cast.LEE))
    for step, name in enumerate(cast.ROLE_STEPS, 1):
        role.exercises.create(version=versions[name], step=step)
    applicants = candidates.add_all(role, [(each.name, each.email) for each in cast.APPLICANTS], by=manager)
    links.issue_all(applicants, by=manager)
    clock.start(applicants[0].assignments.get())


def _invite(story: Story, cycle: Cycle, manager: User) -> Candidate:
    given = cycle.exercises.filter(version__name__in=[part.packet for part in story.parts])
    candidate = candidates.add(cycle, story.name, story.email, by=manager, exercises=given)
    links.issue(candidate, by=manager)
    return candidate


def _take_exercise(assignment: Assignment, part: Part, start: datetime) -> None:
    with _dated(assignment, start):
        clock.start(assignment)
    assignment.started_at = assignment.acknowledged_at = start
    assignment.save(update_fields=["started_at", "acknowledged_at"])
    for colleague in (*part.scorers, *part.awaits):  # or the panel would choose, and differently each time
        assignment.scorecards.create(scorer=colleague.accounts.get(), created_at=start + assignment.time_box)
    if part.is_live:
        _interview(assignment, part, start)
    if part.is_copy:
        copy = _renamed(submissions.sample_upload(assignment.exercise, part.sample))
        copies.queue(_send(assignment, copy, start + assignment.time_box * 0.3))
    elif part.sample:
        share = 0.55 + len(assignment.candidate.name) % 9 / 20  # so that they do not all take as long
        _upload(assignment, part.sample, start + assignment.time_box * (0.9 if part.is_live else share))
    if part.then_late:
        _upload(assignment, part.then_late, start + assignment.time_box * 1.3)


def _interview(assignment: Assignment, part: Part, start: datetime) -> None:
    host = part.scorers[0].accounts.get()
    with _dated(assignment, start):
        interview = interviews.start(assignment, by=host)
    sample = assignment.exercise.packet.sample_folder(part.sample)
    for at, commit, bundle in pushes.pushes(sample, start):
        snapshot = _send(assignment, bundle, start + at, Submission.Purpose.SNAPSHOT)
        assignment.pushes.create(submission=snapshot, commit=commit, created_at=start + at)
        interview.snapshots.create(submission=snapshot, at=at)
    _observe(interview, host, at)
    with _dated(assignment, start + assignment.time_box):
        conversation.attach(assignment, sample, start, host)
    Interview.objects.filter(pk=interview.pk).update(
        created_at=start, banked=at, running_since=None, ended_at=start + at
    )


def _observe(interview: Interview, host: User, length: timedelta) -> None:
    live = interview.assignment.exercise.spec.live
    signs = [sign for sign in live.signs if sign.good][::2] if live else []
    for number, sign in enumerate(signs, 1):
        interview.observations.create(author=host, at=length * number / (len(signs) + 1), sign=sign.id)
    interview.observations.create(author=host, at=length, text="Grouped the mismatches before each fix.")


def _upload(assignment: Assignment, sample: str, moment: datetime) -> Submission:
    upload = submissions.sample_upload(assignment.exercise, sample)
    upload.name = UPLOAD_NAME
    return _send(assignment, upload, moment)


def _renamed(upload: File[bytes]) -> File[bytes]:
    with ZipFile(upload) as sample, ZipFile(renamed := BytesIO(), "w") as copy:
        for name in sample.namelist():
            text = sample.read(name).decode()
            is_code = name.endswith(".py")
            copy.writestr(
                name, re.sub(r"\w+", lambda word: RENAMES.get(word[0], word[0]), text) if is_code else text
            )
    return ContentFile(renamed.getvalue(), UPLOAD_NAME)


def _send(
    assignment: Assignment,
    upload: File[bytes],
    moment: datetime,
    purpose: Submission.Purpose = Submission.Purpose.ANSWER,
) -> Submission:
    with _dated(assignment, moment):
        return submissions.receive(assignment, upload, purpose=purpose, sent_at=moment, lane=Job.Lane.BULK)


@contextmanager
def _dated(assignment: Assignment, moment: datetime) -> Iterator[None]:
    """Puts the block's audit events in the demo's past."""
    now = timezone.now()
    yield
    assignment.candidate.events.filter(created_at__gte=now).update(created_at=moment)


@transaction.atomic
def remove(*, by: User) -> None:
    for cycle in Cycle.objects.filter(is_demo=True):
        privacy.erase_cycle(cycle)
    for draft in PacketDraft.objects.filter(is_demo=True):
        drafts.discard(draft)
    for version in PacketVersion.objects.filter(is_demo=True):
        _drop(version)
    AuditEvent.objects.filter(actor__is_demo=True).delete()
    User.objects.filter(is_demo=True).delete()
    audit.record("demo.removed", "Removed the demo.", about=None, by=None if by.is_demo else by)


def _drop(version: PacketVersion) -> None:
    try:
        version.delete()
    except ProtectedError:  # a real cycle has taken it up
        version.is_demo = False
        version.save(update_fields=["is_demo"])
    else:
        transaction.on_commit(partial(default_storage.delete, version.archive.name), robust=True)
