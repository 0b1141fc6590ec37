from django.db import models
from django.utils import timezone


class Job(models.Model):
    """Something for a worker to do. Its state is in this row; Redis only wakes the workers."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        FINISHED = "finished"

    class Lane(models.TextChoices):
        """In the order that workers serve them."""

        FRESH = "fresh", "New submissions"
        CHORES = "chores", "Packet checks and samples"
        PRACTICE = "practice", "Practice checks"
        BULK = "bulk", "Regrades"
        REPAIRS = "repairs", "Searches for a repair"
        MAIL = "mail", "Emails"  # has a worker of its own
        WEBHOOKS = "webhooks", "Webhooks"  # likewise

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    lane = models.CharField(max_length=10, choices=Lane, default=Lane.CHORES)
    tries = models.PositiveSmallIntegerField(default=0)
    lease_until = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True

    @property
    def is_finished(self) -> bool:
        return self.state == self.State.FINISHED
