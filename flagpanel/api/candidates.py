"""Inviting candidates, following them, and withdrawing or erasing them."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.shortcuts import get_object_or_404
from django.urls import reverse
from ninja import Query, Router, Status
from ninja.errors import HttpError
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from flagpanel import access, models
from flagpanel.api.common import (
    ApiRequest,
    Id,
    Input,
    Page,
    Paging,
    Text,
    answers,
    page_of,
    require_writable,
)
from flagpanel.domain import candidates, links, privacy
from flagpanel.domain.candidates import from_program
from flagpanel.queries import lists, results, stages
from grading.report import Verdict

router = Router(tags=["Candidates"])

Stage = StrEnum("Stage", {stage.name: stage.slug for stage in stages.IN_ORDER})  # type: ignore[misc]


def _checked_email(email: str) -> str:
    try:
        if email:
            validate_email(email)
    except ValidationError:
        raise ValueError("that is not an email address") from None
    return email.lower()


def _as_text(value: object) -> object:
    return str(value) if type(value) is int else value


Email = Annotated[
    Text, Field(max_length=254, json_schema_extra={"format": "email"}), AfterValidator(_checked_email)
]
ExternalId = Annotated[
    Text, Field(max_length=200), BeforeValidator(_as_text, json_schema_input_type=str | int)
]


class Invitation(Input):
    name: Text = Field(min_length=1, max_length=200, examples=["Ada Example"])
    email: Email | None = Field(
        None, description="Give this, `external_id` or both.", examples=["ada@example.com"]
    )
    external_id: ExternalId | None = Field(
        None,
        description="Your own id for them, unique in the cycle. Every webhook about them carries it.",
        examples=["application-4711"],
    )
    exercise_ids: list[Id] | None = Field(
        None, max_length=100, description="By default, every exercise on offer in the first step."
    )
    send_email: bool = Field(True, description="With `false`, you get their link and pass it on yourself.")

    @model_validator(mode="after")
    def _can_be_repeated(self) -> Self:
        if not (self.email or self.external_id):
            raise ValueError("give an email or an external_id, by which a repeat is known")
        return self


class Assignment(BaseModel):
    """One exercise of one candidate."""

    id: int
    exercise_id: int
    exercise: str
    started_at: datetime | None
    due_at: datetime | None = Field(description="The deadline, or the end of the time box if that is sooner.")
    submitted_at: datetime | None = Field(description="When the version that counts arrived.")
    late: bool
    submission_id: int | None = Field(description="The version that counts. Always null for a recruiter.")
    verdict: Verdict | None = Field(
        description="Null until it is graded, and for a recruiter. `error` is flagpanel's failure."
    )

    @classmethod
    def of(cls, user: models.User, assignment: models.Assignment) -> Self:
        sent, run, sees_work = assignment.submission, assignment.run, access.sees_work(user)
        return cls(
            id=assignment.pk,
            exercise_id=assignment.exercise_id,
            exercise=str(assignment.exercise),
            started_at=assignment.started_at,
            due_at=assignment.due_at,
            submitted_at=sent.created_at if sent else None,
            late=bool(sent and sent.late),
            submission_id=assignment.submission_id if sees_work else None,
            verdict=Verdict(run.verdict) if run and sees_work else None,
        )


class Candidate(BaseModel):
    id: int
    cycle_id: int
    external_id: str | None
    name: str
    email: str | None
    stage: Stage
    step: int
    invited_at: datetime | None
    withdrawn_at: datetime | None
    url: str = Field(description="Their page in flagpanel, for staff.")
    assignments: list[Assignment]

    @classmethod
    def of(cls, user: models.User, row: results.Row, **more: Any) -> Self:
        candidate = row.candidate
        page = reverse("candidate" if user.is_manager else "candidate-link", args=[candidate.pk])
        return cls(
            id=candidate.pk,
            cycle_id=candidate.cycle_id,
            external_id=candidate.external_id or None,
            name=candidate.name,
            email=candidate.email or None,
            stage=Stage(row.stage.slug),
            step=candidate.step,
            invited_at=candidate.invited_at,
            withdrawn_at=candidate.withdrawn_at,
            url=links.absolute(page),
            assignments=[Assignment.of(user, result.assignment) for result in row.results],
            **more,
        )


class InvitedCandidate(Candidate):
    link: str | None = Field(description="Their private link, if no email carries one. Keep it secret.")


class CandidateFilter(Paging):
    stage: Stage | None = None
    external_id: Text | None = None
    email: Text | None = None


def _described(user: models.User, cycle: models.Cycle, ids: Sequence[int]) -> list[Candidate]:
    return [Candidate.of(user, row) for row in results.rows(user, cycle, results.exercises_of(cycle), ids)]


@router.get(
    "/cycles/{int:cycle_id}/candidates",
    response=answers({200: Page[Candidate]}),
    summary="List a cycle's candidates",
)
def list_candidates(request: ApiRequest, cycle_id: int, wanted: Query[CandidateFilter]) -> dict[str, Any]:
    """For managers and recruiters."""
    access.require_recruiting(user := request.auth)
    cycle = get_object_or_404(access.cycles(user), pk=cycle_id)
    found = cycle.candidates.all()
    if wanted.external_id is not None:
        found = found.filter(external_id=wanted.external_id).exclude(external_id="")
    if wanted.email is not None:
        found = found.filter(email=wanted.email.lower()).exclude(email="")
    if wanted.stage:
        found = found.filter(pk__in=stages.at(user, cycle, stages.Stage[wanted.stage.name]))
    return page_of(found.values_list("pk", flat=True), wanted, partial(_described, user, cycle))


@router.post(
    "/cycles/{int:cycle_id}/candidates",
    response=answers({201: InvitedCandidate, 200: InvitedCandidate}),
    summary="Invite a candidate",
)
def invite(request: ApiRequest, cycle_id: int, invitation: Invitation) -> Status[InvitedCandidate]:
    """For managers and recruiters. Adds them to an open cycle, and emails them or returns their link.

    It is safe to repeat. Someone with the same `external_id` or `email` is neither added nor emailed again,
    and the answer is 200 in place of 201.
    """
    access.require_recruiting(user := request.auth)
    cycle = get_object_or_404(access.cycles(user), pk=cycle_id)
    require_writable(user, cycle)
    candidate, is_new, path = from_program.invite(
        cycle,
        " ".join(invitation.name.split()),
        invitation.email or "",
        invitation.external_id or "",
        _chosen_exercises(cycle, set(invitation.exercise_ids or [])),
        by_email=invitation.send_email,
        by=user,
    )
    invited = InvitedCandidate.of(user, results.row_of(user, candidate), link=path and links.absolute(path))
    return Status(HTTPStatus.CREATED if is_new else HTTPStatus.OK, invited)


def _chosen_exercises(cycle: models.Cycle, ids: set[int]) -> list[models.Exercise]:
    chosen = list(lists.offered_exercises(cycle).filter(pk__in=ids))
    if missing := ids - {exercise.pk for exercise in chosen}:
        problem = f"exercise_ids: {min(missing)} is not on offer in this cycle."
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, problem)
    return chosen


@router.get("/candidates/{int:candidate_id}", response=answers({200: Candidate}), summary="Read their status")
def get_candidate(request: ApiRequest, candidate_id: int) -> Candidate:
    """For managers and recruiters."""
    access.require_recruiting(user := request.auth)
    candidate = get_object_or_404(access.candidates(user), pk=candidate_id)
    return Candidate.of(user, results.row_of(user, candidate))


@router.post(
    "/candidates/{int:candidate_id}/withdrawal",
    response=answers({200: Candidate}),
    summary="Mark them as withdrawn",
)
def withdraw(request: ApiRequest, candidate_id: int) -> Candidate:
    """For managers. Nobody is asked to score them any more. It is safe to repeat."""
    access.require_manager(user := request.auth)
    candidate = get_object_or_404(access.candidates(user), pk=candidate_id)
    require_writable(user, candidate.cycle)
    candidates.withdraw(candidate, by=user)
    return Candidate.of(user, results.row_of(user, candidate))


@router.delete("/candidates/{int:candidate_id}", response=answers({204: None}), summary="Erase them")
def erase(request: ApiRequest, candidate_id: int) -> Status[None]:
    """For managers. Removes them and all their work from this cycle, and cannot be undone."""
    access.require_manager(user := request.auth)
    candidate = get_object_or_404(access.candidates(user), pk=candidate_id)
    require_writable(user, candidate.cycle)
    privacy.erase_candidate(candidate, by=user)
    return Status(HTTPStatus.NO_CONTENT, None)
