from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from flagpanel.domain.submissions import clock
from tests.support import factories
from tests.support.visitor import Visitor, text_of

LOS_ANGELES = ZoneInfo("America/Los_Angeles")


def at(month, day, hour, minute, second=0):
    return datetime(2027, month, day, hour, minute, second, tzinfo=LOS_ANGELES)


def server_at(moment):
    return time_machine.travel(moment.astimezone(UTC), tick=False)


def due(deadline):
    return Visitor(factories.cycle(deadline=deadline, time_zone=LOS_ANGELES.key))


@pytest.mark.parametrize(
    ("sent_at", "late"),
    [(at(1, 14, 23, 30), False), (at(1, 14, 23, 59, 59), False), (at(1, 15, 0, 1, 1), True)],
)
def test_a_deadline_in_los_angeles_holds_on_a_server_in_utc(db, sent_at, late):
    visitor = due(at(1, 14, 23, 59))
    with server_at(at(1, 14, 23, 0)):
        assert "Due 14 Jan 2027, 23:59 PST" in text_of(visitor.start().get())
    with server_at(sent_at):
        assert f"Jan 2027, {sent_at:%H:%M} PST" in text_of(visitor.submit())
    assert visitor.now().submission.late is late


@pytest.mark.parametrize(
    ("deadline", "hours", "shown"),
    [(at(3, 13, 23, 59), 23, "14 Mar 2027, 23:59 PDT"), (at(11, 6, 23, 59), 25, "7 Nov 2027, 23:59 PST")],
)
def test_a_days_extension_keeps_the_time_of_day_across_a_clock_change(manager, deadline, hours, shown):
    visitor = due(deadline)
    clock.extend([visitor.assignment], days=1, by=manager)
    extended = visitor.now().deadline
    assert extended - deadline.astimezone(UTC) == timedelta(hours=hours)
    with server_at(extended - timedelta(minutes=29)):
        assert shown in text_of(visitor.start().get())
        visitor.submit()
    assert not visitor.now().submission.late


def test_a_time_box_is_time_that_passes_whatever_the_clocks_do(manager):
    visitor = due(None)
    with server_at(at(3, 14, 1, 30)):
        visitor.start()
    clock.extend([visitor.assignment], minutes=30, by=manager)
    assert visitor.now().due_at - visitor.now().started_at == timedelta(minutes=120)


def test_days_lengthen_only_a_clock_that_has_started(manager):
    waiting, working = due(None), due(None).start()
    clock.extend([waiting.assignment, working.assignment], days=2, minutes=45, by=manager)
    assert waiting.now().time_box == timedelta(minutes=135)
    assert working.now().time_box == timedelta(days=2, minutes=135)


def test_extra_time_adds_up_until_it_is_replaced(manager):
    visitor = due(None)
    for _ in range(2):
        clock.extend([visitor.assignment], minutes=20, by=manager)
    assert visitor.now().time_box == timedelta(minutes=130)
    clock.extend([visitor.assignment], afresh=True, by=manager)
    assert visitor.now().time_box == timedelta(minutes=90)


@pytest.mark.parametrize(
    ("minutes", "words"), [(0, "no time"), (1, "1 minute"), (120, "2 hours"), (1501, "1 day 1 hour 1 minute")]
)
def test_spans_are_spelled(minutes, words):
    assert clock.spelled(timedelta(minutes=minutes)) == words
