"""Starting on what an earlier version, a kill or a wrong setting has left."""

import shutil
import signal
import sys
from pathlib import Path

import pytest

from flagpanel.domain.storage import MARKER, SAFETY_COPY
from tests.support.installation import YEARS_LATER, Installation, free_port, new_database

pytestmark = [pytest.mark.slow, pytest.mark.postgres]

FIRST_RELEASE = f"""
    from zipfile import ZipFile
    from django.core.management import call_command
    from flagpanel import backups
    call_command("migrate", "flagpanel", "0001_initial", verbosity=0)
    with ZipFile({str(Path(__file__).with_name("backups") / "format-1.zip")!r}) as archive:
        backups._load_files(archive)
        backups._load_rows(archive, "0001_initial")
    result = None
"""
KILLED_BEFORE_RECORDING = """
import os, runpy, sys
from django.db.migrations.recorder import MigrationRecorder
record, target = MigrationRecorder.record_applied, sys.argv.pop(1)
def record_or_die(self, app, name):
    os.kill(os.getpid(), 9) if f"{app}.{name}".startswith(target) else record(self, app, name)
MigrationRecorder.record_applied = record_or_die
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""
STATE = """
    from django.db import connection
    result = [connection.introspection.table_names(), Submission.objects.count()]
"""


def kill_during(installation, migration, module, *arguments):
    usual = installation.program
    installation.program = [sys.executable, "-c", KILLED_BEFORE_RECORDING, migration, module]
    killed = installation.command(*arguments)
    installation.program = usual
    assert killed.returncode == -signal.SIGKILL, killed.stderr


def serve_options():
    return "serve", "--workers", "0", "--bind", f"127.0.0.1:{free_port()}"


def refusal(installation, *arguments, **environment):
    """What a command says when it is run once under other settings."""
    usual = installation.environment
    installation.environment = usual | environment
    installation.launch(*(arguments or serve_options()))
    installation.environment = usual
    assert installation.process.wait(120) == 2, installation.output
    return installation.output


def empty_database(installation):
    sqlite = {"DATABASE_URL": f"sqlite:///{installation.folder}/empty.sqlite3"}
    return new_database(f"{installation.folder.name}-empty") or sqlite


def files_of(installation):
    return {path for path in (installation.data / "files").rglob("*") if path.is_file()}


@pytest.fixture
def old():
    """An installation as the first release left it, with no id on either side."""
    with Installation() as installation:
        installation.evaluate(FIRST_RELEASE)
        yield installation


def test_an_upgrade_erases_nobody_however_long_after(old):
    old.serve(workers=0).stop()
    kept, by_the_new_rule, everyone = old.evaluate(YEARS_LATER)
    assert kept == everyone >= by_the_new_rule > 0


def test_an_empty_database_is_refused_before_and_after_the_upgrade(old):
    empty, files = empty_database(old), files_of(old)
    assert "the database knows none of them" in refusal(old, **empty)
    old.serve(workers=0).stop()
    assert "the database is empty or new" in refusal(old, **empty)
    assert "the database is empty or new" in refusal(old, "worker", **empty)
    assert files_of(old) >= files | {old.data / "files" / MARKER}


def test_empty_storage_is_refused_unless_the_operator_insists(old):
    shutil.rmtree(old.data / "files")
    assert "storage holds none of them" in refusal(old)
    old.serve("--pair", workers=0).stop()
    assert "is running" in old.serve(workers=0).output


def test_the_database_that_a_restore_replaced_no_longer_starts(old):
    old.serve(workers=0).stop()
    assert old.command("backup", "all.zip").returncode == 0
    replaced, old.environment = old.environment, old.environment | empty_database(old)
    assert old.command("restore", "all.zip").returncode == 0
    old.serve(workers=0).stop()
    old.environment = replaced
    assert "a restore has replaced this database" in refusal(old)


def test_restore_refuses_another_installations_storage():
    with Installation() as other:
        (theirs := other.data / "files/submissions").mkdir(parents=True)
        (theirs / f"{'a' * 32}.zip").touch()
        backup = Path(__file__).with_name("backups") / "format-1.zip"
        assert "Another installation's submissions" in refusal(other, "restore", backup)
        assert len(files_of(other)) == 1


def test_a_killed_upgrade_changes_nothing_and_its_copy_lasts_until_one_succeeds(old):
    before, copy = old.evaluate(STATE), old.data / "files" / SAFETY_COPY
    kill_during(old, "sessions.0001", "flagpanel", *serve_options())  # the last migration of all
    assert old.evaluate(STATE) == before

    with Installation() as spare:
        assert "holds no files" in refusal(spare, "restore", copy)
        shutil.copytree(old.data / "files", spare.data / "files", dirs_exist_ok=True)
        assert spare.command("restore", copy).returncode == 0
        assert spare.evaluate(STATE)[1] == before[1] > 0

    old.serve(workers=0)
    assert (old.evaluate(STATE)[1], copy.exists()) == (before[1], False)


@pytest.mark.parametrize("migration", ["flagpanel.0001", "axes.0008", "sessions.0001"])
def test_a_first_start_that_django_left_half_recorded_recovers(migration):
    with Installation() as installation:
        kill_during(installation, migration, "django", "migrate", "--settings", "flagpanel.settings")
        assert installation.serve(workers=0).first_manager().get("/submissions/").ok


def test_a_database_from_a_newer_version_is_refused(old):
    old.evaluate("""
        from django.db import connection
        from django.db.migrations.recorder import MigrationRecorder
        result = MigrationRecorder(connection).record_applied("flagpanel", "9999_future")
    """)
    assert "A newer flagpanel" in refusal(old)
