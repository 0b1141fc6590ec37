import fcntl
import os
import socket
import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connections
from redis import RedisError

from flagpanel.backups import BackupError, upgrade
from flagpanel.demo import entry as demo_entry
from flagpanel.demo import setup
from flagpanel.domain import packets, staff, storage
from flagpanel.workers import health, processes
from flagpanel.workers.processes import Child, Supervisor

START_SECONDS = 60


class Command(BaseCommand):
    help = "Migrates, then runs the web server, the workers and, unless REDIS_URL is set, a private Redis."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="add a demo cycle and print sign-in links")
        parser.add_argument("--bind", default="127.0.0.1:8000", metavar="HOST:PORT")
        parser.add_argument("--workers", type=int, metavar="N")
        parser.add_argument(
            "--pair", action="store_true", help="use this database and storage together though they differ"
        )

    def handle(self, *, demo: bool, bind: str, workers: int | None, pair: bool, **options: Any) -> None:
        address = _free_address(bind)
        site = os.environ.setdefault("FLAGPANEL_URL", f"http://{bind}").rstrip("/")
        _claim_data_folder()
        _prepare_database(is_trusted=pair)
        packets.freeze_bundled()
        with Supervisor() as supervisor:
            if settings.PRIVATE_REDIS_SOCKET:
                _start_redis(supervisor, settings.PRIVATE_REDIS_SOCKET)
            supervisor.start(web := processes.web(bind), *processes.workers(workers))
            links = self._links(demo)
            connections.close_all()
            _await(web, lambda: socket.create_connection(address).close())
            storage.delete_safety_copy()
            self._announce(site, links)
            supervisor.watch()

    def _links(self, demo: bool) -> dict[str, str]:
        links: dict[str, str] = {}
        if demo:
            setup.add()
            links |= {f"Try the demo as its {role}": path for role, path in demo_entry.paths().items()}
        if staff.needs_first_manager():
            links["Create the first manager (works once)"] = staff.welcome_path()
        return links

    def _announce(self, site: str, links: dict[str, str]) -> None:
        for purpose, path in links.items():
            self.stdout.write(f"{purpose}:\n  {site}{path}")
        self.stdout.write(
            f"flagpanel is running at {site} with its data in {settings.DATA_DIR}. Ctrl-C stops it."
        )
        self.stdout.flush()


def _free_address(bind: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{bind}")
        if not parts.hostname or not parts.port:
            raise ValueError("give a host and a port, as in 127.0.0.1:8000")
        family = socket.AF_INET6 if ":" in parts.hostname else socket.AF_INET
        socket.create_server((parts.hostname, parts.port), family=family).close()
    except (OSError, ValueError) as error:
        raise CommandError(f"Cannot listen on {bind}: {error}. Choose with --bind.", returncode=2) from error
    return parts.hostname, parts.port


def _claim_data_folder() -> None:
    """Held until this process ends. A second server would take the first one's Redis socket from it."""
    try:
        fcntl.flock(os.open(settings.DATA_DIR, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise CommandError(f"Another flagpanel is serving {settings.DATA_DIR}.", returncode=2) from error


def _prepare_database(*, is_trusted: bool) -> None:
    try:
        if not is_trusted:
            storage.require_match()
        upgrade()
    except (storage.Mismatch, BackupError, OSError) as problem:
        raise CommandError(problem, returncode=2) from problem
    storage.pair()


def _start_redis(supervisor: Supervisor, socket_path: Path) -> None:
    try:
        processes.require_private_redis(socket_path)
    except OSError as error:
        raise CommandError(f"{error}. Or set REDIS_URL to use a Redis of your own.") from error
    supervisor.start(redis := processes.redis(socket_path))
    _await(redis, health.connection().ping)


def _await(child: Child, probe: Callable[[], object]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            probe()
            return
        except (OSError, RedisError) as error:
            if ending := child.ending():
                raise CommandError(ending) from error
            if time.monotonic() > deadline:
                raise CommandError(f"{child.name} did not start: {error}. Try flagpanel doctor.") from error
            time.sleep(0.05)
