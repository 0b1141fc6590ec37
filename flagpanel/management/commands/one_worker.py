from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from redis import RedisError

from flagpanel.models import Job
from flagpanel.workers import worker


class Command(BaseCommand):
    help = "Internal: one of the processes that serve and worker keep running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--mail", action="store_true", help="send mail and grade nothing")
        parser.add_argument("--webhooks", action="store_true", help="send webhooks and grade nothing")

    def handle(self, *, mail: bool, webhooks: bool, **options: Any) -> None:
        lane = Job.Lane.MAIL if mail else Job.Lane.WEBHOOKS if webhooks else None
        try:
            worker.send(lane) if lane else worker.grade()
        except RedisError as error:
            raise CommandError(f"Redis does not answer: {error}") from error
