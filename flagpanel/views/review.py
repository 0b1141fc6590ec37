"""The review page: evidence, and beside it a scorecard, arranged for the templates in scorecards/."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from flagpanel import access
from flagpanel.domain import scoring
from flagpanel.domain.scoring import panel
from flagpanel.forms.scoring import ReopenForm, ScorecardForm
from flagpanel.models import Assignment, CalibrationCard, Card, Scorecard, Submission, User
from flagpanel.queries import conversations, observations, queues, reports
from grading.packet.rubric import Miss, Row
from grading.packet.spec import Sign, Spec
from grading.report import Report
from grading.report.checks import Check, Status

FEW_CHECKS = 4


@dataclass(frozen=True)
class RubricItem:
    """A rubric row or a miss, with what bears on it."""

    item: Row | Miss
    checks: list[Check]
    signs: list[tuple[Sign, int]]  # those marked in the live interview, and how often
    searches: Collection[str]  # the ids of checks that only point at prose, and so never "pass"

    @property
    def folded(self) -> list[Check]:
        """Among many checks, those that passed are only counted."""
        passed = [check for check in self.checks if check.status == Status.PASS]
        passed = [check for check in passed if check.id not in self.searches]
        return passed if len(self.checks) > FEW_CHECKS and len(passed) > 1 else []


def of_submission(user: User, submission: Submission) -> dict[str, Any]:
    found = reports.of_submission(user, submission)
    return found | _scorecard_panel(user, submission, found["report"])


def _scorecard_panel(user: User, submission: Submission, report: Report | None) -> dict[str, Any]:
    card, spec, assignment = (
        queues.own_card(user, submission),
        submission.exercise.spec,
        submission.assignment,
    )
    observed = list(access.observations(user, assignment)) if assignment else []
    signs = observations.signs_seen(spec.live, [each for each in observed if each.author == user])
    context: dict[str, Any] = {
        "card": card,
        "rubric": spec.rubric,
        "rows": [_with_evidence(row, spec, report, signs) for row in spec.rubric.rows],
        "misses": [_with_evidence(miss, spec, report, []) for miss in spec.rubric.misses],
        "conversation": assignment and conversations.summary(user, assignment),
        "interview_notes": [each for each in observed if each.text],
        "comment_count": access.comments(user, submission).count(),
    }
    if card and card.is_draft and _is_for(card, submission):
        context["scorecard_form"] = ScorecardForm(None, card=card, rubric=spec.rubric)
        context["score"] = scoring.score_of(card, submission)
    if assignment:
        return context | _panel(user, assignment, card)
    return context | _calibration(user, submission)


def _is_for(card: Scorecard | CalibrationCard, submission: Submission) -> bool:
    """An untouched scorecard is for the version that counts."""
    counted = submission.assignment and submission.assignment.submission_id
    return (card.submission_id or counted) == submission.pk


def _with_evidence(
    item: Row | Miss, spec: Spec, report: Report | None, signs: list[tuple[Sign, int]]
) -> RubricItem:
    checks = [check for check_id in item.checks if report and (check := report.check(check_id))]
    its_signs = [(sign, count) for sign, count in signs if sign.row == item.id]
    return RubricItem(item, checks, its_signs, spec.writing.searches if spec.writing else ())


def _panel(user: User, assignment: Assignment, card: Card | None) -> dict[str, Any]:
    given = access.panel_scorecards(user, assignment)
    cards = [each for each in given if each.is_submitted]
    colleagues = assignment.scorecards.exclude(scorer=user).filter(state__in=panel.ASKED)
    waiting = queues.waiting_for_me(user)
    return {
        "cards": cards,
        "superseded": [each for each in given if not each.is_submitted],
        "standing": getattr(assignment, "standing", None) if cards else None,
        "awaited": [each.scorer for each in colleagues.awaited().select_related("scorer")],
        "has_colleagues": colleagues.exists(),
        "next_card": queues.after(card) if isinstance(card, Scorecard) else waiting.first(),
        "waiting": waiting.count(),
        "reopen_form": card and ReopenForm(state=scoring.state_of(card)),
    }


def _calibration(user: User, submission: Submission) -> dict[str, Any]:
    unscored = (each for each in queues.sample_attempts(submission.exercise, user) if not each.rows)
    return {"attempt": queues.sample_attempt(submission, user), "next_attempt": next(unscored, None)}
