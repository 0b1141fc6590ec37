"""A real `flagpanel serve` in a folder of its own, driven over HTTP and from the command line."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from textwrap import dedent
from urllib.parse import urlsplit

import psutil
import psycopg
import requests

from grading.packet import load
from tests.support.shell import Shell
from tests.support.waiting import wait_until

PASSWORD = "a password for tests"
INHERITED = ("DATABASE_URL", "DJANGO_SETTINGS_MODULE", "DJANGO_ALLOW_ASYNC_UNSAFE")
# How many candidates are kept, how many would go if counted from their activity, and how many there were.
YEARS_LATER = """
    import datetime, time_machine
    from flagpanel.domain import privacy
    from flagpanel.queries import retention
    everyone = Candidate.objects.count()
    with time_machine.travel(datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=3650)):
        privacy.erase_expired()
        quiet = sum(len(retention.quiet_for(cycle, cycle.retention_days)) for cycle in Cycle.objects.all())
    result = [Candidate.objects.count(), quiet, everyone]
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def new_database(name):
    """A URL for an empty database on the PostgreSQL server of scripts/with-postgres, if there is one."""
    if server := os.environ.get("FLAGPANEL_TEST_DATABASE_URL"):
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}"')
        return {"DATABASE_URL": urlsplit(server)._replace(path=name).geturl()}
    return {}


class Installation:
    def __init__(self, program=(sys.executable, "-m", "flagpanel"), **environment):
        self.program = list(program)
        self.folder = Path(tempfile.mkdtemp(prefix="flagpanel-"))  # short, as it holds a socket
        self.data = self.folder / "data"
        self.url = f"http://127.0.0.1:{free_port()}"
        self.environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
        self.environment |= {
            "FLAGPANEL_DATA_DIR": str(self.data),
            **new_database(self.folder.name),
            **environment,
        }
        self.process = None
        self.shell = Shell(self.environment)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.shell.close()
        shutil.rmtree(self.folder)

    @property
    def output(self):
        return (self.folder / "output").read_text()

    def launch(self, *arguments):
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [*self.program, *arguments],
                env=self.environment,
                cwd=self.folder,
                stdout=output,
                stderr=output,
            )

    def serve(self, *options, workers=1):
        self.launch("serve", "--bind", self.url.removeprefix("http://"), "--workers", str(workers), *options)
        wait_until(lambda: "is running" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        if workers:
            self.await_health()
        return self

    def await_health(self):
        wait_until(lambda: requests.get(f"{self.url}/healthz").ok, ignoring=requests.ConnectionError)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def children(self, word=""):
        found = psutil.Process(self.process.pid).children()
        return [child for child in found if word in " ".join(_command_line(child))]

    def command(self, *arguments):
        return subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )

    def evaluate(self, script):
        """Runs Python inside the installation, with the models imported, and returns its `result`."""
        if self.shell.environment != self.environment:
            self.shell.close()
            self.shell = Shell(self.environment)
        return self.shell.evaluate(dedent(script))

    def candidates_at_work(self, packets):
        """Adds a candidate for each packet name and starts their clock. Returns their pages' addresses."""
        return self.evaluate(f"""
            from flagpanel.domain import candidates, links
            from flagpanel.domain.submissions import clock
            Exercise.objects.update(wants_variant=False)  # they will send the bundled samples
            result = []
            for number, packet in enumerate({list(packets)!r}):
                exercise = Exercise.objects.get(version__name=packet)
                candidate = candidates.add(exercise.cycle, f"No. {{number}}", by=None, exercises=[exercise])
                clock.start(assignment := candidate.assignments.get(), time_zone="")
                result.append(f"{self.url}{{links.issue(candidate, by=None)}}{{assignment.pk}}/")
        """)

    def await_reports(self, seconds=120):
        unfinished = "result = Run.objects.exclude(state='finished').count()"
        wait_until(lambda: time.sleep(0.2) or not self.evaluate(unfinished), seconds=seconds)

    def first_manager(self):
        manager = Visitor(self.url)
        link = re.search(r"/welcome/\S+", self.output)[0]
        manager.fill(
            link, name="Test Manager", email="manager@example.com", password=PASSWORD
        ).raise_for_status()
        return manager


class Visitor(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url = url

    def request(self, method, path, **options):
        return super().request(method, path if "://" in path else self.url + path, timeout=120, **options)

    def fill(self, path, files=None, **fields):
        self.get(path)
        return self.post(path, {"csrfmiddlewaretoken": self.cookies["csrftoken"], **fields}, files=files)

    def upload(self, packet, name, data, file_name="work.zip"):
        """Uploads for a candidate, and returns the response of the page that it ends on."""
        exercise = re.search(
            rf'value="(\d+)">{load(packet).spec.title} \(First', self.get("/submissions/new/").text
        )[1]
        return self.fill("/submissions/new/", {"file": (file_name, data)}, exercise=exercise, name=name)

    def verdict(self, submission_url):
        """Waits as the page does."""
        wait_until(lambda: 'hx-trigger="every' not in self.get(f"{submission_url}evidence/").text)
        report = re.search(r'href="([^"]+report.json)"', self.get(f"{submission_url}runs/").text)[1]
        return self.get(report).json()["verdict"]


def _command_line(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def sample_zip(packet, name):
    with tempfile.TemporaryDirectory() as scratch:
        return Path(
            shutil.make_archive(f"{scratch}/work", "zip", load(packet).sample_folder(name))
        ).read_bytes()


def hand_in(page, data, file_name="work.zip"):
    """Uploads as a candidate, and says whether they were sent on to a receipt."""
    answer = requests.post(
        f"{page}upload/", files={"file": (file_name, data)}, allow_redirects=False, timeout=120
    )
    return answer.is_redirect and "/versions/" in answer.headers["Location"]
