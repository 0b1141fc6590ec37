from datetime import timedelta

import django_rq
import pytest
from django.utils import timezone

from flagpanel.domain import runs
from flagpanel.models import AuditEvent, Run
from flagpanel.workers import handlers, leases
from grading import engine
from grading.stages.own_tests import stage as own_tests
from tests.support import factories
from tests.support.scoring import submitted

pytestmark = pytest.mark.postgres


@pytest.fixture
def run(drain):
    return factories.submission(factories.assignment(factories.cycle())).latest_run()


def die_holding(run):
    claimed = leases.claim(Run, run.pk)
    Run.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    return claimed


def test_only_one_claim_wins(run):
    assert [bool(leases.claim(Run, run.pk)) for _ in range(2)] == [True, False]


def test_a_job_delivered_twice_is_graded_once(run, drain):
    django_rq.get_queue("fresh").enqueue(handlers.perform, "flagpanel.Run", run.pk)
    drain()
    assert AuditEvent.objects.filter(action="run.finished").count() == 1


def test_the_sweep_refills_an_empty_redis(run, redis, drain):
    redis.flushall()
    handlers.sweep()
    drain()
    assert Run.objects.get().verdict == "needs-reading"


def test_the_sweep_does_not_queue_what_is_queued(run):
    handlers.sweep()
    assert django_rq.get_queue("fresh").count == 1


def test_the_sweep_leaves_a_live_lease_alone(run):
    leases.claim(Run, run.pk)
    handlers.sweep()
    assert Run.objects.get().state == "running"


def test_a_worker_that_lost_its_lease_cannot_write(run, drain):
    stale = die_holding(run)
    handlers.sweep()
    drain()
    with pytest.raises(leases.Superseded):
        runs.give_up(stale, "too late")
    assert list(Run.objects.values_list("verdict", "tries")) == [("needs-reading", 2)]


def test_a_submission_that_keeps_killing_workers_ends_in_error(run):
    for _ in range(handlers.MOST_TRIES):
        die_holding(run)
        handlers.sweep()
    run.refresh_from_db()
    assert (run.state, run.verdict, run.summary) == (
        "finished",
        "error",
        "A worker stopped in each of 3 tries.",
    )


def test_fresh_work_overtakes_bulk_and_practice(run, drain):
    bulk = runs.queue(run.submission, lane=Run.Lane.BULK)
    practice = runs.queue(run.submission, lane=Run.Lane.PRACTICE)
    fresh = factories.submission(factories.assignment(run.submission.exercise.cycle)).latest_run()
    drain()
    assert list(Run.objects.order_by("started_at")) == [run, fresh, practice, bulk]


def test_a_fault_of_ours_ends_in_error(run, drain):
    run.submission.files.storage.delete(run.submission.files.name)
    drain()
    assert Run.objects.get().verdict == "error"


def test_a_result_is_stored_whatever_a_program_said(db):
    run = leases.claim(Run, submitted(factories.cycle()).submission.latest_run().pk)
    leases.finish(run, summary="a\0b", report_json={"k\0": ["\ud800", float("nan"), 1.5, "é😀"]})
    run.refresh_from_db()
    assert (run.summary, run.report_json) == ("a\ufffdb", {"k\ufffd": ["\ufffd", "nan", 1.5, "é😀"]})


def test_a_run_that_has_its_verdict_gives_way_to_a_fresh_upload(drain, client, manager, monkeypatch):
    cycle = factories.cycle("split-bill")
    slow, fresh, pages = factories.submission(factories.assignment(cycle), sample="correct"), [], []
    client.force_login(manager)

    def their_tests(job, report):
        if fresh:
            pages.append(client.get(slow.get_absolute_url()).text)
            return
        fresh.append(factories.submission(factories.assignment(cycle), sample="correct"))
        with job.sandbox() as box:
            box.run("sleep 15")

    monkeypatch.setattr(runs, "grade", engine.grade)  # and not a report that another test has left
    monkeypatch.setattr(own_tests, "examine", their_tests)
    monkeypatch.setattr(runs, "GRACE_SECONDS", 0)
    drain()
    finished = Run.objects.order_by("finished_at").values_list("submission", "verdict", "tries")
    assert list(finished) == [(fresh[0].pk, "pass", 1), (slow.pk, "pass", 1)]
    assert "Right on every one" in pages[0]
    assert "The details wait behind newer uploads" in pages[0]
