import pytest
import redis

from benchmarks.drill import drill
from tests.support.installation import sample_zip
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def test_a_run_whose_worker_and_redis_are_killed_finishes_once(installation):
    manager = installation.serve().first_manager()
    page = manager.upload("retry-gate", "Test Applicant", sample_zip("retry-gate", "correct")).url
    [worker] = installation.children("one_worker")
    wait_until(lambda: 'badge busy">Grading<' in manager.get(page).text)
    for process in (*worker.children(), worker, *installation.children("redis-server")):
        process.kill()
    assert manager.verdict(page) == "pass"
    assert installation.evaluate("result = list(Run.objects.values_list('tries'))") == [[2]]


def test_a_short_drill_loses_nothing():
    tally = drill(uploads=12, seed=1)
    assert tally.kills
    assert sum(count for ending, count in tally.endings.items() if ending.startswith("one report")) == 12


def test_a_worker_that_redis_has_forgotten_is_known_again(installation):
    """Redis comes back empty from a restart, which a worker may survive."""
    installation.serve()
    [worker] = installation.children("one_worker")
    store = redis.Redis(unix_socket_path=str(installation.data / "redis.sock"))
    store.flushall()
    store.client_kill_filter(_type="pubsub")
    installation.await_health()
    assert installation.children("one_worker") == [worker]
