import socket

import msgspec
import pytest
import rq

from flagpanel.domain import decisions, mail, packets, runs
from flagpanel.models import Run
from flagpanel.workers import leases
from grading.report.checks import Check, Status
from tests.support import factories
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def signed_in(client, manager):
    client.force_login(manager)


def test_with_no_worker_staff_are_told(client, redis):
    assert client.get("/healthz").status_code == 503
    assert "No worker is running." in client.get("/submissions/").text


def test_with_a_worker_all_is_well(client, worker):
    wait_until(lambda: client.get("/healthz").text == "ok")
    assert "Grading is down" not in client.get("/submissions/").text


def test_a_broken_sandbox_raises_the_banner(client, worker, redis):
    wait_until(lambda: redis.exists(f"flagpanel:sandbox:{socket.gethostname()}"))
    broken = [Check("sandbox", Status.FAIL, "Install bubblewrap.")]
    redis.set(f"flagpanel:sandbox:{socket.gethostname()}", msgspec.json.encode(broken), ex=600)
    assert "The sandbox cannot be built" in client.get("/submissions/").text
    assert "Install bubblewrap." in client.get("/status/").text


def test_failed_runs_are_retried_in_bulk(client, drain):
    cycle = factories.cycle()
    failed, fine = (factories.submission(factories.assignment(cycle)) for _ in range(2))
    runs.give_up(leases.claim(Run, failed.latest_run().pk), "The registry was down.")
    drain()
    assert "The registry was down." in client.get("/status/").text
    client.post("/status/retry/")
    drain()
    assert (failed.runs.count(), fine.runs.count(), failed.shown_run().verdict) == (2, 1, "needs-reading")
    assert "The registry was down." not in client.get("/status/").text


def test_every_kind_of_work_is_counted(client, settings):
    settings.EMAIL_URL = "smtp://localhost"
    assignment = factories.assignment(factories.cycle())
    factories.submission(assignment)
    packets.request_verification(assignment.exercise.version)
    mail.queue(assignment.candidate, "reminder")
    lanes = client.get("/status/").context["lanes"]
    assert {lane: found.depth for lane, found in lanes.items() if found.depth} == {
        "fresh": 1,
        "chores": 1,
        "mail": 1,
    }


def test_a_killed_worker_is_not_counted(client, worker, redis):
    wait_until(lambda: client.get("/healthz").status_code == 200)
    worker.kill()
    wait_until(lambda: client.get("/healthz").status_code == 503, seconds=20)  # silence alone takes 30
    assert rq.Worker.count(redis) == 1


def test_feedback_whose_email_failed_says_so(client, manager, smtp, drain):
    candidate, smtp.refusal = factories.candidate(factories.cycle()), "550 No such person"
    decisions.release_feedback(candidate, "Thank you.", by=manager)
    assert "has not been sent yet" in client.get(f"/candidates/{candidate.pk}/feedback/").text
    drain()
    assert "let them know yourself" in client.get(f"/candidates/{candidate.pk}/feedback/").text
