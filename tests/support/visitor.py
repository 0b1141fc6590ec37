"""A candidate at their link, with no cookies and no sign-in."""

from html import unescape
from io import BytesIO
from zipfile import ZipFile

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils.html import strip_tags

from flagpanel.domain import links, submissions
from flagpanel.queries import receipts
from tests.support import factories


class Visitor:
    def __init__(self, cycle, **about):
        self.assignment = factories.assignment(cycle, **about)
        self.candidate = self.assignment.candidate
        self.home = links.issue(self.candidate, by=None)
        self.exercise = f"{self.home}{self.assignment.pk}/"

    def get(self, page="", **options):
        return Client().get(self.exercise + page, follow=True, **options)

    def post(self, page, **fields):
        return post(self.exercise + page, **fields)

    def start(self, **fields):
        self.post("", acknowledged="on", **fields)
        return self

    def upload(self, data, name="work.zip", **fields):
        return self.post("upload/", file=SimpleUploadedFile(name, data), **fields)

    def upload_sample(self, name, **fields):
        return self.upload(submissions.sample_upload(self.assignment.exercise, name).read(), **fields)

    def type(self, text):
        return self.post("draft/", text=text, revision=receipts.draft_of(self.assignment).revision)

    def submit(self, text=factories.REVIEW):
        return self.post("review/", text=text, revision=receipts.draft_of(self.assignment).revision)

    def now(self):
        self.assignment.refresh_from_db()
        return self.assignment

    def versions(self):
        return list(self.assignment.submissions.filter(purpose="answer").order_by("number"))


def post(path, **fields):
    return Client(enforce_csrf_checks=True).post(path, fields, follow=True)


def text_of(response):
    return " ".join(unescape(strip_tags(response.text.replace("<", " <"))).split())


def zipped(files):
    with ZipFile(archive := BytesIO(), "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()
