import errno
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from flagpanel import storage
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
        return refusal(DISK_FULL, HTTPStatus.INSUFFICIENT_STORAGE) if _is_disk_full(exception) else None


def no_room_for(size: int, content_type: str) -> HttpResponse | None:
    """The refusal for a request's body of this size, or None if it may be read."""
    if size > MAX_UPLOAD_BYTES + FORM_OVERHEAD:
        return refusal(TOO_LARGE, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    needs_disk = content_type.startswith("multipart/form-data") or size > FORM_OVERHEAD
    if needs_disk and not storage.has_room_for(size):
        return refusal(DISK_FULL, HTTPStatus.INSUFFICIENT_STORAGE)
    return None


def _is_disk_full(exception: Exception) -> bool:
    if isinstance(exception, OperationalError):
        return "disk is full" in str(exception) or "No space left" in str(exception)
    return isinstance(exception, OSError) and exception.errno in {errno.ENOSPC, errno.EDQUOT}


def refusal(sentence: str, status: HTTPStatus) -> HttpResponse:
    return HttpResponse(sentence, content_type="text/plain; charset=utf-8", status=status)


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Every view needs a sign-in unless it says otherwise."""

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> HttpResponseBase:  # type: ignore[override]
        htmx = HtmxDetails(request)
        if not htmx:
            return super().handle_no_permission(request, view_func)
        # A plain redirect would put the sign-in page inside the fragment that was polling.
        query = urlencode({"next": htmx.current_url_abs_path or "/"})
        return HttpResponseClientRedirect(f"{reverse('sign-in')}?{query}")
