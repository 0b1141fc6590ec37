"""Doing what an interviewer's browser does, and uploads to do it on."""

from io import BytesIO
from zipfile import ZipFile

from django.core.files.base import ContentFile
from django.test import Client
from django.urls import reverse

from flagpanel.domain import submissions


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


class Tab:
    """The review page of one submission, as one load of it."""

    def __init__(self, user, submission):
        self.client, self.submission = signed_in(user), submission
        self.page = self.client.get(submission.get_absolute_url())
        form = self.page.context["scorecard_form"]
        self.hidden = {name: form[name].value() for name in ("tab", "revision")}

    def save(self, points=(), **fields):
        rows = (f"row-{row.id}" for row in self.submission.exercise.spec.rubric.rows)
        posted = self.hidden | dict(zip(rows, points, strict=False)) | fields
        url = reverse("save-scorecard", args=[self.submission.pk])
        return self.client.post(url, posted, headers={"HX-Request": "true"})

    def submit(self, points, **fields):
        return self.save(points, **{"then": "stay", **fields})


def upload(assignment, files, name="work.zip"):
    zipped = BytesIO()
    with ZipFile(zipped, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return submissions.receive(assignment, ContentFile(zipped.getvalue(), name))


def unzipped(response):
    with ZipFile(BytesIO(response.getvalue())) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}
