from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from flagpanel import access
from flagpanel.domain import panel, queues, scorecards
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.stale import Stale
from flagpanel.forms.scorecards import ReopenForm, ScorecardForm, ScorerForm
from flagpanel.models import Card, Scorecard, Submission
from flagpanel.views import review
from flagpanel.views.common import StaffRequest, go_to, managers_only
from flagpanel.views.refusals import first_error, refusal_on, refusal_shown


@require_POST
def save(request: StaffRequest, pk: int) -> HttpResponse:
    """Saves the draft and, if asked, submits it. A submit that is refused has still been saved."""
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    card = review.own_card(request.user, submission) or _take_on(request, submission)
    form = ScorecardForm(request.POST, card=card, rubric=submission.exercise.spec.rubric)
    if not form.is_valid():
        problems = (f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items())
        return _status(request, card, submission, unsaved=" ".join(problems))
    if scorecards.is_submitted_with(card, form.entries()):  # a second press, or a retry after a lost reply
        return _saved(go_to(request, submission.get_absolute_url()), card, form)
    try:
        scorecards.save(card, submission, form.entries(), tab=form.from_tab())
    except NotAllowed as refusal:
        return _status(request, card, submission, unsaved=refusal, stale=isinstance(refusal, Stale))
    response = _submit(request, card, submission, form) if "then" in request.POST else None
    return _saved(response or _status(request, card, submission), card, form)


def _saved(response: HttpResponse, card: Card, form: ScorecardForm) -> HttpResponse:
    return trigger_client_event(
        response, "saved", {"revision": card.revision, "save": form.from_tab().this_save}
    )


def _submit(request: StaffRequest, card: Card, submission: Submission, form: ScorecardForm) -> HttpResponse:
    onward = _next_url(card) if isinstance(card, Scorecard) and request.POST["then"] == "next" else None
    try:
        scorecards.submit(card, submission, form.entries(), tab=form.from_tab())
    except NotAllowed as refusal:
        return _status(request, card, submission, unsubmitted=refusal)
    if onward:
        messages.success(request, f"Your last scorecard is in, with a total of {card.total}: {card.outcome}.")
    return go_to(request, onward or submission.get_absolute_url())


def _status(request: StaffRequest, card: Card, submission: Submission, **trouble: object) -> HttpResponse:
    context = {"card": card, "submission": submission, "score": scorecards.score_of(card, submission)}
    return render(request, "scorecards/status.html", {**context, **trouble})


def _next_url(card: Scorecard) -> str:
    following = queues.after(card)
    return following.get_absolute_url() if following else reverse("queue")


def _take_on(request: StaffRequest, submission: Submission) -> Scorecard:
    """Also for a first save, since an untouched card may be handed on while its page is open."""
    if submission.purpose != Submission.Purpose.ANSWER or not submission.assignment:
        raise Http404
    return panel.ask(submission.assignment, request.user, by=request.user)


@require_POST
def volunteer(request: StaffRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    _take_on(request, submission)
    return redirect(submission)


@require_POST
def reopen(request: StaffRequest, pk: int) -> HttpResponse:
    card, _ = _scorecard(request, pk)
    form = ReopenForm(request.POST, state=scorecards.state_of(card))
    if form.is_valid():
        with refusal_shown(request):
            scorecards.reopen(card, form.cleaned_data["reason"], seen=form.seen)
    else:
        messages.error(request, first_error(form))
    return redirect(card)


@require_POST
def move(request: StaffRequest, pk: int) -> HttpResponse:
    card, submission = _scorecard(request, pk)
    with refusal_shown(request):
        scorecards.move(card, submission)
    return redirect(submission)


@require_POST
def step_aside(request: StaffRequest, pk: int) -> HttpResponse:
    card, _ = _scorecard(request, pk)
    with refusal_shown(request):
        scorecards.step_aside(card)
        messages.success(
            request, "You have stepped aside. It goes to someone else on the panel, if anyone is free."
        )
    return redirect("queue")


@managers_only
def scorers(request: StaffRequest, pk: int) -> HttpResponse:
    assignment = get_object_or_404(access.assignments(request.user).exclude(submission=None), pk=pk)
    cards = assignment.scorecards.current().select_related("scorer").order_by("pk")
    free = panel.not_asked(assignment)
    drafts = cards.filter(state=Scorecard.State.DRAFT)
    form = ScorerForm(request.POST or None, free=free, drafts=drafts, state=panel.state_of(assignment))
    if form.is_valid():
        scorer, card = form.cleaned_data["scorer"], form.cleaned_data["instead_of"]
        with refusal_on(form):
            panel.ask(assignment, scorer, by=request.user, instead_of=card, seen=form.seen)
            return redirect("scorers", pk)
    context = {
        "submission": assignment.submission,
        "cards": cards,
        "form": form,
        "anyone_free": free.exists(),
    }
    return render(request, "scorecards/scorers.html", context)


def _scorecard(request: StaffRequest, pk: int) -> tuple[Scorecard, Submission]:
    answers = access.submissions(request.user).filter(purpose=Submission.Purpose.ANSWER)
    submission = get_object_or_404(answers, pk=pk)
    return get_object_or_404(request.user.scorecards.current(), assignment=submission.assignment), submission
