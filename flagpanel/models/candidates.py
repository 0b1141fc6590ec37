from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from django.db import models
from django.utils import timezone
from django.utils.crypto import get_random_string

from flagpanel.models.changes import Watched
from flagpanel.models.cycles import Cycle, Exercise
from flagpanel.models.staff import User

# "Due 23:59" includes that minute, and nobody's watch is exact.
GRACE = timedelta(minutes=2)
DEMO_LINK_LIFE = timedelta(days=1)  # whoever has one can run code here


def new_alias() -> str:
    # No vowels, so that it spells nothing, and no characters that look alike.
    return f"Candidate {get_random_string(5, 'BCDFGHJKMNPQRSTVWXZ23456789')}"


def extended(moment: datetime, extra: timedelta, zone: ZoneInfo) -> datetime:
    """Whole days keep the time on the wall across a clock change; the rest is time that passes."""
    days = timedelta(days=extra.days)
    return (moment.astimezone(zone) + days if days else moment).astimezone(UTC) + (extra - days)


class Candidate(Watched):
    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="candidates")
    name = models.CharField(max_length=200)
    email = models.EmailField(blank=True, db_index=True)  # how they are recognised in another cycle
    alias = models.CharField(max_length=20, default=new_alias)
    external_id = models.CharField(max_length=200, blank=True)  # in the program that invited them
    time_zone = models.CharField(max_length=64, blank=True)
    step = models.PositiveSmallIntegerField(default=1)  # the one that they have reached
    created_at = models.DateTimeField(default=timezone.now)
    invited_at = models.DateTimeField(null=True, blank=True)  # first emailed, or given a link
    invited_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    reminded_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)  # until they are given a link again
    withdrawn_at = models.DateTimeField(null=True, blank=True)

    owner = "pk"

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["cycle", "email"], condition=~models.Q(email=""), name="one_candidate_per_email"
            ),
            models.UniqueConstraint(
                fields=["cycle", "external_id"],
                condition=~models.Q(external_id=""),
                name="one_candidate_per_id",
            ),
        ]

    def __str__(self) -> str:
        # Never the name: whatever prints a candidate by accident must not give them away.
        return self.alias

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone) if self.time_zone else self.cycle.zone

    @property
    def has_time_left(self) -> bool:
        """Whether any exercise of theirs is still on and short of its deadline."""
        now = timezone.now()
        on = [each for each in self.assignments.all() if not each.is_called_off]
        return any(each.deadline is None or now <= each.deadline for each in on)

    @property
    def contact(self) -> User | None:
        """Whom they write to with a question."""
        return self.invited_by if self.invited_by and self.invited_by.is_active else None


class Link(models.Model):
    """A candidate's private link. Only its hash is kept, so each email carries a new one, and all work."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="links")
    token_hash = models.CharField(max_length=64, unique=True)
    # An interviewer may make and see a link to a live interview, so that link opens nothing else.
    room = models.ForeignKey("Assignment", models.CASCADE, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Link for {self.candidate}"

    @property
    def is_expired(self) -> bool:
        """Only the demo's links expire."""
        return self.candidate.cycle.is_demo and self.created_at < timezone.now() - DEMO_LINK_LIFE


class Assignment(Watched):
    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="assignments")
    exercise = models.ForeignKey(Exercise, models.CASCADE, related_name="assignments")
    given_at = models.DateTimeField(null=True, blank=True)  # when they could first open it
    own_deadline = models.DateTimeField(null=True, blank=True)  # fixed then, from the cycle's `deadline_days`
    acknowledged_at = models.DateTimeField(null=True, blank=True)  # the data rule
    started_at = models.DateTimeField(null=True, blank=True)
    time_box_extra = models.DurationField(default=timedelta)
    deadline_extra = models.DurationField(default=timedelta)
    awaits_choice = models.BooleanField(default=False)  # a newer version is kept but does not count
    # The version that counts, and the run whose report is shown for it.
    submission = models.OneToOneField("Submission", models.SET_NULL, null=True, blank=True, related_name="+")
    run = models.OneToOneField("Run", models.SET_NULL, null=True, blank=True, related_name="+")

    owner = "candidate_id"

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["candidate", "exercise"], name="assigned_once")]

    def __str__(self) -> str:
        return f"{self.exercise} for {self.candidate}"

    @property
    def time_box(self) -> timedelta:
        return timedelta(minutes=self.exercise.spec.minutes) + self.time_box_extra

    @property
    def deadline(self) -> datetime | None:
        cycle = self.exercise.cycle
        agreed = self.own_deadline or cycle.deadline
        return agreed and extended(agreed, self.deadline_extra, cycle.zone)

    @property
    def due_at(self) -> datetime | None:
        """The end of the time box or the deadline, whichever comes first."""
        if not self.started_at:
            return self.deadline
        agreed_end = self.started_at + (self.time_box - self.time_box_extra)
        end = extended(agreed_end, self.time_box_extra, self.exercise.cycle.zone)
        return min(end, self.deadline or end)

    def is_late(self, moment: datetime) -> bool:
        due_at = self.due_at
        return due_at is not None and moment > due_at + GRACE

    @property
    def is_overdue(self) -> bool:
        return self.is_late(timezone.now())

    @property
    def is_on_the_clock(self) -> bool:
        """They can still replace their work without being late."""
        is_running = self.started_at is not None and not self.is_overdue
        return is_running and not self.candidate.withdrawn_at and not self.has_scored_interview

    @property
    def is_booked(self) -> bool:
        return hasattr(self, "booking") and not self.booking.cancelled_at

    @property
    def is_live(self) -> bool:
        """Its clock is the interviewer's. A take-home that has begun goes on until they start theirs."""
        return hasattr(self, "interview") or (not self.started_at and self.is_booked)

    @property
    def has_begun(self) -> bool:
        """They may have the brief and the handout: a clock has started, and they know the data rule."""
        return bool(self.started_at or (self.acknowledged_at and hasattr(self, "interview")))

    @property
    def has_scored_interview(self) -> bool:
        """From then on, only staff can change the work."""
        if not hasattr(self, "interview"):
            return False
        return bool(self.interview.concluded_at) or self.scorecards.exclude(submitted_at=None).exists()

    @property
    def is_called_off(self) -> bool:
        """Its packet was retired before they began."""
        return self.exercise.is_retired and not (self.started_at or self.submission_id)

    @property
    def is_awaited(self) -> bool:
        return not (self.submission_id or self.is_overdue or self.is_called_off or self.is_live)


class Draft(models.Model):
    """What the review editor holds."""

    assignment = models.OneToOneField(Assignment, models.CASCADE, related_name="draft")
    text = models.TextField(blank=True)
    revision = models.PositiveIntegerField(default=0)
    saved_from = models.CharField(max_length=32, blank=True)  # which save of which tab wrote it
    saved_at = models.DateTimeField(default=timezone.now)
    pending = models.BooleanField(default=False, db_index=True)  # not submitted since it was saved

    def __str__(self) -> str:
        return f"Draft of {self.assignment}"


class UploadTry(models.Model):
    """Counted against the rate limits. A refused upload counts too, as opening it was work."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="upload_tries")
    purpose = models.CharField(max_length=10)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Upload try {self.pk}"
