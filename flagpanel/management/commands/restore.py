from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from flagpanel.backups import BackupError, restore_backup


class Command(BaseCommand):
    help = "Fills an empty installation from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *, file: Path, **options: Any) -> str:
        try:
            restore_backup(file)
        except (BackupError, OSError) as problem:
            raise CommandError(problem, returncode=2) from problem
        return f"Restored {file}."
