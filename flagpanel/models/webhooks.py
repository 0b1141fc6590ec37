from typing import Self
from urllib.parse import urlsplit
from uuid import uuid4

from django.db import models
from django.urls import reverse
from django.utils import timezone

from flagpanel.models.candidates import Candidate
from flagpanel.models.jobs import Job
from flagpanel.models.staff import User


class Event(models.TextChoices):
    SUBMITTED = "assignment.submitted", "Submitted"
    GRADED = "assignment.graded", "Graded"
    SCORED = "assignment.scored", "Scored"
    DECIDED = "candidate.decided", "Decided"
    TEST = "webhook.test", "Test"
    DIGEST = "digest", "Digest"


class Webhook(models.Model):
    """An address that flagpanel posts to: a program that gets events, or a Slack channel that gets nudges."""

    class Kind(models.TextChoices):
        EVENTS = "events"
        SLACK = "slack"

    kind = models.CharField(max_length=10, choices=Kind, default=Kind.EVENTS)
    url = models.CharField(max_length=2000)
    events = models.JSONField(default=list, blank=True)
    # It is told nothing that this manager may not see.
    owner = models.ForeignKey(User, models.PROTECT, related_name="webhooks")
    secret = models.CharField(max_length=64, blank=True)
    old_secret = models.CharField(max_length=64, blank=True)
    old_secret_until = models.DateTimeField(null=True, blank=True)
    why_off = models.CharField(max_length=300, blank=True)  # empty while it is switched on
    timed_out_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        # Never the whole address: its path may be a secret, as Slack's is.
        return "Slack" if self.is_slack else urlsplit(self.url).netloc

    def get_absolute_url(self) -> str:
        return reverse("webhook", args=[self.pk])

    @property
    def is_slack(self) -> bool:
        return self.kind == self.Kind.SLACK

    @property
    def event_labels(self) -> list[str]:
        return [Event(each).label for each in self.events]

    @property
    def secrets(self) -> list[str]:
        """Those that sign a message now. The old one does for a while, so the receiver can change over."""
        overlaps = self.old_secret_until and self.old_secret_until > timezone.now()
        return [self.secret, self.old_secret] if overlaps else [self.secret]


class Deliveries(models.QuerySet["Delivery"]):
    def undelivered(self) -> Self:
        """Those that were given up, or that wait for another try. A test is tried only once."""
        return self.exclude(problem="").exclude(event=Event.TEST)


class Delivery(Job):
    """One message for one webhook. The rows are also its log."""

    class Result(models.TextChoices):
        DELIVERED = "delivered"
        FAILED = "failed"

    lane = models.CharField(max_length=10, choices=Job.Lane, default=Job.Lane.WEBHOOKS)
    # With a constraint, removing a webhook could fail the upload that was just then writing to it.
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_constraint=False)
    message_id = models.UUIDField(default=uuid4)  # the same in every try
    event = models.CharField(max_length=30, choices=Event)
    candidate = models.ForeignKey(Candidate, models.CASCADE, null=True, blank=True, related_name="deliveries")
    data = models.JSONField(default=dict, blank=True)
    result = models.CharField(max_length=10, choices=Result, blank=True)
    problem = models.TextField(blank=True)  # in our words: a receiver's could hold anything

    objects = Deliveries.as_manager()

    class Meta:
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"Delivery {self.pk}"
