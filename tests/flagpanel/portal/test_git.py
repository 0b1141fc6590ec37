"""The git remote, with a real git client. The browser's test of the room has the pushes over 1 MiB."""

import gzip
import logging
from datetime import timedelta
from io import BytesIO
from itertools import count
from zipfile import ZipFile

import pytest
from django.core.files.storage import default_storage
from django.db.models import F
from django.test import Client

from flagpanel.domain import privacy, pushes, storage
from flagpanel.domain.submissions import from_candidate
from flagpanel.logs import WithoutTokens
from flagpanel.models import Assignment, Push
from flagpanel.queries.sources import stored_zip
from grading.intake import limits, push_protocol
from tests.support import factories
from tests.support.git_client import Git
from tests.support.visitor import Visitor, text_of

SECRET = "ghp_" + "Zq8kP2mX7vB4nR9tL3wY6cF1hJ5dS0aG8eUo"


@pytest.fixture
def visitor(transactional_db, redis, live_server, settings):
    settings.SITE_URL = live_server.url
    return Visitor(factories.cycle("split-bill")).start()


@pytest.fixture
def computer(visitor, live_server, tmp_path):
    """Call it for an empty folder on another of the candidate's computers."""
    numbers = count()
    return lambda: Git(tmp_path / str(next(numbers)), f"{live_server.url}{visitor.exercise}split-bill.git")


@pytest.fixture
def git(computer):
    (cloned := computer()).clone()
    return cloned


def kept(version, name="split.py"):
    with stored_zip(version.files.name) as archive:
        return archive.read(name).decode()


def test_a_clone_is_the_handout_and_each_push_is_a_version(visitor, git, computer):
    assert f"git clone {git.address}" in text_of(visitor.get())
    handed_out = visitor.assignment.exercise.packet.handed_out()
    assert {path.name: path.read_bytes() for path in git.folder.glob("[!.]*")} == {
        name: path.read_bytes() for name, path in handed_out.items()
    }

    git.commit({"split.py": "print(1)"})
    said = git.run("push")
    assert "remote: Received as version 1" in said
    assert f"Branch main, commit {git.head[:7]}, 3 files." in said
    git.commit({"split.py": "print(2)"})
    assert "Version 2 is the one that counts." in git.push()
    assert [kept(each) for each in visitor.versions()] == ["print(1)", "print(2)"]
    assert f"Commit {git.head} , pushed to main" in text_of(visitor.get("versions/2/"))

    (other := computer()).clone()
    assert other.head == git.head


def test_a_push_that_changes_nothing_is_kept_and_makes_no_version(visitor, git, computer, manager):
    assert "The files are the handout's, unchanged" in git.push("origin", "HEAD:mine")
    git.commit({"split.py": "print(1)"})
    git.push()
    assert "Everything up-to-date" in git.push()
    git.commit({})
    assert "No file has changed since your last push, so there is no new version" in git.push()
    git.run("tag", "done")
    assert "No branch has new commits" in git.push("origin", "done", ":mine")
    assert len(visitor.versions()) == 1
    (other := computer()).clone()
    assert (other.head, other.run("tag"), "mine" in other.run("branch", "-r")) == (git.head, "done\n", False)

    stored = {each.repository.name for each in Push.objects.all()}
    assert len(stored & storage.referenced()) == 4  # which is what a backup holds
    privacy.export(visitor.candidate, export := BytesIO(), by=manager)
    assert sum(name.endswith(".bundle") for name in ZipFile(export).namelist()) == 4
    privacy.erase_candidate(visitor.candidate, by=manager)
    assert not any(map(default_storage.exists, stored))
    assert "We do not know this link" in other.run("pull", fails=True)


@pytest.mark.slow
def test_any_history_and_any_branch_is_taken_and_a_forced_push_loses_nothing(visitor, computer):
    (own := computer()).init("master")
    own.commit({"split.py": "print(1)"})
    assert "Branch master" in own.push()
    own.commit({"split.py": "print(2)"}, "--amend")
    assert "non-fast-forward" in own.push(fails=True)
    assert "version 2" in own.push("--force", "origin", "HEAD")
    own.commit({"split.py": "print(3)"})
    own.run("switch", "--create", "zoë/next")
    own.commit({"split.py": "print(4)"})
    assert "Branch zoë/next" in own.push("--all", "origin")
    assert [kept(each) for each in visitor.versions()] == ["print(1)", "print(2)", "print(4)"]

    (other := computer()).clone()
    assert other.run("branch", "--show-current") == "zoë/next\n"
    assert "origin/main" in other.run("branch", "-r")  # the handout


