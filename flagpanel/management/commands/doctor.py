import shutil
import sys
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import BaseCommand
from django.db import connection
from django.template.defaultfilters import filesizeformat

from flagpanel import terminal
from flagpanel.domain import storage
from flagpanel.workers import health, processes
from grading.launch import health as sandbox_health
from grading.report.checks import Check, Status

LEAST_FREE_BYTES = 1024**3


def data_folder() -> str:
    free = shutil.disk_usage(settings.DATA_DIR).free
    if free < LEAST_FREE_BYTES:
        raise OSError(f"{settings.DATA_DIR} has only {filesizeformat(free)} free")
    return f"{settings.DATA_DIR} has {filesizeformat(free)} free."


def files() -> str:
    default_storage.delete(default_storage.save(f"flagpanel-doctor-{uuid4().hex}", ContentFile(b"probe")))
    return "Files can be stored and deleted."


def database() -> str:
    connection.ensure_connection()
    return f"{connection.display_name} answers."


def installation() -> str:
    storage.require_match()
    return "The database and the stored files belong together."


def redis() -> str:
    if settings.PRIVATE_REDIS_SOCKET:
        processes.require_private_redis(settings.PRIVATE_REDIS_SOCKET)
        return "redis-server is installed; flagpanel serve runs a private one."
    health.connection().ping()
    return "Redis answers."


def git() -> str:
    if not shutil.which("git"):
        raise OSError("git is not installed")
    return "git is installed."


FIXES = {
    data_folder: "Free some space, or move it with FLAGPANEL_DATA_DIR.",
    files: "Make the data folder writable, or check FLAGPANEL_S3_BUCKET and the AWS_ variables.",
    database: "Check DATABASE_URL, and that the server is up.",
    installation: "Until this passes, flagpanel serve will not start.",
    redis: "Install redis-server, or check REDIS_URL.",
    git: "Install it: git bundles and commit histories are read with it.",
}


class Command(BaseCommand):
    help = "Checks the sandbox, runtimes, Redis and the data folder, and names the fix for each failure."

    def handle(self, **options: Any) -> None:
        checks = sandbox_health.examine()
        for probe, fix in FIXES.items():
            name = probe.__name__.replace("_", "-")
            try:
                checks.append(Check(name, Status.PASS, probe()))
            except Exception as error:  # each backend has exceptions of its own, and any is a finding
                checks.append(Check(name, Status.FAIL, f"{str(error).strip().rstrip('.')}. {fix}"))
        terminal.show_checks(checks)
        if any(check.status == Status.FAIL for check in checks):
            sys.exit(1)
