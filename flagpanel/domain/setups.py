"""Carries a set-up that staff have corrected over to the candidate's next snapshot or version."""

import re
from posixpath import join, normpath

from msgspec.structs import asdict

from flagpanel.domain.sources import stored_zip
from flagpanel.models import Run, Submission
from grading.setup import Lines, Setup


def inherited(submission: Submission) -> Setup:
    """The latest correction for its assignment, less what points to files that are no longer as they were."""
    if not submission.assignment or submission.purpose == Submission.Purpose.PRACTICE:
        return Setup()
    if not (corrected := _latest_correction(submission)):
        return Setup()
    setup, before, after = corrected.setup, _checksums(corrected.submission), _checksums(submission)
    gone = _paths(before) - _paths(after)

    def still_holds(value: str | int | Lines | None) -> bool:
        if isinstance(value, Lines):  # any edit may have moved them
            paths = {normpath(value.path), normpath(join(setup.root or "", value.path))}
            return all(before.get(path) == after.get(path) for path in paths)
        words = re.findall(r"[^\s'\"=;&|]+", str(value))
        named = (join(folder, word) for word in [str(value), *words] for folder in ("", setup.root or ""))
        return gone.isdisjoint(map(normpath, named))

    return Setup(**{name: value for name, value in asdict(setup).items() if still_holds(value)})


def _latest_correction(submission: Submission) -> Run | None:
    """The last run whose set-up differs from that of the run before it, on the same upload."""
    runs = Run.objects.filter(submission__assignment=submission.assignment_id).defer("report_json")
    corrected, last_setup = None, dict[int, Setup]()
    for run in runs.order_by("pk"):
        if last_setup.get(run.submission_id, run.setup) != run.setup:
            corrected = run
        last_setup[run.submission_id] = run.setup
    return corrected


def _checksums(submission: Submission) -> dict[str, int]:
    with stored_zip(submission.files.name) as archive:
        return {entry.filename: entry.CRC for entry in archive.infolist()}


def _paths(files: dict[str, int]) -> set[str]:
    """The files, and every folder above them."""
    parts = [name.split("/") for name in files]
    return {"/".join(each[:depth]) for each in parts for depth in range(1, len(each) + 1)}
