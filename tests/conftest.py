import os
import subprocess
import sys
from ipaddress import ip_network
from urllib.parse import urlsplit

import django_rq
import pytest
import rq
from django.conf import settings
from django.db import connection
from redis import RedisError

from flagpanel.domain import packets, runs
from flagpanel.workers import processes
from tests.support import factories, graded_once
from tests.support.git_host import GitHost
from tests.support.mail_server import MailServer
from tests.support.receiver import Receiver
from tests.support.waiting import wait_until


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests that are marked slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: a drill or another long check, which only --all runs")
    config.addinivalue_line("markers", "postgres: depends on the database, so it is repeated on PostgreSQL")


def pytest_collection_modifyitems(config, items):
    """A test that is named on the command line runs even if it is slow."""
    if config.getoption("all") or config.getoption("keyword") or any("::" in name for name in config.args):
        return
    slow = [item for item in items if item.get_closest_marker("slow")]
    config.hook.pytest_deselected(items=slow)
    items[:] = [item for item in items if item not in slow]


@pytest.fixture(scope="session")
def redis_server():
    child = processes.redis(settings.PRIVATE_REDIS_SOCKET)
    with subprocess.Popen(
        child.command, env=os.environ | child.environment, stdout=subprocess.DEVNULL
    ) as server:
        client = django_rq.get_connection("fresh")
        wait_until(client.ping, ignoring=RedisError)
        yield client
        server.terminate()


@pytest.fixture
def redis(redis_server):
    redis_server.flushall()
    return redis_server


@pytest.fixture
def drain(redis, transactional_db, monkeypatch):
    """Call it to have an RQ worker, in this process, do all that is queued."""
    monkeypatch.setattr(runs, "grade", graded_once.grade)
    monkeypatch.setattr(packets, "verify", graded_once.verify)

    def work():
        queues = [django_rq.get_queue(lane) for lane in settings.RQ_QUEUES]
        worker = rq.SimpleWorker(queues, connection=redis, serializer="rq.serializers.JSONSerializer")
        worker.work(burst=True, logging_level="WARNING")

    return work


@pytest.fixture
def worker_environment(transactional_db):
    """Points another process at this test's database."""
    name = connection.settings_dict["NAME"]
    shared = urlsplit(os.environ["DATABASE_URL"])
    url = f"sqlite:///{name}" if connection.vendor == "sqlite" else shared._replace(path=name).geturl()
    return {**os.environ, "DATABASE_URL": url, "DJANGO_SETTINGS_MODULE": "flagpanel.settings"}


@pytest.fixture
def worker(redis, worker_environment):
    """`flagpanel worker`, as its own process."""
    command = [sys.executable, "-m", "flagpanel", "worker", "--workers", "1"]
    with subprocess.Popen(command, env=worker_environment) as process:
        wait_until(lambda: rq.Worker.count(redis))
        yield process
        process.terminate()


@pytest.fixture
def smtp(settings, monkeypatch):
    """Sends email to a real server. Ask for it before `worker`, which then uses it too."""
    server = MailServer()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    settings.EMAIL_URL = f"smtp://127.0.0.1:{server.port}"
    monkeypatch.setenv("EMAIL_URL", settings.EMAIL_URL)
    server.start()
    yield server
    server.stop()


@pytest.fixture
def git_host(settings, monkeypatch, tmp_path_factory):
    """The only host that links are fetched from. Ask for it before `worker`, which then uses it too."""
    with GitHost(folder := tmp_path_factory.mktemp("git-host")) as server:
        server.authority.cert_pem.write_to_path(folder / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(folder / "authority.pem"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("FLAGPANEL_GIT_HOSTS", server.host)
        settings.GIT_HOSTS = [server.host]
        yield server


@pytest.fixture
def receiver(settings, monkeypatch):
    """A real server for webhooks. Ask for it before `worker`, which may then post to it too."""
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    monkeypatch.setenv("FLAGPANEL_WEBHOOK_NETWORKS", "127.0.0.1")
    with Receiver().start() as server:
        yield server


@pytest.fixture
def manager(db):
    return factories.user(role="manager")


@pytest.fixture
def interviewer(db):
    return factories.user()
