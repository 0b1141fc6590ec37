"""What views share. A refusal shows on the next page, on a form, or as a toast over the page that is open."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from http import HTTPStatus
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Concatenate, ParamSpec, cast

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.forms import Form
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.views import defaults
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from flagpanel import access, archives, middleware
from flagpanel.domain.guards import NotAllowed
from flagpanel.models import Fetch, User
from flagpanel.queries.paging import Chain
from grading.authoring import write_handout
from grading.errors import Refused
from grading.intake.limits import MB
from grading.packet import Packet

PAGE_SIZE = 25
ORPHANS = 20  # so that the 40 candidates of a usual week fit on one page

P = ParamSpec("P")


class StaffRequest(HttpRequest):
    """A request that the sign-in middleware has let through."""

    user: User
    htmx: HtmxDetails


StaffView = Callable[Concatenate[StaffRequest, P], HttpResponseBase]


def managers_only(view: StaffView[P]) -> StaffView[P]:
    return _guarded(view, access.require_manager)


def managers_and_recruiters(view: StaffView[P]) -> StaffView[P]:
    return _guarded(view, access.require_recruiting)


def scorers_only(view: StaffView[P]) -> StaffView[P]:
    return _guarded(view, access.require_scoring)


def _guarded(view: StaffView[P], require: Callable[[User], None]) -> StaffView[P]:
    @wraps(view)
    def guarded(request: StaffRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
        require(request.user)
        return view(request, *args, **kwargs)

    return guarded


def page_of(request: HttpRequest, rows: QuerySet[Any] | Sequence[Any] | Chain[Any]) -> Page[Any]:
    return Paginator(cast(Sequence[Any], rows), PAGE_SIZE, ORPHANS).get_page(request.GET.get("page"))


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """A redirect of the whole page, also for a form that htmx sent."""
    return HttpResponseClientRedirect(url) if HtmxDetails(request) else HttpResponseRedirect(url)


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


def fetch_page(request: HttpRequest, template: str, fetch: Fetch) -> HttpResponse:
    """For a link that has no submission. The page polls its own address, and reloads to show a refusal."""
    if not HtmxDetails(request):
        return render(request, template, {"fetch": fetch, "assignment": fetch.assignment})
    return go_to(request, request.path) if fetch.is_finished else HttpResponse(status=HTTPStatus.NO_CONTENT)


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
        return middleware.toast(f"{title}. {advice}", status)
    return render(request, "too_large.html", {"title": title, "advice": advice}, status=status)


def first_error(form: Form) -> str:
    return str(next(iter(form.errors.values()))[0])


def handout_download(packet: Packet) -> FileResponse:
    """The brief and the files that a candidate receives, in one folder."""
    archive = BytesIO()
    with TemporaryDirectory(prefix="flagpanel-handout-") as scratch:
        write_handout(packet, Path(scratch, packet.spec.name))
        archives.pack(Path(scratch), archive)
    return FileResponse(archive, as_attachment=True, filename=f"{packet.spec.name}.zip")


def calendar_download(calendar: bytes) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="interview.ics"'}
    return HttpResponse(calendar, content_type="text/calendar; charset=utf-8", headers=headers)
