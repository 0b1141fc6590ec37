"""One candidate's work, reports and scorecards, as a zip that can be read without flagpanel."""

from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils.text import get_valid_filename, slugify

from flagpanel import access
from flagpanel.domain import history
from flagpanel.domain.results import Result
from flagpanel.models import Feedback, Scorecard, Submission, User
from flagpanel.views import decisions, evidence
from flagpanel.views.common import StaffRequest, managers_only

SCORECARD_FIELDS = [
    *("marks", "total", "outcome", "why", "misses", "wording_only", "reason"),
    *("notes", "questions", "reopenings", "submitted_at"),
]


@managers_only
def download(request: StaffRequest, pk: int) -> FileResponse:
    candidate = get_object_or_404(access.candidates(request.user), pk=pk)
    context: dict[str, Any] = decisions.overview(request.user, candidate) | {
        "events": history.readable(request.user, candidate.events.order_by("pk")),
        "feedback": Feedback.objects.filter(candidate=candidate, released_at__isnull=False).first(),
    }
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr("summary.html", render_to_string("hiring_file/summary.html", context, request))
        for number, result in enumerate(context["row"].results, 1):
            _add_exercise(archive, f"{number}-{result.exercise.version.name}", result, request.user)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"hiring-file-{slugify(candidate.name) or pk}.zip")


def _add_exercise(archive: ZipFile, folder: str, result: Result, user: User) -> None:
    for submission in (
        access.submissions(user).filter(assignment=result.assignment, size__gt=0).order_by("pk")
    ):
        kind = "version" if submission.purpose == Submission.Purpose.ANSWER else submission.purpose
        _add_submission(archive, f"{folder}/{kind}-{submission.number}", submission, user)
    if cards := [*result.cards, *result.superseded]:
        archive.writestr(f"{folder}/scorecards.json", _json([_scorecard(card) for card in cards]))


def _add_submission(archive: ZipFile, folder: str, submission: Submission, user: User) -> None:
    name = get_valid_filename(f"upload-{submission.upload_name[-200:]}")
    with submission.upload.open() as upload, archive.open(f"{folder}/{name}", "w") as copy:
        copyfileobj(upload, copy)
    if run := submission.shown_run():
        archive.writestr(f"{folder}/report.json", _json(evidence.report_for(user, run)))


def _scorecard(card: Scorecard) -> dict[str, Any]:
    about = {"scorer": card.scorer.name, "version": card.submission and card.submission.number}
    return about | {"counts": card.is_submitted} | {name: getattr(card, name) for name in SCORECARD_FIELDS}


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value))
