"""Uploading, the list of submissions, and the choice of the version that counts."""

from http import HTTPStatus

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django_htmx.http import trigger_client_event

from flagpanel import access
from flagpanel.domain import submissions
from flagpanel.domain.submissions import from_link
from flagpanel.forms.submissions import StaffUploadForm, SubmissionFilter, VersionForm
from flagpanel.models import Fetch, Submission
from flagpanel.queries import lists, progress, receipts, reports
from flagpanel.views import review
from flagpanel.views.common import (
    StaffRequest,
    fetch_page,
    go_to,
    managers_only,
    page_of,
    refusal_on,
    scorers_only,
)


@scorers_only
def index(request: StaffRequest) -> HttpResponse:
    form = SubmissionFilter(request.GET, user=request.user)
    page = page_of(request, lists.submitted(request.user, **form.criteria()))
    context = {"form": form, "page": page, "grading": any(row.run is None for row in page)}
    return render(request, "submissions/index.html", context)


@never_cache  # or Back would show a scorecard as it was before it was filled in
def detail(request: StaffRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    return render(request, "submissions/detail.html", review.of_submission(request.user, submission))


def news(request: StaffRequest, pk: int) -> HttpResponse:
    """Polled beside a draft scorecard, whose outcome a new report or a new version can change."""
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    counted = str(submission.assignment.submission_id) if submission.assignment else ""
    if request.GET.dict() == {"seen": submission.latest_run().progress, "counted": counted}:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    response = render(request, "scoring/news.html", review.of_submission(request.user, submission))
    return trigger_client_event(response, "regraded")


@scorers_only
def upload(request: StaffRequest) -> HttpResponse:
    exercises = access.open_exercises(request.user)
    form = StaffUploadForm(
        request.POST or None, request.FILES or None, exercises=exercises, initial=request.GET.dict()
    )
    if form.is_valid():
        with refusal_on(form):
            sent = _send(request, form)
            if isinstance(sent, Fetch):
                return go_to(request, reverse("fetch", args=[sent.pk]))
            return _to_received(request, sent)
    return render(request, "submissions/upload.html", {"form": form, "has_exercises": exercises.exists()})


def fetching(request: StaffRequest, pk: int) -> HttpResponse:
    fetch = get_object_or_404(access.fetches(request.user), pk=pk)
    if fetch.submission:
        return _to_received(request, fetch.submission)
    return fetch_page(request, "submissions/fetch.html", fetch)


def _to_received(request: StaffRequest, submission: Submission) -> HttpResponse:
    messages.success(request, f"Received version {submission.number}.")
    return go_to(request, submission.get_absolute_url())


def _send(request: StaffRequest, form: StaffUploadForm) -> Submission | Fetch:
    about = form.candidate_fields()
    return from_link.send_for(form.cleaned_data["exercise"], form.work(), by=request.user, **about)


@managers_only
def versions(request: StaffRequest, pk: int) -> HttpResponse:
    assignment = get_object_or_404(access.assignments(request.user), pk=pk)
    sent = assignment.submissions.filter(purpose=Submission.Purpose.ANSWER).order_by("-number")
    form = VersionForm(
        request.POST or None,
        versions=sent,
        initial={"submission": assignment.submission_id},
        state=submissions.state_of(assignment),
    )
    if form.is_valid():
        with refusal_on(form):
            submissions.choose(**form.cleaned_data, by=request.user, seen=form.seen)
            messages.success(request, f"Version {form.cleaned_data['submission'].number} counts.")
            return redirect("versions", pk)
    context = {
        "assignment": assignment,
        "cycle": assignment.exercise.cycle,
        "versions": sent,
        "form": form,
        "draft": receipts.unsent_draft(assignment),
    }
    return render(request, "submissions/choose_version.html", context)


def red_green(request: StaffRequest, pk: int) -> HttpResponse:
    """Polled while their tests are still to be run on earlier work. With nothing new it answers 204."""
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    run = submission.shown_run()
    report = reports.report_for(request.user, run) if run else None
    found = progress.of_submission(request.user, submission, report)
    if found and request.GET.get("seen") == found["seen"]:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return render(request, "evidence/red_green.html", {"submission": submission, "red_green": found})


urlpatterns = [
    path("assignments/<int:pk>/versions/", versions, name="versions"),
    path("fetches/<int:pk>/", fetching, name="fetch"),
    path("submissions/", index, name="submissions"),
    path("submissions/new/", upload, name="upload"),
    path("submissions/<int:pk>/", detail, name="submission"),
    path("submissions/<int:pk>/news/", news, name="scorecard-news"),
    path("submissions/<int:pk>/red-to-green/", red_green, name="red-green"),
]
