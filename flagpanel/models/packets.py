from typing import Self

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone

from flagpanel import archives
from flagpanel.models.jobs import Job
from grading.packet import Packet
from grading.report.checks import Check


class PacketVersions(models.QuerySet["PacketVersion"]):
    def newest(self) -> Self:
        """One version of each packet. An edit or a correction counts only once a cycle uses it."""
        tentative = models.Q(origin__in=[PacketVersion.Origin.EDITED, PacketVersion.Origin.CORRECTED])
        used = models.Q(exercises__isnull=False) | models.Q(varied_exercises__isnull=False)
        settled = self.filter(~tentative | used).filter(name=models.OuterRef("name"))
        return self.filter(pk=models.Subquery(settled.order_by("-generation", "-pk").values("pk")[:1]))

    def offered(self) -> Self:
        """What a cycle may be given. A variant that was made for one cycle stays with it."""
        taken = PacketVersion.objects.filter(exercises__source__isnull=False).values("name")
        return self.newest().filter(retired_at=None).exclude(name__in=taken)


class PacketVersion(models.Model):
    """One packet, frozen whole. Any change to any of its files makes another version."""

    class Origin(models.TextChoices):
        BUNDLED = "bundled"
        UPLOADED = "uploaded"
        MADE = "made"  # in the browser
        RESEEDED = "reseeded"
        EDITED = "edited"  # its rubric, for one cycle
        CORRECTED = "corrected"  # its answer key

    name = models.SlugField(max_length=100)
    title = models.CharField(max_length=200)
    digest = models.CharField(max_length=64, unique=True)
    archive = models.FileField(upload_to="packets")
    origin = models.CharField(max_length=10, choices=Origin)
    # The latest is on offer. A change to an older version stays in that version's generation.
    generation = models.PositiveIntegerField(default=0)
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True, blank=True)

    objects = PacketVersions.as_manager()

    def __str__(self) -> str:
        return f"{self.name} {self.digest[:7]}"

    def get_absolute_url(self) -> str:
        return reverse("packet", args=[self.pk])

    @property
    def is_retired(self) -> bool:
        return self.retired_at is not None

    @property
    def packet(self) -> Packet:
        return archives.frozen_packet(self.digest, self.archive.name)


class Verification(Job):
    class Result(models.TextChoices):
        HOLDS = "holds"
        BROKEN = "broken"
        ERROR = "error"  # ours, not the packet's

    version = models.ForeignKey(PacketVersion, models.CASCADE, related_name="verifications")
    result = models.CharField(max_length=10, choices=Result, blank=True)
    checks_json = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Verification of {self.version}"

    @property
    def checks(self) -> list[Check]:
        return msgspec.convert(self.checks_json, list[Check])
