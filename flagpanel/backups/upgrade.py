"""Migrating so that a failure or a kill at any moment leaves the database as it was."""

from copy import copy
from tempfile import TemporaryFile
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.commands import migrate as django_migrate
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from flagpanel.backups import layout, write
from flagpanel.backups.layout import BackupError
from flagpanel.domain import stored_files


def upgrade() -> None:
    """Migrates, after storing a backup of the rows. The caller deletes that once the new version runs."""
    _record_interrupted()
    loader = MigrationExecutor(connection).loader
    applied = {key for key in loader.applied_migrations if key[0] == layout.APP}
    if applied - set(loader.disk_migrations):
        raise BackupError("A newer flagpanel has upgraded this database. Run that, or restore a backup.")
    if applied and not applied.issuperset(loader.graph.leaf_nodes(layout.APP)):
        with TemporaryFile() as archive:
            write.write_rows_only(archive, max(applied)[1])
            stored_files.delete_safety_copy()
            default_storage.save(stored_files.SAFETY_COPY, File(archive))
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
    """Mends a first start that was killed between those two commits, before there was one transaction."""
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    next_in_each_app = {migration.app_label: migration for migration, _ in reversed(plan)}
    for migration in map(copy, next_in_each_app.values()):
        if migration.app_label != layout.APP:
            migration.initial = True  # type: ignore[misc]  # or Django would not look for its tables
        if executor.detect_soft_applied(None, migration)[0]:
            executor.record_migration(migration)  # type: ignore[call-arg, arg-type]
