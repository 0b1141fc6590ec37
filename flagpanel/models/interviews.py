from datetime import timedelta

from django.db import models
from django.urls import reverse
from django.utils import timezone

from flagpanel.models.candidates import Assignment
from flagpanel.models.changes import Watched
from flagpanel.models.staff import User


class Interview(Watched):
    """The live hour. Everyone on the call shares the clock; each keeps their own observations."""

    assignment = models.OneToOneField(Assignment, models.CASCADE, related_name="interview")
    interviewers = models.ManyToManyField(User, related_name="interviews")
    banked = models.DurationField(default=timedelta)  # on the clock when it last stopped
    running_since = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)
    concluded_at = models.DateTimeField(null=True, blank=True)  # first sent for scoring

    owner = "assignment__candidate_id"

    def __str__(self) -> str:
        return f"Interview {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("interview", args=[self.assignment_id])

    @property
    def clock_state(self) -> str:
        return "ended" if self.ended_at else "running" if self.running_since else "paused"

    def elapsed(self) -> timedelta:
        running = timezone.now() - self.running_since if self.running_since else timedelta()
        return self.banked + running


class Observation(models.Model):
    """A sign or a note, at a time on the interview's clock."""

    interview = models.ForeignKey(Interview, models.CASCADE, related_name="observations")
    author = models.ForeignKey(User, models.PROTECT, related_name="observations")
    at = models.DurationField()
    made_at = models.DateTimeField(null=True, blank=True)  # by the wall clock, if it was recorded
    sign = models.TextField(blank=True)  # the packet's sign id
    text = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Observation {self.pk}"


class Snapshot(models.Model):
    """Where on the interview's clock an upload was taken."""

    interview = models.ForeignKey(Interview, models.CASCADE, related_name="snapshots")
    submission = models.OneToOneField("Submission", models.CASCADE, related_name="+")
    at = models.DurationField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Snapshot {self.pk}"
