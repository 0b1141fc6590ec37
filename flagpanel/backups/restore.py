from pathlib import Path
from zipfile import BadZipFile, ZipFile

import msgspec
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from flagpanel.backups import layout
from flagpanel.backups.layout import BackupError
from flagpanel.backups.upgrade import migrate
from flagpanel.domain import pairing
from flagpanel.models import Cycle, Submission, User

BATCH_BYTES = 1_000_000


def restore_backup(path: Path) -> None:
    """Loads the rows into the schema that they were saved from, then migrates them to today's."""
    _refuse_to_overwrite()
    try:
        with ZipFile(path) as archive:
            manifest = _checked_manifest(archive)
            _refuse_wrong_storage(archive, manifest)
            migrate(layout.APP, "zero")
            migrate(layout.APP, manifest.migration)
            _load_files(archive)
            pairing.unpair()  # the new database gets a new id, so the one that it replaces no longer starts
            _load_rows(archive, manifest.migration)
    except (BadZipFile, msgspec.DecodeError) as error:
        raise BackupError(f"{path} is not a whole flagpanel backup: {error}") from error
    migrate()
    pairing.pair()


def _refuse_to_overwrite() -> None:
    tables = connection.introspection.table_names()
    if any(model._meta.db_table in tables and model._default_manager.exists() for model in (User, Cycle)):
        raise BackupError("This installation holds data. Restore into an empty data folder and database.")


def _refuse_wrong_storage(archive: ZipFile, manifest: layout.Manifest) -> None:
    with archive.open(layout.rows_of(Submission)) as lines:
        named = {msgspec.json.decode(line)["files"] for line in lines}
    stored = pairing.our_files("submissions")
    if stored and stored.isdisjoint(named) and not manifest.installation == pairing.storage_id() != "":
        raise BackupError(
            f"Another installation's submissions are in {pairing.storage_name()}. Restore into empty storage."
        )
    at_hand = stored | {entry.removeprefix(layout.FILES) for entry in archive.namelist()}
    if named and named.isdisjoint(at_hand):
        raise BackupError("This backup holds no files. Restore it beside the storage that it was made for.")


def _checked_manifest(archive: ZipFile) -> layout.Manifest:
    if layout.MANIFEST not in archive.namelist():
        raise BadZipFile("it has no manifest")
    if damaged := archive.testzip():
        raise BadZipFile(f"{damaged} is damaged")
    manifest = msgspec.json.decode(archive.read(layout.MANIFEST), type=layout.Manifest)
    known = MigrationLoader(None).disk_migrations
    if manifest.format > layout.FORMAT or (layout.APP, manifest.migration) not in known:
        raise BackupError("A newer flagpanel made this backup. Upgrade, then restore it.")
    return manifest


def _load_files(archive: ZipFile) -> None:
    for entry in archive.namelist():
        if entry == layout.SECRET_KEY:
            (settings.DATA_DIR / layout.SECRET_KEY).write_bytes(archive.read(entry))
        elif entry.startswith(layout.FILES):
            name = entry.removeprefix(layout.FILES)
            default_storage.delete(name)  # a first start stores the bundled packets under the same names
            with archive.open(entry) as file:
                default_storage.save(name, File(file))


@transaction.atomic
def _load_rows(archive: ZipFile, migration: str) -> None:
    models = layout.models_at(migration)
    for model in models:
        with archive.open(layout.rows_of(model)) as lines:
            while batch := lines.readlines(BATCH_BYTES):
                model._default_manager.bulk_create(_instance(model, line) for line in batch)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _instance(model: type[Model], line: bytes) -> Model:
    row = msgspec.json.decode(line)
    return model(**{field.attname: field.to_python(row[field.attname]) for field in model._meta.fields})
