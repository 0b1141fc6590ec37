"""Refuses requests that do not fit or need a sign-in, and answers a form sent twice with the first reply."""

import errno
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

import msgspec
from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.db import DatabaseError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from flagpanel import storage
from flagpanel.domain import guards
from grading.intake import push_protocol
from grading.intake.limits import MAX_UPLOAD_BYTES, MB, megabytes

BEGAN_AT = "flagpanel.began_at"  # a key of request.META that no header can set
FORM_OVERHEAD = 1 * MB
TOO_LARGE = (
    f"That is over the limit of {megabytes(MAX_UPLOAD_BYTES)}. Leave out dependencies and build output."
)
DISK_FULL = (
    "The server's disk is full, so nothing was stored. It is not your fault: tell the team, and try again."
)


class RoomMiddleware(MiddlewareMixin):
    """Refuses a request that is too large, or that the disk has no room for, before reading it."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        length = request.headers.get("Content-Length", "")
        return no_room_for(int(length) if length.isdecimal() else 0, request.content_type or "")

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if _is_disk_full(exception):
            return refusal_for(request.content_type or "", DISK_FULL, HTTPStatus.INSUFFICIENT_STORAGE)
        return None


def no_room_for(size: int, content_type: str) -> HttpResponse | None:
    """The refusal for a request's body of this size, or None if it may be read."""
    if size > MAX_UPLOAD_BYTES + FORM_OVERHEAD:
        reason = push_protocol.TOO_LARGE if content_type == push_protocol.REQUEST else TOO_LARGE
        return refusal_for(content_type, reason, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    needs_disk = content_type.startswith("multipart/form-data") or size > FORM_OVERHEAD
    if needs_disk and not storage.has_room_for(size):
        return refusal_for(content_type, DISK_FULL, HTTPStatus.INSUFFICIENT_STORAGE)
    return None


def refusal_for(content_type: str, sentence: str, status: HTTPStatus) -> HttpResponse:
    """In a form that the sender shows. In the middle of a push, git drops the text of an error page."""
    if content_type == push_protocol.REQUEST:
        return HttpResponse(push_protocol.refused_unread(sentence), content_type=push_protocol.RESULT)
    return toast(sentence, status)


def _is_disk_full(exception: Exception) -> bool:
    if isinstance(exception, OperationalError):
        return "disk is full" in str(exception) or "No space left" in str(exception)
    return isinstance(exception, OSError) and exception.errno in {errno.ENOSPC, errno.EDQUOT}


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Every view needs a sign-in unless it says otherwise."""

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> HttpResponseBase:  # type: ignore[override]
        htmx = HtmxDetails(request)
        if not htmx:
            return super().handle_no_permission(request, view_func)
        # A plain redirect would put the sign-in page inside the fragment that was polling.
        query = urlencode({"next": htmx.current_url_abs_path or "/"})
        return HttpResponseClientRedirect(f"{reverse('sign-in')}?{query}")


def toast(sentence: str, status: HTTPStatus = HTTPStatus.UNPROCESSABLE_ENTITY) -> HttpResponse:
    """The page's script shows it, and what was typed stays."""
    return HttpResponse(sentence, content_type="text/plain; charset=utf-8", status=status)


class Reply(msgspec.Struct):
    status: int
    headers: dict[str, str]
    content: bytes
    messages: list[tuple[int, str]]


class PressedRequest(HttpRequest):
    press: tuple[bytes, str | None]  # its key, and the session that it came in


def acted(response: HttpResponse) -> HttpResponse:
    """Marks a page that answers a write in place of a redirect, such as one that shows a new link."""
    add_never_cache_headers(response)
    response.acted = True  # type: ignore[attr-defined]
    return response


class OncePerPressMiddleware(MiddlewareMixin):
    """A request repeats the browser's last one if it has the same address, fields and files.

    The fields include the CSRF token, which Django masks anew for each page, so the same input from a
    fresh page is a new press. So is a request with no such token, and one that follows a refusal.
    """

    def process_view(
        self, request: PressedRequest, view: Callable[..., Any], *_: object
    ) -> HttpResponse | None:
        # A candidate's pages have no token. Sending the same work again makes no new version there.
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        if len(request.POST.get("csrfmiddlewaretoken", "")) != CSRF_TOKEN_LENGTH:
            return None
        browser = _digest([request.META.get("CSRF_COOKIE"), request.user.pk]).hex()
        key = _digest([browser, request.get_full_path(), dict(request.POST.lists()), _files(request)])
        with suppress(DatabaseError):  # such as a full disk, which the view will meet and explain
            if first := guards.begin_press(browser, key):
                return _replay(request, msgspec.json.decode(first, type=Reply))
            request.press = key, request.session.session_key
        return None

    def process_response(self, request: PressedRequest, response: HttpResponseBase) -> HttpResponseBase:
        if hasattr(request, "press"):
            key, session = request.press
            # Signing in or out is done again, as only that gives the browser its cookie.
            reply = _reply(request, response) if session == request.session.session_key else None
            with suppress(DatabaseError):  # the write is done, and must not be reported as failed
                guards.finish_press(key, msgspec.json.encode(reply) if reply else None)
        return response


def _digest(parts: list[object]) -> bytes:
    return salted_hmac(__name__, msgspec.json.encode(parts), algorithm="sha256").digest()


def _files(request: HttpRequest) -> list[tuple[str | None, str]]:
    found = []
    for _, files in request.FILES.lists():
        for file in files:
            contents = sha256()
            for chunk in file.chunks():
                contents.update(chunk)
            found.append((file.name, contents.hexdigest()))
            file.seek(0)
    return found


def _reply(request: HttpRequest, response: HttpResponseBase) -> Reply | None:
    """None if the view did not act: it showed the form again, failed, or left an error message."""
    is_done = "Location" in response or "HX-Redirect" in response or hasattr(response, "acted")
    if not (is_done and isinstance(response, HttpResponse)):
        return None
    said = _waiting_messages(request)
    if any(level == messages.ERROR for level, _ in said):
        return None
    return Reply(response.status_code, dict(response.headers), response.content, said)


def _replay(request: HttpRequest, reply: Reply) -> HttpResponse:
    waiting = _waiting_messages(request)  # the browser may have taken the first reply's cookie
    for message in reply.messages:
        if message not in waiting:
            messages.add_message(request, *message)
    return HttpResponse(reply.content, status=reply.status, headers=reply.headers)


def _waiting_messages(request: HttpRequest) -> list[tuple[int, str]]:
    storage: Any = messages.get_messages(request)
    if storage.used:  # the page has shown them
        return []
    waiting = [(message.level, str(message)) for message in storage]
    storage.used = False
    return waiting
