"""Email, through the queue. The first line of templates/mail/KIND.txt is its subject."""

from datetime import timedelta
from functools import cache
from smtplib import SMTPDataError, SMTPRecipientsRefused, SMTPResponseException
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.template import Context, Engine
from django.utils import timezone

from flagpanel.domain import audit, links
from flagpanel.domain.guards import lock
from flagpanel.models import Booking, Candidate, Cycle, Mail, Submission, User
from flagpanel.queries import rooms
from flagpanel.workers import leases

PAUSES = [timedelta(minutes=1), timedelta(minutes=10)]  # before the second try, and the third


def is_configured() -> bool:
    return bool(settings.EMAIL_URL)


def serves(owner: Cycle | User) -> bool:
    """Whether email is sent for this cycle or user. It never is for the demo, which anyone can use."""
    return is_configured() and not owner.is_demo


def reaches(recipient: Candidate | User) -> bool:
    return bool(recipient.email) and serves(
        recipient.cycle if isinstance(recipient, Candidate) else recipient
    )


def queue(recipient: Candidate | User, kind: str, **context: object) -> Mail | None:
    """None if no email can reach them. The context is stored as JSON, so it must hold no secret."""
    if not reaches(recipient) or (isinstance(recipient, Candidate) and recipient.revoked_at):
        return None
    mail = recipient.mails.create(kind=kind, context=context)
    leases.enqueue(mail)
    return mail


def queue_for_each(candidates: list[Candidate], kind: str) -> None:
    """The same email for many candidates whom it can reach, in one write."""
    for mail in Mail.objects.bulk_create(Mail(candidate=each, kind=kind) for each in candidates):
        leases.enqueue(mail)


def perform(mail: Mail) -> None:
    if reason := _why_outdated(mail):
        leases.finish(mail, result=Mail.Result.CANCELLED, problem=reason)
        return
    message = _written(mail)
    try:
        message.send()
    except OSError as error:  # every SMTP error is one
        _failed(mail, error)
    else:
        leases.finish(mail, result=Mail.Result.SENT, problem="")


def _why_outdated(mail: Mail) -> str:
    """Why the email should no longer be sent, after its wait in the queue. Empty if it should."""
    if mail.user and not mail.user.is_active:
        return "They were deactivated before it could be sent."
    if not mail.candidate or mail.kind not in (
        "invitation",
        "next-exercise",
        "reminder",
        "new-times",
        "interview",
    ):
        return ""
    if mail.candidate.withdrawn_at:
        return "They withdrew before it could be sent."
    if mail.candidate.cycle.closed_at:
        return "The cycle closed before it could be sent."
    if mail.kind not in ("new-times", "interview") and not mail.candidate.has_time_left:
        return "Their deadline passed, or their exercises were retired, before it could be sent."
    return ""


@transaction.atomic
def give_up(mail: Mail, reason: str) -> None:
    leases.finish(mail, result=Mail.Result.FAILED, problem=reason)
    audit.record("mail.failed", f"The {mail.kind} email could not be sent.", about=mail.candidate)


@transaction.atomic
def _written(mail: Mail) -> EmailMessage:
    recipient = mail.recipient
    to = mail.context.get("to", recipient.email)  # another address of theirs, while they are changing it
    personal = (
        _for_candidate(mail, recipient) if isinstance(recipient, Candidate) else _for_staff(recipient, to)
    )
    context = Context({**mail.context, **personal, "site": settings.SITE_URL}, autoescape=False)
    text = Engine.get_default().get_template(f"mail/{mail.kind}.txt").render(context)
    subject, _, body = text.strip().partition("\n")
    booking = personal.get("booking")
    contact = booking.host if booking else mail.candidate and mail.candidate.contact
    reply_to = [contact.email] if contact else []
    message = EmailMessage(" ".join(subject.split()), body.strip() + "\n", to=[to], reply_to=reply_to)
    if booking:
        calendar = rooms.candidates_calendar(booking, "" if booking.cancelled_at else personal["link"]())
        message.attach("interview.ics", calendar.decode(), "text/calendar")
    return message


def _for_candidate(mail: Mail, candidate: Candidate) -> dict[str, Any]:
    # Under the lock, a revocation either has cancelled this mail or will see the link that it mints.
    lock(candidate)
    if not leases.held(mail).exists():
        raise leases.Superseded
    booking = Booking.objects.filter(pk=mail.context.get("booking_id", 0)).first()
    room = booking.assignment if booking else None
    return {
        "candidate": candidate,
        "booking": booking,
        "submission": Submission.objects.filter(pk=mail.context.get("submission_id", 0)).first(),
        "link": cache(
            lambda: links.absolute(links.create(candidate, room=room))
        ),  # minted only if it is used
    }


def _for_staff(user: User, to: str) -> dict[str, Any]:
    return {"user": user, "link": links.password_link(user), "address_link": links.address_link(user, to)}


def _failed(mail: Mail, error: OSError) -> None:
    code, problem = _explained(error)
    if code >= 500 or mail.tries > len(PAUSES):
        give_up(mail, problem)
    else:  # the sweep queues it again when the lease runs out
        leases.held(mail).update(problem=problem, lease_until=timezone.now() + PAUSES[mail.tries - 1])


def _explained(error: OSError) -> tuple[int, str]:
    match error:
        case SMTPRecipientsRefused():
            [(code, _)] = error.recipients.values()
            return code, f"The mail server refused the address ({code})."
        case SMTPDataError():  # its own words may quote the link
            return error.smtp_code, f"The mail server refused the message ({error.smtp_code})."
        case SMTPResponseException():
            return error.smtp_code, f"The mail server refused us ({error.smtp_code}). Check EMAIL_URL."
    return 0, f"The mail server did not answer: {error}"
