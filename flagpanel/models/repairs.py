from functools import cached_property

import msgspec
from django.db import models

from flagpanel.models.jobs import Job
from flagpanel.models.submissions import Run
from grading.report import Report
from grading.report.repair import Extent
from grading.text import counted


class RepairSearch(Job):
    """The search for a small repair of a finished run. It has a row of its own, as a run is never edited."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="repair_search")
    report_json = models.JSONField(null=True, blank=True)  # the run's report, with its repair
    problem = models.TextField(blank=True)  # a failure of ours
    # Copied out of that report, so that lists need not load it.
    extent = models.CharField(max_length=20, blank=True)
    changed_lines = models.PositiveIntegerField(default=0)

    class Meta:
        verbose_name_plural = "repair searches"

    def __str__(self) -> str:
        return f"Repair search {self.pk}"

    @cached_property
    def report(self) -> Report | None:
        return msgspec.convert(self.report_json, Report | None)

    @property
    def finding(self) -> str:
        """A few words for a list. Empty unless a search ran to its end."""
        lines = "One line" if self.changed_lines == 1 else counted(self.changed_lines, "line")
        words: dict[str, str] = {
            Extent.WHOLE: f"{lines} from correct",
            Extent.PART: "A small repair mends part of it",
            Extent.NONE: "No small repair found",
        }
        return words.get(self.extent, "")
