"""Booking a live interview, and the candidate's side of it."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.base import ContentFile
from django.db.models import F
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from icalendar import Calendar

from flagpanel.domain import interviews, links, rooms
from flagpanel.domain.submissions import clock
from flagpanel.models import Assignment, Booking, Interview, Run
from tests.support import factories
from tests.support.review import signed_in
from tests.support.visitor import text_of

NOON_IN_TOKYO = {
    "starts_at": f"{timezone.now() + timedelta(days=9):%Y-%m-%d}T12:00",
    "time_zone": "Asia/Tokyo",
}
STARTS_AT = datetime.fromisoformat(NOON_IN_TOKYO["starts_at"]).replace(hour=3, tzinfo=UTC)


@pytest.fixture
def assignment(interviewer):
    cycle = factories.cycle("flag-engine", "flag-review", panel=[interviewer], hide_names=True)
    return factories.assignment(cycle, name="Planted Name")


@pytest.fixture
def post(assignment, interviewer):
    return lambda route, **fields: signed_in(interviewer).post(
        reverse(route, args=[assignment.pk]), fields, follow=True
    )


@pytest.fixture
def room(assignment, post):
    """The address of the candidate's page, from the link that the interviewer is shown."""
    page = post("book-interview", **NOON_IN_TOKYO, place="https://call.example.com/a, room 2; upstairs")
    return f"{re.search(r'/c/[0-9a-f]+/', page.text)[0]}{assignment.pk}/"


def get(address, **query):
    return Client().get(address, query, follow=True)


def join(room):
    return Client().post(room, {"acknowledged": "on"}, follow=True)


def drop(room, code=b"x = 1"):
    return text_of(Client().post(f"{room}upload/", {"file": ContentFile(code, "flags.py")}, follow=True))


def event_in(calendar):
    [event] = Calendar.from_ical(calendar).walk("VEVENT")
    return event


def test_both_sides_get_a_calendar_file_and_the_staff_s_has_no_name(room, assignment, interviewer):
    theirs = event_in(get(f"{room}interview.ics").content)
    assert (theirs.start, theirs.end) == (STARTS_AT, STARTS_AT + timedelta(hours=1))
    assert theirs["location"] == "https://call.example.com/a, room 2; upstairs"
    assert theirs["url"].endswith(room)
    ours = event_in(signed_in(interviewer).get(reverse("interview-calendar", args=[assignment.pk])).content)
    assert (ours.start, ours["summary"]) == (STARTS_AT, f"Live interview: {assignment.candidate.alias}")
    assert "with Staff" in text_of(signed_in(interviewer).get(reverse("interviews")))


def test_each_change_is_emailed_with_a_calendar_file_that_replaces_the_last(
    post, settings, drain, mailoutbox, interviewer
):
    settings.EMAIL_URL = "memorymail://"
    for route, fields in [
        ("book-interview", NOON_IN_TOKYO),
        ("book-interview", NOON_IN_TOKYO),  # no change
        ("book-interview", NOON_IN_TOKYO | {"time_zone": "UTC"}),
        ("cancel-interview", {}),
    ]:
        assert "/c/" not in post(route, **fields).text
        drain()
    assert [each.subject.split()[0] for each in mailoutbox] == ["Your", "Changed:", "Cancelled:"]
    assert mailoutbox[0].reply_to == [interviewer.email]
    events = [event_in(each.attachments[0].content) for each in mailoutbox]
    assert len({each["uid"] for each in events}) == 1
    assert [(each["sequence"], each.start.hour, each["status"]) for each in events] == [
        (1, 3, "CONFIRMED"),
        (2, 12, "CONFIRMED"),
        (3, 12, "CANCELLED"),
    ]
    assert "This interview was cancelled" in get(re.search(r"/c/\w+/", mailoutbox[0].body)[0]).text


@pytest.mark.parametrize(
    ("starts_at", "reason"),
    [
        ("2020-01-01T12:00", "That time has passed"),
        ("9999-01-01T12:00", "over a year away"),
        ("soon", "valid date"),
    ],
)
def test_a_time_that_cannot_be_meant_is_refused(post, starts_at, reason):
    assert reason in post("book-interview", starts_at=starts_at, time_zone="UTC").text
    assert not Booking.objects.exists()


