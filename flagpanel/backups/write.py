from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import copyfileobj
from tempfile import NamedTemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from flagpanel.backups import layout
from flagpanel.backups.layout import BackupError
from flagpanel.domain import pairing, stored_files

TRIES = 3


def write_backup(path: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if path.exists():
        raise BackupError(f"{path} exists already. Choose another name.")
    for _ in range(TRIES):
        # A file goes missing when someone is erased meanwhile. The next snapshot is without them.
        with NamedTemporaryFile(dir=path.parent) as draft, suppress(FileNotFoundError):
            _write(draft)
            draft.flush()
            path.hardlink_to(draft.name)
            return
    lost = sorted(name for name in stored_files.referenced() if not default_storage.exists(name))
    raise BackupError(f"Stored files are missing, so a backup would not be whole: {', '.join(lost)}")


def write_rows_only(into: IO[bytes], migration: str) -> None:
    """A backup of a database that stands at this migration, to be restored beside the same storage."""
    with ZipFile(into, "w", ZIP_DEFLATED) as archive, _snapshot():
        _write_rows(archive, migration)


def _write(into: IO[bytes]) -> None:
    migration = _current_migration()
    with ZipFile(into, "w", ZIP_DEFLATED) as archive:
        if (secret := settings.DATA_DIR / layout.SECRET_KEY).exists():
            archive.write(secret, layout.SECRET_KEY)
        with _snapshot():
            _write_rows(archive, migration)
            names = stored_files.referenced()
        for name in sorted(names):  # stored files never change, so they need no snapshot
            with default_storage.open(name) as file, archive.open(layout.FILES + name, "w") as copy:
                copyfileobj(file, copy)


def _write_rows(archive: ZipFile, migration: str) -> None:
    manifest = layout.Manifest(layout.FORMAT, migration, timezone.now().isoformat(), pairing.database_id())
    archive.writestr(layout.MANIFEST, msgspec.json.encode(manifest))
    for model in layout.models_at(migration):
        with archive.open(layout.rows_of(model), "w", force_zip64=True) as lines:
            for row in model._default_manager.order_by("pk").values().iterator(chunk_size=100):
                lines.write(msgspec.json.encode(row) + b"\n")


@contextmanager
def _snapshot() -> Iterator[None]:
    """Not atomic(): on SQLite that takes the write lock, and uploads would wait for the backup."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _current_migration() -> str:
    executor = MigrationExecutor(connection)
    newest = executor.loader.graph.leaf_nodes(layout.APP)
    if executor.migration_plan(newest):
        raise BackupError(
            "The database is empty or older than this flagpanel. Run flagpanel serve once first."
        )
    return str(newest[0][1])
