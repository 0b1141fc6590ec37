"""Adding candidates: one, or a roster after its preview."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import rosters
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.rosters import Person
from flagpanel.forms.invitations import CandidateForm, ExercisesForm, PreviewForm, RosterForm
from flagpanel.models import Cycle
from flagpanel.views import invitations
from flagpanel.views.common import StaffRequest, managers_only
from grading.text import counted


@managers_only
def add(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    form = CandidateForm(request.POST or None, cycle=cycle)
    if form.is_valid():
        return _add(request, form, [Person(1, form.cleaned_data["name"], form.cleaned_data["email"])])
    return _forms(request, cycle, form=form)


@managers_only
@require_POST
def preview(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    roster_form = RosterForm(request.POST, request.FILES)
    if not roster_form.is_valid():
        return _forms(request, cycle, roster_form=roster_form)
    people = rosters.marked(cycle, roster_form.people)
    context = {
        "cycle": cycle,
        "form": PreviewForm(cycle=cycle, people=people),
        "roster_form": roster_form,
        "new": [person for person in people if person.is_new],
        "duplicates": [person for person in people if person.duplicate],
        "bad": [person for person in people if person.problem],
        "passed_over": roster_form.passed_over,
    }
    return render(request, "invitations/preview.html", context)


@managers_only
@require_POST
def confirm(request: StaffRequest, pk: int) -> HttpResponse:
    form = PreviewForm(request.POST, cycle=get_object_or_404(access.cycles(request.user), pk=pk))
    if form.is_valid():
        return _add(request, form, form.cleaned_data["people"])
    return render(request, "invitations/preview.html", {"cycle": form.cycle, "form": form})


def _forms(request: StaffRequest, cycle: Cycle, **bound: object) -> HttpResponse:
    context = {"cycle": cycle, "form": CandidateForm(cycle=cycle), "roster_form": RosterForm()}
    return render(request, "invitations/add.html", context | bound)


def _add(request: StaffRequest, form: ExercisesForm, people: list[Person]) -> HttpResponse:
    try:
        added = rosters.add(form.cycle, people, form.cleaned_data["exercises"], by=request.user)
    except NotAllowed as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, f"Added {counted(len(added), 'candidate')}.")
        invited = added if form.cleaned_data.get("invite") else []
        if shown := invitations.apply(request, form.cycle, invitations.ACTIONS["invite"], invited):
            return shown
    return redirect("invitations", form.cycle.pk)
