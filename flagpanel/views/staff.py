"""Signing in, passwords, and the Staff page."""

import re
from ipaddress import IPv6Address, IPv6Network, ip_address

from csp.decorators import csp_replace
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView, PasswordResetConfirmView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse_lazy
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import links, mail, staff
from flagpanel.forms.staff import FirstManagerForm, ForgotPasswordForm, InviteForm, RoleForm
from flagpanel.middleware import acted
from flagpanel.models import Cycle, User
from flagpanel.queries import lists
from flagpanel.views.common import StaffRequest, managers_only, refusal_shown

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"

sign_in = LoginView.as_view(
    template_name="staff/sign_in.html", extra_context={"single_sign_on": bool(settings.OIDC_ISSUER)}
)
if settings.OIDC_ISSUER:
    # Browsers apply form-action to every redirect, and a provider may pass through hosts that we cannot know.
    sign_in = csp_replace({"form-action": None})(sign_in)

set_password = PasswordResetConfirmView.as_view(
    template_name="staff/set_password.html",
    token_generator=links.password_tokens,
    post_reset_login=True,
    post_reset_login_backend=PASSWORD_BACKEND,
    success_url=reverse_lazy("home"),
)


def start_session(request: HttpRequest, user: User) -> None:
    login(request, user, PASSWORD_BACKEND)


@login_not_required
def welcome(request: HttpRequest, token: str) -> HttpResponse:
    if not constant_time_compare(request.path, staff.welcome_path()):
        raise Http404
    if not staff.needs_first_manager():
        return redirect("sign-in")
    form = FirstManagerForm(request.POST or None)
    if form.is_valid():
        start_session(request, staff.create_first_manager(**form.cleaned_data))
        return redirect("upload")
    return render(request, "staff/welcome.html", {"form": form})


@login_not_required
def forgot_password(request: HttpRequest) -> HttpResponse:
    form = ForgotPasswordForm(request.POST or None)
    if form.is_valid():
        staff.send_reset_link(form.cleaned_data["email"])
        messages.success(
            request,
            "If that address is on the staff, we will email a link. If none comes, ask a manager for one.",
        )
        return redirect("sign-in")
    return render(request, "staff/forgot_password.html", {"form": form, "can_mail": mail.is_configured()})


def client_address(request: HttpRequest) -> str:
    # The last entry is our own proxy's. Any before it are the client's word.
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    given = forwarded if settings.BEHIND_TLS_PROXY and forwarded else request.META.get("REMOTE_ADDR", "")
    try:
        # Some proxies add the port, which is new for each connection.
        address = ip_address(re.sub(r"^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$", r"\1\2", given))
    except ValueError:
        return str(request.META.get("REMOTE_ADDR", ""))
    if isinstance(address, IPv6Address):  # one subscriber holds a whole /64
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False).network_address)
    return str(address)


def attempted_email(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """In one letter case, or each spelling would get its own allowance of guesses."""
    return (credentials or request.POST).get("username", "").lower()


@never_cache
@managers_only
def index(request: StaffRequest) -> HttpResponse:
    cycles = (
        access.cycles(request.user).exclude(state=Cycle.State.CLOSED).filter(is_demo=request.user.is_demo)
    )
    form = InviteForm(request.POST or None, cycles=cycles, is_demo=request.user.is_demo)
    if form.is_valid():
        return _show_link(request, staff.invite(**form.cleaned_data, by=request.user))
    people = lists.staff_with_workload(request.user)
    states = {person.pk: staff.state_of(person) for person in people}
    context = {"form": form, "people": people, "states": states, "roles": User.Role.values}
    return render(request, "staff/index.html", context)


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
            article = "an" if person.role == User.Role.INTERVIEWER else "a"
            left = " They are on no panel, and score nothing." if person.is_recruiter else ""
            messages.success(request, f"{person} is now {article} {person.role}.{left}")
        elif "active" in request.POST:
            staff.set_active(person, request.POST["active"] == "yes", by=request.user, seen=seen)
            news = "can sign in again" if person.is_active else "can no longer sign in. Their scores stay"
            messages.success(request, f"{person} {news}.")
    return redirect("home" if person == request.user else "staff")


urlpatterns = [
    path("welcome/<token>/", welcome, name="welcome"),
    path("sign-in/", sign_in, name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("password/forgot/", forgot_password, name="forgot-password"),
    path("password/set/<uidb64>/<token>/", set_password, name="password_reset_confirm"),
    path("staff/", index, name="staff"),
    path("staff/<int:pk>/", change, name="change-staff"),
    path("staff/<int:pk>/link/", link, name="staff-link"),
]
if settings.OIDC_ISSUER:
    from flagpanel import single_sign_on

    urlpatterns += [
        path("sign-in/<provider_id>/", single_sign_on.begin, name="openid_connect_login"),
        path("sign-in/<provider_id>/callback/", single_sign_on.finish, name="openid_connect_callback"),
    ]
