"""Running a candidate's tests on the commits that came with their work. It gives way to any new upload."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory

import msgspec

from flagpanel import archives
from flagpanel.domain import runs
from flagpanel.models import Replay
from flagpanel.queries import progress
from flagpanel.workers import leases
from grading.errors import GraderError, Refused
from grading.intake import history, upload
from grading.report import Commit
from grading.report.red_green import TestRun
from grading.stages.own_tests.alone import run_tests

MOST_COMMITS = 12  # of one submission
MOST_IN_ALL = 60  # of one assignment
MOST_SECONDS = 300  # after which no further commit is begun


def perform(job: Replay) -> None:
    try:
        with TemporaryDirectory(prefix="flagpanel-run-") as scratch:
            _replay(job, Path(scratch))
    except GraderError as failure:
        give_up(job, str(failure))


def give_up(job: Replay, reason: str) -> None:
    leases.finish(job, problem=reason)


def _replay(job: Replay, scratch: Path) -> None:
    """Stores each result as it comes, so that after giving way it goes on from there."""
    run, done, began = job.submission.shown_run(), job.runs, time.monotonic()
    assert run
    assert run.report
    left_out = len(commits := progress.new_commits(job.submission))
    for commit, folder in _states(job, commits, scratch):
        if folder and commit not in [each.commit for each in done]:
            if time.monotonic() - began > MOST_SECONDS:
                break
            _give_way()
            tests = run_tests(
                run.version.packet, folder, setup=run.setup, graded=run.report, checkpoint=_give_way
            )
            if tests is None:
                continue
            done.append(TestRun(tests, commit))
            leases.write(job, runs_json=msgspec.to_builtins(done))
        left_out -= bool(commit)
    leases.finish(job, left_out=left_out)


def _states(job: Replay, commits: list[Commit], scratch: Path) -> Iterator[tuple[Commit | None, Path | None]]:
    """What to run the tests on. A commit has no folder if its files are those that were sent."""
    submission, sent = job.submission, scratch / "sent"
    archives.extract(submission.files.name, sent)
    if not submission.exercise.spec.own_tests:  # or grading has run them
        yield None, sent
    if not commits:
        return
    with submission.upload.open() as stored, (scratch / "upload").open("wb") as copy:
        copyfileobj(stored, copy)
    repository = upload.repository_in(scratch / "upload", submission.upload_name, scratch)
    for commit in history.most_telling(repository, commits, _allowance(job)):
        with TemporaryDirectory(dir=scratch) as name, suppress(Refused):
            history.check_out(repository, commit, folder := Path(name))
            yield commit, None if archives.digest(folder) == archives.digest(sent) else folder


def _allowance(job: Replay) -> int:
    others = Replay.objects.filter(submission__assignment=job.submission.assignment_id).exclude(pk=job.pk)
    used = sum(not run.is_witnessed for other in others for run in other.runs)
    return max(min(MOST_COMMITS, MOST_IN_ALL - used), 0)


def _give_way() -> None:
    if leases.uploads_are_waiting():
        raise runs.Preempted
