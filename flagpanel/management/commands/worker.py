from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from flagpanel.processes import children
from flagpanel.processes.supervisor import Supervisor


class Command(BaseCommand):
    help = "Runs workers alone, on a second machine."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--workers", type=int, metavar="N")

    def handle(self, *, workers: int | None, **options: Any) -> None:
        with Supervisor() as supervisor:
            supervisor.start(*children.workers(workers))
            supervisor.watch()
