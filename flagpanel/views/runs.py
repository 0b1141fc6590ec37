"""A submission's runs, regrades of a whole cycle, and the status of the workers."""

from http import HTTPStatus

import msgspec
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from flagpanel import access
from flagpanel.domain import mail, runs
from flagpanel.domain.runs import regrades
from flagpanel.forms.runs import CorrectionForm, RegradeForm, SetupForm
from flagpanel.models import Exercise, Job, Regrade, Run, User
from flagpanel.queries import lists, reports
from flagpanel.views.common import (
    PAGE_SIZE,
    StaffRequest,
    go_to,
    managers_only,
    page_of,
    refusal_on,
    refusal_shown,
)
from flagpanel.workers import handlers, health
from grading.authoring.correcting import changed_files
from grading.text import counted


def evidence(request: StaffRequest, pk: int) -> HttpResponse:
    """Polled while a run is under way. With nothing new it answers 204, so that what is open stays open."""
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    if request.GET.get("seen") == submission.latest_run().progress:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return render(request, "runs/live.html", reports.of_submission(request.user, submission))


def index(request: StaffRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    all_runs = submission.runs.select_related("version").defer("report_json").order_by("-pk")
    return render(
        request, "runs/index.html", {**reports.of_submission(request.user, submission), "runs": all_runs}
    )


def detail(request: StaffRequest, pk: int, run_pk: int) -> HttpResponse:
    return render(request, "runs/detail.html", reports.of_run(request.user, _run(request, pk, run_pk)))


def report_json(request: StaffRequest, pk: int, run_pk: int) -> HttpResponse:
    run = _run(request, pk, run_pk)
    if not run.is_finished:
        raise Http404
    report = msgspec.json.encode(reports.report_for(request.user, run))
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
        request, "runs/setup.html", {**reports.of_submission(request.user, submission), "form": form}
    )


@require_POST
def regrade(request: StaffRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    runs.regrade(submission, by=request.user)
    return redirect(submission)


def _run(request: StaffRequest, pk: int, run_pk: int) -> Run:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    return get_object_or_404(submission.runs.all(), pk=run_pk)


@managers_only
def regrade_list(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    form = RegradeForm(request.POST or None, cycle=cycle)
    if form.is_valid():
        with refusal_on(form):
            return redirect(regrades.regrade_cycle(cycle, by=request.user, **form.cleaned_data))
    past = cycle.regrades.select_related("exercise__version", "created_by")
    context = {"cycle": cycle, "form": form, "page": page_of(request, past)}
    return render(request, "runs/regrades/index.html", context)


@managers_only
def correct(request: StaffRequest, pk: int, exercise_pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    exercise = get_object_or_404(cycle.exercises.all(), pk=exercise_pk)
    form = CorrectionForm(request.POST or None, request.FILES or None, exercise=exercise)
    if form.is_valid():
        with refusal_on(form):
            return go_to(request, _propose(exercise, form, request.user).get_absolute_url())
    context = {"cycle": cycle, "exercise": exercise, "form": form}
    return render(request, "runs/regrades/correct.html", context)


def _propose(exercise: Exercise, form: CorrectionForm, by: User) -> Regrade:
    given = form.cleaned_data
    if given["file"]:
        return regrades.propose_packet(exercise, given["file"], given["note"], by=by)
    return regrades.propose_answer(exercise, given["case"], given["expected"], given["note"], by=by)


@managers_only
def regrade_detail(request: StaffRequest, pk: int, regrade_pk: int) -> HttpResponse:
    """While it is under way, htmx polls this for the progress, and is told to reload at the end."""
    regrade = _regrade(request, pk, regrade_pk)
    progress = reports.regrade_progress(regrade)
    busy = not progress.is_complete or bool(regrade.verification and not regrade.verification.is_finished)
    context = {"cycle": regrade.cycle, "regrade": regrade, "progress": progress, "busy": busy}
    if request.htmx:
        return (
            render(request, "runs/regrades/progress.html", context) if busy else HttpResponseClientRefresh()
        )
    if regrade.replaces and regrade.revision:
        context["files"] = changed_files(regrade.replaces.packet, regrade.revision.packet)
        context["obstacle"] = regrades.why_not_applicable(regrade)
        context["state"] = regrades.state_of(regrade)
        context["missing"] = 0 if context["obstacle"] else regrades.unpreviewed(regrade).count()
    context["changes"] = None if busy else reports.regrade_results(regrade)
    return render(request, "runs/regrades/detail.html", context)


@require_POST
@managers_only
def apply_correction(request: StaffRequest, pk: int, regrade_pk: int) -> HttpResponse:
    regrade = _regrade(request, pk, regrade_pk)
    with refusal_shown(request):
        regrades.apply(regrade, by=request.user, seen=request.POST.get("seen"))
        messages.success(request, "The correction is in force, and everyone is being graded again.")
    return redirect(regrade)


@require_POST
@managers_only
def discard_correction(request: StaffRequest, pk: int, regrade_pk: int) -> HttpResponse:
    with refusal_shown(request):
        regrades.discard(_regrade(request, pk, regrade_pk), by=request.user)
    return redirect("regrades", pk)


def _regrade(request: StaffRequest, pk: int, regrade_pk: int) -> Regrade:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    return get_object_or_404(cycle.regrades.all(), pk=regrade_pk)


def status(request: StaffRequest) -> HttpResponse:
    context = {
        "health": health.current(),
        "lanes": handlers.waiting(),
        "page": page_of(request, lists.failed_runs(request.user)),
        "undelivered": lists.undelivered_mail(request.user)[:PAGE_SIZE] if request.user.is_manager else [],
        "failing_webhooks": lists.webhooks_with_trouble(request.user).filter(undelivered__gt=0),
        "has_mail": mail.is_configured(),
    }
    return render(request, "runs/status.html", context)


@require_POST
@managers_only
def retry(request: StaffRequest) -> HttpResponse:
    retried = [
        runs.regrade(run.submission, by=request.user, lane=Job.Lane.BULK)
        for run in lists.failed_runs(request.user)
    ]
    messages.success(request, f"Queued {counted(len(retried), 'submission')} to be graded again.")
    return redirect("status")


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        User.objects.exists()
    except DatabaseError:
        problem: str | None = "The database does not answer."
    else:
        problem = health.current().outage
    status = HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK
    return HttpResponse(problem or "ok", content_type="text/plain", status=status)


urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("status/", status, name="status"),
    path("status/retry/", retry, name="retry-failed"),
    path("cycles/<int:pk>/regrades/", regrade_list, name="regrades"),
    path("cycles/<int:pk>/regrades/correct/<int:exercise_pk>/", correct, name="correct-exercise"),
    path("cycles/<int:pk>/regrades/<int:regrade_pk>/", regrade_detail, name="cycle-regrade"),
    path("cycles/<int:pk>/regrades/<int:regrade_pk>/apply/", apply_correction, name="apply-correction"),
    path("cycles/<int:pk>/regrades/<int:regrade_pk>/discard/", discard_correction, name="discard-correction"),
    path("submissions/<int:pk>/evidence/", evidence, name="evidence"),
    path("submissions/<int:pk>/runs/", index, name="runs"),
    path("submissions/<int:pk>/runs/<int:run_pk>/", detail, name="run"),
    path("submissions/<int:pk>/runs/<int:run_pk>/report.json", report_json, name="report-json"),
    path("submissions/<int:pk>/setup/", setup, name="setup"),
    path("submissions/<int:pk>/regrade/", regrade, name="regrade"),
]
