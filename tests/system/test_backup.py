from concurrent.futures import ThreadPoolExecutor
from itertools import product
from zipfile import ZipFile

import pytest

from tests.support.git_client import Git
from tests.support.installation import PASSWORD, Installation, Visitor, hand_in, sample_zip
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.postgres]

EVERYTHING = """
    from hashlib import sha256
    from django.apps import apps
    from django.core.files.storage import default_storage
    from flagpanel.domain import storage
    models = {*apps.get_app_config("flagpanel").get_models(include_auto_created=True)}
    models -= {Installation, LooseFile}
    result = {model.__name__: list(model._default_manager.order_by("pk").values()) for model in models}
    for name in storage.referenced():
        result[name] = sha256(default_storage.open(name).read()).hexdigest()
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with Installation() as installation:
        manager = installation.serve().first_manager()
        manager.verdict(
            manager.upload("flag-engine", "Zoë Test", sample_zip("flag-engine", "three-faults")).url
        )
        [page] = installation.candidates_at_work(["flag-review"])
        installation.git = Git(tmp_path_factory.mktemp("git") / "work", f"{page}work.git")
        installation.git.clone()
        installation.git.commit({"review.md": "Reject."})
        installation.git.push()
        installation.await_reports()
        unchecked = "result = Submission.objects.exclude(copy_check__state='finished').count()"
        wait_until(lambda: not installation.evaluate(unchecked))  # or rows would change after the backup
        yield installation


@pytest.fixture
def backup(original, tmp_path):
    done = original.command("backup", tmp_path / "backup.zip")
    assert done.returncode == 0, done.stderr
    return tmp_path / "backup.zip"


def test_a_restored_installation_is_the_same_and_goes_on_working(original, backup, installation):
    assert installation.command("restore", backup).returncode == 0
    assert installation.evaluate(EVERYTHING) == original.evaluate(EVERYTHING)

    manager = Visitor(installation.serve().url)
    manager.fill("/sign-in/", username="manager@example.com", password=PASSWORD)
    assert manager.verdict("/submissions/1/") == "partial"
    assert manager.verdict(manager.upload("flag-review", "Next", b"Reject.", "a.md").url) == "needs-reading"
    remote = original.git.address.replace(original.url, installation.url)
    assert original.git.head in original.git.run("ls-remote", remote, "main")


def test_restore_refuses_to_overwrite_and_backup_too(original, backup):
    before = original.evaluate(EVERYTHING), backup.read_bytes()
    restored, backed_up = original.command("restore", backup), original.command("backup", backup)
    assert (restored.returncode, "holds data" in restored.stderr) == (2, True)
    assert (backed_up.returncode, "exists already" in backed_up.stderr) == (2, True)
    assert (original.evaluate(EVERYTHING), backup.read_bytes()) == before


def test_a_damaged_or_newer_backup_is_refused_and_a_good_one_still_restores(backup, installation, tmp_path):
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-100])
    with ZipFile(tmp_path / "newer.zip", "w") as newer:
        newer.writestr("manifest.json", '{"format": 1, "migration": "9999_future", "made_at": ""}')
    assert "not a whole flagpanel backup" in installation.command("restore", tmp_path / "cut.zip").stderr
    assert "A newer flagpanel" in installation.command("restore", tmp_path / "newer.zip").stderr
    assert installation.command("restore", backup).returncode == 0


def test_a_backup_made_during_uploads_is_consistent(installation, tmp_path):
    installation.serve().first_manager()
    pages = installation.candidates_at_work(["flag-review"] * 40)
    with ThreadPoolExecutor(1) as background:
        backing_up = background.submit(installation.command, "backup", tmp_path / "backup.zip")
        for version, page in product(range(10), pages):
            assert backing_up.done() or hand_in(page, b"Reject %d." % version, "a.md")
    with Installation() as restored:
        assert restored.command("restore", tmp_path / "backup.zip").returncode == 0
        restored.serve().await_reports()
        submissions, files, runs, events = restored.evaluate("""
            from hashlib import sha256
            whole = [s for s in Submission.objects.all() if sha256(s.upload.read()).hexdigest() == s.sha256]
            events = AuditEvent.objects.filter(action="submission.received")
            result = [Submission.objects.count(), len(whole), Run.objects.count(), events.count()]
        """)
    assert submissions == files == runs == events > 1
