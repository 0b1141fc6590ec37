"""Puts the operations together, and answers each kind of refusal with its status and a sentence."""

from http import HTTPStatus
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import (
    ObjectDoesNotExist,
    PermissionDenied,
    RequestDataTooBig,
    SuspiciousOperation,
)
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.shortcuts import render
from django.urls import URLPattern, path, re_path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.operation import Operation

from flagpanel.api import candidates, cycles, decisions, reference, submissions
from flagpanel.api.common import Bearer, TooFast
from flagpanel.domain.guards import NotAllowed
from grading.errors import Refused

NOT_FOUND = "There is no such thing, or this token may not see it."
MOST_PROBLEMS = 10

# The status of each refusal, and its sentence unless the exception has one that is fit to show.
REFUSALS: dict[type[Exception], tuple[HTTPStatus, str]] = {
    MultiPartParserError: (HTTPStatus.BAD_REQUEST, "The body is not valid multipart/form-data."),
    SuspiciousOperation: (
        HTTPStatus.BAD_REQUEST,
        "The request has too many fields or files, or is malformed.",
    ),
    PermissionDenied: (HTTPStatus.FORBIDDEN, ""),
    Http404: (HTTPStatus.NOT_FOUND, NOT_FOUND),
    ObjectDoesNotExist: (HTTPStatus.NOT_FOUND, NOT_FOUND),  # it was erased during the request
    NotAllowed: (HTTPStatus.CONFLICT, ""),
    RequestDataTooBig: (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The body is too large. Send work as a file."),
    Refused: (HTTPStatus.UNPROCESSABLE_ENTITY, ""),
}


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Generated clients name their methods by it."""
        return operation.view_func.__name__


api = Api(title="flagpanel", version="1", auth=Bearer(), urls_namespace="api", docs_url=None)
for topic in (cycles, candidates, submissions, decisions):
    api.add_router("", topic.router)


def _problem(status: int, detail: str) -> HttpResponse:
    return JsonResponse({"detail": detail}, status=status)


def _refusal(request: HttpRequest, refusal: Any) -> HttpResponse:
    status, sentence = next(REFUSALS[kind] for kind in type(refusal).__mro__ if kind in REFUSALS)
    return _problem(status, sentence or str(refusal))


for kind in REFUSALS:
    api.add_exception_handler(kind, _refusal)


@api.exception_handler(HttpError)
def _http_error(request: HttpRequest, error: Any) -> HttpResponse:
    response = _problem(error.status_code, str(error))
    if isinstance(error, TooFast):
        response["Retry-After"] = error.seconds
    if error.status_code == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, invalid: Any) -> HttpResponse:
    sentences = []
    for error in invalid.errors[:MOST_PROBLEMS]:
        source, *where = error["loc"]
        field = ".".join(map(str, where[1:] if source == "body" else where)) or source
        sentences.append(f"{field}: {error['msg'].removeprefix('Value error, ')}.")
    return _problem(HTTPStatus.UNPROCESSABLE_ENTITY, " ".join(sentences))


@login_not_required
def reference_page(request: HttpRequest) -> HttpResponse:
    return render(request, "connections/reference.html", reference.of(api.get_openapi_schema()))


@login_not_required
@csrf_exempt
def unknown(request: HttpRequest) -> HttpResponse:
    """A program gets JSON for a wrong address too, and no sign-in page."""
    try:
        Bearer()(request)
    except HttpError as error:
        return _http_error(request, error)
    return _problem(HTTPStatus.NOT_FOUND, "There is no such address. /api/v1/docs lists them.")


operations = path("api/v1/", api.urls)
for pattern in operations.url_patterns:
    assert isinstance(pattern, URLPattern)
    pattern.callback = login_not_required(never_cache(pattern.callback))  # the token is their sign-in

urlpatterns = [
    path("api/v1/docs", reference_page, name="api-reference"),
    path("api/v1/", unknown),
    operations,
    re_path(r"^api/v1/", unknown),
]
