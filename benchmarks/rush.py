"""A real `flagpanel serve`: the wait for a report, a rush, slow uploads, and two workers against one."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from itertools import cycle
from statistics import median
from threading import Event, Thread

import requests

from benchmarks.measure import p95, seconds, show
from tests.support.installation import Installation, Visitor, hand_in, sample_zip
from tests.support.slow_upload import SlowUpload

RUSH_CANDIDATES, RUSH_SECONDS = 100, 10
TRICKLING, PROMPT, ROUNDS = 50, 6, 15
BYTES_EACH_TICK, TICK_SECONDS = 1024, 0.25
SLOW_WORK = b"# padding\n" * 50_000
BATCH = 40
PACKET = "flag-engine"
WORK = sample_zip(PACKET, "correct")
SPAN = """
    runs = Run.objects.all()
    result = (max(run.finished_at for run in runs) - min(run.started_at for run in runs)).total_seconds()
"""
TIME_RUNS_OUT = """
    from django.db.models import F
    from django.utils import timezone
    from flagpanel.models.candidates import GRACE
    for each in Assignment.objects.all():
        left = each.due_at + GRACE - timezone.now()
        result = Assignment.objects.filter(pk=each.pk).update(started_at=F("started_at") - left)
"""
LATE = "result = Submission.objects.filter(late=True).count()"


def wait_for_a_report() -> None:
    with Installation() as installation:
        manager = installation.serve(workers=2).first_manager()
        waits = [
            seconds(lambda name=name: manager.verdict(manager.upload(PACKET, name, WORK).url))
            for name in "ABCDEFG"
        ]
    show("upload to visible report on an idle server, median of 7", median(waits), "s", at_most=2)


def rush() -> None:
    with Installation() as installation, ThreadPoolExecutor(RUSH_CANDIDATES) as crowd:
        manager = installation.serve(workers=2).first_manager()
        pages = installation.candidates_at_work([PACKET] * RUSH_CANDIDATES)
        start = time.monotonic()

        def send(place: int, page: str) -> float:
            time.sleep(max(0, start + place * RUSH_SECONDS / RUSH_CANDIDATES - time.monotonic()))
            began = time.monotonic()
            assert hand_in(page, WORK)
            return time.monotonic() - began

        uploads = [crowd.submit(send, place, page) for place, page in enumerate(pages)]
        visits = []
        while not all(upload.done() for upload in uploads):
            visits += browse(manager, pages[len(visits) % len(pages)])
        failures = sum(bool(upload.exception()) for upload in uploads)
        show(f"{RUSH_CANDIDATES} uploads in {RUSH_SECONDS} s: without a receipt", failures, "", at_most=0)
        show("an upload, 95th percentile", 1000 * p95([upload.result() for upload in uploads]), "ms")
        show(f"{len(visits)} pages meanwhile, 95th percentile", 1000 * p95(visits), "ms", at_most=500)
        installation.await_reports(600)
        show("until the last report", time.monotonic() - start, "s")


def slow_lines() -> None:
    with Installation() as installation:
        manager = installation.serve(workers=0).first_manager()
        pages = installation.candidates_at_work([PACKET] * (TRICKLING + PROMPT))
        slow, prompt = pages[:TRICKLING], pages[TRICKLING:]
        idle, loaded = [], []
        browse(manager, prompt[0])
        for _ in range(ROUNDS):  # in turns, so that a drift in the machine's speed touches both alike
            idle += browse(manager, prompt[0]) + browse(manager, prompt[0])
            with ExitStack() as lines, trickling(begin(lines, slow)):
                loaded += browse(manager, prompt[0]) + browse(manager, prompt[0])
        show(f"{len(idle)} pages on an idle server, median", 1000 * median(idle), "ms")
        for name, measure in {"median": median, "95th percentile": p95}.items():
            what = f"with {TRICKLING} uploads trickling, {name}"
            show(what, measure(loaded) / measure(idle), "x idle", at_most=2)

        with ExitStack() as lines:
            uploads = begin(lines, slow)
            with trickling(uploads):
                assert all(hand_in(page, WORK) for page in prompt)
                installation.evaluate(TIME_RUNS_OUT)
            receipts = sum(upload.finish().status == HTTPStatus.FOUND for upload in uploads)
        show("begun in time and finished after it: without a receipt", TRICKLING - receipts, "", at_most=0)
        show(
            f"of those and {PROMPT} sent meanwhile, stamped late", installation.evaluate(LATE), "", at_most=0
        )
        assert hand_in(prompt[0], SLOW_WORK, "flags.py")
        assert installation.evaluate(LATE), "an upload begun after the time ran out must be late"


@contextmanager
def trickling(uploads: list[SlowUpload]) -> Iterator[None]:
    done = Event()

    def trickle() -> None:
        while not done.wait(TICK_SECONDS / len(uploads)):
            next(turns).send(BYTES_EACH_TICK)

    turns = cycle(uploads)
    (thread := Thread(target=trickle)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def begin(lines: ExitStack, pages: list[str]) -> list[SlowUpload]:
    return [lines.enter_context(SlowUpload(page, SLOW_WORK, "flags.py")) for page in pages]


def browse(manager: Visitor, candidates_page: str) -> list[float]:
    staff_pages = ["/submissions/", "/queue/", "/cycles/1/pipeline/", "/cycles/1/compare/"]
    visits = [seconds(lambda path=path: manager.get(path).raise_for_status()) for path in staff_pages]
    return [*visits, seconds(lambda: requests.get(candidates_page).raise_for_status())]


def seconds_to_grade(workers: int) -> float:
    with Installation() as installation:
        installation.serve(workers=0).first_manager()
        for page in installation.candidates_at_work([PACKET] * BATCH):
            assert hand_in(page, WORK)
        installation.stop()
        installation.serve(workers=workers).await_reports(600)
        return installation.evaluate(SPAN)


def scale() -> None:
    one, two = seconds_to_grade(1), seconds_to_grade(2)
    show(f"one worker, for each of {BATCH} submissions", one / BATCH, "s")
    show("two workers against one", one / two, "x as fast")


if __name__ == "__main__":
    wait_for_a_report()
    rush()
    slow_lines()
    scale()
