from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import mail, staff
from flagpanel.forms.staff import InviteForm, RoleForm
from flagpanel.models import Cycle, Mail, Scorecard, User
from flagpanel.views.common import StaffRequest, managers_only
from flagpanel.views.presses import acted
from flagpanel.views.refusals import refusal_shown


@never_cache
@managers_only
def index(request: StaffRequest) -> HttpResponse:
    cycles = (
        access.cycles(request.user).exclude(state=Cycle.State.CLOSED).filter(is_demo=request.user.is_demo)
    )
    form = InviteForm(request.POST or None, cycles=cycles, is_demo=request.user.is_demo)
    if form.is_valid():
        return _show_link(request, staff.invite(**form.cleaned_data, by=request.user))
    people = access.staff(request.user).annotate(
        owed=Count("scorecards", filter=Q(scorecards__state=Scorecard.State.DRAFT)),
        scored=Count("scorecards", filter=Q(scorecards__state=Scorecard.State.SUBMITTED)),
    )
    latest_mail = Prefetch("mails", Mail.objects.order_by("-pk")[:1], to_attr="latest_mail")
    people = people.order_by("-is_active", "name__folded").prefetch_related(latest_mail)
    states = {person.pk: staff.state_of(person) for person in people}
    return render(request, "staff/index.html", {"form": form, "people": people, "states": states})


@require_POST
@managers_only
def link(request: StaffRequest, pk: int) -> HttpResponse:
    with refusal_shown(request):
        return _show_link(request, get_object_or_404(access.staff(request.user), pk=pk))
    return redirect("staff")


def _show_link(request: StaffRequest, person: User) -> HttpResponse:
    context = {
        "person": person,
        "link": staff.issue_link(person, by=request.user),
        "is_mailed": mail.reaches(person),
        "hours": settings.PASSWORD_RESET_TIMEOUT // 3600,
    }
    return acted(render(request, "staff/link.html", context))


@require_POST
@managers_only
def change(request: StaffRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(access.staff(request.user), pk=pk)
    form, seen = RoleForm(request.POST), request.POST.get("seen")
    with refusal_shown(request):
        if form.is_valid():
            staff.change_role(person, form.cleaned_data["role"], by=request.user, seen=seen)
            messages.success(request, f"{person} is now {'a' if person.is_manager else 'an'} {person.role}.")
        elif "active" in request.POST:
            staff.set_active(person, request.POST["active"] == "yes", by=request.user, seen=seen)
            news = "can sign in again" if person.is_active else "can no longer sign in. Their scores stay"
            messages.success(request, f"{person} {news}.")
    return redirect("home" if person == request.user else "staff")
