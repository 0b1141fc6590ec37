"""What a live interview shows to its candidate, who has one booked, and its calendar files."""

from datetime import timedelta
from itertools import accumulate
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from icalendar import Calendar, Event

from flagpanel import access
from flagpanel.models import Assignment, Booking, Interview, User
from grading.packet.spec import Live

Phase = Literal["to-join", "waiting", "on", "over"]


class CurrentStage(NamedTuple):
    number: int
    of: int
    title: str


def phase_of(assignment: Assignment) -> Phase:
    interview: Interview | None = getattr(assignment, "interview", None)
    if interview and (interview.ended_at or assignment.has_scored_interview):
        return "over"
    if not assignment.acknowledged_at:
        return "to-join"
    return "on" if interview else "waiting"


def hosted_by(user: User) -> QuerySet[Assignment]:
    """The interviews that the user has booked and not begun, soonest first."""
    booked = access.assignments(user).filter(
        booking__host=user,
        booking__cancelled_at=None,
        booking__starts_at__gt=timezone.now() - timedelta(days=1),
        interview=None,
        candidate__withdrawn_at=None,
    )
    return booked.select_related("booking").order_by("booking__starts_at")


def minutes_of(assignment: Assignment) -> int:
    spec = assignment.exercise.spec
    return sum(stage.minutes for stage in spec.live.stages) if spec.live else spec.minutes


def stage_at(live: Live, elapsed: timedelta) -> CurrentStage | None:
    """None once time is up."""
    ends = accumulate(timedelta(minutes=stage.minutes) for stage in live.stages)
    for number, (stage, end) in enumerate(zip(live.stages, ends, strict=True), 1):
        if elapsed < end:
            return CurrentStage(number, len(live.stages), stage.title)
    return None


def calendar(booking: Booking, title: str, address: str = "") -> bytes:
    """An iCalendar file. A later one for the same booking replaces it in a calendar."""
    event = Event()
    event.add("uid", f"{booking.pk}.{booking.created_at:%Y%m%d%H%M%S}@{urlsplit(settings.SITE_URL).hostname}")
    event.add("sequence", booking.revision)
    event.add("dtstamp", timezone.now())
    event.add("dtstart", booking.starts_at)
    event.add("dtend", booking.starts_at + timedelta(minutes=minutes_of(booking.assignment)))
    event.add("summary", title)
    event.add("status", "CANCELLED" if booking.cancelled_at else "CONFIRMED")
    event.add("class", "PRIVATE")  # the address may be a secret, and calendars are often shared
    if booking.place:
        event.add("location", booking.place)
    if address:
        event.add("url", address)
        event.add("description", f"The interview's page: {address}")
    whole = Calendar()
    whole.add("prodid", "-//flagpanel//interview//EN")
    whole.add("version", "2.0")
    whole.add("method", "PUBLISH")
    whole.add_component(event)
    return bytes(whole.to_ical())


def candidates_calendar(booking: Booking, link: str) -> bytes:
    return calendar(booking, f"Live interview: {booking.assignment.exercise.cycle}", link)
