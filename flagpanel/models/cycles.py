from datetime import timedelta
from zoneinfo import ZoneInfo

from django.db import models
from django.urls import reverse
from django.utils import timezone

from flagpanel.models.changes import WatchedForAll
from flagpanel.models.packets import PacketVersion, Verification
from flagpanel.models.staff import User
from grading.packet import Packet
from grading.packet.spec import Spec


class Cycle(WatchedForAll):
    class State(models.TextChoices):
        DRAFT = "draft"
        OPENING = "opening"  # its packets are being verified
        OPEN = "open"
        CLOSED = "closed"

    class RetentionFrom(models.TextChoices):
        ACTIVITY = "activity"  # each candidate's decision or last activity
        CLOSE = "close"  # only in cycles that are older than the other rule

    name = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    panel = models.ManyToManyField(User, related_name="cycles", blank=True)
    hide_names = models.BooleanField(default=False)
    time_zone = models.CharField(max_length=64, default="UTC")
    deadline = models.DateTimeField(null=True, blank=True)
    deadline_days = models.PositiveSmallIntegerField(null=True, blank=True)  # in place of one date for all
    retention_days = models.PositiveSmallIntegerField(default=180)
    retention_from = models.CharField(max_length=10, choices=RetentionFrom, default=RetentionFrom.ACTIVITY)
    why_not_opened = models.TextField(blank=True)  # why the last try to open it came back to draft
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    opened_at = models.DateTimeField(null=True, blank=True)
    closed_at = models.DateTimeField(null=True, blank=True)

    owner = "pk"
    in_no_summary = {"name", "hide_names", "retention_days", "retention_from", "why_not_opened"}

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("cycle", args=[self.pk])

    @property
    def is_draft(self) -> bool:
        return self.state == self.State.DRAFT

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def time_allowed(self) -> timedelta | None:
        return timedelta(days=self.deadline_days) if self.deadline_days else None

    @property
    def keeps_until_closed(self) -> bool:
        return self.retention_from == self.RetentionFrom.CLOSE


class Exercise(WatchedForAll):
    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="exercises")
    version = models.ForeignKey(PacketVersion, models.PROTECT, related_name="exercises")
    # A packet whose answers are public gives way to a fresh variant before any candidate can see it.
    wants_variant = models.BooleanField(default=False)
    source = models.ForeignKey(  # the version that gave way
        PacketVersion, models.PROTECT, null=True, blank=True, related_name="varied_exercises"
    )
    step = models.PositiveSmallIntegerField(default=1)  # a later one is given when a manager advances someone
    edition = models.PositiveSmallIntegerField(default=1)  # tells apart those of one title in a cycle
    replaced_at = models.DateTimeField(null=True, blank=True)  # only those who had begun it still have it
    # Whoever has this one is not given that one. Either that one replaced this, or this is its variant for
    # those who had it in another cycle.
    stands_in_for = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="stand_ins"
    )
    scorers_needed = models.PositiveSmallIntegerField(default=2)
    points_note = models.TextField(blank=True)  # why the rubric differs from the packet's last use
    # The proof that the cycle opened on, or is waiting for.
    verification = models.ForeignKey(Verification, models.SET_NULL, null=True, blank=True, related_name="+")

    owner = "cycle_id"
    in_no_summary = {"points_note", "verification", "replaced_at"}

    class Meta:
        ordering = ["step", "pk"]

    def __str__(self) -> str:
        return self.version.title + (f" (edition {self.edition})" if self.edition > 1 else "")

    @property
    def is_retired(self) -> bool:
        """The demo goes on with the bundled packets, whatever the team does with them."""
        is_demos = self.version.origin == PacketVersion.Origin.BUNDLED and self.cycle.is_demo
        return self.version.is_retired and not is_demos

    @property
    def is_offered(self) -> bool:
        """Whether it is given to whoever reaches its step."""
        return not (self.is_retired or self.replaced_at or self.stands_in_for_id)

    @property
    def packet(self) -> Packet:
        return self.version.packet

    @property
    def spec(self) -> Spec:
        return self.packet.spec
