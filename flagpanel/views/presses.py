"""Answers a form that is sent twice with the first reply, for every view. See domain/presses.py."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any

import msgspec
from django.contrib import messages
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.cache import add_never_cache_headers
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

from flagpanel.domain import presses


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
            if first := presses.begin(browser, key):
                return _replay(request, msgspec.json.decode(first, type=Reply))
            request.press = key, request.session.session_key
        return None

    def process_response(self, request: PressedRequest, response: HttpResponseBase) -> HttpResponseBase:
        if hasattr(request, "press"):
            key, session = request.press
            # Signing in or out is done again, as only that gives the browser its cookie.
            reply = _reply(request, response) if session == request.session.session_key else None
            with suppress(DatabaseError):  # the write is done, and must not be reported as failed
                presses.finish(key, msgspec.json.encode(reply) if reply else None)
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
