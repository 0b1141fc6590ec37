"""An exercise's page, before the clock and under it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect, render

from flagpanel.domain import clock, drafts, receipts
from flagpanel.domain.errors import NotAllowed
from flagpanel.forms.portal import DraftForm, StartForm
from flagpanel.forms.uploads import WorkForm
from flagpanel.models import Assignment, Submission
from flagpanel.views import handouts
from flagpanel.views.portal.gate import LinkRequest, by_link, open_assignment, started_assignment, to_receipt
from grading.intake import MAX_UPLOAD_BYTES
from grading.packet import Packet
from grading.text import decode
from grading.writing.words import count_words

LARGEST_SHOWN = 20_000  # bytes of a handout file that the page itself shows


@by_link
def exercise(request: LinkRequest, pk: int) -> HttpResponse:
    assignment = open_assignment(request, pk)
    form = StartForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with suppress(NotAllowed):  # the page says why not
            clock.start(assignment, time_zone=form.cleaned_data["time_zone"])
        return redirect(request.path)
    if assignment.started_at and not assignment.has_scored_interview:
        return workspace(request, assignment)
    if assignment.submission:
        return to_receipt(request, assignment.submission)
    return render(request, "portal/start.html", {**_about(assignment), "form": form})


def workspace(request: LinkRequest, assignment: Assignment, **bound: Any) -> HttpResponse:
    draft = drafts.of(assignment)
    context = {
        **_about(assignment),
        **_practice(assignment),
        "handout": _handout(assignment.exercise.packet),
        "versions": assignment.submissions.filter(purpose=Submission.Purpose.ANSWER).order_by("-number"),
        "draft": draft,
        "words": count_words(draft.text),
        "draft_form": DraftForm(initial={"text": draft.text, "revision": draft.revision}),
        "work_form": WorkForm(auto_id="work-%s"),
        "most_bytes": MAX_UPLOAD_BYTES,
    }
    return render(request, "portal/workspace.html", context | bound)


@by_link
def countdown(request: LinkRequest, pk: int) -> HttpResponse:
    return render(request, "portal/countdown.html", _about(started_assignment(request, pk)))


@by_link
def practice(request: LinkRequest, pk: int) -> HttpResponse:
    assignment = started_assignment(request, pk)
    return render(request, "portal/practice.html", _about(assignment) | _practice(assignment))


@by_link
def handout(request: LinkRequest, pk: int) -> FileResponse:
    return handouts.as_download(started_assignment(request, pk).exercise.packet)


@by_link
def handout_file(request: LinkRequest, pk: int, name: str) -> FileResponse:
    if path := started_assignment(request, pk).exercise.packet.handed_out().get(name):
        return FileResponse(path.open("rb"), as_attachment=True, content_type="application/octet-stream")
    raise Http404


def _about(assignment: Assignment) -> dict[str, Any]:
    return {"assignment": assignment, "spec": assignment.exercise.spec}


def _practice(assignment: Assignment) -> dict[str, Any]:
    tried = assignment.submissions.filter(purpose=Submission.Purpose.PRACTICE).order_by("number").last()
    return {"tried": tried, "practice": tried and receipts.practice(tried)}


def _handout(packet: Packet) -> list[dict[str, Any]]:
    return [_described(name, path) for name, path in packet.handed_out().items() if name != "brief.md"]


def _described(name: str, path: Path) -> dict[str, Any]:
    size = path.stat().st_size
    text = decode(path.read_bytes()) if size <= LARGEST_SHOWN else None
    return {"name": name, "size": size, "lines": text.splitlines() if text and "\0" not in text else []}
