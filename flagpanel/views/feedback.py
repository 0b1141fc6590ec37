from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import feedback, feedback_draft, mail, results
from flagpanel.forms.hiring import FeedbackForm
from flagpanel.models import Feedback
from flagpanel.views.common import StaffRequest, managers_only
from flagpanel.views.refusals import refusal_on, refusal_shown


@managers_only
def edit(request: StaffRequest, pk: int) -> HttpResponse:
    candidate = get_object_or_404(access.candidates(request.user), pk=pk)
    state = feedback.state_of(candidate)
    row = results.row(request.user, candidate)
    saved = Feedback.objects.filter(candidate=candidate).first()
    text = saved.text if saved and "afresh" not in request.GET else feedback_draft.draft(row)
    form = FeedbackForm(request.POST or None, initial={"text": text}, state=state)
    if form.is_valid():
        write = feedback.release if "release" in request.POST else feedback.save
        with refusal_on(form):
            written = write(candidate, form.cleaned_data["text"], by=request.user, seen=form.seen)
            messages.success(
                request, "Released." if written.released_at else "Saved. They cannot see it yet."
            )
            return redirect("feedback", pk)
    context: dict[str, object] = {"cycle": candidate.cycle, "row": row, "form": form, "feedback": saved}
    if saved and saved.released_at:
        context["notice"] = candidate.mails.filter(kind="feedback").order_by("pk").last()
    return render(request, "feedback/edit.html", {**context, "by_mail": mail.reaches(candidate)})


@require_POST
@managers_only
def take_back(request: StaffRequest, pk: int) -> HttpResponse:
    candidate = get_object_or_404(access.candidates(request.user), pk=pk)
    with refusal_shown(request):
        feedback.take_back(candidate, by=request.user, seen=request.POST.get("seen"))
        messages.success(request, "Taken back. They may have read it already.")
    return redirect("feedback", pk)
