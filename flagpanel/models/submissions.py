from functools import cached_property

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify

from flagpanel.models.candidates import Assignment, Candidate
from flagpanel.models.cycles import Exercise
from flagpanel.models.jobs import Job
from flagpanel.models.packets import PacketVersion
from flagpanel.models.staff import User
from grading.code.setup import Setup
from grading.intake.received import HistorySearch
from grading.report import Report, Verdict


class Submission(models.Model):
    """One upload. It is added, never edited."""

    class Purpose(models.TextChoices):
        ANSWER = "answer"
        PRACTICE = "practice"
        SNAPSHOT = "snapshot"  # taken during a live interview
        SAMPLE = "sample"  # a packet's own, for calibration; with no assignment it is in no statistic

    exercise = models.ForeignKey(Exercise, models.CASCADE, related_name="submissions")
    assignment = models.ForeignKey(
        Assignment, models.CASCADE, null=True, blank=True, related_name="submissions"
    )
    purpose = models.CharField(max_length=10, choices=Purpose, default=Purpose.ANSWER)
    number = models.PositiveIntegerField(default=1)
    upload = models.FileField(upload_to="uploads")  # the bytes as received
    upload_name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    files = models.FileField(upload_to="submissions")  # a zip of what intake kept
    notices = models.JSONField(default=list, blank=True)
    history = models.JSONField(default=list, blank=True)
    history_search_json = models.JSONField(null=True, blank=True)  # none for uploads from before the search
    late = models.BooleanField(default=False)
    from_draft = models.BooleanField(default=False)  # what the editor held when time ran out
    uploaded_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["assignment", "purpose", "number"], name="one_upload_per_number")
        ]

    def __str__(self) -> str:
        return f"Submission {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])

    @property
    def candidate(self) -> Candidate | None:
        return self.assignment.candidate if self.assignment else None

    @property
    def is_blank(self) -> bool:
        """It stands for a live interview from which no work was saved. Intake takes no empty upload."""
        return self.size == 0

    @property
    def history_search(self) -> HistorySearch:
        """What the search for secrets found in the git history that came with the upload."""
        if self.history_search_json is None:
            has_history = self.history or any(".git" in notice for notice in self.notices)
            return HistorySearch(is_whole=not has_history)
        return msgspec.convert(self.history_search_json, HistorySearch)

    def latest_run(self) -> "Run":
        return self.runs.latest("pk")

    def shown_run(self) -> "Run | None":
        """The newest report, except that a failure of ours never replaces a good one."""
        finished = self.runs.filter(state=Job.State.FINISHED).order_by("-pk")
        return finished.exclude(verdict=Verdict.ERROR).first() or finished.first()


class Run(Job):
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="runs")
    version = models.ForeignKey(PacketVersion, models.PROTECT, related_name="runs")
    setup_json = models.JSONField(default=dict, blank=True)
    report_json = models.JSONField(null=True, blank=True)  # grows while the run is under way
    # Copied out of the finished report, so that lists need not load it.
    verdict = models.CharField(max_length=20, blank=True, db_index=True)
    summary = models.TextField(blank=True)
    causes = models.JSONField(default=list, blank=True)
    failed_checks = models.JSONField(default=list, blank=True)
    total_tests = models.PositiveIntegerField(null=True, blank=True)  # hidden ones, if they gave the verdict
    failed_tests = models.JSONField(default=list, blank=True)  # their positions in the packet's list, as text

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @cached_property
    def report(self) -> Report | None:
        return msgspec.convert(self.report_json, Report | None)

    @property
    def passed_tests(self) -> int | None:
        return None if self.total_tests is None else self.total_tests - len(self.failed_tests)

    @property
    def setup(self) -> Setup:
        return msgspec.convert(self.setup_json, Setup)

    @property
    def is_being_searched(self) -> bool:
        """Whether the search for a repair, which follows the verdict, has yet to end."""
        return hasattr(self, "repair_search") and not self.repair_search.is_finished

    @property
    def report_with_repair(self) -> Report | None:
        """For staff alone. Until a search has ended, it is the report as it was graded."""
        return (hasattr(self, "repair_search") and self.repair_search.report) or self.report

    @property
    def progress(self) -> str:
        """Changes whenever there is something new to show."""
        checks, step = (len(self.report.checks), slugify(self.report.step)) if self.report else (0, "")
        return f"{self.pk}-{self.state}-{checks}-{'searching' if self.is_being_searched else step}"


class Fetch(Job):
    """A repository's link, pinned when it was sent, which is `created_at`. It becomes a submission.

    The link names its owner, so it is kept here, out of the scorers' sight.
    """

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="fetches")
    purpose = models.CharField(max_length=10, choices=Submission.Purpose, default=Submission.Purpose.ANSWER)
    by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    link = models.TextField()
    commit = models.CharField(max_length=64)
    path = models.TextField(blank=True)  # the folder or file that the link leads to
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, blank=True, related_name="fetches")
    problem = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "fetches"

    def __str__(self) -> str:
        return f"Fetch {self.pk}"
