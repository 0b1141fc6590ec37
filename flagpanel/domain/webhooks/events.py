"""What webhooks are told. Call each function inside the transaction that makes its event true.

A message holds no name, alias, address or typed text, as we cannot know who reads what the receiver keeps.
"""

from typing import Any

from flagpanel.domain import webhooks
from flagpanel.models import Assignment, Candidate, Decision, Event, Run, Standing, Submission, Webhook
from grading.report import Verdict


def submitted(submission: Submission) -> None:
    assert submission.assignment
    _tell(Event.SUBMITTED, submission.assignment.candidate, _work(submission))


def graded(run: Run, verdict: Verdict) -> None:
    """A failure of ours is no grade, and a receiver could take it for the candidate's."""
    if verdict != Verdict.ERROR and (candidate := run.submission.candidate):
        _tell(Event.GRADED, candidate, _work(run.submission) | {"run_id": run.pk, "verdict": str(verdict)})


def scored(assignment: Assignment) -> None:
    """Tells the result once every scorecard that was asked for is in, and again whenever it is another."""
    if not (listeners := _listeners(Event.SCORED, assignment.candidate)):
        return
    enough = Standing.objects.filter(assignment=assignment, cards__gte=assignment.exercise.scorers_needed)
    if not (standing := enough.first()) or not assignment.submission:
        return
    if assignment.scorecards.awaited().exists():
        return
    result = {
        "outcome": standing.outcome or None,
        "agreement": standing.agreement,
        "lowest_total": standing.lowest,
        "highest_total": standing.highest,
        "out_of": assignment.exercise.spec.rubric.points,
    }
    data = _about(assignment.candidate) | _work(assignment.submission) | result
    earlier = assignment.candidate.deliveries.filter(event=Event.SCORED, data__assignment_id=assignment.pk)
    for webhook in listeners:
        if earlier.filter(webhook=webhook).order_by("pk").values_list("data", flat=True).last() != data:
            webhooks.queue(webhook, Event.SCORED, data, assignment.candidate)


def decided(decision: Decision) -> None:
    """Call once the candidate is at the step that the decision leads to."""
    candidate = decision.candidate
    details = {
        "decision_id": decision.pk,
        "call": str(decision.call),
        "step": decision.step,
        "next_step": candidate.step if candidate.step > decision.step else None,
    }
    _tell(Event.DECIDED, candidate, details)


def _tell(event: Event, candidate: Candidate, details: dict[str, Any]) -> None:
    for webhook in _listeners(event, candidate):
        webhooks.queue(webhook, event, _about(candidate) | details, candidate)


def _listeners(event: Event, candidate: Candidate) -> list[Webhook]:
    wanting = [each for each in webhooks.switched_on(Webhook.Kind.EVENTS) if event in each.events]
    return [] if wanting and candidate.cycle.is_demo else wanting


def _about(candidate: Candidate) -> dict[str, Any]:
    return {
        "cycle_id": candidate.cycle_id,
        "candidate_id": candidate.pk,
        "external_id": candidate.external_id or None,
    }


def _work(submission: Submission) -> dict[str, Any]:
    return {
        "assignment_id": submission.assignment_id,
        "exercise_id": submission.exercise_id,
        "exercise": str(submission.exercise),
        "submission_id": submission.pk,
        "version": submission.number,
        "late": submission.late,
    }
