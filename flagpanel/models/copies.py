from django.db import models
from django.urls import reverse

from flagpanel.models.jobs import Job
from flagpanel.models.submissions import Submission


class CopyCheck(Job):
    """Compares one submission with its packet's samples and with other people's."""

    submission = models.OneToOneField(Submission, models.CASCADE, related_name="copy_check")
    family = models.SlugField(max_length=120, blank=True, db_index=False)  # the exercise, across cycles
    fingerprints = models.JSONField(default=list)

    class Meta:
        indexes = [models.Index(fields=["family", "submission"], name="copy_check_peers")]

    def __str__(self) -> str:
        return f"Copy check {self.pk}"


class Anchor(models.Model):
    """One of the fingerprints by which a candidate's latest version is found."""

    holder = models.ForeignKey(CopyCheck, models.CASCADE, related_name="anchors")
    family = models.SlugField(max_length=120, db_index=False)  # the holder's: a join would read all of it
    value = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["family", "value"], name="anchor_holders")]

    def __str__(self) -> str:
        return f"Anchor {self.pk}"


class Match(models.Model):
    """A submission that is unusually like an earlier one, or like a sample. Only managers see it."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="matches")
    earlier = models.ForeignKey(
        Submission, models.CASCADE, null=True, blank=True, related_name="later_matches"
    )
    sample = models.SlugField(max_length=100, blank=True, db_index=False)
    share = models.FloatField()
    usual = models.FloatField(null=True, blank=True)  # none while there were too few others to tell
    file_pairs = models.JSONField(default=list)  # of grading.code.copies.FilePair

    class Meta:
        verbose_name_plural = "matches"
        constraints = [models.UniqueConstraint(fields=["submission", "earlier"], name="matched_once")]

    def __str__(self) -> str:
        return f"Match {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("match", args=[self.pk])

    @property
    def sample_title(self) -> str:
        titles = {sample.name: sample.title for sample in self.submission.exercise.spec.samples}
        return titles.get(self.sample, self.sample)
