"""The page that stays open during a live interview."""

from http import HTTPStatus
from itertools import accumulate
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from flagpanel import access
from flagpanel.domain import guards, interviews
from flagpanel.domain.submissions import from_staff
from flagpanel.forms.interviews import IntervieweeForm, ObservationForm
from flagpanel.forms.submissions import WorkForm
from flagpanel.middleware import toast
from flagpanel.models import Assignment, Interview, Run, User
from flagpanel.queries.reports import report_for
from flagpanel.views.common import StaffRequest, first_error, page_of, refusal_on, refusal_shown, scorers_only
from grading.packet.spec import Live
from grading.report.snapshots import lanes


@scorers_only
def index(request: StaffRequest) -> HttpResponse:
    running = access.open_exercises(request.user)
    exercises = running.filter(pk__in=[exercise.pk for exercise in running if exercise.spec.live])
    form = IntervieweeForm(request.POST or None, exercises=exercises)
    if form.is_valid():
        with refusal_on(form):
            assignment = from_staff.assignment_for(**form.cleaned_data, by=request.user)
            return redirect("interview", assignment.pk)
    assignments = access.assignments(request.user).filter(
        exercise__in=exercises, candidate__withdrawn_at=None
    )
    page = page_of(request, assignments.filter(submission=None).select_related("interview").order_by("-pk"))
    return render(request, "interviews/index.html", {"form": form, "page": page, "exercises": exercises})


@never_cache  # or Back would show the clock as it was
def detail(request: StaffRequest, pk: int) -> HttpResponse:
    assignment, live = _assignment(request, pk)
    context = {
        "form": WorkForm(),
        **_observed(request.user, assignment, live),
        **_shared(request.user, assignment, live),
    }
    return render(request, "interviews/detail.html", context)


@require_POST
def clock(request: StaffRequest, pk: int) -> HttpResponse:
    assignment, _ = _assignment(request, pk)
    action, seen = request.POST.get("action"), request.POST.get("seen")
    with refusal_shown(request):
        if action == "start":
            interviews.start(assignment, by=request.user, seen=seen)
        elif action == "score":
            return redirect(interviews.conclude(_interview(assignment), by=request.user, seen=seen))
        else:
            interviews.stop(_interview(assignment), by=request.user, for_good=action == "end", seen=seen)
    return redirect("interview", pk)


@require_POST
def observe(request: StaffRequest, pk: int) -> HttpResponse:
    assignment, live = _assignment(request, pk)
    form = ObservationForm(request.POST, live=live)
    if not form.is_valid():
        return toast(first_error(form))
    if any(form.cleaned_data.values()):
        interviews.observe(_interview(assignment), by=request.user, **form.cleaned_data)
    return render(request, "interviews/observed.html", _observed(request.user, assignment, live))


@require_POST
def take_back(request: StaffRequest, pk: int, observation_pk: int) -> HttpResponse:
    assignment, live = _assignment(request, pk)
    own = _interview(assignment).observations.filter(author=request.user)
    if observation := own.filter(pk=observation_pk).first():
        interviews.take_back(observation)
    return render(request, "interviews/observed.html", _observed(request.user, assignment, live))


@require_POST
def snapshot(request: StaffRequest, pk: int) -> HttpResponse:
    assignment, live = _assignment(request, pk)
    interview = _interview(assignment)
    form = WorkForm(request.POST, request.FILES)
    if form.is_valid():
        with refusal_on(form):
            interviews.take_snapshot(interview, form.upload(), by=request.user)
            return render(request, "interviews/update.html", _shared(request.user, assignment, live))
    return toast(first_error(form))


def chart(request: StaffRequest, pk: int) -> HttpResponse:
    """Polled, so that everyone on the call sees one clock and the same snapshots."""
    assignment, live = _assignment(request, pk)
    interview = Interview.objects.filter(assignment=assignment).first()
    if not interview or request.GET.get("seen") == _progress(interview):
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    if "waiting" in request.GET:  # only a page with nothing to type in is ever reloaded
        return HttpResponseClientRefresh()
    return render(request, "interviews/update.html", _shared(request.user, assignment, live))


def _assignment(request: StaffRequest, pk: int) -> tuple[Assignment, Live]:
    assignment = get_object_or_404(access.assignments(request.user), pk=pk)
    if not (live := assignment.exercise.spec.live):
        raise Http404
    return assignment, live


def _interview(assignment: Assignment) -> Interview:
    return get_object_or_404(Interview.objects.select_related("assignment"), assignment=assignment)


def _observed(user: User, assignment: Assignment, live: Live) -> dict[str, Any]:
    return {
        "assignment": assignment,
        "signs": {sign.id: sign for sign in live.signs},
        "observations": access.observations(user, assignment).reverse(),
    }


def _shared(user: User, assignment: Assignment, live: Live) -> dict[str, Any]:
    """What everyone on the call sees alike: the clock, its buttons and the snapshots."""
    interview = Interview.objects.filter(assignment=assignment).first()
    starts = accumulate((stage.minutes for stage in live.stages), initial=0)
    return {
        "assignment": assignment,
        "stages": list(zip(live.stages, starts, strict=False)),
        "minutes": sum(stage.minutes for stage in live.stages),
        "clock_state": interviews.clock_state(interview),
        **(_chart(user, interview) if interview else {}),
    }


def _chart(user: User, interview: Interview) -> dict[str, Any]:
    seen = _progress(interview)  # first, or a run that finishes meanwhile would never be shown
    snapshots = list(interview.snapshots.select_related("submission"))
    runs = [each.submission.shown_run() for each in snapshots]
    reports = [run and report_for(user, run) for run in runs]
    oracles = [report.oracle if report and not report.failed_to_start else None for report in reports]
    return {
        "interview": interview,
        "seen": seen,
        "work": interviews.work_to_score(interview),
        "work_state": interviews.work_state(interview),
        "snapshots": list(zip(snapshots, reports, strict=True)),
        "lanes": lanes(oracles),
    }


def _progress(interview: Interview) -> str:
    """Changes whenever there is something new to show."""
    runs = Run.objects.filter(submission__in=interview.snapshots.values("submission"))
    clock = interview.banked, interview.running_since, interview.ended_at
    work = interview.assignment.submission_id, list(runs.order_by("pk").values_list("state"))
    return guards.digest((clock, work))


urlpatterns = [
    path("interviews/", index, name="interviews"),
    path("assignments/<int:pk>/interview/", detail, name="interview"),
    path("assignments/<int:pk>/interview/clock/", clock, name="interview-clock"),
    path("assignments/<int:pk>/interview/observations/", observe, name="observe"),
    path(
        "assignments/<int:pk>/interview/observations/<int:observation_pk>/remove/",
        take_back,
        name="remove-observation",
    ),
    path("assignments/<int:pk>/interview/snapshots/", snapshot, name="take-snapshot"),
    path("assignments/<int:pk>/interview/chart/", chart, name="interview-chart"),
]
