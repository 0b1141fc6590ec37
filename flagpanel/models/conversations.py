"""A candidate's conversations with their assistant. The file that held them is never kept."""

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone

from flagpanel.models.candidates import Assignment
from flagpanel.models.staff import User
from grading.conversations import NAMES
from grading.conversations.facts import Exchange, Totals


class Conversation(models.Model):
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="conversations")
    format = models.SlugField(max_length=20, db_index=False)
    title = models.CharField(max_length=100)
    notes = models.JSONField(default=list, blank=True)  # on what the log does not show
    digest = models.SlugField(max_length=64, db_index=False)  # of all that is kept
    began_at = models.DateTimeField(null=True, blank=True)  # by the candidate's computer
    # Worked out once, so that a page costs the same however long the conversation is.
    exchange_count = models.PositiveIntegerField()
    totals_json = models.JSONField()
    reply_lines = models.BinaryField()  # for `facts.first_reply`
    attached_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = [models.F("began_at").asc(nulls_last=True), "pk"]
        constraints = [models.UniqueConstraint(fields=["assignment", "digest"], name="attached_once")]

    def __str__(self) -> str:
        return f"Conversation {self.pk}"

    @property
    def tool(self) -> str:
        return NAMES[self.format]

    @property
    def totals(self) -> Totals:
        return msgspec.convert(self.totals_json, Totals)


class Turn(models.Model):
    """As `grading.conversations.turns.Turn`, with its secrets masked."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns", db_index=False)
    number = models.PositiveIntegerField()  # from 0
    exchange = models.PositiveIntegerField()  # from 1, so that it is the number of the prompt
    is_lead = models.BooleanField(default=False)  # the prompt of its exchange, or else its only turn
    exchange_json = models.JSONField(null=True, blank=True)  # on the lead
    role = models.CharField(max_length=10)
    text = models.TextField(blank=True)
    time = models.DateTimeField(null=True, blank=True)
    tool = models.CharField(max_length=60, blank=True)
    action = models.CharField(max_length=10, blank=True)
    path = models.TextField(blank=True)
    added = models.PositiveIntegerField(default=0)
    removed = models.PositiveIntegerField(default=0)
    output = models.TextField(blank=True)
    failed = models.BooleanField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "number"], name="one_turn_per_number")]
        indexes = [
            models.Index(fields=["conversation", "exchange"], condition=models.Q(is_lead=True), name="leads")
        ]

    def __str__(self) -> str:
        return f"Turn {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("turn", args=[self.conversation_id, self.number])

    @property
    def followed_by(self) -> Exchange:
        return msgspec.convert(self.exchange_json, Exchange)


class Pin(models.Model):
    """A turn that a scorer holds up as evidence for a rubric row, or for a sign that informs one."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="pins")
    author = models.ForeignKey(User, models.PROTECT, related_name="pins")
    row = models.TextField()  # the packet's ids
    sign = models.TextField(blank=True)
    text = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["turn", "author", "row", "sign"], name="pinned_once")]

    def __str__(self) -> str:
        return f"Pin {self.pk}"
