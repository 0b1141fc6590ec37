"""The git remote behind a candidate's link. A push is a version, or in a live interview a snapshot.

Nothing lives on this machine between requests: each makes the repository from the last push's bundle.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from uuid import uuid4

from django.core.files import File
from django.db import transaction

from flagpanel.domain import rooms, storage, submissions
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.submissions import from_candidate
from flagpanel.models import Assignment, Push, Submission
from flagpanel.queries import receipts
from grading.errors import GraderError, Refused
from grading.intake import limits, push_protocol
from grading.intake.push_protocol import NO_COMMIT, Request, Update
from grading.intake.remote import BRANCHES, CLONE, HANDOUT, PUSH, TAGS, Answer, Call, Remote

UPLOAD_NAME = "repo.bundle"
MOST_TRIES = 3
MOST_WITHOUT_WORK = 50  # for one assignment: each keeps a bundle
OVERTAKEN = "Another push arrived just before this one. Pull, and push again."


class Overtaken(Exception):
    """Another push was kept after this one had read the repository."""


def answer(assignment: Assignment, call: Call) -> Answer:
    """Answers any request that changes nothing: a clone, a fetch, or the list of refs before a push."""
    with _remote(assignment, assignment.pushes.last()) as remote:
        if call.service == CLONE:
            remote.offer_handout()
        return remote.answer(call)


def require_taken(assignment: Assignment, sent_at: datetime) -> None:
    if assignment.is_live:
        rooms.require_taking_work(assignment, sent_at)


def receive(assignment: Assignment, body: Path, *, is_gzipped: bool, began_at: datetime) -> bytes:
    """Takes a push whole or not at all, and returns the reply for git, with its receipt or refusal."""
    sent_at = from_candidate.time_of_sending(began_at)
    try:
        if is_gzipped:  # git's own client never does it to a push, but some libraries do
            push_protocol.inflate(body)
        with body.open("rb") as file:
            request = push_protocol.read_request(file)
    except Refused as refusal:
        return push_protocol.refused_unread(str(refusal))
    if not request.updates:
        return b""
    try:
        require_taken(assignment, sent_at)
        from_candidate.count_try(assignment, _purpose(assignment))
        _require_acceptable(request, body)
        for _ in range(MOST_TRIES):
            with suppress(Overtaken):
                return _attempt(assignment, request, body, sent_at)
        raise NotAllowed(OVERTAKEN)
    except (NotAllowed, Refused, GraderError) as refusal:
        return request.refused(str(refusal))


def _purpose(assignment: Assignment) -> Submission.Purpose:
    return Submission.Purpose.SNAPSHOT if assignment.is_live else Submission.Purpose.ANSWER


def _require_acceptable(request: Request, body: Path) -> None:
    if body.stat().st_size > limits.MAX_UPLOAD_BYTES:
        raise Refused(push_protocol.TOO_LARGE)
    if not all(each.ref.startswith((BRANCHES, TAGS)) and each.ref.isprintable() for each in request.updates):
        raise Refused("Only branches and tags with plain names are taken. Push the branch with your work.")


@contextmanager
def _remote(assignment: Assignment, last: Push | None) -> Iterator[Remote]:
    with TemporaryDirectory(prefix="flagpanel-intake-") as scratch:
        remote, bundle = Remote(Path(scratch, "remote.git")), Path(scratch, "last.bundle")
        remote.add_handout(assignment.exercise.packet)
        if last:
            with last.repository.open() as stored, bundle.open("wb") as copy:
                copyfileobj(stored, copy)
            remote.restore(bundle, last.branch)
        yield remote


def _attempt(assignment: Assignment, request: Request, body: Path, sent_at: datetime) -> bytes:
    last = assignment.pushes.last()
    with _remote(assignment, last) as remote:
        before = remote.refs()
        if all(before.get(each.ref, NO_COMMIT) == each.new for each in request.updates):
            return request.accepted(["We have this push already."])
        if any(before.get(each.ref, NO_COMMIT) != each.old for each in request.updates):
            raise NotAllowed(OVERTAKEN)
        with remote.answer(Call(PUSH, body)).body as output:
            reply = output.read()
        if (after := remote.refs()) == before:  # git has refused it, and its reply says why
            return reply or request.refused(push_protocol.GARBLED)
        if len(after) > limits.MAX_PUSHED_REFS:
            raise Refused(push_protocol.TOO_MANY_REFS)
        moved = [each for each in request.updates if after.get(each.ref) == each.new]
        return request.with_message(reply, _keep(assignment, remote, moved, last, sent_at))


def _keep(
    assignment: Assignment, remote: Remote, moved: list[Update], last: Push | None, sent_at: datetime
) -> list[str]:
    """Stores the repository as it now is, and returns the lines of the receipt."""
    push = Push(assignment=assignment, branch=last.branch if last else "", created_at=sent_at)
    if branches := [each for each in moved if each.ref.startswith(BRANCHES)]:
        push.commit = remote.newest(each.new for each in branches)
        push.branch = next(each.ref for each in branches if each.new == push.commit).removeprefix(BRANCHES)
        remote.check_out(push.branch)
    remote.bundle(bundle := remote.folder.with_name(UPLOAD_NAME))
    with bundle.open("rb") as file:
        if reason := _why_no_work(push, remote):
            _keep_without_work(push, File(file), last)
            return [f"Kept. {reason}"]
        return receipts.of_push(push, _keep_as_work(push, File(file, UPLOAD_NAME), last))


def _why_no_work(push: Push, remote: Remote) -> str:
    """Why the push makes no snapshot or version. Empty if it makes one."""
    purpose = _purpose(push.assignment)
    no_new = f"there is no new {receipts.NOUNS[purpose]}"
    if not push.commit:
        return f"No branch has new commits, so {no_new}."
    if remote.has_same_files(push.commit, HANDOUT):
        return f"The files are the handout's, unchanged, so {no_new}. Commit your work, and push again."
    newest = push.assignment.submissions.filter(purpose=purpose).order_by("number").last()
    earlier = newest.pushes.first() if newest else None
    # A history that was rewritten counts as new, as that is how a secret is taken out of one.
    if earlier and remote.descends(push.commit, earlier.commit):
        is_same = remote.has_same_files(push.commit, earlier.commit)
        return f"No file has changed since your last push, so {no_new}." if is_same else ""
    return ""


def _keep_as_work(push: Push, bundle: File[bytes], last: Push | None) -> Submission:
    assignment = push.assignment

    def admit(submission: Submission) -> None:
        _require_last(assignment, last)
        push.submission = assignment.submissions.filter(sha256=submission.sha256).last()  # if sent before
        push.save()

    def attach(submission: Submission) -> None:
        push.submission = submission
        push.save()

    accept = rooms.accept if assignment.is_live else from_candidate.accept
    return accept(assignment, bundle, sent_at=push.created_at, before=admit, after=attach)


def _keep_without_work(push: Push, bundle: File[bytes], last: Push | None) -> None:
    if push.assignment.pushes.filter(submission=None).count() >= MOST_WITHOUT_WORK:
        raise NotAllowed(
            f"The limit is {MOST_WITHOUT_WORK} pushes that change no file. Push with your next change."
        )
    if bundle.size > limits.MAX_UPLOAD_BYTES:
        raise Refused(push_protocol.TOO_LARGE)
    storage.store((push.bundle, uuid4().hex, bundle))
    try:
        with transaction.atomic():
            submissions.lock_for_upload(push.assignment)
            _require_last(push.assignment, last)
            push.save()
    except BaseException:
        push.bundle.delete(save=False)
        raise


def _require_last(assignment: Assignment, last: Push | None) -> None:
    """Call under the assignment's lock."""
    if assignment.pushes.last() != last:
        raise Overtaken
