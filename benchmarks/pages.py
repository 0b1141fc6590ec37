"""The lists at 100, 1,000 and 10,000 candidates with two scorecards each, by turns, and the export.

Times are of the whole request inside the process, middleware and rendering included. Each size has a database
to itself, so that a scan of a whole table slows only the large one. They are new SQLite files, unless
FLAGPANEL_TEST_DATABASE_URL names a server on which databases may be made.
"""

import os
import subprocess
import tracemalloc
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from importlib import import_module

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
import_module("flagpanel.wsgi")  # sets Django up as the server does

from django.conf import settings  # noqa: E402
from django.db import connection, connections  # noqa: E402
from django.db.backends.base.base import BaseDatabaseWrapper  # noqa: E402
from django.test import Client  # noqa: E402
from django.test.utils import CaptureQueriesContext  # noqa: E402

from benchmarks import crowd  # noqa: E402
from benchmarks.measure import medians, seconds, show  # noqa: E402
from flagpanel.models import Cycle, User  # noqa: E402
from flagpanel.workers import processes  # noqa: E402
from grading.engine import grade  # noqa: E402
from grading.intake.received import Received  # noqa: E402
from grading.packet import bundled_names, load  # noqa: E402
from grading.report import Report  # noqa: E402

SMALL, MIDDLE, LARGE = SIZES = 100, 1_000, 10_000
ROUNDS, SAMPLES = 31, 3


def real_reports(name: str) -> list[Report]:
    packet = load(name)
    folders = [packet.sample_folder(sample.name) for sample in packet.spec.samples[:SAMPLES]]
    return [grade(packet, Received(folder, [], [])) for folder in folders]


def signed_in(user: User) -> Client:
    client = Client(headers={"host": "localhost"})
    client.force_login(user)
    return client


@dataclass
class Site:
    database: BaseDatabaseWrapper
    pages: dict[str, tuple[Client, str]]
    cycle: Cycle
    manager: User

    def get(self, page: str) -> str:
        connections["default"] = self.database
        client, path = self.pages[page]
        response = client.get(path)
        assert response.status_code == 200
        return response.text

    def queries(self, page: str) -> int:
        with CaptureQueriesContext(self.database) as captured:
            self.get(page)
        return len(captured)


@contextmanager
def site_of(size: int, reports: Mapping[str, list[Report]], server: dict[str, object]) -> Iterator[Site]:
    name = settings.DATA_DIR / f"{size}.sqlite3" if connection.vendor == "sqlite" else f"crowd_of_{size}"
    database = connections["default"] = connections.create_connection("default")
    database.settings_dict = deepcopy(server)
    database.settings_dict["TEST"]["NAME"] = str(name)
    database.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
    cycle, manager, interviewer = crowd.cycle_of(size, reports)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as the server would by itself within a minute
    listed = crowd.pages(cycle, manager, interviewer).items()
    yield Site(database, {page: (signed_in(user), path) for page, (user, path) in listed}, cycle, manager)
    database.creation.destroy_test_db(verbosity=0)


def compare(small: Site, middle: Site, large: Site) -> None:
    """The smallest cycle fills few of its pages. The middle one fills them all, so it isolates the size."""
    for page in small.pages:
        sites = (small, middle, large)
        rows = [site.get(page).count("<tr") for site in sites]
        times = medians(*(partial(site.get, page) for site in sites), rounds=ROUNDS)
        show(f"{page}: {LARGE:,} against {SMALL}", times[2] / times[0], "x", at_most=1.5)
        show(f"  against {MIDDLE:,}", times[2] / times[1], "x")
        for site, count, time in zip(sites, rows, times, strict=True):
            show(f"  {site.cycle}: {count} table rows, {site.queries(page)} queries", time * 1000, "ms")


def export_peak_megabytes(site: Site) -> float:
    connections["default"] = site.database
    client, cycle = signed_in(site.manager), site.cycle
    tracemalloc.start()
    lines = sum(chunk.count(b"\n") for chunk in client.get(f"/cycles/{cycle.pk}/results.csv"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    show(f"export of {cycle}, {lines:,} lines: peak memory", peak / 1e6, "MB")
    return peak / 1e6


def main(reports: Mapping[str, list[Report]]) -> None:
    server = deepcopy(connection.settings_dict)
    with ExitStack() as sites:
        small, middle, large = (sites.enter_context(site_of(size, reports, server)) for size in SIZES)
        compare(small, middle, large)
        connections["default"] = large.database
        one = large.cycle.candidates.earliest("pk")
        show("a write to one candidate, with their summary", medians(one.save, rounds=ROUNDS)[0] * 1000, "ms")
        large.cycle.state = Cycle.State.CLOSED
        show("closing the cycle, with everyone's", seconds(large.cycle.save), "s")
        ratio = export_peak_megabytes(large) / export_peak_megabytes(middle)
        show("export: peak memory for ten times the candidates", ratio, "x", at_most=1.5)


if __name__ == "__main__":
    assert settings.PRIVATE_REDIS_SOCKET
    with subprocess.Popen(processes.redis(settings.PRIVATE_REDIS_SOCKET).command) as redis:
        try:
            main({name: real_reports(name) for name in bundled_names()})
        finally:
            redis.terminate()
