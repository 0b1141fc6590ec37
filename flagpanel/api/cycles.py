"""The token's owner, cycles and exercises."""

from datetime import datetime
from functools import partial
from typing import Any, Self

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from flagpanel import access, models
from flagpanel.api.common import ApiRequest, Page, Paging, answers, page_of

router = Router(tags=["Cycles and exercises"])


class Owner(BaseModel):
    name: str
    email: str
    role: models.User.Role


class Cycle(BaseModel):
    id: int
    name: str
    state: models.Cycle.State
    hide_names: bool = Field(description="Whether interviewers see aliases in place of names.")
    time_zone: str
    deadline: datetime | None = Field(description="One deadline for everyone.")
    deadline_days: int | None = Field(description="Or a deadline this many days after each invitation.")
    is_demo: bool

    @classmethod
    def of(cls, cycle: models.Cycle) -> Self:
        return cls.model_validate(cycle, from_attributes=True)


class Exercise(BaseModel):
    id: int
    cycle_id: int
    title: str
    packet: str = Field(description="The packet's name, which is the same in every cycle.")
    step: int = Field(description="A later step is given when a manager advances someone.")
    minutes: int = Field(description="The time box.")
    is_offered: bool = Field(description="Whether it is given to those who reach its step.")

    @classmethod
    def of(cls, exercise: models.Exercise, **more: Any) -> Self:
        return cls(
            id=exercise.pk,
            cycle_id=exercise.cycle_id,
            title=str(exercise),
            packet=exercise.version.name,
            step=exercise.step,
            minutes=exercise.spec.minutes,
            is_offered=exercise.is_offered,
            **more,
        )


class ExerciseInFull(Exercise):
    brief: str = Field(description="What the candidate reads, in Markdown.")
    points: dict[str, int] = Field(description="The most points for each row of the rubric.")


class CycleFilter(Paging):
    state: models.Cycle.State | None = None


@router.get("/me", response=answers({200: Owner}), summary="Whom the token acts as")
def get_owner(request: ApiRequest) -> Owner:
    """For any token."""
    return Owner.model_validate(request.auth, from_attributes=True)


@router.get("/cycles", response=answers({200: Page[Cycle]}), summary="List the cycles")
def list_cycles(request: ApiRequest, wanted: Query[CycleFilter]) -> dict[str, Any]:
    """An interviewer gets those whose panel they are on."""
    cycles = access.cycles(request.auth)
    return page_of(
        cycles.filter(state=wanted.state) if wanted.state else cycles, wanted, partial(map, Cycle.of)
    )


@router.get("/cycles/{int:cycle_id}", response=answers({200: Cycle}), summary="Read a cycle")
def get_cycle(request: ApiRequest, cycle_id: int) -> Cycle:
    """For managers, recruiters and the cycle's panel."""
    return Cycle.of(get_object_or_404(access.cycles(request.auth), pk=cycle_id))


@router.get(
    "/cycles/{int:cycle_id}/exercises",
    response=answers({200: Page[Exercise]}),
    summary="List a cycle's exercises",
)
def list_cycle_exercises(request: ApiRequest, cycle_id: int, paging: Query[Paging]) -> dict[str, Any]:
    """For managers, recruiters and the cycle's panel."""
    cycle = get_object_or_404(access.cycles(request.auth), pk=cycle_id)
    return page_of(cycle.exercises.select_related("version"), paging, partial(map, Exercise.of))


@router.get("/exercises", response=answers({200: Page[Exercise]}), summary="List every cycle's exercises")
def list_exercises(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    """An interviewer gets those of the cycles whose panel they are on."""
    exercises = models.Exercise.objects.filter(cycle__in=access.cycles(request.auth))
    return page_of(exercises.select_related("cycle", "version"), paging, partial(map, Exercise.of))


@router.get(
    "/exercises/{int:exercise_id}", response=answers({200: ExerciseInFull}), summary="Read an exercise"
)
def get_exercise(request: ApiRequest, exercise_id: int) -> ExerciseInFull:
    """For managers and the cycle's panel."""
    exercise = get_object_or_404(access.exercises(request.auth), pk=exercise_id)
    points = {row.id: row.points for row in exercise.spec.rubric.rows}
    return ExerciseInFull.of(exercise, brief=exercise.packet.brief, points=points)
