from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from flagpanel.backups import BackupError, write_backup


class Command(BaseCommand):
    help = "Writes the database and every stored file to one archive. The server may keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *, file: Path, **options: Any) -> str:
        try:
            write_backup(file)
        except (BackupError, OSError) as problem:
            raise CommandError(problem, returncode=2) from problem
        return f"Wrote {file}. It holds candidates' data and the secret key: keep it private."
