"""Where the sandbox cannot be built, nothing runs and nobody is blamed."""

import tempfile
from pathlib import Path

import pytest

from grading import engine
from grading.intake.received import Received
from grading.launch import health
from grading.packet import load
from grading.report import Verdict
from grading.report.checks import Status
from tests.grading.contexts import write


@pytest.fixture
def bubblewrap(monkeypatch):
    """Leaves the worker with no bubblewrap or, given a complaint, with one that makes it."""

    def replace(complaint=None):
        if complaint:
            (folder / "bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {complaint}' >&2; exit 1")
            (folder / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))

    with tempfile.TemporaryDirectory() as name:  # not pytest's, which the sandbox's user cannot enter
        folder = Path(name)
        folder.chmod(0o755)
        yield replace


@pytest.mark.parametrize("packet", ["flag-engine", "retry-gate", "split-bill"])
def test_without_bubblewrap_the_verdict_is_error_and_nothing_runs(tmp_path, bubblewrap, packet):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef evaluate_flag(user, flag): pass"
    files = {"app.py": code, "test_app.py": "import app", "flagpanel.toml": 'run = "python app.py"'}
    bubblewrap()
    report = engine.grade(load(packet), Received(write(tmp_path / "submission", files)))
    assert (report.verdict, report.checks) == (Verdict.ERROR, [])
    assert "apt-get install bubblewrap" in report.summary
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("complaint", "fix"),
    [
        (None, "apt-get install bubblewrap"),
        ("Unknown option --disable-userns", "bubblewrap 0.8"),
        ("Cannot mount proc on /newroot/proc", "systempaths=unconfined"),
        ("setting up uid map: Permission denied", "bwrap-userns-restrict"),
    ],
)
def test_doctor_names_the_fix(bubblewrap, complaint, fix):
    bubblewrap(complaint)
    sandbox = health.examine()[0]
    assert (sandbox.id, sandbox.status) == ("sandbox", Status.FAIL)
    assert fix in sandbox.summary


def test_doctor_starts_each_runtime():
    statuses = {check.id: check.status for check in health.examine()}
    assert [statuses[name] for name in ("sandbox", "python", "node", "npm", "cache")] == [Status.PASS] * 5


def test_doctor_finds_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FLAGPANEL_CACHE_DIR", str(tmp_path / "file/cache"))
    cache = health.examine()[-1]
    assert (cache.status, "Set FLAGPANEL_CACHE_DIR" in cache.summary) == (Status.FAIL, True)
