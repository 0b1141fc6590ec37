"""Packets that are being made in the browser."""

from functools import cached_property
from pathlib import PurePosixPath

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone

from flagpanel.models.jobs import Job
from flagpanel.models.packets import PacketVersion, Verification
from flagpanel.models.staff import User
from grading.authoring import parts
from grading.authoring.plan import Plan
from grading.report.checks import Check


class PacketDraft(models.Model):
    """What a manager has dropped and written. It outlives each build, so that it can be mended or changed."""

    plan_json = models.JSONField()
    name = models.SlugField(max_length=100, blank=True)  # its packet's, from the first build
    version = models.ForeignKey(PacketVersion, models.SET_NULL, null=True, blank=True, related_name="+")
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.plan.title or "Untitled"

    def get_absolute_url(self) -> str:
        return reverse("draft-files", args=[self.pk])

    @property
    def as_written(self) -> Plan:
        return msgspec.convert(self.plan_json, Plan)

    @property
    def plan(self) -> Plan:
        """With what the files supply where nothing is written."""
        readmes = {folder: text for source in self.sources.all() for folder, text in source.readmes.items()}
        return parts.with_readme(self.as_written, self.paths, readmes)

    @property
    def paths(self) -> set[PurePosixPath]:
        return {path for source in self.sources.all() for path in source.paths}


class Source(Job):
    """A folder, an archive or a file that was dropped on a draft. Only a link has work left for a worker."""

    draft = models.ForeignKey(PacketDraft, models.CASCADE, related_name="sources")
    name = models.CharField(max_length=100, blank=True)  # at the top of the draft's tree
    archive = models.FileField(upload_to="drafts", blank=True)
    paths_json = models.JSONField(default=list)
    readmes = models.JSONField(default=dict)  # by folder
    link = models.CharField(max_length=500, blank=True)
    commit = models.CharField(max_length=64, blank=True)
    notice = models.TextField(blank=True)  # what was left out, or why nothing was fetched

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name or self.link

    @cached_property
    def paths(self) -> list[PurePosixPath]:
        return list(map(PurePosixPath, self.paths_json))


class Build(Job):
    """The latest try at making a draft's packet. One that passes verification adds the packet."""

    draft = models.OneToOneField(PacketDraft, models.CASCADE, related_name="build")
    by = models.ForeignKey(User, models.CASCADE, related_name="+")
    made_from = models.CharField(max_length=200)  # the fingerprint of the draft when it was asked for
    result = models.CharField(max_length=10, choices=Verification.Result, blank=True)
    checks_json = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Build of draft {self.draft_id}"

    @property
    def checks(self) -> list[Check]:
        return msgspec.convert(self.checks_json, list[Check])
