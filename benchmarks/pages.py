"""The lists at 100 candidates and at 10,000 with 20,000 scorecards, by turns, and the export.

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

SMALL, LARGE = 100, 10_000
ROUNDS, SAMPLES = 41, 3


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
    database.settings_dict = deepcopy(server) | {"TEST": {"NAME": str(name), "MIGRATE": True}}
    database.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
    cycle, manager, interviewer = crowd.cycle_of(size, reports)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as the server would by itself within a minute
    listed = crowd.pages(cycle, manager, interviewer).items()
    yield Site(database, {page: (signed_in(user), path) for page, (user, path) in listed}, cycle, manager)
    database.creation.destroy_test_db(verbosity=0)


def compare(small: Site, large: Site) -> None:
    for page in small.pages:
        rows = [site.get(page).count("<tr") for site in (small, large)]
        few, many = medians(partial(small.get, page), partial(large.get, page), rounds=ROUNDS)
        show(f"{page}: {LARGE:,} against {SMALL}", many / few, "x", at_most=1.5)
        show(f"  median, with {rows[1]} table rows ({few * 1000:.0f} ms with {rows[0]})", many * 1000, "ms")
        show(f"  queries ({small.queries(page)})", large.queries(page), "")


def export_peak_megabytes(cycle: Cycle, manager: User) -> float:
    client = signed_in(manager)
    tracemalloc.start()
    lines = sum(chunk.count(b"\n") for chunk in client.get(f"/cycles/{cycle.pk}/results.csv"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    show(f"export of {cycle}, {lines:,} lines: peak memory", peak / 1e6, "MB")
    return peak / 1e6


def main(reports: Mapping[str, list[Report]]) -> None:
    server = deepcopy(connection.settings_dict)
    with ExitStack() as sites:
        small, large = (sites.enter_context(site_of(size, reports, server)) for size in (SMALL, LARGE))
        compare(small, large)
        connections["default"] = large.database
        one = large.cycle.candidates.earliest("pk")
        show("a write to one candidate, with their summary", medians(one.save, rounds=ROUNDS)[0] * 1000, "ms")
        show("a write to the cycle, with everyone's", seconds(large.cycle.save), "s")
        tenth = crowd.cycle_of(LARGE // 10, reports)
        ratio = export_peak_megabytes(large.cycle, large.manager) / export_peak_megabytes(*tenth[:2])
        show("export: peak memory for ten times the candidates", ratio, "x", at_most=1.5)


if __name__ == "__main__":
    assert settings.PRIVATE_REDIS_SOCKET
    with subprocess.Popen(processes.redis(settings.PRIVATE_REDIS_SOCKET).command) as redis:
        try:
            main({name: real_reports(name) for name in bundled_names()})
        finally:
            redis.terminate()
