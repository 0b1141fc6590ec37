"""Secrets that were committed and then taken out again."""

from hashlib import sha256

import msgspec
import pytest

from grading.context import Context
from grading.intake import git as intake_git
from grading.intake.received import HistorySearch, HistorySecret
from grading.packet import load
from grading.report import FORMAT, Report, Verdict
from grading.stages.repository import examine
from tests.grading.uploads import contents, git, repository, write, zipped

TOKEN = "ghp_" + sha256(b"for tests").hexdigest()[:36]  # made here, so that no scanner takes it for a leak
CLEAN, LEAKY = {"split.py": "print(1)\n"}, {"split.py": f"print(1)\nlogin('{TOKEN}')\n"}


def no_secrets(received):
    report = Report(format=FORMAT, packet="", verdict=Verdict.PASS, summary="", checks=[])
    examine(Context(load("split-bill"), received.folder, history_search=received.history_search), report)
    return report.check("no-secrets")


@pytest.mark.parametrize("form", ["zip", "bundle", "folder"])
def test_a_secret_that_only_the_history_holds_is_reported_and_not_shown(take, tmp_path, form):
    sent = repository(tmp_path / "sent", ("Begin", LEAKY), ("Take the token out", CLEAN))
    git(sent, "bundle", "create", "../bundle", "--all")
    _, received = take({"zip": zipped(contents(sent)), "bundle": tmp_path / "bundle", "folder": sent}[form])
    check = no_secrets(received)
    assert check.status == "fail"
    assert "The git history holds what looks like a secret (GitHub Token, in split.py)" in check.summary
    assert TOKEN[4:14] not in f"{check} {received}"


@pytest.mark.parametrize(
    ("commands", "place", "sure"),
    [
        ([["checkout", "-b", "old"], ["commit", "-am", "Try"], ["checkout", "-"]], "split.py", True),
        ([["stash"]], "split.py", True),
        ([["commit", "-am", "Try"], ["reset", "--hard", "HEAD~1"]], "", False),
        ([["reset", "--hard"], ["commit", "--allow-empty", "-m", f"Use {TOKEN}"]], "a commit message", True),
        (
            [["reset", "--hard"], ["remote", "add", "a", f"https://{TOKEN}@example.org/a"]],
            ".git/config",
            True,
        ),
    ],
    ids=["another branch", "a stash", "a dropped commit", "a message", "a remote"],
)
def test_every_corner_of_a_repository_is_searched(take, tmp_path, commands, place, sure):
    sent = write(repository(tmp_path / "sent", ("Begin", CLEAN)), LEAKY)
    for command in commands:
        git(sent, *command)
    _, received = take(zipped(contents(sent)))
    assert received.history_search == HistorySearch([HistorySecret(place, "GitHub Token", sure)])
    assert TOKEN.encode() not in msgspec.json.encode(received.history)


def test_a_secret_that_is_still_in_a_file_is_reported_there(take, tmp_path):
    _, received = take(repository(tmp_path / "sent", ("Begin", LEAKY)))
    assert received.history_search == HistorySearch()
    assert no_secrets(received).summary.startswith("Line 2 of split.py")


def test_a_history_too_large_to_search_says_so_and_blames_nobody(take, tmp_path, monkeypatch):
    monkeypatch.setattr(intake_git, "MAX_SEARCHED_BYTES", 100)
    check = no_secrets(take(repository(tmp_path / "sent", ("Begin", CLEAN)))[1])
    assert (check.status, "could not be searched in full" in check.summary) == ("pass", True)
