from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from flagpanel import access
from flagpanel.domain import decisions, results
from flagpanel.forms.hiring import DecisionForm
from flagpanel.models import Candidate, User
from flagpanel.views.common import StaffRequest, managers_only
from flagpanel.views.refusals import refusal_on


@managers_only
def candidate(request: StaffRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(access.candidates(request.user), pk=pk)
    form = DecisionForm(request.POST or None, state=decisions.state_of(found))
    if form.is_valid():
        with refusal_on(form):
            decision = decisions.decide(found, by=request.user, seen=form.seen, **form.cleaned_data)
            messages.success(request, f"Recorded: {decision}.")
            return redirect("candidate", pk)
    return render(request, "decisions/candidate.html", {**overview(request.user, found), "form": form})


@managers_only
def debrief(request: StaffRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(access.candidates(request.user), pk=pk)
    return render(request, "decisions/debrief.html", overview(request.user, found))


def overview(user: User, candidate: Candidate) -> dict[str, Any]:
    row = results.row(user, candidate)
    context = {"cycle": candidate.cycle, "row": row}
    if row.withheld:
        return context
    return context | {
        "decisions": list(candidate.decisions.select_related("made_by").order_by("-pk")),
        "scorecards_changed": row.decision and row.decision.grounds != decisions.grounds_for(candidate),
        "unfinished": [result for result in row.results if not result.is_scored],
    }
