"""A cycle's pipeline and invitations: adding candidates, and acting on one of them or many."""

from typing import NamedTuple

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from flagpanel import access, names
from flagpanel.domain import candidates, guards, links, mail
from flagpanel.domain.candidates import invitations, rosters
from flagpanel.domain.candidates.rosters import Person
from flagpanel.domain.submissions import clock
from flagpanel.forms.candidates import (
    CandidateForm,
    ExercisesForm,
    ExtraTimeForm,
    PipelineFilter,
    PreviewForm,
    RosterForm,
    SelectionForm,
)
from flagpanel.middleware import acted
from flagpanel.models import Candidate, Cycle
from flagpanel.queries import lists, results, returning, stages, tallies
from flagpanel.queries.stages import Stage
from flagpanel.views.common import (
    StaffRequest,
    managers_and_recruiters,
    page_of,
    refusal_on,
    refusal_shown,
)
from grading.text import counted, listed

FROM_DUE = "Extra time is added to when it was due, not to now."
MOST_NAMED = 5


@managers_and_recruiters
def pipeline(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    form = PipelineFilter(request.GET)
    criteria = form.criteria()
    wanted = criteria.pop("stage", "")  # applied last, so that every stage is still counted
    staged = stages.Pipeline(request.user, cycle, **criteria)
    page = page_of(request, staged.ids(wanted))
    exercises = results.exercises_of(cycle)
    context = {
        "cycle": cycle,
        "form": form,
        "page": page,
        "exercises": exercises,
        "rows": results.rows(request.user, cycle, exercises, list(page)),
        "stages": [(stage, staged.counts[stage]) for stage in stages.in_order(request.user)],
        "counts": {stage.name.lower(): staged.counts[stage] for stage in Stage},
        "backlogs": stages.backlogs(cycle) if access.sees_work(request.user) else [],
        "awaiting_a_worker": tallies.awaiting_a_worker(exercises),
    }
    return render(request, "candidates/pipeline.html", context)


class Action(NamedTuple):
    perform: invitations.Action
    done: str


ACTIONS = {
    "invite": Action(invitations.invite_or_link, "Queued an invitation for {}."),
    "remind": Action(invitations.remind, "Queued a reminder for {}."),
    "copy": Action(links.issue, ""),
    "reissue": Action(invitations.reissue, "Revoked the links of {} and queued a new invitation."),
    "revoke": Action(links.revoke, "Revoked the links of {}."),
    "withdraw": Action(candidates.withdraw, "Marked {} as withdrawn."),
    "reinstate": Action(candidates.reinstate, "Brought {} back."),
}


@managers_and_recruiters
def invitation_list(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    rows = lists.with_latest_mail(cycle.candidates.order_by("name__folded", "pk"))
    failed = rows.filter(unreached=True)
    if "failed" in request.GET:
        rows = failed
    rows = rows.filter(names.search(request.GET.get("q", ""), "name", "email"))
    page = page_of(request, rows.prefetch_related("links"))
    context = {
        "cycle": cycle,
        "page": page,
        "states": {each.pk: invitations.state_of(each) for each in page},
        "uninvited_state": invitations.state_of_uninvited(cycle),
        "counts": {"all": cycle.candidates.count(), "uninvited": lists.uninvited(cycle).count()},
        "failed": failed.count(),
        "by_email": mail.serves(cycle),
    }
    return render(request, "candidates/invitations.html", context)


@managers_and_recruiters
def link_and_time(request: StaffRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(lists.with_latest_mail(access.candidates(request.user)), pk=pk)
    form = CandidateForm(
        request.POST or None, cycle=found.cycle, candidate=found, state=candidates.details_of(found)
    )
    if form.is_valid():
        with refusal_on(form):
            candidates.correct(found, **form.cleaned_data, by=request.user, seen=form.seen)
            messages.success(request, "Saved.")
            if found.revoked_at:
                messages.warning(request, "They have no working link, so invite them again.")
            return redirect("candidate-link", pk)
    context = {
        "candidate": found,
        "cycle": found.cycle,
        "form": form,
        "state": invitations.state_of(found),
        "by_email": mail.reaches(found),
        "has_link": found.links.filter(revoked_at=None).exists(),
        "mails": found.mails.order_by("-pk")[:20],
        "assignments": lists.assignments_of([found]),
        "left_out": found.events.filter(action="assignment.left-out"),
    }
    return render(request, "candidates/candidate.html", context)


@managers_and_recruiters
@require_POST
def act(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    if request.POST.get("action") == "extend":
        query = {"candidate": request.POST.getlist("candidate")}
        return redirect(reverse("extra-time", args=[pk], query=query))
    if not (action := ACTIONS.get(request.POST.get("action", ""))):
        raise BadRequest("No such action.")
    chosen = []
    with refusal_shown(request):
        chosen = _chosen(request, cycle)
        if not chosen:
            messages.warning(request, "Tick at least one candidate first.")
    if shown := _act_on(request, cycle, action, chosen):
        return shown
    if chosen and "alone" in request.POST:
        return redirect("candidate-link", chosen[0].pk)
    return redirect("invitations", pk)


def _act_on(
    request: StaffRequest, cycle: Cycle, action: Action, chosen: list[Candidate]
) -> HttpResponse | None:
    """Returns the page of links, if any were made. It is the one place where they ever show."""
    seen = {each.pk: request.POST.get(f"seen-{each.pk}") for each in chosen}
    paths, refusals = invitations.act_on_all(action.perform, chosen, by=request.user, seen=seen)
    made = [(each, links.absolute(path)) for each, path in paths]
    if done := len(chosen) - len(made) - refusals.total():
        messages.success(request, action.done.format(counted(done, "candidate")))
    for reason, count in refusals.items():
        messages.warning(request, f"Skipped {counted(count, 'candidate')}. {reason}")
    if not made:
        return None
    return acted(render(request, "candidates/links.html", {"cycle": cycle, "made": made}))


def _chosen(request: StaffRequest, cycle: Cycle) -> list[Candidate]:
    if "uninvited" in request.POST:
        everyone = list(lists.uninvited(cycle))
        guards.require_unchanged(request.POST.get("seen"), invitations.state_of_uninvited(cycle))
        return everyone
    return SelectionForm(request.POST, cycle=cycle).candidates()


@managers_and_recruiters
def add_one(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    form = CandidateForm(request.POST or None, cycle=cycle)
    if form.is_valid():
        return _add(request, form, [Person(1, form.cleaned_data["name"], form.cleaned_data["email"])])
    return _add_page(request, cycle, form=form)


@managers_and_recruiters
@require_POST
def preview_roster(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    roster_form = RosterForm(request.POST, request.FILES)
    if not roster_form.is_valid():
        return _add_page(request, cycle, roster_form=roster_form)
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
    return render(request, "candidates/preview.html", context)


@managers_and_recruiters
@require_POST
def import_roster(request: StaffRequest, pk: int) -> HttpResponse:
    form = PreviewForm(request.POST, cycle=get_object_or_404(access.cycles(request.user), pk=pk))
    if form.is_valid():
        return _add(request, form, form.cleaned_data["people"])
    return render(request, "candidates/preview.html", {"cycle": form.cycle, "form": form})


def _add_page(request: StaffRequest, cycle: Cycle, **bound: object) -> HttpResponse:
    context = {"cycle": cycle, "form": CandidateForm(cycle=cycle), "roster_form": RosterForm()}
    return render(request, "candidates/add.html", context | bound)


def _add(request: StaffRequest, form: ExercisesForm, people: list[Person]) -> HttpResponse:
    with refusal_shown(request):
        added = rosters.add(form.cycle, people, form.cleaned_data["exercises"], by=request.user)
        messages.success(request, f"Added {counted(len(added), 'candidate')}.")
        _say_who_returns(request, form.cycle, added)
        invited = added if form.cleaned_data.get("invite") else []
        if shown := _act_on(request, form.cycle, ACTIONS["invite"], invited):
            return shown
    return redirect("invitations", form.cycle.pk)


def _say_who_returns(request: StaffRequest, cycle: Cycle, added: list[Candidate]) -> None:
    if known := returning.among(cycle, added):
        messages.info(request, f"{counted(len(known), 'candidate')} also applied to another cycle.")
    if short := cycle.candidates.filter(email__in=known, events__action="assignment.left-out").distinct():
        who = listed([each.name for each in short[:MOST_NAMED]] + ["others"] * (len(short) > MOST_NAMED))
        messages.warning(
            request, f"{who} had an exercise there, so it was left out here. Their page says which."
        )


@managers_and_recruiters
def extra_time(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    chosen = SelectionForm(request.GET, cycle=cycle).candidates()
    assignments = lists.assignments_of(chosen)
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
    return render(request, "candidates/extra_time.html", context)


urlpatterns = [
    path("cycles/<int:pk>/pipeline/", pipeline, name="pipeline"),
    path("cycles/<int:pk>/invitations/", invitation_list, name="invitations"),
    path("cycles/<int:pk>/invitations/add/", add_one, name="add-candidates"),
    path("cycles/<int:pk>/invitations/preview/", preview_roster, name="preview-roster"),
    path("cycles/<int:pk>/invitations/import/", import_roster, name="import-roster"),
    path("cycles/<int:pk>/invitations/act/", act, name="act-on-candidates"),
    path("cycles/<int:pk>/invitations/extra-time/", extra_time, name="extra-time"),
    path("candidates/<int:pk>/link/", link_and_time, name="candidate-link"),
]
