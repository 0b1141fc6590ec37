"""The lists and the export, at 100 candidates and at 10,000 with 20,000 scorecards.

Times are of the whole request inside the process, middleware and rendering included. The database is
a new SQLite file unless FLAGPANEL_TEST_DATABASE_URL names an empty one of another kind.
"""

import os
import subprocess
import tracemalloc
from functools import partial
from importlib import import_module
from statistics import median

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
import_module("flagpanel.wsgi")  # sets Django up as the server does

from django.conf import settings  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection  # noqa: E402
from django.test import Client  # noqa: E402
from django.test.utils import CaptureQueriesContext  # noqa: E402

from benchmarks import crowd  # noqa: E402
from benchmarks.measure import p95, seconds, show  # noqa: E402
from flagpanel.models import Cycle, User  # noqa: E402
from flagpanel.workers import processes  # noqa: E402
from grading.engine import grade  # noqa: E402
from grading.intake.received import Received  # noqa: E402
from grading.packet import bundled_names, load  # noqa: E402
from grading.report import Report  # noqa: E402

SMALL, LARGE = 100, 10_000
REQUESTS, SAMPLES = 100, 3


def real_reports(name: str) -> list[Report]:
    packet = load(name)
    folders = [packet.sample_folder(sample.name) for sample in packet.spec.samples[:SAMPLES]]
    return [grade(packet, Received(folder, [], [])) for folder in folders]


def signed_in(user: User) -> Client:
    client = Client(headers={"host": "localhost"})
    client.force_login(user)
    return client


def queries(client: Client, path: str) -> int:
    with CaptureQueriesContext(connection) as captured:
        assert client.get(path).status_code == 200
    return len(captured)


def export_peak_megabytes(cycle: Cycle, manager: User) -> float:
    client = signed_in(manager)
    tracemalloc.start()
    lines = sum(chunk.count(b"\n") for chunk in client.get(f"/cycles/{cycle.pk}/results.csv"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    show(f"export of {cycle}, {lines:,} lines: peak memory", peak / 1e6, "MB")
    return peak / 1e6


def main() -> None:
    call_command("migrate", verbosity=0)
    reports = {name: real_reports(name) for name in bundled_names()}
    small = crowd.cycle_of(SMALL, reports)
    few = {name: queries(signed_in(user), path) for name, (user, path) in crowd.pages(*small).items()}
    large = crowd.cycle_of(LARGE, reports)
    for name, (user, path) in crowd.pages(*large).items():
        client = signed_in(user)
        many = queries(client, path)
        elapsed = [seconds(partial(client.get, path)) for _ in range(REQUESTS)]
        show(f"{name}: p95", p95(elapsed) * 1000, "ms", at_most=200)
        show("  median", median(elapsed) * 1000, "ms")
        show(f"  queries ({few[name]} at {SMALL} candidates)", many, "", at_most=few[name])
    tenth = crowd.cycle_of(LARGE // 10, reports)
    ratio = export_peak_megabytes(*large[:2]) / export_peak_megabytes(*tenth[:2])
    show("export: peak memory for ten times the candidates", ratio, "x", at_most=1.5)


if __name__ == "__main__":
    assert settings.PRIVATE_REDIS_SOCKET
    with subprocess.Popen(processes.redis(settings.PRIVATE_REDIS_SOCKET).command) as redis:
        try:
            main()
        finally:
            redis.terminate()