@pytest.mark.slow
def test_a_refused_push_says_why_and_leaves_the_remote_as_it_was(visitor, computer, monkeypatch):
    (git := computer()).clone("--depth=1")
    git.commit({"split.py": "print(1)"})
    git.push()
    before, stored = git.run("ls-remote", "origin"), storage.referenced()

    git.commit({"big.txt": "x" * 2 * limits.MB})
    monkeypatch.setattr(limits, "MAX_KEPT_BYTES", limits.MB)
    said = git.push(fails=True)
    assert "remote: Not taken. The upload holds more than 1 MB once unpacked" in said
    assert "[remote rejected] HEAD -> main (The upload holds more than" in said
    assert "Only branches and tags" in git.push("origin", "HEAD:refs/notes/x", fails=True)
    assert "deletion of the current branch" in git.push("origin", ":main", fails=True)
    monkeypatch.setitem(from_candidate.MOST_IN_WINDOW, "answer", 4)
    assert "The limit is 4 uploads in 10 minutes" in git.push(fails=True)
    assert (git.run("ls-remote", "origin"), storage.referenced()) == (before, stored)


def test_a_take_home_takes_no_push_before_start_and_labels_one_after_the_end(visitor, git):
    git.commit({"split.py": "print(1)"})
    git.push()
    Assignment.objects.update(started_at=F("started_at") - timedelta(days=1))
    git.commit({"split.py": "print(2)"})
    said = git.push()
    assert "labelled late" in said
    assert "Version 1 is the one that counts unless the hiring manager chooses otherwise." in said
    Assignment.objects.update(started_at=None)
    assert "remote: Not started yet. This opens once you press Start." in git.run("fetch", fails=True)


def test_a_secret_in_the_history_is_told_of_and_the_link_is_kept_out_of_records(visitor, git, caplog):
    git.commit({"split.py": f'TOKEN = "{SECRET}"'})
    git.commit({"split.py": "print(1)"})
    said = git.push()
    assert "There seems to be a secret in an earlier commit" in said
    assert SECRET not in said
    git.run("reset", "--soft", "HEAD~2")
    git.commit({})
    said = git.push("--force", "origin", "HEAD")
    assert ("version 2" in said, "secret" in said) == (True, False)

    token = visitor.home.split("/")[2]
    assert not any(token.encode() in each.repository.read() for each in Push.objects.all())
    with caplog.at_level(logging.WARNING):
        Client().get(f"{visitor.exercise}split-bill.git/info/refs")
    [line] = [WithoutTokens().format(each) for each in caplog.records if each.name == "django.request"]
    assert line == "Bad Request: /c/[hidden]"


def request_of(git, ref="refs/heads/main"):
    """What git would send to make the branch."""
    git.run("bundle", "create", "../made.bundle", "HEAD")
    pack = (git.folder.parent / "made.bundle").read_bytes().partition(b"\n\n")[2]
    command = f"{'0' * 40} {git.head} {ref}\0 report-status side-band-64k".encode()
    return b"%04x%b0000%b" % (len(command) + 4, command, pack)


def send(visitor, body, **headers):
    address = f"{visitor.exercise}split-bill.git/git-receive-pack"
    return Client().post(address, body, content_type=push_protocol.REQUEST, headers=headers).content


def test_the_same_push_twice_makes_one_version_and_a_damaged_one_none(visitor, git):
    git.commit({"split.py": "print(1)"})
    body = request_of(git)
    assert b"could not be read" in send(visitor, b"not git at all")
    assert b"ng refs/heads/main" in send(visitor, body[:-30])
    assert b"Received as version 1" in send(visitor, gzip.compress(body), content_encoding="gzip")
    again = send(visitor, body)
    assert (b"ok refs/heads/main" in again, b"We have this push already" in again) == (True, True)
    assert (len(visitor.versions()), Push.objects.count()) == (1, 1)


@pytest.mark.postgres
@pytest.mark.parametrize(("branch", "versions"), [("main", 1), ("other", 2)])
def test_of_two_pushes_at_once_neither_is_lost_in_silence(visitor, git, monkeypatch, branch, versions):
    git.commit({"split.py": "print(1)"})
    quick = request_of(git)
    git.commit({"split.py": "print(2)"}, "--amend")
    slow, keep = request_of(git, f"refs/heads/{branch}"), pushes._keep

    def overtaken(*arguments):
        monkeypatch.setattr(pushes, "_keep", keep)
        assert b"Received as version 1" in send(visitor, quick)
        return keep(*arguments)

    monkeypatch.setattr(pushes, "_keep", overtaken)
    said = send(visitor, slow)
    assert (b"Received as version 2" if versions == 2 else b"Another push arrived just before") in said
    assert len(visitor.versions()) == git.run("ls-remote", "--heads", "origin").count("\n") == versions
