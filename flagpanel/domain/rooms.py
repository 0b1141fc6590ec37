"""The candidate's side of a live interview: its booking, their link to it, and the work that they send."""

from datetime import datetime

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from flagpanel.domain import audit, guards, interviews, links, mail, packets, submissions
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.domain.submissions import from_candidate
from flagpanel.domain.submissions.from_candidate import SNAPSHOT
from flagpanel.models import Assignment, Booking, Submission, User

HOW_TO_JOIN = "Open your link in a browser, tick the rule on data, and press Join."
HOW_IT_STARTS = "This opens when your interviewer starts the clock."
ENDED = "The interview has ended, so no more work is taken. All that you sent before is kept."


def state_of(assignment: Assignment) -> guards.State:
    booking = Booking.objects.filter(assignment=assignment).first()
    return {"the booking": booking and booking.revision, "the clock": hasattr(assignment, "interview")}


@transaction.atomic
def book(
    assignment: Assignment, starts_at: datetime, place: str = "", *, by: User, seen: str | None = None
) -> str | None:
    """Books the interview, or moves it, and emails the candidate.

    If no email can reach them, a new booking returns the path of a link to copy.
    """
    _require_invitable(assignment)
    guards.require_unchanged(seen, state_of(assignment))
    if hasattr(assignment, "interview"):
        raise NotAllowed("This interview has begun, so it cannot be moved.")
    is_moved = assignment.is_booked
    booking = getattr(assignment, "booking", None) or Booking(assignment=assignment)
    if is_moved and (booking.starts_at, booking.place) == (starts_at, place):
        return None
    booking.host, booking.starts_at, booking.place, booking.cancelled_at = by, starts_at, place, None
    is_emailed = _announce(booking, "Moved" if is_moved else "Booked", by)
    return None if is_emailed or is_moved else links.create(assignment.candidate, room=assignment)


@transaction.atomic
def cancel(assignment: Assignment, *, by: User, seen: str | None = None) -> None:
    lock(assignment)
    guards.require_unchanged(seen, state_of(assignment))
    if assignment.is_booked and not hasattr(assignment, "interview"):
        assignment.booking.cancelled_at = timezone.now()
        _announce(assignment.booking, "Cancelled", by)


def _announce(booking: Booking, deed: str, by: User) -> bool:
    """Saves the booking. Returns whether an email is on its way."""
    assignment = booking.assignment
    booking.revision += 1
    booking.save()
    summary = f"{deed} the live interview for {assignment.exercise}."
    when = f"{booking.starts_at.astimezone(assignment.exercise.cycle.zone):%Y-%m-%d %H:%M %Z}"
    audit.record(f"interview.{deed.lower()}", summary, about=assignment.candidate, by=by, note=when)
    return bool(mail.queue(assignment.candidate, "interview", booking_id=booking.pk, deed=deed))


@transaction.atomic
def issue_link(assignment: Assignment, *, by: User) -> str:
    """The path of a new link that opens this interview and nothing else. It cannot be shown again."""
    _require_invitable(assignment)
    if not (assignment.is_booked or assignment.is_live):
        raise NotAllowed("Book the interview first, or start its clock.")
    summary = f"Made a link to the live interview for {assignment.exercise}."
    audit.record("link.issued", summary, about=assignment.candidate, by=by)
    return links.create(assignment.candidate, room=assignment)


def _require_invitable(assignment: Assignment) -> None:
    """Takes the locks, so that a revocation either refuses this or ends the link that it makes."""
    packets.make_pending_variants(assignment.exercise.cycle)
    lock(assignment.candidate)
    lock(assignment)
    interviews.require_open(assignment)
    if assignment.candidate.revoked_at:
        raise NotAllowed("A manager has revoked their link, and must give them a new one first.")
    if assignment.has_scored_interview:
        raise NotAllowed("This interview has been sent for scoring.")


@transaction.atomic
def join(assignment: Assignment, *, time_zone: str = "") -> None:
    """Records that they have read the data rule. It starts no clock, and a second press changes nothing."""
    lock(assignment)
    if assignment.acknowledged_at:
        return
    assignment.acknowledged_at = timezone.now()
    assignment.save(update_fields=["acknowledged_at"])
    if time_zone:
        assignment.candidate.time_zone = time_zone
        assignment.candidate.save(update_fields=["time_zone"])
    summary = f"Acknowledged the data rule and joined the live interview for {assignment.exercise}."
    rule = assignment.exercise.spec.rules.data
    audit.record("interview.joined", summary, about=assignment.candidate, note=rule)


def require_taking_work(assignment: Assignment, sent_at: datetime) -> None:
    """Work is taken in a pause too, and so is work that was on its way when the interviewer pressed End."""
    from_candidate.require_unscored(assignment)
    if not hasattr(assignment, "interview"):
        raise NotAllowed(HOW_IT_STARTS)
    if not assignment.acknowledged_at:
        raise NotAllowed(HOW_TO_JOIN)
    if assignment.interview.ended_at and assignment.interview.ended_at < sent_at:
        raise NotAllowed(ENDED)


def send(assignment: Assignment, upload: File[bytes], *, began_at: datetime) -> Submission:
    sent_at = from_candidate.time_of_sending(began_at)
    require_taking_work(assignment, sent_at)
    from_candidate.count_try(assignment, SNAPSHOT)
    return accept(assignment, upload, sent_at=sent_at)


def accept(
    assignment: Assignment,
    upload: File[bytes],
    *,
    sent_at: datetime,
    before: submissions.Step | None = None,
    after: submissions.Step | None = None,
) -> Submission:
    """Receives a snapshot whose try has been counted. No snapshot is late: the interviewer keeps the time."""
    at = assignment.interview.elapsed()

    def admit(submission: Submission) -> None:
        require_taking_work(assignment, sent_at)
        if before:
            before(submission)

    def place(submission: Submission) -> None:
        assignment.interview.snapshots.create(submission=submission, at=at)
        if after:
            after(submission)

    return submissions.receive(assignment, upload, purpose=SNAPSHOT, before=admit, after=place)
