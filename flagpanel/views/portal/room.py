"""The candidate's side of a live interview. They share its clock, and see no sign, note or result."""

from http import HTTPStatus
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from flagpanel.domain import guards, links, rooms
from flagpanel.forms.portal import StartForm
from flagpanel.forms.submissions import WorkForm
from flagpanel.models import Assignment, Interview
from flagpanel.queries import receipts
from flagpanel.queries import rooms as shown
from flagpanel.views.common import calendar_download, refusal_on
from flagpanel.views.portal.gate import LinkRequest, by_any_link, open_assignment, own_url
from grading.intake import MAX_UPLOAD_BYTES


def enter(request: LinkRequest, assignment: Assignment) -> HttpResponse:
    form = StartForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        rooms.join(assignment, time_zone=form.cleaned_data["time_zone"])
        return redirect(request.path)
    return _page(request, assignment, form=form)


def take_snapshot(request: LinkRequest, assignment: Assignment) -> HttpResponse:
    form, taken = WorkForm(request.POST, request.FILES, auto_id="work-%s"), None
    if form.is_valid():
        with refusal_on(form):
            taken = rooms.send(assignment, form.upload(), began_at=request.began_at)
    return _page(request, assignment, work_form=form, taken=taken)


def _page(request: LinkRequest, assignment: Assignment, **bound: Any) -> HttpResponse:
    context = _state(assignment) | {
        "form": StartForm(),
        "work_form": WorkForm(auto_id="work-%s"),
        "most_bytes": MAX_UPLOAD_BYTES,
    }
    if context["phase"] == "on":
        context["handout"] = receipts.handout(assignment.exercise.packet)
    return render(request, "portal/room.html", context | bound)


@by_any_link
def clock(request: LinkRequest, pk: int) -> HttpResponse:
    """Polled. The page is loaded again only when the interview is moved, begins, ends or is resumed."""
    state = _state(assignment := open_assignment(request, pk))
    if request.GET.get("page") != state["page"] or not (assignment.is_live or request.room_id):
        return HttpResponseClientRefresh()
    if request.GET.get("seen") == state["seen"]:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return render(request, "portal/room_update.html", state)


def _state(assignment: Assignment) -> dict[str, Any]:
    spec, phase = assignment.exercise.spec, shown.phase_of(assignment)
    interview: Interview | None = getattr(assignment, "interview", None)
    booking = assignment.booking if assignment.is_booked else None
    stage = shown.stage_at(spec.live, interview.elapsed()) if interview and spec.live else None
    snapshots = list(interview.snapshots.select_related("submission").reverse()) if interview else []
    return {
        "assignment": assignment,
        "spec": spec,
        "phase": phase,
        "booking": booking,
        "interview": interview,
        "minutes": shown.minutes_of(assignment),
        "stage": stage,
        "snapshots": snapshots,
        "page": guards.digest((phase, booking and booking.revision)),
        "seen": guards.digest(
            (interview and (interview.banked, interview.running_since), stage, len(snapshots))
        ),
    }


@by_any_link
def calendar(request: LinkRequest, pk: int) -> HttpResponse:
    if not (assignment := open_assignment(request, pk)).is_booked:
        raise Http404
    link = links.absolute(own_url(request, "portal-exercise", pk))
    return calendar_download(shown.candidates_calendar(assignment.booking, link))
