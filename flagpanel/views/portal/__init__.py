"""What a candidate sees. Their link is their only credential."""

from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django.http import FileResponse, Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import include, path
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from flagpanel import access
from flagpanel.domain import candidates
from flagpanel.domain.guards import NotAllowed, Stale
from flagpanel.domain.submissions import clock, from_candidate, from_link
from flagpanel.forms.portal import DraftForm, StartForm, WithdrawalForm
from flagpanel.forms.submissions import WorkOrLinkForm
from flagpanel.middleware import toast
from flagpanel.models import Assignment, Draft, Fetch, Submission
from flagpanel.queries import receipts
from flagpanel.views import common
from flagpanel.views.common import first_error, refusal_on
from flagpanel.views.portal import conversations, git, room
from flagpanel.views.portal.gate import (
    LinkRequest,
    by_any_link,
    by_link,
    open_assignment,
    own_assignment,
    own_url,
    started_assignment,
    to_receipt,
    why_unavailable,
)
from grading.intake import MAX_UPLOAD_BYTES
from grading.prose.words import count_words


@by_link
def home(request: LinkRequest) -> HttpResponse:
    candidate = request.candidate
    sent = Submission.objects.filter(assignment__candidate=candidate, purpose=Submission.Purpose.ANSWER)
    context = {
        "unavailable": why_unavailable(candidate),
        "assignments": candidate.assignments.select_related("exercise__cycle", "exercise__version"),
        "versions": sent.select_related("assignment", "exercise__version").order_by("-created_at"),
        "unfetched": receipts.unfetched(assignment__candidate=candidate),
        "feedback": access.released_feedback(candidate),
    }
    return render(request, "portal/home.html", context)


@by_link
def withdraw(request: LinkRequest) -> HttpResponse:
    form = WithdrawalForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        candidates.withdraw(request.candidate, reason=form.cleaned_data["reason"])
    if request.candidate.withdrawn_at:
        return redirect(own_url(request, "portal"))
    return render(request, "portal/withdraw.html", {"form": form})


@by_any_link
def exercise(request: LinkRequest, pk: int) -> HttpResponse:
    assignment = open_assignment(request, pk)
    if assignment.is_live or request.room_id:
        return room.enter(request, assignment)
    form = StartForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with suppress(NotAllowed):  # the page says why not
            clock.start(assignment, time_zone=form.cleaned_data["time_zone"])
        return redirect(request.path)
    if assignment.started_at:
        return _workspace(request, assignment)
    if assignment.submission:
        return to_receipt(request, assignment.submission)
    return render(request, "portal/start.html", {**_about(assignment), "form": form})


def _workspace(request: LinkRequest, assignment: Assignment, **bound: Any) -> HttpResponse:
    if not assignment.started_at:  # it is held live
        return redirect(own_url(request, "portal-exercise", assignment.pk))
    draft = receipts.draft_of(assignment)
    context = {
        **_about(assignment),
        **_practice(assignment),
        "handout": receipts.handout(assignment.exercise.packet),
        "versions": assignment.submissions.filter(purpose=Submission.Purpose.ANSWER).order_by("-number"),
        "unfetched": receipts.unfetched(assignment=assignment),
        "draft": draft,
        "words": count_words(draft.text),
        "draft_form": DraftForm(initial={"text": draft.text, "revision": draft.revision}),
        "work_form": WorkOrLinkForm(auto_id="work-%s"),
        "most_bytes": MAX_UPLOAD_BYTES,
    }
    return render(request, "portal/workspace.html", context | bound)


@by_link
def countdown(request: LinkRequest, pk: int) -> HttpResponse:
    if (assignment := started_assignment(request, pk)).is_live:  # the interviewer's clock has taken over
        return HttpResponseClientRefresh()
    return render(request, "portal/countdown.html", _about(assignment))


@by_link
def practice(request: LinkRequest, pk: int) -> HttpResponse:
    assignment = started_assignment(request, pk)
    return render(request, "portal/practice.html", _about(assignment) | _practice(assignment))


@by_any_link
def handout(request: LinkRequest, pk: int) -> FileResponse:
    return common.handout_download(started_assignment(request, pk).exercise.packet)


@by_any_link
def handout_file(request: LinkRequest, pk: int, name: str) -> FileResponse:
    if path := started_assignment(request, pk).exercise.packet.handed_out().get(name):
        return FileResponse(path.open("rb"), as_attachment=True, content_type="application/octet-stream")
    raise Http404


def _about(assignment: Assignment) -> dict[str, Any]:
    return {"assignment": assignment, "spec": assignment.exercise.spec}


def _practice(assignment: Assignment) -> dict[str, Any]:
    tried = assignment.submissions.filter(purpose=Submission.Purpose.PRACTICE).order_by("number").last()
    return {"tried": tried, "practice": tried and receipts.practice(tried)}


