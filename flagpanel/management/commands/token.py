from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from flagpanel.domain import tokens
from flagpanel.domain.guards import NotAllowed
from flagpanel.models import User


class Command(BaseCommand):
    help = "Prints a new API token for a member of staff, and nothing else."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email", metavar="EMAIL")
        parser.add_argument("--name", default="Made on the command line", help="what the token is for")

    def handle(self, *, email: str, name: str, **options: Any) -> str:
        try:
            return tokens.issue(User.objects.get_by_natural_key(email.strip()), name[:100])
        except User.DoesNotExist:
            raise CommandError(f"Nobody on the staff has the address {email}.", returncode=2) from None
        except NotAllowed as refusal:
            raise CommandError(refusal, returncode=2) from refusal
        except DatabaseError as error:
            advice = "If it is new, or older than this flagpanel, run flagpanel serve once first."
            raise CommandError(f"The database cannot be used: {error}. {advice}", returncode=2) from error
