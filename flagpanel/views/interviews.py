"""The page that stays open during a live interview."""

from http import HTTPStatus
from itertools import accumulate
from typing import Any

from django.db.models import Case, Q, When
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from flagpanel import access
from flagpanel.domain import guards, interviews, links, mail, rooms
from flagpanel.domain.submissions import from_staff
from flagpanel.forms.interviews import BookingForm, IntervieweeForm, ObservationForm
from flagpanel.forms.submissions import WorkForm
from flagpanel.middleware import acted, toast
from flagpanel.models import Assignment, Interview, Replay, Run, User
from flagpanel.queries import progress
from flagpanel.queries.reports import report_for
from flagpanel.queries.rooms import calendar
from flagpanel.views.common import (
    StaffRequest,
    calendar_download,
    first_error,
    page_of,
    refusal_on,
    refusal_shown,
    scorers_only,
)
from grading.intake import MAX_UPLOAD_BYTES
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
    upcoming = Q(booking__isnull=False, booking__cancelled_at=None, interview=None)
    listed = assignments.filter(Q(submission=None) | upcoming).select_related("interview", "booking__host")
    soonest = Case(When(upcoming, then="booking__starts_at")).asc(nulls_last=True)
    page = page_of(request, listed.order_by(soonest, "-pk"))
    return render(request, "interviews/index.html", {"form": form, "page": page, "exercises": exercises})


@never_cache  # or Back would show the clock as it was
def detail(request: StaffRequest, pk: int) -> HttpResponse:
    return _page(request, pk)


def _page(request: StaffRequest, pk: int, **more: Any) -> HttpResponse:
    assignment, live = _assignment(request, pk)
    context = {
        "form": WorkForm(),
        "most_bytes": MAX_UPLOAD_BYTES,
        **({} if hasattr(assignment, "interview") else _booking(assignment)),
        **_observed(request.user, assignment, live),
        **_shared(request.user, assignment, live),
    }
    return render(request, "interviews/detail.html", context | more)


def _booking(assignment: Assignment) -> dict[str, Any]:
    booking = assignment.booking if assignment.is_booked else None
    mails = assignment.candidate.mails.filter(kind="interview").order_by("pk")
    return {
        "booking": booking,
        "booking_form": BookingForm(None, assignment=assignment),
        "is_emailed": mail.reaches(assignment.candidate),
        "last_mail": booking and mails.filter(context__booking_id=booking.pk).last(),
    }


@require_POST
def book(request: StaffRequest, pk: int) -> HttpResponse:
    assignment, _ = _assignment(request, pk)
    form = BookingForm(request.POST, assignment=assignment)
    if form.is_valid():
        with refusal_on(form):
            starts_at, place = form.cleaned_data["starts_at"], form.cleaned_data["place"]
            if made := rooms.book(assignment, starts_at, place, by=request.user, seen=form.seen):
                return acted(_page(request, pk, link=links.absolute(made)))
            return redirect("interview", pk)
    return _page(request, pk, booking_form=form)


@require_POST
def cancel(request: StaffRequest, pk: int) -> HttpResponse:
    assignment, _ = _assignment(request, pk)
    with refusal_shown(request):
        rooms.cancel(assignment, by=request.user, seen=request.POST.get("seen"))
    return redirect("interview", pk)


@require_POST
def make_link(request: StaffRequest, pk: int) -> HttpResponse:
    assignment, _ = _assignment(request, pk)
    try:
        link = links.absolute(rooms.issue_link(assignment, by=request.user))
    except guards.NotAllowed as refusal:
        return toast(str(refusal))
    return acted(render(request, "interviews/link.html", {"assignment": assignment, "link": link}))


def calendar_file(request: StaffRequest, pk: int) -> HttpResponse:
    """It has the alias, as a calendar is beyond the reach of erasure."""
    assignment, _ = _assignment(request, pk)
    if not assignment.is_booked:
        raise Http404
    address = links.absolute(reverse("interview", args=[pk]))
    return calendar_download(calendar(assignment.booking, f"Live interview: {assignment.candidate}", address))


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
    if not interview and assignment.acknowledged_at and request.GET.get("waiting") == "alone":
        return render(request, "interviews/waiting.html", {"assignment": assignment})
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
    red_green = progress.of_assignment(user, interview.assignment)
    tests = {each.submission.pk: each.tests for each in red_green["moments"] if each.is_witnessed}
    return {
        "interview": interview,
        "seen": seen,
        "work": interviews.work_to_score(interview),
        "work_state": interviews.work_state(interview),
        "snapshots": list(zip(snapshots, reports, strict=True)),
        "test_runs": [tests.get(each.submission_id) for each in snapshots],
        "red_green": red_green,
        "lanes": lanes(oracles),
    }


def _progress(interview: Interview) -> str:
    """Changes whenever there is something new to show."""
    taken = interview.snapshots.values("submission")
    jobs = [model.objects.filter(submission__in=taken).order_by("pk") for model in (Run, Replay)]
    clock = interview.banked, interview.running_since, interview.ended_at
    work = interview.assignment.submission_id, [list(each.values_list("state")) for each in jobs]
    return guards.digest((clock, work, interview.assignment.acknowledged_at))


urlpatterns = [
    path("interviews/", index, name="interviews"),
    path("assignments/<int:pk>/interview/", detail, name="interview"),
    path("assignments/<int:pk>/interview/booking/", book, name="book-interview"),
    path("assignments/<int:pk>/interview/booking/cancel/", cancel, name="cancel-interview"),
    path("assignments/<int:pk>/interview/link/", make_link, name="interview-link"),
    path("assignments/<int:pk>/interview/interview.ics", calendar_file, name="interview-calendar"),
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
