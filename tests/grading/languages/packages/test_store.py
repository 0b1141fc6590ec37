"""A registry's failure is ours. A name that it does not have is not."""

import os
import time
from hashlib import sha256

import pytest

from grading import engine
from grading.cache import cache_folder
from grading.errors import GraderError
from grading.intake.received import Received
from grading.languages import store
from grading.report import Verdict
from grading.sandbox.outcome import MB
from tests.grading.contexts import run_in

PYTHON = {"requirements.txt": "top", "flagpanel.toml": "run = \"python -c 'import top'\""}
NODE = {"package.json": '{"dependencies": {"top": "*"}}', "flagpanel.toml": 'run = "node -r top -e 0"'}
both = pytest.mark.parametrize("files", [PYTHON, NODE], ids=["python", "node"])


def grade(context):
    return engine.grade(context.packet, Received(context.folder))


@both
def test_a_registry_that_is_down_is_our_error(submit, use_registry, closed_port, files):
    use_registry(f"http://operator:planted-password@{closed_port}")
    report = grade(submit(files))
    assert (report.verdict, report.checks) == (Verdict.ERROR, [])
    assert "reaches its package registry" in report.summary
    assert "planted-password" not in report.summary


@both
@pytest.mark.parametrize("status", [403, 503])
def test_a_registry_that_refuses_is_our_error_and_is_not_remembered(submit, registry, files, status):
    registry.wheel("top")
    registry.node_package("top")
    registry.status = status
    assert grade(submit(files)).verdict is Verdict.ERROR
    registry.status = 200
    assert run_in(submit(files), "top").ok


@both
def test_a_package_that_does_not_exist_is_not_our_error(submit, files):
    report = grade(submit(files))
    assert report.verdict is Verdict.NEEDS_SETUP
    assert report.notices[1].startswith("top was not installed")
    assert [log for log in report.logs if log.title.startswith("Installing with")]


def test_a_cache_that_cannot_be_written_names_the_setting(submit, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(GraderError, match="FLAGPANEL_CACHE_DIR"):
        run_in(submit(PYTHON), "true")


def cached(name, *, hours_ago=0, complete=True):
    """The folder of an install of almost 1 MB, made to look last used that long ago."""

    def make(folder):
        entry = store.Entry(folder, complete, "")
        entry.path("/packages").mkdir()
        (entry.path("/packages") / name).write_bytes(bytes(MB - 1000))
        return entry

    packages = store.made_once(sha256(name.encode()).hexdigest(), make).path("/packages")
    if hours_ago:
        for folder in packages.parents[:2]:
            os.utime(folder, (then := time.time() - hours_ago * 3600, then))
    return packages


def test_a_full_cache_drops_what_was_used_longest_ago(monkeypatch):
    used_again, oldest, newer = (cached(f"p{hours}", hours_ago=hours) for hours in (50, 40, 30))
    assert cached("p50") == used_again
    monkeypatch.setenv("FLAGPANEL_CACHE_MB", "3")
    cached("fresh")
    assert [folder.exists() for folder in (used_again, oldest, newer)] == [True, False, True]
    assert (cached("p40") / "p40").exists()


def test_eviction_spares_what_a_run_may_be_using_and_what_is_not_ours(monkeypatch, tmp_path):
    monkeypatch.setenv("FLAGPANEL_CACHE_MB", "0")
    (foreign := tmp_path / "cache/python/notes").mkdir(parents=True)
    os.utime(foreign, (0, 0))
    idle, mounted = cached("idle", hours_ago=5), cached("mounted", hours_ago=1)
    cached("fresh")
    assert [folder.exists() for folder in (idle, mounted, foreign)] == [False, True, True]


def test_an_install_that_was_tried_again_does_not_pile_up(monkeypatch):
    monkeypatch.setattr(store, "FAILED_SECONDS", 0)
    first = cached("partial", hours_ago=5, complete=False)
    second = cached("partial", complete=False)
    third = cached("partial", complete=False)
    assert [folder.exists() for folder in (first, second, third)] == [False, True, True]


def test_a_cache_limit_that_is_no_number_names_the_setting(monkeypatch):
    monkeypatch.setenv("FLAGPANEL_CACHE_MB", "5 GB")
    with pytest.raises(GraderError, match="FLAGPANEL_CACHE_MB"):
        cached("any")


def test_an_install_waits_while_memory_has_room_for_no_more():
    def give_up():
        raise TimeoutError

    cache_folder().mkdir()
    with store.turn(2, give_up), store.turn(2, give_up), pytest.raises(TimeoutError), store.turn(2, give_up):
        pytest.fail("A third began")
    with store.turn(1, give_up):
        pass
