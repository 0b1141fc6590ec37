"""One candidate's results, debrief, decision, feedback and hiring file."""

from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import path
from django.utils.text import get_valid_filename, slugify
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import decisions, mail
from flagpanel.forms.decisions import DecisionForm, FeedbackForm
from flagpanel.models import Candidate, Feedback, Scorecard, Submission, User
from flagpanel.queries import feedback, reports, results, retention, returning, steps
from flagpanel.queries.results import Result
from flagpanel.views.common import StaffRequest, managers_only, refusal_on, refusal_shown
from grading.text import listed

SCORECARD_FIELDS = [
    *("marks", "total", "outcome", "why", "misses", "wording_only", "reason"),
    *("notes", "questions", "reopenings", "submitted_at"),
]


@managers_only
def candidate(request: StaffRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(access.candidates(request.user), pk=pk)
    form = DecisionForm(request.POST or None, state=decisions.state_of(found))
    if form.is_valid():
        with refusal_on(form):
            decision = decisions.decide(found, by=request.user, seen=form.seen, **form.cleaned_data)
            messages.success(request, f"Recorded: {decision}.")
            if decision.step < found.step:
                messages.add_message(request, *what_was_given(found))
            return redirect("candidate", pk)
    context = results.overview(request.user, found) | {
        "form": form,
        "next_exercises": steps.next_exercises(found),
        "other_applications": returning.other_applications(request.user, found),
        "kept_until": retention.kept_until(found),
    }
    return render(request, "decisions/candidate.html", context)


def what_was_given(advanced: Candidate) -> tuple[int, str]:
    """The level and the text of a message on someone who has just reached a later step."""
    given = listed(
        [f"“{each.exercise}”" for each in advanced.assignments.filter(exercise__step=advanced.step)]
    )
    if not given:
        return (
            messages.WARNING,
            "They had the next step in another cycle. Pick an exercise under “Link and time”.",
        )
    if not advanced.invited_at or advanced.revoked_at:
        return messages.WARNING, f"They now have {given}, but no link. Invite them under “Link and time”."
    if mail.reaches(advanced):
        return messages.SUCCESS, f"They now have {given}, and we will email them."
    return messages.WARNING, f"Their link now shows {given}. No email reaches them, so tell them."


@managers_only
def debrief(request: StaffRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(access.candidates(request.user), pk=pk)
    return render(request, "decisions/debrief.html", results.overview(request.user, found))


@managers_only
def edit_feedback(request: StaffRequest, pk: int) -> HttpResponse:
    candidate = get_object_or_404(access.candidates(request.user), pk=pk)
    state = decisions.feedback_state(candidate)
    row = results.row_of(request.user, candidate)
    saved = Feedback.objects.filter(candidate=candidate).first()
    text = saved.text if saved and "afresh" not in request.GET else feedback.draft(row)
    form = FeedbackForm(request.POST or None, initial={"text": text}, state=state)
    if form.is_valid():
        write = decisions.release_feedback if "release" in request.POST else decisions.save_feedback
        with refusal_on(form):
            written = write(candidate, form.cleaned_data["text"], by=request.user, seen=form.seen)
            messages.success(
                request, "Released." if written.released_at else "Saved. They cannot see it yet."
            )
            return redirect("feedback", pk)
    context: dict[str, object] = {"cycle": candidate.cycle, "row": row, "form": form, "feedback": saved}
    if saved and saved.released_at:
        context["notice"] = candidate.mails.filter(kind="feedback").order_by("pk").last()
    return render(request, "decisions/feedback.html", {**context, "by_mail": mail.reaches(candidate)})


@require_POST
@managers_only
def take_back_feedback(request: StaffRequest, pk: int) -> HttpResponse:
    candidate = get_object_or_404(access.candidates(request.user), pk=pk)
    with refusal_shown(request):
        decisions.take_back_feedback(candidate, by=request.user, seen=request.POST.get("seen"))
        messages.success(request, "Taken back. They may have read it already.")
    return redirect("feedback", pk)


@managers_only
def hiring_file(request: StaffRequest, pk: int) -> FileResponse:
    candidate = get_object_or_404(access.candidates(request.user), pk=pk)
    context: dict[str, Any] = results.overview(request.user, candidate) | {
        "events": access.events(request.user, candidate.events.order_by("pk")),
        "feedback": access.released_feedback(candidate),
    }
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr("summary.html", render_to_string("decisions/hiring_file.html", context, request))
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
        archive.writestr(f"{folder}/report.json", _json(reports.report_for(user, run)))


def _scorecard(card: Scorecard) -> dict[str, Any]:
    about = {"scorer": card.scorer.name, "version": card.submission and card.submission.number}
    return about | {"counts": card.is_submitted} | {name: getattr(card, name) for name in SCORECARD_FIELDS}


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value))


urlpatterns = [
    path("candidates/<int:pk>/", candidate, name="candidate"),
    path("candidates/<int:pk>/debrief/", debrief, name="debrief"),
    path("candidates/<int:pk>/feedback/", edit_feedback, name="feedback"),
    path("candidates/<int:pk>/feedback/take-back/", take_back_feedback, name="take-back-feedback"),
    path("candidates/<int:pk>/hiring-file.zip", hiring_file, name="hiring-file"),
]
