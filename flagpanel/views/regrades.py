from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from flagpanel import access
from flagpanel.domain import regrade_results, regrades
from flagpanel.forms.packets import CorrectionForm, RegradeForm
from flagpanel.models import Exercise, Regrade, User
from flagpanel.views.common import StaffRequest, go_to, managers_only, page_of
from flagpanel.views.refusals import refusal_on, refusal_shown
from grading.authoring.correcting import changed_files


@managers_only
def index(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    form = RegradeForm(request.POST or None, cycle=cycle)
    if form.is_valid():
        with refusal_on(form):
            return redirect(regrades.regrade_cycle(cycle, by=request.user, **form.cleaned_data))
    past = cycle.regrades.select_related("exercise__version", "created_by")
    context = {"cycle": cycle, "form": form, "page": page_of(request, past)}
    return render(request, "regrades/index.html", context)


@managers_only
def correct(request: StaffRequest, pk: int, exercise_pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    exercise = get_object_or_404(cycle.exercises.all(), pk=exercise_pk)
    form = CorrectionForm(request.POST or None, request.FILES or None, exercise=exercise)
    if form.is_valid():
        with refusal_on(form):
            return go_to(request, _propose(exercise, form, request.user).get_absolute_url())
    context = {"cycle": cycle, "exercise": exercise, "form": form}
    return render(request, "regrades/correct.html", context)


def _propose(exercise: Exercise, form: CorrectionForm, by: User) -> Regrade:
    given = form.cleaned_data
    if given["file"]:
        return regrades.propose_packet(exercise, given["file"], given["note"], by=by)
    return regrades.propose_answer(exercise, given["case"], given["expected"], given["note"], by=by)


@managers_only
def detail(request: StaffRequest, pk: int, regrade_pk: int) -> HttpResponse:
    """While it is under way, htmx polls this for the progress, and is told to reload at the end."""
    regrade = _regrade(request, pk, regrade_pk)
    progress = regrade_results.progress_of(regrade)
    busy = not progress.is_complete or bool(regrade.verification and not regrade.verification.is_finished)
    context = {"cycle": regrade.cycle, "regrade": regrade, "progress": progress, "busy": busy}
    if request.htmx:
        return render(request, "regrades/progress.html", context) if busy else HttpResponseClientRefresh()
    if regrade.replaces and regrade.revision:
        context["files"] = changed_files(regrade.replaces.packet, regrade.revision.packet)
        context["obstacle"] = regrades.why_not_applicable(regrade)
        context["state"] = regrades.state_of(regrade)
        context["missing"] = 0 if context["obstacle"] else regrades.unpreviewed(regrade).count()
    context["changes"] = None if busy else regrade_results.results_of(regrade)
    return render(request, "regrades/detail.html", context)


@require_POST
@managers_only
def apply(request: StaffRequest, pk: int, regrade_pk: int) -> HttpResponse:
    regrade = _regrade(request, pk, regrade_pk)
    with refusal_shown(request):
        regrades.apply(regrade, by=request.user, seen=request.POST.get("seen"))
        messages.success(request, "The correction is in force, and everyone is being graded again.")
    return redirect(regrade)


@require_POST
@managers_only
def discard(request: StaffRequest, pk: int, regrade_pk: int) -> HttpResponse:
    with refusal_shown(request):
        regrades.discard(_regrade(request, pk, regrade_pk), by=request.user)
    return redirect("regrades", pk)


def _regrade(request: StaffRequest, pk: int, regrade_pk: int) -> Regrade:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    return get_object_or_404(cycle.regrades.all(), pk=regrade_pk)
