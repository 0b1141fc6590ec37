from datetime import timedelta

from django.utils import timezone

from flagpanel.models import Candidate
from flagpanel.workers import upkeep
from tests.support import factories


def test_a_failing_duty_stops_no_other(db, redis, caplog):
    done = []
    upkeep.often(lambda: 1 / 0, lambda: done.append("next"))
    assert (done, "ZeroDivisionError" in caplog.text) == (["next"], True)


def test_a_worker_erases_on_schedule_and_only_once_an_hour(drain):
    long_ago = timezone.now() - timedelta(days=31)
    cycle = factories.cycle(state="closed", closed_at=long_ago, retention_days=30, retention_from="close")
    for left in (0, 1):
        factories.candidate(cycle)
        upkeep.often()
        drain()
        assert Candidate.objects.count() == left
