from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import connections

from flagpanel.domain import storage
from flagpanel.workers import processes
from flagpanel.workers.processes import Supervisor


class Command(BaseCommand):
    help = "Runs workers alone, on a second machine."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--workers", type=int, metavar="N")

    def handle(self, *, workers: int | None, **options: Any) -> None:
        try:
            storage.require_same_id()
        except storage.Mismatch as mismatch:
            raise CommandError(mismatch, returncode=2) from mismatch
        connections.close_all()
        with Supervisor() as supervisor:
            supervisor.start(*processes.workers(workers))
            supervisor.watch()
