"""Changing what an open cycle gives."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from flagpanel import access
from flagpanel.domain import exercises
from flagpanel.forms.exercises import AddExerciseForm, SwapForm
from flagpanel.views.common import StaffRequest, managers_only, refusal_on


@managers_only
def add(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    versions = access.own_packet_versions(request.user).offered()
    form = AddExerciseForm(request.POST or None, cycle=cycle, versions=versions)
    if form.is_valid():
        with refusal_on(form):
            added = exercises.add(cycle, **form.cleaned_data, by=request.user, seen=form.seen)
            messages.success(request, f"Added “{added}”.")
            return redirect(cycle)
    return render(request, "cycles/add_exercise.html", {"cycle": cycle, "form": form})


@managers_only
def swap(request: StaffRequest, pk: int) -> HttpResponse:
    old = get_object_or_404(access.exercises(request.user), pk=pk)
    versions = access.own_packet_versions(request.user).offered()
    form = SwapForm(request.POST or None, exercise=old, versions=versions)
    if form.is_valid():
        with refusal_on(form):
            new = exercises.swap(old, form.cleaned_data["version"], by=request.user, seen=form.seen)
            messages.success(request, f"Whoever had not begun “{old}” now has “{new}”.")
            return redirect(new.cycle)
    return render(request, "cycles/swap_exercise.html", {"cycle": old.cycle, "exercise": old, "form": form})


urlpatterns = [
    path("cycles/<int:pk>/exercises/add/", add, name="add-exercise"),
    path("exercises/<int:pk>/swap/", swap, name="swap-exercise"),
]
