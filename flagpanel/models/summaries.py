"""What lists filter, sort and count by. Only `flagpanel.summaries` writes these tables.

They are worked out from the others. Their keys have no constraint and no cascade: a row outlives what it
describes until it has been taken out of the tallies.
"""

from typing import Any

from django.db import models

from flagpanel.models.candidates import Assignment, Candidate
from flagpanel.models.cycles import Cycle, Exercise
from flagpanel.models.scoring import Scorecard, Standing
from flagpanel.models.staff import User

LOOSE: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False, "db_index": False}


class Stage(models.IntegerChoices):
    """A candidate is at the highest stage of any of their assignments, so trouble is never hidden."""

    INVITED = 1
    READY_TO_DECIDE = 2, "Ready to decide"
    STARTED = 3
    SUBMITTED = 4
    BEING_SCORED = 5, "Being scored"
    BLOCKED = 6
    DISPUTED = 7  # never stored as a stage, as not everyone may know of a dispute
    DECIDED = -1
    WITHDRAWN = -2

    @property
    def slug(self) -> str:
        return self.name.lower().replace("_", "-")


class CandidateSummary(models.Model):
    candidate = models.OneToOneField(Candidate, primary_key=True, related_name="+", **LOOSE)
    cycle = models.ForeignKey(Cycle, related_name="+", **LOOSE)
    stage = models.SmallIntegerField(choices=Stage)
    is_disputed = models.BooleanField()
    good_until = models.DateTimeField(null=True, blank=True, db_index=True)  # when a deadline next lapses
    call = models.CharField(max_length=10, blank=True)  # of the decision that stands
    sort_name = models.TextField()
    search_text = models.TextField()

    class Meta:
        verbose_name_plural = "candidate summaries"
        indexes = [
            models.Index(fields=["cycle", "stage", "candidate", "is_disputed"], name="candidates_by_stage"),
            models.Index(fields=["cycle", "sort_name", "candidate"], name="candidates_by_name"),
        ]

    def __str__(self) -> str:
        return f"Summary of candidate {self.pk}"


class AssignmentSummary(models.Model):
    assignment = models.OneToOneField(Assignment, primary_key=True, related_name="+", **LOOSE)
    candidate = models.ForeignKey(CandidateSummary, related_name="assignments", **LOOSE)
    exercise = models.ForeignKey(Exercise, related_name="+", **LOOSE)
    stage = models.SmallIntegerField(choices=Stage)
    is_disputed = models.BooleanField()  # at the step that the candidate has reached
    is_sent = models.BooleanField()
    verdict = models.CharField(max_length=20, blank=True)
    agreement = models.CharField(max_length=10, choices=Standing.Agreement, blank=True)
    outcome = models.CharField(max_length=10, choices=Scorecard.Outcome, blank=True)  # once enough scored it
    is_far_apart = models.BooleanField()
    rank = models.BigIntegerField(null=True, blank=True)  # higher for better totals
    # What it adds to its exercise's tallies. Those that follow from marks are apart, to be withheld.
    counted = models.JSONField(default=list)
    counted_marks = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "assignment summaries"
        indexes = [
            models.Index(fields=["candidate", "exercise"], name="summaries_by_candidate"),
            models.Index(fields=["exercise", "rank", "candidate", "assignment"], name="summaries_by_rank"),
            models.Index(fields=["exercise", "agreement", "assignment"], name="summaries_by_agreement"),
            models.Index(
                fields=["exercise", "outcome", "candidate", "assignment"], name="summaries_by_outcome"
            ),
            models.Index(  # SQLite passes over a partial index that lacks the column of its condition
                fields=["exercise", "verdict", "candidate", "is_sent"],
                condition=models.Q(is_sent=True),
                name="summaries_with_work",
            ),
            models.Index(
                fields=["candidate", "assignment", "is_disputed"],
                condition=models.Q(is_disputed=True),
                name="summaries_in_dispute",
            ),
        ]

    def __str__(self) -> str:
        return f"Summary of assignment {self.pk}"


class Wait(models.Model):
    """A draft scorecard that holds up a candidate."""

    scorecard = models.OneToOneField(Scorecard, primary_key=True, related_name="+", **LOOSE)
    candidate = models.ForeignKey(CandidateSummary, related_name="waits", **LOOSE)
    cycle = models.ForeignKey(Cycle, related_name="+", **LOOSE)
    scorer = models.ForeignKey(User, related_name="+", **LOOSE)
    since = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["candidate"], name="waits_by_candidate"),
            models.Index(fields=["cycle", "scorer", "since"], name="waits_by_scorer"),
        ]

    def __str__(self) -> str:
        return f"Wait for scorecard {self.pk}"


class Tally(models.Model):
    """How often each value of one kind comes up in an exercise, such as each verdict."""

    class Kind(models.TextChoices):
        REACHED = "reached"  # a point in the funnel
        MINUTES = "minutes"
        VERDICT = "verdict"
        CAUSE = "cause"
        FAILED_CHECK = "failed-check"
        FAILED_TEST = "failed-test"
        SCORED_BY = "scored-by"
        # These follow from marks.
        TOTAL = "total"
        OUTCOME = "outcome"
        MARKS = "marks"  # what all of its scorers gave one upload, on one row
        GAP = "gap"  # a scorer's total less their colleagues' mean

    exercise = models.ForeignKey(Exercise, related_name="+", **LOOSE)
    kind = models.CharField(max_length=20, choices=Kind)
    counts = models.JSONField(default=dict)

    class Meta:
        verbose_name_plural = "tallies"
        constraints = [models.UniqueConstraint(fields=["exercise", "kind"], name="one_tally_of_each_kind")]

    def __str__(self) -> str:
        return f"Tally of {self.kind} in exercise {self.exercise_id}"
