"""Handing work in, and the receipt for it."""

from http import HTTPStatus

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from flagpanel.domain import candidate_uploads, drafts, receipts
from flagpanel.domain.stale import Stale
from flagpanel.forms.portal import DraftForm
from flagpanel.forms.uploads import WorkForm
from flagpanel.models import Assignment, Draft, Submission
from flagpanel.views.portal.exercise import workspace
from flagpanel.views.portal.gate import (
    LinkRequest,
    by_link,
    own_assignment,
    own_url,
    reason_shut,
    started_assignment,
    to_receipt,
)
from flagpanel.views.refusals import first_error, refusal_on, toast
from grading.writing.words import count_words


@by_link
@require_POST
def upload(request: LinkRequest, pk: int) -> HttpResponse:
    assignment = started_assignment(request, pk)
    form = WorkForm(request.POST, request.FILES, auto_id="work-%s")
    if form.is_valid():
        with refusal_on(form):
            if "practice" not in request.POST:
                return to_receipt(
                    request, candidate_uploads.submit(assignment, form.upload(), began_at=request.began_at)
                )
            candidate_uploads.practise(assignment, form.upload())
            return redirect(own_url(request, "portal-exercise", pk))
    return workspace(request, assignment, work_form=form)


@by_link
@require_POST
def review(request: LinkRequest, pk: int) -> HttpResponse:
    assignment, form = started_assignment(request, pk), DraftForm(request.POST.copy())
    if form.is_valid():
        with refusal_on(form):
            typed = drafts.as_upload(_save_for_submitting(assignment, form))
            return to_receipt(request, candidate_uploads.submit(assignment, typed, began_at=request.began_at))
    return workspace(request, assignment, draft_form=form)


@by_link
@require_POST
def draft(request: LinkRequest, pk: int) -> HttpResponse:
    assignment, form = started_assignment(request, pk), DraftForm(request.POST)
    if not form.is_valid():
        return toast(first_error(form), HTTPStatus.BAD_REQUEST)
    try:
        saved, status = drafts.save(assignment, form.cleaned_data["text"], form.from_tab()), HTTPStatus.OK
    except Stale:
        saved, status = drafts.of(assignment), HTTPStatus.CONFLICT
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
        "shut": reason_shut(request.candidate),
        "contents": receipts.contents(version),
    }
    return render(request, "portal/receipt.html", context)


def _save_for_submitting(assignment: Assignment, form: DraftForm) -> Draft:
    """The form learns the saved revision either way, so that their next press goes through."""
    try:
        return drafts.save(assignment, form.cleaned_data["text"], form.from_tab())
    except Stale as refusal:
        raise Stale(f"{refusal} Press Submit again to send the text that you see here.") from None
    finally:
        form.data["revision"] = drafts.of(assignment).revision  # type: ignore[index]
