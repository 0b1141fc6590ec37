from django.db import models
from django.urls import reverse
from django.utils import timezone

from flagpanel.models.cycles import Cycle, Exercise
from flagpanel.models.jobs import Job
from flagpanel.models.packets import PacketVersion, Verification
from flagpanel.models.staff import User
from flagpanel.models.submissions import Run, Submission


class Regrade(models.Model):
    """Many submissions graded again at once. With a `revision` it is a correction, and is previewed first."""

    class State(models.TextChoices):
        PREVIEW = "preview"
        APPLIED = "applied"
        DISCARDED = "discarded"

    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="regrades")
    exercise = models.ForeignKey(Exercise, models.CASCADE, null=True, blank=True, related_name="regrades")
    state = models.CharField(max_length=10, choices=State)
    note = models.TextField(blank=True)
    replaces = models.ForeignKey(PacketVersion, models.PROTECT, null=True, blank=True, related_name="+")
    revision = models.ForeignKey(PacketVersion, models.PROTECT, null=True, blank=True, related_name="+")
    verification = models.ForeignKey(Verification, models.SET_NULL, null=True, blank=True, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        subject = f"“{self.exercise}”" if self.exercise else "every exercise"
        return f"{'Correction' if self.revision_id else 'Regrade'} of {subject}"

    def get_absolute_url(self) -> str:
        return reverse("cycle-regrade", args=[self.cycle_id, self.pk])

    @property
    def is_applied(self) -> bool:
        return self.state == self.State.APPLIED


class Regraded(models.Model):
    """One submission in a regrade, with the runs to compare."""

    regrade = models.ForeignKey(Regrade, models.CASCADE, related_name="entries")
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="+")
    before = models.ForeignKey(Run, models.CASCADE, null=True, blank=True, related_name="+")
    after = models.ForeignKey(Run, models.CASCADE, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.submission} in regrade {self.regrade_id}"


class Preview(Job):
    """What a run would find under a revision that is not applied yet. Scorers never see it."""

    entry = models.OneToOneField(Regraded, models.CASCADE, related_name="preview")
    report_json = models.JSONField(null=True, blank=True)
    verdict = models.CharField(max_length=20, blank=True)
    summary = models.TextField(blank=True)
    causes = models.JSONField(default=list, blank=True)

    def __str__(self) -> str:
        return f"Preview {self.pk}"