def test_the_interviewer_s_link_opens_the_room_and_nothing_else(room, assignment, post, manager):
    home, other = room.removesuffix(f"{assignment.pk}/"), assignment.candidate.assignments.last()
    for address in (home, f"{home}withdraw/", f"{room}versions/1/"):
        page = get(address)
        assert (page.redirect_chain[-1][0], "Planted" in page.text) == (room, False)
    assert get(f"{home}{other.pk}/").status_code == 404

    Assignment.objects.update(
        started_at=timezone.now()
    )  # their own take-home, which is no business of this link
    assert get(f"{room}handout.zip").status_code == 403
    links.revoke(assignment.candidate, by=manager)
    assert get(room).status_code == 410
    assert "A manager has revoked their link" in post("interview-link").text


def test_the_brief_opens_only_once_they_have_joined_and_the_clock_runs(room, assignment, post):
    own = f"{links.create(assignment.candidate)}{assignment.pk}/"
    assert "You have joined" in join(own).text
    assignment.refresh_from_db()
    assert (assignment.started_at, bool(assignment.acknowledged_at)) == (None, True)
    assert "when your interviewer starts the clock" in get(f"{own}handout.zip").text
    assert "when your interviewer starts the clock" in drop(room)

    waiting = get(room).context
    assert get(f"{room}clock/", page=waiting["page"], seen=waiting["seen"]).status_code == 204
    post("interview-clock", action="start")
    assert get(f"{room}clock/", page=waiting["page"], seen=waiting["seen"])["HX-Refresh"] == "true"
    assert "What the documentation says" in get(room).text
    assert get(f"{room}handout.zip").status_code == 200


def test_someone_who_comes_after_the_start_still_reads_the_rule_first(room, post):
    post("interview-clock", action="start")
    assert "What the documentation says" not in get(room).text
    assert "press Join" in get(f"{room}flag-engine.git/info/refs", service="git-upload-pack").text
    assert "What the documentation says" in join(room).text


def test_they_see_the_clock_and_the_current_stage_and_nothing_of_the_panel_s(room, post):
    join(room)
    post("interview-clock", action="start")
    post("observe", sign="asks-for-everything", text="Planted note")
    assert "Received as snapshot 1" in drop(room)
    Run.objects.update(
        state="finished", verdict="partial", causes=["planted-cause"], summary="Planted summary"
    )
    before = get(room).context
    Interview.objects.update(running_since=F("running_since") - timedelta(minutes=11))
    post("interview-clock", action="pause")

    for page in (get(room), get(f"{room}clock/", page=before["page"], seen=before["seen"])):
        assert re.search(r"11:0\d of 60 minutes Paused Stage 3 of 10: Conditions", text_of(page))
        assert not re.search("(?i)planted|whole solution|partial\\b(?! spec)|Diagnose the mis", page.text)


def test_work_is_taken_until_the_end_and_the_last_is_scored(room, assignment, post):
    join(room)
    post("interview-clock", action="start")
    assert ["snapshot 1" in drop(room) for _ in range(2)] == [True, True]
    began_at = timezone.now()
    post("interview-clock", action="end")
    assert "The interview has ended, so no more work is taken" in drop(room, b"x = 2")

    assignment.refresh_from_db()
    on_its_way = rooms.send(assignment, ContentFile(b"x = 3", "flags.py"), began_at=began_at)
    post("interview-clock", action="score")
    assignment.refresh_from_db()
    assert (assignment.submission.sha256, assignment.submission.late) == (on_its_way.sha256, False)


def test_a_take_home_goes_on_beside_a_booking_until_the_interviewer_starts(assignment, post, interviewer):
    clock.start(assignment)
    own = f"{links.create(assignment.candidate)}{assignment.pk}/"
    post("book-interview", **NOON_IN_TOKYO)
    assert "Your live interview on this exercise" in get(own).text
    assert "We have version 1" in drop(own)
    interviews.start(assignment, by=interviewer)
    assert get(f"{own}countdown/")["HX-Refresh"] == "true"
    assert "Received as snapshot 1" in drop(own, b"x = 2")


def test_a_booking_shows_in_its_host_s_queue_and_the_pipeline_until_it_is_cancelled(
    room, assignment, post, interviewer, manager
):
    def shown():
        queue = signed_in(interviewer).get(reverse("queue"))
        pipeline = signed_in(manager).get(reverse("pipeline", args=[assignment.exercise.cycle_id]))
        return "is booked for" in queue.text, "Interview booked" in pipeline.text

    assert shown() == (True, True)
    post("cancel-interview")
    assert shown() == (False, False)
