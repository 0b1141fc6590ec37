"""Comparing a cycle's candidates, and deciding among a few of them."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from flagpanel import access
from flagpanel.domain import decisions
from flagpanel.forms.decisions import ComparisonFilter, ShortlistForm
from flagpanel.models import Cycle, Exercise
from flagpanel.queries import comparison, results, shortlist, tallies
from flagpanel.views.common import StaffRequest, managers_only, page_of, refusal_on
from flagpanel.views.decisions import what_was_given
from grading.text import listed


@managers_only
def compare(request: StaffRequest, pk: int) -> HttpResponse:
    """With no filter it lists those who are ready to decide, or everyone while nobody is."""
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    exercises = results.exercises_of(cycle)
    ready = ComparisonFilter(
        QueryDict(f"decision={comparison.READY}"), user=request.user, exercises=exercises
    )
    asked = ComparisonFilter(request.GET, user=request.user, exercises=exercises)
    is_unfiltered = request.GET.keys().isdisjoint(asked.fields)
    form = ready if is_unfiltered and ready.candidate_ids(cycle) else asked
    context = {
        **_listing(request, cycle, exercises, form),
        "funnels": tallies.funnels(request.user, exercises),
        "opens_on_ready": form is ready,
    }
    return render(request, "decisions/comparison/table.html", context)


@managers_only
def compare_exercise(request: StaffRequest, pk: int, exercise_pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    opened = get_object_or_404(cycle.exercises.all(), pk=exercise_pk)
    exercises = results.exercises_of(cycle)
    form = ComparisonFilter(request.GET, user=request.user, exercises=[opened], submitted_only=True)
    context = {
        **_listing(request, cycle, exercises, form),
        "exercise": opened,
        "funnels": tallies.funnels(request.user, [opened]),
        "spread": tallies.spread(request.user, opened),
        "tallies": tallies.findings(opened),
    }
    return render(request, "decisions/comparison/exercise.html", context)


def _listing(
    request: StaffRequest, cycle: Cycle, exercises: list[Exercise], form: ComparisonFilter
) -> dict[str, Any]:
    page = page_of(request, form.candidate_ids(cycle))
    rows = results.rows(request.user, cycle, exercises, list(page))
    is_ready = form.criteria().get("decision") == comparison.READY
    return {
        "cycle": cycle,
        "exercises": exercises,
        "form": form,
        "page": page,
        "rows": rows,
        "all_ticked": is_ready and shortlist.FEWEST <= len(rows) <= shortlist.MOST,
    }


@managers_only
def side_by_side(request: StaffRequest, pk: int) -> HttpResponse:
    """Only within a cycle, where each exercise is one frozen packet."""
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    ticked = [int(each) for each in request.GET.getlist("candidate") if each.isdecimal() and len(each) < 19]
    chosen = sorted(cycle.candidates.filter(pk__in=ticked), key=lambda each: ticked.index(each.pk))
    if not shortlist.FEWEST <= len(chosen) <= shortlist.MOST:
        messages.warning(request, "Tick two to six candidates to see them side by side.")
        return redirect("compare", pk)
    # The state is read first, so that what is shown is never older than what the form vouches for.
    state = decisions.state_of_all(chosen, request.user)
    form = ShortlistForm(request.POST or None, among=chosen, state=state)
    if form.is_valid():
        with refusal_on(form):
            made = decisions.decide_among(chosen, form.calls(), by=request.user, seen=form.seen)
            recorded = [f"{each.get_call_display()} for {each.candidate.name}" for each in made]
            messages.success(request, f"Recorded: {listed(recorded)}.")
            for advanced in (each.candidate for each in made if each.step < each.candidate.step):
                level, text = what_was_given(advanced)
                messages.add_message(request, level, f"{advanced.name}: {text}")
            return redirect(request.get_full_path())
    exercises = results.exercises_of(cycle)
    rows = results.rows(request.user, cycle, exercises, [each.pk for each in chosen])
    sent = shortlist.exercises_sent(exercises, rows)
    context = {
        "cycle": cycle,
        "form": form,
        "rows": rows,
        "sections": [(each, [row.by_exercise.get(each.pk) for row in rows]) for each in sent],
        "differences": shortlist.differences(sent, rows),
    }
    return render(request, "decisions/comparison/side_by_side.html", context)


@managers_only
def export_results(request: StaffRequest, pk: int) -> StreamingHttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    exercises = results.exercises_of(cycle)
    form = ComparisonFilter(request.GET, user=request.user, exercises=exercises)
    disposition = content_disposition_header(True, f"{slugify(cycle.name) or 'cycle'}-results.csv")
    return StreamingHttpResponse(
        comparison.as_csv(request.user, cycle, exercises, iter(form.candidate_ids(cycle))),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


urlpatterns = [
    path("cycles/<int:pk>/compare/", compare, name="compare"),
    path("cycles/<int:pk>/compare/<int:exercise_pk>/", compare_exercise, name="compare-exercise"),
    path("cycles/<int:pk>/compare/side-by-side/", side_by_side, name="side-by-side"),
    path("cycles/<int:pk>/results.csv", export_results, name="export-results"),
]
