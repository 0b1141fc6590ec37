from django.db import models

from flagpanel.models.candidates import Assignment
from flagpanel.models.scorecards import Scorecard

SPREAD = 3  # totals this many points apart are far apart


class Standing(models.Model):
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
