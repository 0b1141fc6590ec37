"""A cycle's Invitations tab, and what a manager can do there to one candidate or many."""

from typing import Any, NamedTuple

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Case, Exists, OuterRef, QuerySet, Subquery, When
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from flagpanel import access, names
from flagpanel.domain import candidates, invitations, links, mail, stale
from flagpanel.forms.invitations import CandidateForm, SelectionForm
from flagpanel.models import Candidate, Cycle, Link, Mail
from flagpanel.views.common import StaffRequest, managers_only, page_of
from flagpanel.views.presses import acted
from flagpanel.views.refusals import refusal_on, refusal_shown
from grading.text import counted

MAIL_FIELDS = ("kind", "result", "problem", "finished_at")


class Action(NamedTuple):
    perform: invitations.Action
    done: str


ACTIONS = {
    "invite": Action(invitations.invite_somehow, "Queued an invitation for {}."),
    "remind": Action(invitations.remind, "Queued a reminder for {}."),
    "copy": Action(links.issue, ""),
    "reissue": Action(invitations.reissue, "Revoked the links of {} and queued a new invitation."),
    "revoke": Action(links.revoke, "Revoked the links of {}."),
    "withdraw": Action(candidates.withdraw, "Marked {} as withdrawn."),
    "reinstate": Action(candidates.reinstate, "Brought {} back."),
}


@managers_only
def index(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    rows = _with_latest_mail(cycle.candidates.order_by("name__folded", "pk"))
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
        "counts": {"all": cycle.candidates.count(), "uninvited": invitations.uninvited(cycle).count()},
        "failed": failed.count(),
        "by_email": mail.serves(cycle),
    }
    return render(request, "invitations/index.html", context)


@managers_only
def candidate(request: StaffRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(_with_latest_mail(access.candidates(request.user)), pk=pk)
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
        "assignments": access.assignments(request.user).filter(candidate=found),
    }
    return render(request, "invitations/candidate.html", context)


@managers_only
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
    if shown := apply(request, cycle, action, chosen):
        return shown
    if chosen and "alone" in request.POST:
        return redirect("candidate-link", chosen[0].pk)
    return redirect("invitations", pk)


def apply(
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
    return acted(render(request, "invitations/links.html", {"cycle": cycle, "made": made}))


def _with_latest_mail(rows: QuerySet[Candidate]) -> QuerySet[Any]:
    latest = Mail.objects.filter(candidate=OuterRef("pk")).order_by("-pk")[:1]
    fields = {f"mail_{field}": Subquery(latest.values(field)) for field in MAIL_FIELDS}
    link_since = Link.objects.filter(candidate=OuterRef("pk"), created_at__gt=OuterRef("mail_finished_at"))
    unreached = Case(When(~Exists(link_since), mail_result=Mail.Result.FAILED, then=True), default=False)
    return rows.annotate(**fields).annotate(unreached=unreached)


def _chosen(request: StaffRequest, cycle: Cycle) -> list[Candidate]:
    if "uninvited" in request.POST:
        everyone = list(invitations.uninvited(cycle))
        stale.require(request.POST.get("seen"), invitations.state_of_uninvited(cycle))
        return everyone
    return SelectionForm(request.POST, cycle=cycle).candidates()
