from datetime import timedelta

from django.db import models
from django.utils import timezone

from flagpanel.models.candidates import Assignment
from flagpanel.models.staff import User


class Nudge(models.Model):
    """Something that waited for a member of staff when a digest was made. No later digest repeats it."""

    class Kind(models.TextChoices):
        """Each is also a field of `NudgeSettings`."""

        NEW_WORK = "new_work"
        OVERDUE = "overdue"
        DISPUTE = "dispute"
        READY = "ready"

    user = models.ForeignKey(User, models.CASCADE, related_name="nudges")
    kind = models.CharField(max_length=10, choices=Kind)
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="nudges")
    # The id of the scorecard that is owed, or else of the version that counts. Another one is news again.
    occasion = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "kind", "assignment", "occasion"], name="nudged_once")
        ]

    def __str__(self) -> str:
        return f"Nudge {self.pk}"


class NudgeSettings(models.Model):
    """What one person is told, where and how often. Someone with no row has the defaults."""

    class Pace(models.TextChoices):
        HOURLY = "hourly", "At most once an hour"
        DAILY = "daily", "At most once a day"

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="nudge_settings")
    new_work = models.BooleanField(default=True)
    overdue = models.BooleanField(default=True)
    dispute = models.BooleanField(default=True)
    ready = models.BooleanField(default=True)
    own_panels_only = models.BooleanField(default=False)
    by_mail = models.BooleanField(default=True)
    in_slack = models.BooleanField(default=True)
    slack_member = models.CharField(max_length=30, blank=True)
    pace = models.CharField(max_length=10, choices=Pace, default=Pace.HOURLY)
    last_digest_at = models.DateTimeField(null=True, blank=True)
    skips_backlog = models.BooleanField(default=False)  # what waited before the upgrade is no news

    class Meta:
        verbose_name_plural = "nudge settings"

    def __str__(self) -> str:
        return f"Nudge settings of {self.user}"

    @property
    def is_due(self) -> bool:
        pause = timedelta(days=1) if self.pace == self.Pace.DAILY else timedelta(hours=1)
        return self.last_digest_at is None or self.last_digest_at + pause <= timezone.now()
