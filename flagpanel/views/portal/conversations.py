"""Where a candidate attaches their conversation with an assistant."""

from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_POST

from flagpanel.domain import conversations
from flagpanel.domain.guards import NotAllowed
from flagpanel.models import Assignment
from flagpanel.queries.conversations import attached
from flagpanel.views.conversations.attaching import attach_page
from flagpanel.views.portal.gate import LinkRequest, Unavailable, by_any_link, own_url, started_assignment


@by_any_link
def conversation(request: LinkRequest, pk: int) -> HttpResponse:
    assignment = _assignment(request, pk)
    context = {"assignment": assignment, "attached": attached(assignment), "zone": request.candidate.zone}
    done = own_url(request, "portal-conversation", pk)
    return attach_page(
        request, assignment, request.POST, "portal/conversation.html", context, done=done, by=None
    )


@by_any_link
@require_POST
def remove(request: LinkRequest, pk: int, conversation_pk: int) -> HttpResponse:
    if found := _assignment(request, pk).conversations.filter(pk=conversation_pk).first():
        try:
            conversations.remove(found, by=None)
        except NotAllowed as refusal:
            raise Unavailable("It was not removed", f"{refusal} Ask whoever invited you.") from None
    return redirect(own_url(request, "portal-conversation", pk))


def _assignment(request: LinkRequest, pk: int) -> Assignment:
    assignment = started_assignment(request, pk)
    if not assignment.exercise.spec.rules.conversation:
        raise Http404
    return assignment


under_link = [
    path("<int:pk>/conversation/", conversation, name="portal-conversation"),
    path("<int:pk>/conversation/<int:conversation_pk>/remove/", remove, name="portal-remove-conversation"),
]
