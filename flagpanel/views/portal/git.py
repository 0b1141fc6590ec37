"""The three addresses of git's smart HTTP protocol, under a candidate's link."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory

from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.views.decorators.http import require_POST, require_safe

from flagpanel.domain import pushes
from flagpanel.domain.guards import NotAllowed
from flagpanel.middleware import toast
from flagpanel.models import Assignment
from flagpanel.views.portal.gate import LinkRequest, by_any_link, started_assignment
from grading.errors import GraderError
from grading.intake import push_protocol
from grading.intake.remote import CLONE, PUSH, Call

NOT_GIT = "This address is for git. Give it to git clone."


@by_any_link
@require_safe
def refs(request: LinkRequest, pk: int, name: str) -> HttpResponseBase:
    """Git's first request. A push that cannot be taken is refused here, before anything is sent."""
    assignment = started_assignment(request, pk)
    if (service := request.GET.get("service")) not in (CLONE, PUSH):
        return toast(NOT_GIT, HTTPStatus.BAD_REQUEST)
    try:
        if service == PUSH:
            pushes.require_taken(assignment, request.began_at)
    except NotAllowed as refusal:
        return toast(str(refusal), HTTPStatus.FORBIDDEN)
    return _answer(assignment, Call(service, protocol=request.headers.get("Git-Protocol", "")))


@by_any_link
@require_POST
def clone(request: LinkRequest, pk: int, name: str) -> HttpResponseBase:
    assignment = started_assignment(request, pk)
    if request.content_type != f"application/x-{CLONE}-request":
        return toast(NOT_GIT, HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
    protocol, encoding = (request.headers.get(each, "") for each in ("Git-Protocol", "Content-Encoding"))
    with _body(request) as body:
        return _answer(assignment, Call(CLONE, body, protocol, encoding))


@by_any_link
@require_POST
def push(request: LinkRequest, pk: int, name: str) -> HttpResponse:
    assignment = started_assignment(request, pk)
    if request.content_type != push_protocol.REQUEST:
        return toast(NOT_GIT, HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
    with _body(request) as body:
        is_gzipped = "gzip" in request.headers.get("Content-Encoding", "")
        reply = pushes.receive(assignment, body, is_gzipped=is_gzipped, began_at=request.began_at)
    return HttpResponse(reply, content_type=push_protocol.RESULT)


def _answer(assignment: Assignment, call: Call) -> HttpResponseBase:
    try:
        answer = pushes.answer(assignment, call)
    except GraderError as failure:
        return toast(str(failure), HTTPStatus.SERVICE_UNAVAILABLE)
    return FileResponse(answer.body, status=answer.status, content_type=answer.content_type)


@contextmanager
def _body(request: LinkRequest) -> Iterator[Path]:
    """A push over 1 MiB comes in chunks, with no length. flagpanel.asgi has received it, and supplied one."""
    with TemporaryDirectory(prefix="flagpanel-intake-") as scratch:
        with Path(scratch, "body").open("wb") as body:
            copyfileobj(request, body)
        yield Path(scratch, "body")
