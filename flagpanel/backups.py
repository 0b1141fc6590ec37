"""Backing up, restoring and upgrading the database.

A backup is one zip of the rows and every stored file, the same from SQLite and from PostgreSQL. Every later
version must read its format.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from shutil import copyfileobj
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import msgspec
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.core.management.commands import migrate as django_migrate
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.utils import timezone
from msgspec import Struct

from flagpanel.domain import storage
from flagpanel.models import Cycle, Submission, User

APP = "flagpanel"
FORMAT = 1
MANIFEST = "manifest.json"
SECRET_KEY = "secret-key"
FILES = "files/"
LEFT_OUT = {"installation", "loosefile"}  # they describe one storage, and a restore may go to another

TRIES = 3

BATCH_BYTES = 1_000_000


class BackupError(Exception):
    pass


class Manifest(Struct):
    format: int
    migration: str  # the schema that the rows fit
    made_at: str
    installation: str = ""  # the id that its storage held


def models_at(migration: str) -> list[type[Model]]:
    apps = MigrationLoader(None).project_state((APP, migration)).apps
    models = apps.get_app_config(APP).get_models(include_auto_created=True)
    return [model for model in models if model._meta.model_name not in LEFT_OUT]


def rows_of(model: type[Model]) -> str:
    return f"rows/{model._meta.model_name}.jsonl"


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
    lost = sorted(name for name in storage.referenced() if not default_storage.exists(name))
    raise BackupError(f"Stored files are missing, so a backup would not be whole: {', '.join(lost)}")


def write_rows_only(into: IO[bytes], migration: str) -> None:
    """A backup of a database that stands at this migration, to be restored beside the same storage."""
    with ZipFile(into, "w", ZIP_DEFLATED) as archive, _snapshot():
        _write_rows(archive, migration)


def _write(into: IO[bytes]) -> None:
    migration = _current_migration()
    with ZipFile(into, "w", ZIP_DEFLATED) as archive:
        if (secret := settings.DATA_DIR / SECRET_KEY).exists():
            archive.write(secret, SECRET_KEY)
        with _snapshot():
            _write_rows(archive, migration)
            names = storage.referenced()
        for name in sorted(names):  # stored files never change, so they need no snapshot
            with default_storage.open(name) as file, archive.open(FILES + name, "w") as copy:
                copyfileobj(file, copy)


def _write_rows(archive: ZipFile, migration: str) -> None:
    manifest = Manifest(FORMAT, migration, timezone.now().isoformat(), storage.database_id())
    archive.writestr(MANIFEST, msgspec.json.encode(manifest))
    for model in models_at(migration):
        with archive.open(rows_of(model), "w", force_zip64=True) as lines:
            for row in model._default_manager.order_by("pk").values().iterator(chunk_size=100):
                lines.write(msgspec.json.encode(row) + b"\n")


@contextmanager
def _snapshot() -> Iterator[None]:
    """A consistent read. Not atomic(): on SQLite that takes the write lock, and uploads would wait."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _current_migration() -> str:
    executor = MigrationExecutor(connection)
    newest = executor.loader.graph.leaf_nodes(APP)
    if executor.migration_plan(newest):
        raise BackupError(
            "The database is empty or older than this flagpanel. Run flagpanel serve once first."
        )
    return str(newest[0][1])


def restore_backup(path: Path) -> None:
    """Loads the rows into the schema that they were saved from, then migrates them to today's."""
    _refuse_to_overwrite()
    try:
        with ZipFile(path) as archive:
            manifest = _checked_manifest(archive)
            _refuse_wrong_storage(archive, manifest)
            migrate(APP, "zero")
            migrate(APP, manifest.migration)
            _load_files(archive)
            storage.unpair()  # the new database gets a new id, so the one that it replaces no longer starts
            _load_rows(archive, manifest.migration)
    except (BadZipFile, msgspec.DecodeError) as error:
        raise BackupError(f"{path} is not a whole flagpanel backup: {error}") from error
    migrate()
    storage.pair()


