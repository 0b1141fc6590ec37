"""The page that attaches a log, which the candidate and staff share: choose, see what will be kept, share."""

from typing import IO, Any, cast

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from flagpanel.domain import conversations
from flagpanel.domain.conversations import Listing, Preview
from flagpanel.forms.conversations import LogForm
from flagpanel.models import Assignment, User
from flagpanel.views.common import go_to, refusal_on
from grading.intake import MAX_UPLOAD_BYTES

TURNS_IN_A_PREVIEW = 400


def attach_page(
    request: HttpRequest,
    assignment: Assignment,
    sent: QueryDict,
    template: str,
    context: dict[str, Any],
    *,
    done: str,
    by: User | None,
) -> HttpResponse:
    form = LogForm(sent, request.FILES) if request.method == "POST" else LogForm()
    found: Preview | Listing | None = None
    if form.is_valid():
        with refusal_on(form):
            found = conversations.read(assignment, cast(IO[bytes], form.upload().file), form.position())
            if isinstance(found, Preview) and form.cleaned_data["share"]:
                conversations.attach(assignment, found, seen=form.cleaned_data["share"], by=by)
                return go_to(request, done)
    context = context | {"form": form, "most_bytes": MAX_UPLOAD_BYTES}
    if isinstance(found, Preview):
        page = Paginator(found.conversation.turns, TURNS_IN_A_PREVIEW).get_page(form.cleaned_data["page"])
        context |= {"preview": found, "page": page}
    elif found:
        context["listing"] = found
    response = render(request, template, context)
    add_never_cache_headers(response)
    return response
