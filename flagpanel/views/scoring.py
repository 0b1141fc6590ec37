"""A scorer's queue and scorecards, calibration, and how consistent the panel is."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from flagpanel import access
from flagpanel.domain import scoring, submissions
from flagpanel.domain.guards import NotAllowed, Stale
from flagpanel.domain.scoring import panel
from flagpanel.forms.scoring import ReopenForm, ScorecardForm, ScorerForm
from flagpanel.models import Card, Cycle, Scorecard, Submission
from flagpanel.queries import consistency, queues, results, rooms, tallies
from flagpanel.views.common import (
    StaffRequest,
    first_error,
    go_to,
    managers_only,
    page_of,
    refusal_on,
    refusal_shown,
    scorers_only,
)

PREVIEW_ROWS = 10


def home(request: StaffRequest) -> HttpResponse:
    if not access.sees_work(request.user):
        return redirect("cycles")
    return redirect("queue" if queues.waiting_for_me(request.user).exists() else "submissions")


@scorers_only
def queue(request: StaffRequest) -> HttpResponse:
    user = request.user
    page = page_of(request, list(queues.ids(queues.waiting_for_me(user))))
    ungraded = list(queues.ids(queues.waiting_for_grading(user)))
    scored_last = queues.ids(queues.done(user))[:PREVIEW_ROWS]
    waiting, machine, done = queues.lines(user, page, ungraded[:PREVIEW_ROWS], scored_last)
    unsent = access.assignments(user).filter(interview__in=user.interviews.filter(concluded_at=None))
    context = {
        "page": page,
        "waiting": waiting,
        "machine": machine,
        "machine_count": len(ungraded),
        "done": done,
        "done_count": tallies.scored_by(user),
        "booked": rooms.hosted_by(request.user)[:PREVIEW_ROWS],
        "interviewing": [each for each in unsent if not each.submission_id][:PREVIEW_ROWS],
    }
    return render(request, "scoring/queue.html", context)


@scorers_only
def scored(request: StaffRequest) -> HttpResponse:
    page = page_of(request, queues.ids(queues.done(request.user)))
    [lines] = queues.lines(request.user, page)
    return render(request, "scoring/scored.html", {"page": page, "lines": lines})


@require_POST
def save(request: StaffRequest, pk: int) -> HttpResponse:
    """Saves the draft and, if asked, submits it. A submit that is refused has still been saved."""
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    card = queues.own_card(request.user, submission) or _take_on(request, submission)
    form = ScorecardForm(request.POST, card=card, rubric=submission.exercise.spec.rubric)
    if not form.is_valid():
        problems = (f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items())
        return _status(request, card, submission, unsaved=" ".join(problems))
    if scoring.is_submitted_with(card, form.entries()):  # a second press, or a retry after a lost reply
        return _saved(go_to(request, submission.get_absolute_url()), card, form)
    try:
        scoring.save(card, submission, form.entries(), tab=form.from_tab())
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
        scoring.submit(card, submission, form.entries(), tab=form.from_tab())
    except NotAllowed as refusal:
        return _status(request, card, submission, unsubmitted=refusal)
    if onward:
        messages.success(request, f"Your last scorecard is in, with a total of {card.total}: {card.outcome}.")
    return go_to(request, onward or submission.get_absolute_url())


def _status(request: StaffRequest, card: Card, submission: Submission, **trouble: object) -> HttpResponse:
    context = {"card": card, "submission": submission, "score": scoring.score_of(card, submission)}
    return render(request, "scoring/status.html", {**context, **trouble})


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
    form = ReopenForm(request.POST, state=scoring.state_of(card))
    if form.is_valid():
        with refusal_shown(request):
            scoring.reopen(card, form.cleaned_data["reason"], seen=form.seen)
    else:
        messages.error(request, first_error(form))
    return redirect(card)


@require_POST
def move(request: StaffRequest, pk: int) -> HttpResponse:
    card, submission = _scorecard(request, pk)
    with refusal_shown(request):
        scoring.move(card, submission)
    return redirect(submission)


@require_POST
def step_aside(request: StaffRequest, pk: int) -> HttpResponse:
    card, _ = _scorecard(request, pk)
    with refusal_shown(request):
        scoring.step_aside(card)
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
    return render(request, "scoring/scorers.html", context)


def _scorecard(request: StaffRequest, pk: int) -> tuple[Scorecard, Submission]:
    answers = access.submissions(request.user).filter(purpose=Submission.Purpose.ANSWER)
    submission = get_object_or_404(answers, pk=pk)
    return get_object_or_404(request.user.scorecards.current(), assignment=submission.assignment), submission


@scorers_only
def calibration(request: StaffRequest) -> HttpResponse:
    exercises = access.exercises(request.user).filter(cycle__state=Cycle.State.OPEN).order_by("-cycle", "pk")
    sections = [
        (exercise, attempts, queues.calibration_progress(exercise) if request.user.is_manager else [])
        for exercise in exercises
        if (attempts := queues.sample_attempts(exercise, request.user))
    ]
    return render(request, "scoring/calibration.html", {"sections": sections})


@require_POST
def calibrate(request: StaffRequest, pk: int, number: int) -> HttpResponse:
    exercise = get_object_or_404(access.exercises(request.user).filter(cycle__opened_at__isnull=False), pk=pk)
    samples = queues.samples(exercise)
    if not 1 <= number <= len(samples):
        raise Http404
    return redirect(submissions.begin_calibration(exercise, samples[number - 1], request.user))


@managers_only
def panel_consistency(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    exercises = results.exercises_of(cycle)
    page = page_of(request, consistency.disagreements(request.user, exercises))
    rows = results.rows(request.user, cycle, exercises, [candidate_id for candidate_id, _ in page])
    context = {
        "cycle": cycle,
        "page": page,
        "disputes": [(row, row.by_exercise[each]) for row, (_, each) in zip(rows, page, strict=False)],
        "panels": consistency.for_exercises(request.user, exercises),
        "fewest_for_agreement": consistency.FEWEST_FOR_AGREEMENT,
        "fewest_for_leniency": consistency.FEWEST_FOR_LENIENCY,
    }
    return render(request, "scoring/consistency.html", context)


urlpatterns = [
    path("queue/", queue, name="queue"),
    path("queue/scored/", scored, name="scored"),
    path("submissions/<int:pk>/scorecard/", save, name="save-scorecard"),
    path("submissions/<int:pk>/scorecard/volunteer/", volunteer, name="volunteer"),
    path("submissions/<int:pk>/scorecard/reopen/", reopen, name="reopen-scorecard"),
    path("submissions/<int:pk>/scorecard/move/", move, name="move-scorecard"),
    path("submissions/<int:pk>/scorecard/step-aside/", step_aside, name="step-aside"),
    path("assignments/<int:pk>/scorers/", scorers, name="scorers"),
    path("calibration/", calibration, name="calibration"),
    path("exercises/<int:pk>/samples/<int:number>/", calibrate, name="calibrate"),
    path("cycles/<int:pk>/consistency/", panel_consistency, name="consistency"),
    path("", home, name="home"),
]
