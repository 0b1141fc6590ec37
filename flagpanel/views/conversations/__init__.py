"""Reading a candidate's conversation with their assistant, and pinning its turns."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import conversations
from flagpanel.forms.conversations import PinForm
from flagpanel.models import Assignment, Turn
from flagpanel.queries import conversations as reads
from flagpanel.queries.conversations import origins, timeline
from flagpanel.views.common import StaffRequest, refusal_on, refusal_shown
from flagpanel.views.conversations.attaching import attach_page

TURNS_ON_A_PAGE = 40


def detail(request: StaffRequest, pk: int) -> HttpResponse:
    assignment = _assignment(request, pk)
    summary, mask = reads.summary(request.user, assignment), reads.masker(request.user, assignment)
    assert summary
    positions = range(sum(each.exchange_count for each in summary.conversations))
    page = Paginator(positions, timeline.PROMPTS_ON_A_PAGE).get_page(request.GET.get("page"))
    for conversation in summary.conversations:
        conversation.title = mask(conversation.title)
    assert isinstance(page.object_list, range)
    context = {
        "summary": summary,
        "page": page,
        "timeline": timeline.page(request.user, assignment, summary, page.object_list, mask),
        "origins": origins.of(request.user, assignment),
    }
    return render(request, "conversations/detail.html", _about(request, assignment) | context)


def lines(request: StaffRequest, pk: int) -> HttpResponse:
    assignment = _assignment(request, pk)
    context = {"origins": origins.of(request.user, assignment)}
    return render(request, "conversations/lines.html", _about(request, assignment) | context)


def exchange(request: StaffRequest, pk: int, number: int) -> HttpResponse:
    """A prompt with all that followed it. The timeline's folds load this, a page at a time."""
    lead = get_object_or_404(_turns(request, pk), is_lead=True, exchange=number)
    assignment, whole = lead.conversation.assignment, lead.followed_by
    page = Paginator(range(whole.start, whole.end), TURNS_ON_A_PAGE).get_page(request.GET.get("page"))
    turns = lead.conversation.turns.filter(number__range=(page[0], page[-1])).order_by("number")
    context = {
        "lead": lead,
        "page": page,
        "turns": reads.masked(turns, reads.masker(request.user, assignment)),
        "back": _on_timeline(lead),
        "has_prompt_above": bool(request.htmx) and len(lead.text) <= timeline.SHOWN,
    }
    template = "conversations/turns.html" if request.htmx else "conversations/exchange.html"
    return render(request, template, _about(request, assignment) | context)


def turn(request: StaffRequest, pk: int, number: int) -> HttpResponse:
    found = get_object_or_404(_turns(request, pk), number=number)
    assignment, data = found.conversation.assignment, request.POST if request.method == "POST" else None
    form = PinForm(data, spec=assignment.exercise.spec, auto_id=f"pin-{found.pk}-%s")
    if form.is_valid():
        with refusal_on(form):
            conversations.pin(found, **form.pinned(), by=request.user)
            return redirect(_on_timeline(found))
    [shown] = reads.masked([found], reads.masker(request.user, assignment))
    context = {"turn": shown, "form": form, "back": _on_timeline(found)}
    template = "conversations/pin_form.html" if request.htmx else "conversations/turn_page.html"
    return render(request, template, _about(request, assignment) | context)


@require_POST
def unpin(request: StaffRequest, pk: int, pin_pk: int) -> HttpResponse:
    assignment = _assignment(request, pk)
    if not (pin := access.pins(request.user, assignment).filter(author=request.user, pk=pin_pk).first()):
        return redirect("conversation", pk)
    conversations.unpin(pin)
    return redirect(_on_timeline(pin.turn))


def attach(request: StaffRequest, pk: int) -> HttpResponse:
    assignment = _assignment(request, pk)
    done = reverse("conversation", args=[pk])
    template, context = "conversations/attach.html", _about(request, assignment)
    return attach_page(request, assignment, request.POST, template, context, done=done, by=request.user)


@require_POST
def remove(request: StaffRequest, pk: int, conversation_pk: int) -> HttpResponse:
    if conversation := _assignment(request, pk).conversations.filter(pk=conversation_pk).first():
        with refusal_shown(request):
            conversations.remove(conversation, by=request.user)
    return redirect("conversation", pk)


def _assignment(request: StaffRequest, pk: int) -> Assignment:
    assignment = get_object_or_404(access.assignments(request.user), pk=pk)
    if not assignment.exercise.spec.rules.conversation:
        raise Http404
    return assignment


def _turns(request: StaffRequest, pk: int) -> QuerySet[Turn]:
    conversation = get_object_or_404(access.conversations(request.user).defer("reply_lines"), pk=pk)
    return conversation.turns.all()


def _about(request: StaffRequest, assignment: Assignment) -> dict[str, Any]:
    """With a version that counts, the page is one of that submission's tabs."""
    return {
        "assignment": assignment,
        "submission": access.submissions(request.user).filter(pk=assignment.submission_id or 0).first(),
        "zone": assignment.exercise.cycle.zone,
        "shows_times": reads.sees_times(request.user, assignment),
    }


def _on_timeline(turn: Turn) -> str:
    assignment = turn.conversation.assignment
    page = timeline.position_of(turn, reads.attached(assignment)) // timeline.PROMPTS_ON_A_PAGE + 1
    anchor = f"prompt-{turn.conversation_id}-{turn.exchange}"
    return reverse("conversation", args=[assignment.pk], query={"page": page}, fragment=anchor)


urlpatterns = [
    path("assignments/<int:pk>/conversation/", detail, name="conversation"),
    path("assignments/<int:pk>/conversation/lines/", lines, name="conversation-lines"),
    path("assignments/<int:pk>/conversation/attach/", attach, name="attach-conversation"),
    path(
        "assignments/<int:pk>/conversation/<int:conversation_pk>/remove/", remove, name="remove-conversation"
    ),
    path("assignments/<int:pk>/conversation/pins/<int:pin_pk>/remove/", unpin, name="unpin"),
    path("conversations/<int:pk>/prompts/<int:number>/", exchange, name="exchange"),
    path("conversations/<int:pk>/turns/<int:number>/", turn, name="turn"),
]
