"""Their tests, really run on the commits that came with an upload."""

import shutil
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain import interviews, packets, runs, submissions
from flagpanel.domain.runs import replays
from flagpanel.domain.submissions import clock
from flagpanel.models import PacketVersion, Replay, Run
from flagpanel.queries import progress
from flagpanel.workers import handlers
from grading.errors import GraderError
from grading.intake import git as intake_git
from grading.intake import history
from grading.packet import load
from tests.support import factories
from tests.support.git_client import Git
from tests.support.review import signed_in
from tests.support.visitor import text_of, zipped

SECRET = "ghp_" + "Zq8kP2mX7vB4nR9tL3wY6cF1hJ5dS0aG8eUo"
TEST = """import unittest
from split import owed

class Owed(unittest.TestCase):
    def test_half_each(self):
        self.assertEqual(owed(), 5)
"""
README = "# Red to green\n\nI wrote `test_half_each` and watched it fail. I fixed the sum and it passed.\n"


@pytest.fixture
def assignment(drain, interviewer):
    cycle = factories.cycle("split-bill", panel=[interviewer], hide_names=True)
    return factories.assignment(cycle, name="Planted Name")


@pytest.fixture
def git(tmp_path):
    (made := Git(tmp_path / "work", "unused")).init()
    return made


def code(value):
    return {"split.py": f"def owed():\n    return {value!r}\n"}


def send(assignment, git, **options):
    """As a zip of their folder, with its .git."""
    files = {
        str(path.relative_to(git.folder)): path.read_bytes()
        for path in git.folder.rglob("*")
        if path.is_file()
    }
    return submissions.receive(assignment, ContentFile(zipped(files), "work.zip"), **options)


def grade(submission):
    handlers.perform(Run._meta.label, submission.latest_run().pk)


@pytest.mark.slow
@pytest.mark.postgres
def test_a_history_is_shown_as_a_history_with_no_name_secret_or_time(
    assignment, git, drain, interviewer, manager
):
    clock.start(assignment)
    git.commit({"split.py": "", "test_split.py": TEST}, subject="Begin")
    git.commit(code(f"Planted Name {SECRET}"), subject="A try by planted_name")
    git.commit(code(5) | {"README.md": README})
    version = send(assignment, git)
    drain()

    found = progress.moments(interviewer, assignment)
    assert [(each.is_witnessed, each.tests.failed, each.tests.passed) for each in found] == [
        (False, 1, 0),
        (False, 1, 0),
        (True, 0, 1),
    ]
    assert "cannot import name 'owed'" in found[0].tests.tests[0].message
    page = text_of(signed_in(interviewer).get(reverse("red-green", args=[version.pk])))
    assert "1 test went from red to green, going by the history." in page
    assert "AssertionError" in page
    assert [each for each in ("lanted", SECRET, "received") if each in page] == []
    assert SECRET not in str(Replay.objects.get().runs_json)
    assert "received" in text_of(signed_in(manager).get(reverse("red-green", args=[version.pk])))

    git.commit(code(6))
    late = send(assignment, git, sent_at=timezone.now() + timedelta(days=9))
    assert [each.id for each in progress.new_commits(late)] == [git.head[:7]]
    assert [len(progress.moments(user, assignment)) for user in (interviewer, manager)] == [3, 4]


def test_one_upload_with_no_history_says_nothing(assignment, drain, manager):
    version = submissions.receive(
        assignment, ContentFile(zipped(code(5) | {"test_split.py": TEST}), "work.zip")
    )
    drain()
    assert not Replay.objects.exists()
    assert "as we saw it" not in signed_in(manager).get(version.get_absolute_url()).text


def test_a_replay_gives_way_to_an_upload_and_our_failure_is_not_theirs(
    assignment, git, redis, manager, monkeypatch
):
    for value in (4, 5):
        git.commit(code(value))
    grade(version := send(assignment, git))  # its entry stays in the queue, like that of a new upload
    handlers.perform(Replay._meta.label, version.replay.pk)
    assert Replay.objects.values_list("state", "tries", "runs_json").get() == ("queued", 0, [])

    def fail(*_, **__):
        raise GraderError("The sandbox broke.")

    redis.flushall()
    monkeypatch.setattr(replays, "run_tests", fail)
    handlers.perform(Replay._meta.label, version.replay.pk)
    assert Replay.objects.get().problem == "The sandbox broke."
    assert "by our fault" in signed_in(manager).get(version.get_absolute_url()).text
    runs.regrade(version, by=manager)
    grade(version)
    assert Replay.objects.values_list("state", "problem").get() == ("queued", "")


def test_of_a_long_history_the_commits_around_tests_are_run(git):
    for number in range(8):
        git.commit({"test_split.py" if number in (1, 4) else "split.py": f"{number}"}, subject=f"{number}")
    commits = intake_git.history(git.folder / ".git", "HEAD")
    assert [each.subject for each in history.most_telling(git.folder / ".git", commits, 5)] == list("12457")


@pytest.mark.postgres
def test_snapshots_have_their_tests_run_though_the_packet_does_not_ask(drain, manager, tmp_path):
    shutil.copytree(load("split-bill").folder, folder := tmp_path / "packet")
    spec = (folder / "packet.toml").read_text().replace("[own_tests]\n", "")
    (folder / "packet.toml").write_text(spec)
    cycle = factories.cycle("split-bill")
    cycle.exercises.update(version=packets.freeze(load(folder), PacketVersion.Origin.UPLOADED))
    interview = interviews.start(factories.assignment(cycle), by=manager)
    work = ContentFile(zipped(code(4) | {"test_split.py": TEST}), "work.zip")
    interviews.take_snapshot(interview, work, by=manager)
    drain()
    [moment] = progress.moments(manager, interview.assignment)
    assert (moment.run.report.own_tests, moment.is_witnessed, moment.tests.failed) == (None, True, 1)
