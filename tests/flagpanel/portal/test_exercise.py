import re
from datetime import UTC, datetime, timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest
import time_machine
from django.utils import timezone

from flagpanel.domain import packets
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.submissions import clock
from flagpanel.models import AuditEvent
from tests.support import factories
from tests.support.visitor import Visitor, text_of

FROM_THE_BRIEF = "throwaway server"


def seconds_left(visitor):
    return int(re.search(r'data-seconds="(\d+)"', visitor.get("countdown/").text)[1])


def test_all_the_terms_come_before_the_clock(db):
    deadline = datetime(2099, 1, 15, 7, 59, tzinfo=UTC)
    visitor = Visitor(factories.cycle(deadline=deadline, time_zone="America/Los_Angeles", retention_days=45))
    page, spec = text_of(visitor.get()), visitor.assignment.exercise.spec
    rows = [f"{row.title} {row.points} points" for row in spec.rubric.rows]
    rules = [" ".join(rule.split()) for rule in (spec.rules.assistants, spec.rules.data)]
    for term in ["1 hour 30 minutes", "14 Jan 2099, 23:59 PST", "45 days", *rows, *rules]:
        assert term in page


def test_the_brief_and_handout_open_only_with_start(invited):
    assert FROM_THE_BRIEF not in text_of(invited.get())
    for page in ("handout.zip", "handout/flags.js", "handout/brief.md"):
        assert invited.get(page).status_code == 403
    assert invited.submit().status_code == 403
    assert FROM_THE_BRIEF in text_of(invited.start().get())


def test_start_needs_the_data_rule_and_records_its_words(invited):
    assert "Tick this to start" in invited.post("").text
    assert invited.now().started_at is None
    assignment = invited.start().now()
    assert assignment.acknowledged_at == assignment.started_at
    assert AuditEvent.objects.get(action="assignment.started").note == assignment.exercise.spec.rules.data


@pytest.mark.parametrize(("sent", "kept"), [("Asia/Tokyo", "Asia/Tokyo"), ("../../etc/passwd", "")])
def test_start_learns_their_time_zone(invited, sent, kept):
    assignment = invited.start(time_zone=sent).now()
    assert assignment.started_at
    assert assignment.candidate.time_zone == kept


def test_the_handout_is_exactly_what_the_packet_hands_out(reviewer):
    handed_out = reviewer.assignment.exercise.packet.handed_out()
    archive = ZipFile(BytesIO(reviewer.get("handout.zip").getvalue()))
    assert {name: archive.read(name) for name in archive.namelist()} == {
        f"flag-review/{name}": path.read_bytes() for name, path in handed_out.items()
    }
    assert reviewer.get("handout/flags.js").getvalue() == handed_out["flags.js"].read_bytes()


@pytest.mark.parametrize("name", ["../packet.toml", "packet.toml", "..%2Fsamples/excellent/review.md"])
def test_nothing_else_in_the_packet_can_be_fetched(reviewer, name):
    assert reviewer.get(f"handout/{name}").status_code == 404


def test_the_server_keeps_the_countdown_and_takes_in_extra_time(invited, manager):
    with time_machine.travel(timezone.now(), tick=False) as traveller:
        invited.start()
        traveller.shift(timedelta(minutes=80))
        assert seconds_left(invited) == 10 * 60
        clock.extend([invited.assignment], minutes=15, by=manager)
        assert seconds_left(invited) == 25 * 60
        traveller.shift(timedelta(minutes=30))
        assert seconds_left(invited) == 0
        assert "You can still submit" in invited.get("countdown/").text


def test_a_deadline_that_cuts_the_time_box_short_is_said_beforehand(db):
    with time_machine.travel(timezone.now(), tick=False):
        visitor = Visitor(factories.cycle(deadline=timezone.now() + timedelta(minutes=40)))
        assert "you would have 40 minutes" in visitor.get().text
        assert seconds_left(visitor.start()) == 40 * 60


def test_after_the_deadline_only_extra_time_lets_them_start(manager):
    visitor = Visitor(factories.cycle(deadline=timezone.now() - timedelta(hours=1)))
    assert "The deadline has passed" in visitor.post("", acknowledged="on").text
    assert visitor.now().started_at is None
    clock.extend([visitor.assignment], days=1, by=manager)
    assert visitor.start().now().time_box == timedelta(minutes=90)
    assert visitor.now().started_at


def test_a_retired_exercise_can_be_finished_but_not_begun(reviewer, manager):
    cycle = reviewer.candidate.cycle
    waiting = Visitor(cycle)
    packets.retire(cycle.exercises.get().version, "Leaked", by=manager)
    assert "has been withdrawn" in waiting.post("", acknowledged="on").text
    assert waiting.now().started_at is None
    with pytest.raises(NotAllowed, match="retired"):
        factories.assignment(cycle)
    assert "We have version 1" in text_of(reviewer.submit())


def test_work_that_staff_uploaded_cannot_be_started_over(invited, interviewer):
    factories.submission(invited.assignment, by=interviewer)
    page = text_of(invited.post("", acknowledged="on"))
    assert "by the team on your behalf" in page
    assert "You can replace it" not in page
    assert invited.now().started_at is None


def test_the_versions_that_run_their_code_are_named(db, monkeypatch):
    monkeypatch.delenv("FLAGPANEL_RUNTIMES")
    page = text_of(Visitor(factories.cycle("flag-engine")).start().get())
    assert re.search(r"Python 3\.\d+\.\d+ ?or 3\.10, .*3\.14", page)
