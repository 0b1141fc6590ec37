from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from flagpanel.models.candidates import Assignment
from flagpanel.models.changes import Watched, WatchedQuerySet
from flagpanel.models.staff import User
from flagpanel.models.submissions import Submission

SPREAD = 3  # totals this many points apart are far apart


class Card(models.Model):
    """One person's marks against a rubric, for a candidate or for a sample."""

    class State(models.TextChoices):
        DRAFT = "draft"
        SUBMITTED = "submitted"
        STEPPED_ASIDE = "stepped-aside"
        SUPERSEDED = "superseded"  # it is for a version that no longer counts

    class Outcome(models.TextChoices):
        PASS = "pass"
        PROCEED = "proceed"  # short of the pass mark, by wording alone
        FAIL = "fail"

    state = models.CharField(max_length=15, choices=State, default=State.DRAFT)
    marks = models.JSONField(default=dict, blank=True)  # points by rubric row id
    misses = models.JSONField(default=list, blank=True)  # the rubric's miss ids
    wording_only = models.BooleanField(null=True, blank=True)
    reason = models.TextField(blank=True)  # for a pass with a zero, or a process miss
    notes = models.TextField(blank=True)
    questions = models.TextField(blank=True)
    # A tab may save if it has seen the latest revision, or wrote it.
    revision = models.PositiveIntegerField(default=0)
    saved_from = models.CharField(max_length=32, blank=True)
    # Fixed on submitting, so that no regrade moves them.
    total = models.PositiveSmallIntegerField(null=True, blank=True)
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    why = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    submitted_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True

    @property
    def is_draft(self) -> bool:
        return self.state == self.State.DRAFT

    @property
    def is_submitted(self) -> bool:
        return self.state == self.State.SUBMITTED


class Scorecards(WatchedQuerySet["Scorecard"]):
    def current(self) -> Self:
        """At most one for each scorer and assignment."""
        return self.exclude(state=Card.State.SUPERSEDED)

    def awaited(self) -> Self:
        """The drafts that an outcome waits for. A tie-break is not one once the other scorers agree."""
        return self.filter(state=Card.State.DRAFT).exclude(
            breaks_tie=True,
            assignment__standing__is_contested=False,
            assignment__standing__cards__gte=models.F("assignment__exercise__scorers_needed"),
        )


class Scorecard(Card, Watched):
    """It exists, empty, from the moment its scorer is asked to score.

    A submitted one is always for the version that counts: when another takes its place, it is superseded.
    """

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="scorecards")
    scorer = models.ForeignKey(User, models.PROTECT, related_name="scorecards")
    # Set by the first save, so that the marks stay with the version they were given for.
    submission = models.ForeignKey(
        Submission, models.CASCADE, null=True, blank=True, related_name="scorecards"
    )
    volunteered = models.BooleanField(default=False)  # so it is never handed to someone else
    breaks_tie = models.BooleanField(default=False)  # asked for because the other scorers differed
    # The total, outcome and reason of each reopening. Not in the audit note, which a blind manager can read.
    reopenings = models.JSONField(default=list, blank=True)

    owner = "assignment__candidate_id"

    objects = Scorecards.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["assignment", "scorer"],
                condition=~models.Q(state=Card.State.SUPERSEDED),
                name="one_current_scorecard_each",
            )
        ]
        indexes = [
            models.Index(fields=["state", "assignment", "scorer"], name="who_is_awaited"),
            models.Index(fields=["scorer", "state", "submitted_at"], name="scored_lately"),
            models.Index(fields=["scorer", "state", "assignment"], name="owed_by"),
        ]

    def __str__(self) -> str:
        return f"Scorecard {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.submission_id or self.assignment.submission_id])


class CalibrationCard(Card):
    """Marks for a packet's sample. It has a table of its own, so no statistic can count it by mistake."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="calibration_cards")
    scorer = models.ForeignKey(User, models.PROTECT, related_name="calibration_cards")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["submission", "scorer"], name="calibrated_once")]

    def __str__(self) -> str:
        return f"Calibration card {self.pk}"


class Standing(Watched):
    """What an assignment's submitted scorecards come to, kept so that lists can filter and sort by it."""

    class Agreement(models.TextChoices):
        """On the outcome. Totals may be far apart whichever it is."""

        AGREED = "agreed"
        DISPUTED = "disputed"
        SETTLED = "settled"  # by a majority, over a dissent

    assignment = models.OneToOneField(Assignment, models.CASCADE, primary_key=True, related_name="standing")
    agreement = models.CharField(max_length=10, choices=Agreement)
    outcome = models.CharField(max_length=10, choices=Scorecard.Outcome, blank=True)  # none while disputed
    cards = models.PositiveSmallIntegerField()
    majority = models.PositiveSmallIntegerField()  # how many of them gave the commonest outcome
    lowest = models.PositiveSmallIntegerField()
    highest = models.PositiveSmallIntegerField()
    sort_total = models.PositiveSmallIntegerField()  # the lowest total that was not outvoted
    is_contested = models.BooleanField()  # disputed, or far apart with no third opinion yet

    owner = "assignment__candidate_id"

    def __str__(self) -> str:
        return f"Standing of assignment {self.pk}"

    @property
    def dissent(self) -> int:
        return self.cards - self.majority

    @property
    def spread(self) -> int:
        return self.highest - self.lowest

    @property
    def is_far_apart(self) -> bool:
        return self.spread >= SPREAD

    @property
    def differences(self) -> str:
        """How the scorers differ, as a sentence. Empty if they do not."""
        totals, outcome = f"totals from {self.lowest} to {self.highest}", self.get_outcome_display()
        if self.agreement == self.Agreement.DISPUTED:
            return f"The scorers disagree on the outcome, with {totals}."
        if self.dissent:
            return f"{outcome}, by {self.majority} to {self.dissent}, with {totals}."
        return f"Every scorer gave {outcome}, but with {totals}." if self.is_far_apart else ""


class Comment(models.Model):
    """A remark on one line of a submission. Candidates never see it."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="comments")
    path = models.TextField()
    line = models.PositiveIntegerField()
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["path", "line", "pk"]

    def __str__(self) -> str:
        return f"Comment {self.pk}"
