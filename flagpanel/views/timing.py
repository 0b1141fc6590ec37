"""Extra time, and the choice between a late version and one that was on time. Scorers see neither."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from flagpanel import access
from flagpanel.domain import clock, drafts, submissions
from flagpanel.forms.invitations import ChoiceForm, ExtraTimeForm, SelectionForm
from flagpanel.models import Submission
from flagpanel.views.common import StaffRequest, managers_only
from flagpanel.views.refusals import refusal_on
from grading.text import counted

FROM_DUE = "Extra time is added to when it was due, not to now."


@managers_only
def extra_time(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    chosen = SelectionForm(request.GET, cycle=cycle).candidates()
    assignments = access.assignments(request.user).filter(candidate__in=chosen)
    form = ExtraTimeForm(request.POST or None, cycle=cycle, state=clock.state_of(assignments))
    if form.is_valid():
        with refusal_on(form):
            extended = clock.extend(assignments, **form.extra(), by=request.user, seen=form.seen)
            messages.success(request, "Saved. The table shows when each is now due.")
            if past := sum(assignment.is_overdue for assignment in extended):
                messages.warning(request, f"Time is still up for {counted(past, 'exercise')}. {FROM_DUE}")
            return redirect(request.get_full_path())
    context = {
        "cycle": cycle,
        "form": form,
        "assignments": assignments.order_by("candidate__name__folded", "pk"),
    }
    return render(request, "invitations/extra_time.html", context)


@managers_only
def versions(request: StaffRequest, pk: int) -> HttpResponse:
    assignment = get_object_or_404(access.assignments(request.user), pk=pk)
    sent = assignment.submissions.filter(purpose=Submission.Purpose.ANSWER).order_by("-number")
    form = ChoiceForm(
        request.POST or None,
        versions=sent,
        initial={"submission": assignment.submission_id},
        state=submissions.state_of(assignment),
    )
    if form.is_valid():
        with refusal_on(form):
            submissions.choose(**form.cleaned_data, by=request.user, seen=form.seen)
            messages.success(request, f"Version {form.cleaned_data['submission'].number} counts.")
            return redirect("versions", pk)
    context = {
        "assignment": assignment,
        "cycle": assignment.exercise.cycle,
        "versions": sent,
        "form": form,
        "draft": drafts.unsent(assignment),
    }
    return render(request, "invitations/versions.html", context)
