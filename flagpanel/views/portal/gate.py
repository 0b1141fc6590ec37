"""Turns a link into its candidate, or into a page that says why it does not work."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from http import HTTPStatus
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ObjectDoesNotExist, RequestDataTooBig
from django.db import IntegrityError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django_htmx.middleware import HtmxDetails

from flagpanel.domain import links, rooms
from flagpanel.domain.submissions.from_candidate import SLOWEST_UPLOAD
from flagpanel.middleware import BEGAN_AT, refusal_for
from flagpanel.models import Assignment, Candidate, Cycle, Link, Submission
from flagpanel.views.common import go_to, paste_less

View = Callable[..., HttpResponseBase]

UNKNOWN = "Check that you copied the whole address, or ask whoever invited you for a new link."
EXPIRED = "The demo's links work for a day. Each start of the server with --demo prints new ones."
ERASED = (
    "Your data has just been erased, so nothing was stored. Ask whoever invited you if that is a mistake."
)
CANCELLED = "If it is booked again, this link will work again."
MISTYPED = "The address may be mistyped."
REVOKED = "Use the newest link that you were sent, or ask whoever invited you for one. Your work is kept."


class LinkRequest(HttpRequest):
    """A request that came by a live link."""

    candidate: Candidate
    token: str
    room_id: int | None  # the assignment, if the link opens only its live interview
    began_at: datetime  # when its head arrived, however long the body then took
    htmx: HtmxDetails


class Unavailable(Exception):
    def __init__(self, title: str, advice: str, status: HTTPStatus = HTTPStatus.FORBIDDEN) -> None:
        self.title, self.advice, self.status = title, advice, status


def by_link(view: View) -> View:
    """A link that opens only a live interview is sent there instead."""

    @wraps(view)
    def outside_the_room(request: LinkRequest, **kwargs: Any) -> HttpResponseBase:
        if request.room_id:
            return go_to(request, own_url(request, "portal-exercise", request.room_id))
        return view(request, **kwargs)

    return by_any_link(outside_the_room)


def by_any_link(view: View) -> View:
    """For what a live interview needs. Its interviewer may hold a link, and must learn nothing by it."""

    # Whoever could forge a request would know the token already, so cookies need not even be on.
    @login_not_required
    @csrf_exempt
    @never_cache
    @wraps(view)
    def guarded(request: LinkRequest, token: str, **kwargs: Any) -> HttpResponseBase:
        request.began_at = request.META.get(BEGAN_AT) or timezone.now()
        try:
            link = _link(token)
            request.candidate, request.token, request.room_id = link.candidate, token, link.room_id
            response = _unless_erased(view, request, **kwargs)
        except Unavailable as unavailable:
            response = _explain(request, unavailable)
        except Http404:
            response = _explain(request, Unavailable("Nothing here", MISTYPED, HTTPStatus.NOT_FOUND))
        except RequestDataTooBig:
            response = _explain(
                request, Unavailable("Too much text", paste_less(), HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            )
        response["Referrer-Policy"] = "strict-origin"
        return response

    return guarded


def _unless_erased(view: View, request: LinkRequest, **kwargs: Any) -> HttpResponseBase:
    """An erasure may take any of the candidate's rows from under a request."""
    try:
        response = view(request, **kwargs)
    except (Http404, ObjectDoesNotExist, IntegrityError):
        _require_link(request)
        raise
    if request.method == "POST":
        _require_link(request)
    return response


def _require_link(request: LinkRequest) -> None:
    if not links.find(request.token):
        raise Unavailable("This link no longer works", ERASED, HTTPStatus.GONE)


def own_url(request: LinkRequest, route: str, *args: object) -> str:
    return reverse(route, args=[request.token, *args])


def to_receipt(request: LinkRequest, submission: Submission) -> HttpResponse:
    return go_to(request, own_url(request, "portal-receipt", submission.assignment_id, submission.number))


def own_assignment(request: LinkRequest, pk: int) -> Assignment:
    theirs = request.candidate.assignments.select_related("exercise__cycle", "exercise__version")
    assignment = get_object_or_404(theirs.filter(pk=request.room_id or pk), pk=pk)
    if request.room_id and not (assignment.is_booked or assignment.is_live):
        raise Unavailable("This interview was cancelled", CANCELLED, HTTPStatus.GONE)
    return assignment


def open_assignment(request: LinkRequest, pk: int) -> Assignment:
    assignment = own_assignment(request, pk)
    if unavailable := why_unavailable(request.candidate, request.began_at):
        raise unavailable
    return assignment


def started_assignment(request: LinkRequest, pk: int) -> Assignment:
    assignment = open_assignment(request, pk)
    if assignment.has_begun and (assignment.is_live or not request.room_id):
        return assignment
    if hasattr(assignment, "interview"):
        raise Unavailable("Not joined yet", rooms.HOW_TO_JOIN)
    if assignment.is_live or request.room_id:
        raise Unavailable("Not started yet", rooms.HOW_IT_STARTS)
    raise Unavailable("Not started yet", "This opens once you press Start.")


def why_unavailable(candidate: Candidate, began_at: datetime | None = None) -> Unavailable | None:
    if candidate.withdrawn_at:
        return Unavailable(
            "You have withdrawn", "Thank you for your time. If this was a mistake, tell whoever invited you."
        )
    if candidate.cycle.state == Cycle.State.CLOSED:
        closed_at = candidate.cycle.closed_at
        if began_at and closed_at and timezone.now() - SLOWEST_UPLOAD < began_at < closed_at:
            return None  # it was on its way when the cycle closed
        return Unavailable(
            "These exercises have closed", "Thank you for your time. All that you submitted is with the team."
        )
    if not candidate.cycle.is_open:
        return Unavailable(
            "Not open yet", "Your link works, and no clock is running. Keep it and come back later."
        )
    return None


def _link(token: str) -> Link:
    link = links.find(token)
    if not link:
        raise Unavailable("We do not know this link", UNKNOWN, HTTPStatus.NOT_FOUND)
    if link.revoked_at:
        raise Unavailable("This link no longer works", REVOKED, HTTPStatus.GONE)
    if link.is_expired:
        raise Unavailable("This link has expired", EXPIRED, HTTPStatus.GONE)
    return link


def _explain(request: LinkRequest, unavailable: Unavailable) -> HttpResponse:
    if request.htmx or ".git/" in request.path:
        sentences = f"{unavailable.title}. {unavailable.advice}"
        return refusal_for(request.content_type or "", sentences, unavailable.status)
    typed = "" if unavailable.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE else request.POST.get("text", "")
    return render(
        request,
        "portal/unavailable.html",
        {"unavailable": unavailable, "typed": typed},
        status=unavailable.status,
    )
