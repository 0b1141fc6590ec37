from django.db import models

from flagpanel.models.candidates import Candidate
from flagpanel.models.jobs import Job
from flagpanel.models.staff import User


class Mail(Job):
    """An email to a candidate or to staff. Its text is written as it is sent, so no link is ever stored."""

    class Result(models.TextChoices):
        SENT = "sent"
        FAILED = "failed"
        CANCELLED = "cancelled"

    lane = models.CharField(max_length=10, choices=Job.Lane, default=Job.Lane.MAIL)
    kind = models.SlugField()  # its template in templates/mail/
    context = models.JSONField(default=dict, blank=True)
    candidate = models.ForeignKey(Candidate, models.CASCADE, null=True, blank=True, related_name="mails")
    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="mails")
    result = models.CharField(max_length=10, choices=Result, blank=True)
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Mail {self.pk}"

    @property
    def recipient(self) -> Candidate | User:
        recipient = self.candidate or self.user
        assert recipient
        return recipient
