from typing import Self

import msgspec
from django.db import models
from django.utils import timezone

from flagpanel.models.candidates import Candidate
from flagpanel.models.changes import Watched, WatchedQuerySet
from flagpanel.models.staff import User


class Ground(msgspec.Struct):
    """A scorecard as it stood when a decision was made. The scorecard itself may be reopened later."""

    scorecard: int
    exercise: str
    version: int | None
    scorer: str
    marks: dict[str, int]
    misses: list[str]
    total: int | None
    out_of: int
    outcome: str


class Decisions(WatchedQuerySet["Decision"]):
    def current(self) -> Self:
        """Without those that advanced a candidate to a later step, where they are undecided again."""
        return self.filter(step=models.F("candidate__step"))


class Decision(Watched):
    """The manager's call. A change of mind is another decision."""

    class Call(models.TextChoices):
        ADVANCE = "advance"
        HOLD = "hold"
        DECLINE = "decline"

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="decisions")
    call = models.CharField(max_length=10, choices=Call)
    step = models.PositiveSmallIntegerField(default=1)  # the candidate's, when it was made
    reason = models.TextField()
    rested_on = models.JSONField(default=list)
    made_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    owner = "candidate_id"

    objects = Decisions.as_manager()  # type: ignore[misc]

    def __str__(self) -> str:
        return self.get_call_display()

    @property
    def grounds(self) -> list[Ground]:
        return msgspec.convert(self.rested_on, list[Ground])


class Feedback(models.Model):
    """The candidate reads it only while `released_at` is set."""

    candidate = models.OneToOneField(Candidate, models.CASCADE, related_name="feedback")
    text = models.TextField()
    released_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Feedback for {self.candidate}"
