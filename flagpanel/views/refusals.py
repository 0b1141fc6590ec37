"""The three places where a refusal shows: on the next page, on a form, or over the page that is open."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views import defaults

from flagpanel.domain.errors import NotAllowed
from grading.errors import Refused
from grading.intake.limits import MB


@contextmanager
def refusal_shown(request: HttpRequest) -> Iterator[None]:
    """If the domain refuses, the block ends there and the next page says why."""
    try:
        yield
    except NotAllowed as refusal:
        messages.error(request, str(refusal))


@contextmanager
def refusal_on(form: Form) -> Iterator[None]:
    """If the domain or intake refuses, the block ends there and the form says why."""
    try:
        yield
    except (NotAllowed, Refused) as refusal:
        form.add_error(None, str(refusal))


def toast(sentence: str, status: HTTPStatus = HTTPStatus.UNPROCESSABLE_ENTITY) -> HttpResponse:
    """The page's script shows it, and what was typed stays."""
    return HttpResponse(sentence, content_type="text/plain; charset=utf-8", status=status)


def paste_less() -> str:
    return f"Pasted text is limited to {settings.DATA_UPLOAD_MAX_MEMORY_SIZE / MB:g} MB. Send it as a file."


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django stops reading a form that is too large before any view runs, so the limit is explained here."""
    if isinstance(exception, RequestDataTooBig):
        title, advice = "Too much text", paste_less()
    elif isinstance(exception, TooManyFieldsSent):
        title, advice = "Too many at once", "Tick fewer rows, and do the rest afterwards."
    else:
        return defaults.bad_request(request, exception)
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    if request.headers.get("HX-Request"):
        return toast(f"{title}. {advice}", status)
    return render(request, "too_large.html", {"title": title, "advice": advice}, status=status)


def first_error(form: Form) -> str:
    return str(next(iter(form.errors.values()))[0])
