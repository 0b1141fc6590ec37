from http import HTTPStatus

import msgspec
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import runs
from flagpanel.forms.setup import SetupForm
from flagpanel.models import Run
from flagpanel.views import evidence as arranged
from flagpanel.views.common import StaffRequest
from flagpanel.views.refusals import refusal_on


def evidence(request: StaffRequest, pk: int) -> HttpResponse:
    """Polled while a run is under way. With nothing new it answers 204, so that what is open stays open."""
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    if request.GET.get("seen") == submission.latest_run().progress:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return render(request, "runs/live.html", arranged.of_submission(request.user, submission))


def index(request: StaffRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    all_runs = submission.runs.select_related("version").defer("report_json").order_by("-pk")
    return render(
        request, "runs/index.html", {**arranged.of_submission(request.user, submission), "runs": all_runs}
    )


def detail(request: StaffRequest, pk: int, run_pk: int) -> HttpResponse:
    return render(request, "runs/detail.html", arranged.of_run(request.user, _run(request, pk, run_pk)))


def report_json(request: StaffRequest, pk: int, run_pk: int) -> HttpResponse:
    run = _run(request, pk, run_pk)
    if not run.is_finished:
        raise Http404
    report = msgspec.json.encode(arranged.report_for(request.user, run))
    return HttpResponse(msgspec.json.format(report), content_type="application/json")


def setup(request: StaffRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    form = SetupForm(
        request.POST or None,
        state=runs.state_of(submission),
        spec=submission.exercise.spec,
        current=submission.latest_run().setup,
        hide_name=access.name_hider(request.user, submission.candidate),
    )
    if form.is_valid():
        with refusal_on(form):
            runs.regrade(submission, by=request.user, setup=form.setup(), seen=form.seen)
            return redirect(submission)
    return render(
        request, "runs/setup.html", {**arranged.of_submission(request.user, submission), "form": form}
    )


@require_POST
def regrade(request: StaffRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    runs.regrade(submission, by=request.user)
    return redirect(submission)


def _run(request: StaffRequest, pk: int, run_pk: int) -> Run:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    return get_object_or_404(submission.runs.all(), pk=run_pk)