def _refuse_to_overwrite() -> None:
    tables = connection.introspection.table_names()
    if any(model._meta.db_table in tables and model._default_manager.exists() for model in (User, Cycle)):
        raise BackupError("This installation holds data. Restore into an empty data folder and database.")


def _refuse_wrong_storage(archive: ZipFile, manifest: Manifest) -> None:
    with archive.open(rows_of(Submission)) as lines:
        named = {msgspec.json.decode(line)["files"] for line in lines}
    stored = storage.our_files("submissions")
    if stored and stored.isdisjoint(named) and not manifest.installation == storage.storage_id() != "":
        raise BackupError(
            f"Another installation's submissions are in {storage.storage_name()}. Restore into empty storage."
        )
    at_hand = stored | {entry.removeprefix(FILES) for entry in archive.namelist()}
    if named and named.isdisjoint(at_hand):
        raise BackupError("This backup holds no files. Restore it beside the storage that it was made for.")


def _checked_manifest(archive: ZipFile) -> Manifest:
    if MANIFEST not in archive.namelist():
        raise BadZipFile("it has no manifest")
    if damaged := archive.testzip():
        raise BadZipFile(f"{damaged} is damaged")
    manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
    known = MigrationLoader(None).disk_migrations
    if manifest.format > FORMAT or (APP, manifest.migration) not in known:
        raise BackupError("A newer flagpanel made this backup. Upgrade, then restore it.")
    return manifest


def _load_files(archive: ZipFile) -> None:
    for entry in archive.namelist():
        if entry == SECRET_KEY:
            (settings.DATA_DIR / SECRET_KEY).write_bytes(archive.read(entry))
        elif entry.startswith(FILES):
            name = entry.removeprefix(FILES)
            default_storage.delete(name)  # a first start stores the bundled packets under the same names
            with archive.open(entry) as file:
                default_storage.save(name, File(file))


@transaction.atomic
def _load_rows(archive: ZipFile, migration: str) -> None:
    models = models_at(migration)
    for model in models:
        with archive.open(rows_of(model)) as lines:
            while batch := lines.readlines(BATCH_BYTES):
                model._default_manager.bulk_create(_instance(model, line) for line in batch)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _instance(model: type[Model], line: bytes) -> Model:
    row = msgspec.json.decode(line)
    return model(**{field.attname: field.to_python(row[field.attname]) for field in model._meta.fields})


def upgrade() -> None:
    """Migrates, after storing a backup of the rows. The caller deletes that once the new version runs."""
    _record_interrupted()
    loader = MigrationExecutor(connection).loader
    applied = {key for key in loader.applied_migrations if key[0] == APP}
    if applied - set(loader.disk_migrations):
        raise BackupError("A newer flagpanel has upgraded this database. Run that, or restore a backup.")
    if applied and not applied.issuperset(loader.graph.leaf_nodes(APP)):
        with TemporaryFile() as archive:
            write_rows_only(archive, max(applied)[1])
            storage.delete_safety_copy()
            default_storage.save(storage.SAFETY_COPY, File(archive))
    migrate()


def migrate(*target: str) -> None:
    """In one transaction. Django alone commits a new table first, and only then records that it did."""
    # SQLite alters tables only with foreign keys off, and cannot turn them off inside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        call_command(_Migrate(), *target, verbosity=0)


class _Migrate(django_migrate.Command):
    def migration_progress_callback(self, action: str, *args: Any, **kwargs: Any) -> None:
        if action.endswith("apply_success") and connection.vendor == "postgresql":
            connection.check_constraints()  # it cannot alter a table whose checks are still deferred


def _record_interrupted() -> None:
    """Records any migration whose tables exist, as left by an older version that was killed midway."""
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    next_in_each_app = {migration.app_label: migration for migration, _ in reversed(plan)}
    for migration in map(copy, next_in_each_app.values()):
        if migration.app_label != APP:
            migration.initial = True  # type: ignore[misc]  # or Django would not look for its tables
        if executor.detect_soft_applied(None, migration)[0]:
            executor.record_migration(migration)  # type: ignore[call-arg, arg-type]
