from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.core.signing import SignatureExpired
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.deprecation import MiddlewareMixin

from flagpanel import access
from flagpanel.demo import entry, setup
from flagpanel.middleware import toast
from flagpanel.models import User
from flagpanel.views.common import StaffRequest, managers_only
from flagpanel.views.staff import start_session

READ_ONLY = (
    "The demo is read-only for real accounts, as its visitors would see whatever you added. "
    "Use a real cycle, or sign in with one of the demo's links."
)

# What the id in an address stands for, by the address's first word, and the way from there to its cycle.
SUBJECTS: dict[str, tuple[Callable[[User], QuerySet[Any]], str]] = {
    "assignments": (access.assignments, "exercise__cycle__is_demo"),
    "candidates": (access.candidates, "cycle__is_demo"),
    "cycles": (access.cycles, "is_demo"),
    "exercises": (access.exercises, "cycle__is_demo"),
    "packets": (access.packet_versions, "is_demo"),
    "submissions": (access.submissions, "exercise__cycle__is_demo"),
}


class DemoMiddleware(MiddlewareMixin):
    """Ends a visit to the demo once its links have expired, and lets no real account write to it."""

    def process_request(self, request: StaffRequest) -> None:
        if request.user.is_authenticated and request.user.is_demo and entry.is_over_for(request.user):
            logout(request)
            messages.info(request, "The demo's links have expired. Start the server with --demo for more.")

    def process_view(
        self, request: StaffRequest, view: object, args: object, kwargs: dict[str, Any]
    ) -> HttpResponse | None:
        subject = SUBJECTS.get(request.path_info.split("/")[1])
        if request.method != "POST" or not subject or "pk" not in kwargs or request.user.is_demo:
            return None
        visible, is_demo = subject
        if not visible(request.user).filter(pk=kwargs["pk"], **{is_demo: True}).exists():
            return None
        if request.htmx:
            return toast(READ_ONLY, HTTPStatus.FORBIDDEN)
        raise PermissionDenied(READ_ONLY)


@login_not_required
def sign_in(request: HttpRequest, token: str) -> HttpResponse:
    """It takes a press, so that no link or image can sign someone out of their real account."""
    try:
        user = entry.user_for(token)
    except SignatureExpired:
        return render(request, "demo/expired.html", status=HTTPStatus.GONE)
    if not user:
        raise Http404
    if request.method != "POST":
        return render(request, "demo/sign_in.html", {"guest": user})
    start_session(request, user)
    cycle = access.cycles(user).order_by("pk").first()
    return redirect("pipeline", cycle.pk) if cycle and user.is_manager else redirect("home")


@managers_only
def remove(request: StaffRequest) -> HttpResponse:
    if not User.objects.filter(is_demo=True).exists():
        raise Http404
    if request.method != "POST":
        return render(request, "demo/remove.html")
    setup.remove(by=request.user)
    if request.user.is_demo:
        logout(request)
    messages.success(request, "The demo is removed.")
    return redirect("home")


urlpatterns = [
    path("demo/<token>/", sign_in, name="demo-sign-in"),
    path("remove-demo/", remove, name="remove-demo"),
]
