"""A candidate's outcome, and the manager's decision."""

from datetime import datetime
from http import HTTPStatus
from typing import Self

from django.shortcuts import get_object_or_404
from ninja import Router, Status
from pydantic import BaseModel, Field

from flagpanel import access, models
from flagpanel.api.common import ApiRequest, Input, Text, answers, require_writable
from flagpanel.api.submissions import Scorecard
from flagpanel.domain import decisions
from flagpanel.forms.common import LONGEST_TEXT
from flagpanel.queries import results

router = Router(tags=["Outcomes and decisions"])


class NewDecision(Input):
    call: models.Decision.Call = Field(examples=["advance"])
    reason: Text = Field(
        min_length=1,
        max_length=LONGEST_TEXT,
        description="The candidate never sees it.",
        examples=["Found the fault, and said why."],
    )


class Decision(BaseModel):
    id: int
    call: models.Decision.Call
    step: int = Field(description="The step that the candidate was at.")
    reason: str
    made_by: str
    created_at: datetime

    @classmethod
    def of(cls, decision: models.Decision) -> Self:
        return cls(
            id=decision.pk,
            call=models.Decision.Call(decision.call),
            step=decision.step,
            reason=decision.reason,
            made_by=decision.made_by.name,
            created_at=decision.created_at,
        )


class Result(BaseModel):
    """What the scorecards for one exercise come to."""

    assignment_id: int
    exercise_id: int
    exercise: str
    withheld: bool = Field(description="You still owe your own scorecard, so the marks are left out.")
    outcome: models.Scorecard.Outcome | None = Field(
        description="What most scorers gave. Null while they disagree, or too few have scored."
    )
    agreement: models.Standing.Agreement | None
    out_of: int
    awaited: int = Field(description="How many scorecards are still to come.")
    scorecards: list[Scorecard]

    @classmethod
    def of(cls, result: results.Result) -> Self:
        return cls(
            assignment_id=result.assignment.pk,
            exercise_id=result.exercise.pk,
            exercise=str(result.exercise),
            withheld=result.withheld,
            outcome=models.Scorecard.Outcome(result.outcome) if result.outcome else None,
            agreement=models.Standing.Agreement(result.standing.agreement) if result.standing else None,
            out_of=result.exercise.spec.rubric.points,
            awaited=len(result.awaited),
            scorecards=[Scorecard.of(card) for card in result.cards],
        )


class CandidateOutcome(BaseModel):
    candidate_id: int
    results: list[Result]
    decisions: list[Decision] = Field(description="Newest first. Left out while any result is withheld.")


@router.get(
    "/candidates/{int:candidate_id}/outcome",
    response=answers({200: CandidateOutcome}),
    summary="Read their marks, outcomes and decisions",
)
def get_outcome(request: ApiRequest, candidate_id: int) -> CandidateOutcome:
    """For managers."""
    access.require_manager(user := request.auth)
    overview = results.overview(user, get_object_or_404(access.candidates(user), pk=candidate_id))
    return CandidateOutcome(
        candidate_id=candidate_id,
        results=[Result.of(result) for result in overview["row"].results],
        decisions=[Decision.of(decision) for decision in overview.get("decisions", [])],
    )


@router.post("/candidates/{int:candidate_id}/decisions", response=answers({201: Decision}), summary="Decide")
def decide(request: ApiRequest, candidate_id: int, decision: NewDecision) -> Status[Decision]:
    """For managers who owe no scorecard on them. `advance` gives them the next step, if there is one.

    The same call and reason sent again return the first decision, and advance nobody twice.
    """
    access.require_manager(user := request.auth)
    candidate = get_object_or_404(access.candidates(user), pk=candidate_id)
    require_writable(user, candidate.cycle)
    made = decisions.decide(candidate, decision.call.value, decision.reason, by=user)
    return Status(HTTPStatus.CREATED, Decision.of(made))
