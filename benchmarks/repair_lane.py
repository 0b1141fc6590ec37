"""A real `flagpanel serve`: the time from upload to verdict while searches for repairs are pending."""

import time
from itertools import count
from statistics import median

from benchmarks.measure import show
from tests.support.installation import Installation, Visitor, sample_zip
from tests.support.waiting import wait_until

PACKET, ROUNDS = "flag-engine", 9
RIGHT, HOPELESS = sample_zip(PACKET, "correct"), sample_zip(PACKET, "random-rollout")
# By the server's own clock, from the upload's receipt until a worker has stored its report.
WAIT = """
    run = Run.objects.latest("pk")
    times = (run.started_at, run.finished_at) if run.finished_at else ()
    result = [(at - run.created_at).total_seconds() for at in times]
"""
SEARCH_AGAIN = """
    from flagpanel.workers import leases
    RepairSearch.objects.all().delete()
    for run in Run.objects.exclude(verdict="pass"):
        leases.enqueue(RepairSearch.objects.create(run=run, lane="repairs"))
    result = True
"""
SEARCHING = "result = RepairSearch.objects.filter(state='running').count()"
NO_SEARCHES = "result = RepairSearch.objects.all().delete()[0]"
IDLE = """
    from flagpanel.workers import health
    result = all(worker.get_state() == "idle" for worker in health.current().workers)
"""
names = (f"No. {number}" for number in count())


def wait_for(installation: Installation, manager: Visitor, work: bytes) -> list[float]:
    manager.upload(PACKET, next(names), work)
    time.sleep(0.3)
    return wait_until(lambda: installation.evaluate(WAIT))


def compare() -> None:
    """One worker, so that every upload has to take it from a search."""
    with Installation(FLAGPANEL_REPAIRS="true") as installation:
        manager = installation.serve(workers=1).first_manager()
        for _ in range(2):
            wait_for(installation, manager, HOPELESS)
        idle, pending = [], []
        for turn in range(ROUNDS):  # in turns, so that a drift in the machine's speed touches both alike
            installation.evaluate(SEARCH_AGAIN)
            wait_until(lambda: installation.evaluate(SEARCHING))
            time.sleep(turn / 4)  # so that uploads meet a search at different points
            assert installation.evaluate(SEARCHING), "the search must outlast the pause"
            pending.append(wait_for(installation, manager, RIGHT))
            installation.evaluate(NO_SEARCHES)
            wait_for(installation, manager, RIGHT)  # ends the search that has lost its row
            wait_until(lambda: installation.evaluate(IDLE))
            idle.append(wait_for(installation, manager, RIGHT))
    (taken, done), (taken_from_search, done_beside) = (
        [median(column) for column in zip(*waits, strict=True)] for waits in (idle, pending)
    )
    show(f"upload to stored report with no search, median of {ROUNDS}", done, "s")
    show("with searches running and pending", done_beside / done, "x that", at_most=1.15)
    show("until a worker takes the upload, with no search", 1000 * taken, "ms")
    show("with searches", 1000 * taken_from_search, "ms")
    show("with searches, at worst", 1000 * max(wait[0] for wait in pending), "ms")


if __name__ == "__main__":
    compare()
