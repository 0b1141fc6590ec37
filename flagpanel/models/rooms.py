"""What lies behind a candidate's link: a booked interview, their git remote, and its history's tests."""

import msgspec
from django.db import models
from django.db.models.fields.files import FieldFile
from django.utils import timezone

from flagpanel.models.candidates import Assignment
from flagpanel.models.changes import Watched
from flagpanel.models.jobs import Job
from flagpanel.models.staff import User
from flagpanel.models.submissions import Submission
from grading.report.red_green import TestRun


class Booking(Watched):
    """When a live interview is to be. It outlasts its cancellation, which calendars must be told of."""

    assignment = models.OneToOneField(Assignment, models.CASCADE, related_name="booking")
    host = models.ForeignKey(User, models.PROTECT, related_name="bookings")
    starts_at = models.DateTimeField()
    place = models.CharField(max_length=500, blank=True)  # the call's address, or a room
    revision = models.PositiveIntegerField(default=0)  # a calendar keeps the highest that it has seen
    created_at = models.DateTimeField(default=timezone.now)
    cancelled_at = models.DateTimeField(null=True, blank=True)

    owner = "assignment__candidate_id"

    def __str__(self) -> str:
        return f"Booking {self.pk}"


class Push(models.Model):
    """A push that was accepted. Each has the whole repository as a git bundle, so the last is the remote."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="pushes")
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, blank=True, related_name="pushes")
    bundle = models.FileField(upload_to="pushes", blank=True)  # only if it made no submission
    branch = models.TextField(blank=True)  # what a clone checks out. It may name them, so staff never see it
    commit = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "pushes"

    def __str__(self) -> str:
        return f"Push {self.pk}"

    @property
    def repository(self) -> FieldFile:
        stored: FieldFile = self.submission.upload if self.submission else self.bundle
        return stored


class Replay(Job):
    """Runs the candidate's tests on the commits that came with a submission, after its verdict."""

    lane = models.CharField(max_length=10, choices=Job.Lane, default=Job.Lane.BULK)
    submission = models.OneToOneField(Submission, models.CASCADE, related_name="replay")
    runs_json = models.JSONField(default=list, blank=True)  # grows while the job is under way
    left_out = models.PositiveIntegerField(default=0)  # commits past the limits
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Replay {self.pk}"

    @property
    def runs(self) -> list[TestRun]:
        return msgspec.convert(self.runs_json, list[TestRun])