@by_any_link
@require_POST
def upload(request: LinkRequest, pk: int) -> HttpResponse:
    assignment = started_assignment(request, pk)
    if assignment.is_live:
        if "practice" in request.POST:  # from a page that was open when the interview began
            return common.go_to(request, own_url(request, "portal-exercise", pk))
        return room.take_snapshot(request, assignment)
    form = WorkOrLinkForm(request.POST, request.FILES, auto_id="work-%s")
    if form.is_valid():
        with refusal_on(form):
            sent = from_link.send_own(
                assignment, form.work(), practice="practice" in request.POST, began_at=request.began_at
            )
            if isinstance(sent, Fetch):
                return common.go_to(request, own_url(request, "portal-fetch", pk, sent.pk))
            if sent.purpose == Submission.Purpose.ANSWER:
                return to_receipt(request, sent)
            return redirect(own_url(request, "portal-exercise", pk))
    return _workspace(request, assignment, work_form=form)


@by_link
def fetching(request: LinkRequest, pk: int, fetch_id: int) -> HttpResponse:
    fetch = get_object_or_404(own_assignment(request, pk).fetches.filter(by=None), pk=fetch_id)
    if not fetch.submission:
        return common.fetch_page(request, "portal/fetch.html", fetch)
    if fetch.purpose == Submission.Purpose.PRACTICE:
        return common.go_to(request, own_url(request, "portal-exercise", pk) + "#your-work")
    return to_receipt(request, fetch.submission)


@by_link
@require_POST
def review(request: LinkRequest, pk: int) -> HttpResponse:
    assignment, form = started_assignment(request, pk), DraftForm(request.POST.copy())
    if form.is_valid():
        with refusal_on(form):
            typed = from_candidate.draft_as_upload(_save_for_submitting(assignment, form))
            return to_receipt(request, from_candidate.submit(assignment, typed, began_at=request.began_at))
    return _workspace(request, assignment, draft_form=form)


@by_link
@require_POST
def autosave(request: LinkRequest, pk: int) -> HttpResponse:
    assignment, form = started_assignment(request, pk), DraftForm(request.POST)
    if not form.is_valid():
        return toast(first_error(form), HTTPStatus.BAD_REQUEST)
    try:
        saved, status = (
            from_candidate.save_draft(assignment, form.cleaned_data["text"], form.from_tab()),
            HTTPStatus.OK,
        )
    except Stale:
        saved, status = receipts.draft_of(assignment), HTTPStatus.CONFLICT
    return JsonResponse(
        {"text": saved.text, "revision": saved.revision, "words": count_words(saved.text)}, status=status
    )


@by_link
def receipt(request: LinkRequest, pk: int, number: int) -> HttpResponse:
    assignment = own_assignment(request, pk)
    version = get_object_or_404(
        assignment.submissions.all(), purpose=Submission.Purpose.ANSWER, number=number
    )
    context = {
        "assignment": assignment,
        "spec": assignment.exercise.spec,
        "version": version,
        "unavailable": why_unavailable(request.candidate),
        "fetch": version.fetches.first(),
        "push": version.pushes.first(),
        "contents": receipts.contents(version),
    }
    return render(request, "portal/receipt.html", context)


def _save_for_submitting(assignment: Assignment, form: DraftForm) -> Draft:
    """The form learns the saved revision either way, so that their next press goes through."""
    try:
        return from_candidate.save_draft(assignment, form.cleaned_data["text"], form.from_tab())
    except Stale as refusal:
        raise Stale(f"{refusal} Press Submit again to send the text that you see here.") from None
    finally:
        form.data["revision"] = receipts.draft_of(assignment).revision  # type: ignore[index]


# Logs hide whatever follows /c/, so every address that holds a token must start with it.
under_link = [
    path("", home, name="portal"),
    path("withdraw/", withdraw, name="portal-withdraw"),
    path("<int:pk>/", exercise, name="portal-exercise"),
    path("<int:pk>/clock/", room.clock, name="portal-clock"),
    path("<int:pk>/interview.ics", room.calendar, name="portal-calendar"),
    # Git names a clone's folder after the last part of its address.
    path("<int:pk>/<slug:name>.git/info/refs", git.refs, name="portal-git-refs"),
    path("<int:pk>/<slug:name>.git/git-upload-pack", git.clone, name="portal-git-clone"),
    path("<int:pk>/<slug:name>.git/git-receive-pack", git.push, name="portal-git-push"),
    path("<int:pk>/countdown/", countdown, name="portal-countdown"),
    path("<int:pk>/handout.zip", handout, name="portal-handout"),
    path("<int:pk>/handout/<path:name>", handout_file, name="portal-handout-file"),
    path("<int:pk>/practice/", practice, name="portal-practice"),
    path("<int:pk>/draft/", autosave, name="portal-draft"),
    path("<int:pk>/review/", review, name="portal-review"),
    path("<int:pk>/upload/", upload, name="portal-upload"),
    path("<int:pk>/fetches/<int:fetch_id>/", fetching, name="portal-fetch"),
    path("<int:pk>/versions/<int:number>/", receipt, name="portal-receipt"),
    *conversations.under_link,
]
urlpatterns = [path("c/<token>/", include(under_link))]
