from django.contrib import messages
from django.db.models import Count, F, Q
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from flagpanel import access
from flagpanel.domain import cycles
from flagpanel.forms.cycles import CycleForm, RubricForm
from flagpanel.models import Cycle, User
from flagpanel.queries import lists, steps
from flagpanel.views import common
from flagpanel.views.common import StaffRequest, managers_only, page_of, refusal_on, refusal_shown

TRANSITIONS = {
    "open": cycles.begin_opening,
    "close": cycles.close,
    "reopen": cycles.reopen,
    "discard": cycles.discard,
}


def index(request: StaffRequest) -> HttpResponse:
    found = access.cycles(request.user).annotate(candidate_count=Count("candidates")).order_by("-created_at")
    page = page_of(request, found.prefetch_related("exercises__version"))
    return render(request, "cycles/index.html", {"page": page})


def overview(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    if request.htmx and cycle.state != Cycle.State.OPENING:
        return HttpResponseClientRefresh()  # the poll of a cycle that was being opened
    given = cycle.exercises.select_related("version", "verification", "stands_in_for__version")
    exercises = given.annotate(assigned=Count("assignments"), received=Count("assignments__submission"))
    exercises = exercises.order_by("step", F("replaced_at").asc(nulls_first=True), "pk")
    context = {
        "cycle": cycle,
        "state": cycles.state_of(cycle),
        "exercises": [(exercise, lists.last_use_with_other_rubric(exercise)) for exercise in exercises],
        "has_steps": len(steps.of(cycle)) > 1,
        "panel": lists.with_scorecard_counts(cycle.panel.filter(is_active=True), cycle).order_by(
            "name__folded"
        ),
    }
    return render(request, "cycles/overview.html", context)


@managers_only
def create(request: StaffRequest) -> HttpResponse:
    last = access.cycles(request.user).first()
    form = _form(request, Cycle(time_zone=last.time_zone) if last else Cycle())
    form.initial[f"use-{request.GET.get('packet')}"] = True
    if form.is_valid():
        return redirect(cycles.create(form.settings(), by=request.user))
    return render(request, "cycles/create.html", {"form": form})


@managers_only
def settings(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    form = _form(request, cycle)
    if form.is_valid():
        with refusal_on(form):
            cycles.change(cycle, form.settings(), by=request.user, seen=form.seen)
            messages.success(request, "Saved.")
            return redirect(cycle)
    return render(request, "cycles/settings.html", {"cycle": cycle, "form": form})


def _form(request: StaffRequest, cycle: Cycle) -> CycleForm:
    staff = access.scorers(access.staff(request.user))
    # A real manager may open a demo cycle, whose panel is not among their staff.
    seated = cycle.panel.filter(is_active=True) if cycle.pk else staff
    either = Q(pk__in=staff.values("pk")) | Q(pk__in=seated.values("pk"))
    versions = access.own_packet_versions(request.user).offered()
    return CycleForm(request.POST or None, cycle=cycle, staff=User.objects.filter(either), versions=versions)


@require_POST
@managers_only
def change_state(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    if not (take := TRANSITIONS.get(request.POST.get("step", ""))):
        raise Http404
    with refusal_shown(request):
        take(cycle, by=request.user, seen=request.POST.get("seen"))
    return redirect(cycle if cycle.pk else "cycles")


def brief(request: StaffRequest, pk: int) -> HttpResponse:
    exercise = get_object_or_404(access.exercises(request.user), pk=pk)
    return render(request, "cycles/document.html", {"exercise": exercise, "text": exercise.packet.brief})


def guide(request: StaffRequest, pk: int) -> HttpResponse:
    exercise = get_object_or_404(access.exercises(request.user), pk=pk)
    return render(request, "cycles/document.html", {"exercise": exercise, "text": exercise.packet.guide})


def handout(request: StaffRequest, pk: int) -> FileResponse:
    return common.handout_download(get_object_or_404(access.exercises(request.user), pk=pk).packet)


def rubric(request: StaffRequest, pk: int) -> HttpResponse:
    exercise = get_object_or_404(access.exercises(request.user), pk=pk)
    context = {"exercise": exercise, "earlier": lists.last_use_with_other_rubric(exercise)}
    return render(request, "cycles/rubric.html", context)


@managers_only
def change_points(request: StaffRequest, pk: int) -> HttpResponse:
    exercise = get_object_or_404(access.exercises(request.user), pk=pk)
    form = RubricForm(request.POST or None, exercise=exercise)
    if form.is_valid():
        with refusal_on(form):
            note = form.cleaned_data["note"]
            cycles.revise_rubric(exercise, form.revision(), note, by=request.user, seen=form.seen)
            return redirect(exercise.cycle)
    return render(request, "cycles/change_points.html", {"exercise": exercise, "form": form})


urlpatterns = [
    path("cycles/", index, name="cycles"),
    path("cycles/new/", create, name="create-cycle"),
    path("cycles/<int:pk>/", overview, name="cycle"),
    path("cycles/<int:pk>/settings/", settings, name="cycle-settings"),
    path("cycles/<int:pk>/state/", change_state, name="cycle-state"),
    path("exercises/<int:pk>/brief/", brief, name="brief"),
    path("exercises/<int:pk>/guide/", guide, name="guide"),
    path("exercises/<int:pk>/handout.zip", handout, name="handout"),
    path("exercises/<int:pk>/rubric/", rubric, name="rubric"),
    path("exercises/<int:pk>/rubric/change/", change_points, name="change-points"),
]
