"""Code and a rubric alone, from the candidate's upload to the feedback."""

from base64 import b64decode
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.urls import reverse

from flagpanel.queries import feedback, results
from grading.authoring import new
from grading.authoring.verify import verify
from grading.packet import load
from tests.support import factories
from tests.support.scoring import score
from tests.support.visitor import Visitor, text_of, zipped

PNG = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
RED_TEST = "import unittest\nclass Form(unittest.TestCase):\n def test_it(self): self.assertEqual(1, 2)\n"


@pytest.fixture
def packet(tmp_path):
    return new(tmp_path / "sign-up", kind="project")


@pytest.fixture
def visitor(packet, interviewer, drain):
    return Visitor(
        factories.cycle(packet.folder, panel=[interviewer], scorers_needed=1, hide_names=True)
    ).start()


def test_red_tests_and_a_missing_file_leave_the_outcome_to_the_scorer(
    visitor, drain, client, manager, interviewer
):
    visitor.upload(zipped({"index.html": "<form></form>", "test_form.py": RED_TEST}))
    drain()
    assignment = visitor.now()
    report = assignment.run.report
    assert report.verdict == "needs-reading"
    assert {check.id for check in report.checks if check.status == "fail"} >= {"has-files", "tests-pass"}
    score(assignment, interviewer, 10)
    [result] = (row := results.row_of(manager, assignment.candidate)).results
    assert [card.outcome for card in result.cards] == ["pass"]
    assert feedback.draft(row).splitlines()[-1].startswith("The panel found your work strong on")
    client.force_login(manager)
    page = text_of(client.get(reverse("submission", args=[assignment.submission_id])))
    assert "No check decides this exercise" in page
    cycle = assignment.exercise.cycle_id
    assert "Ready to decide" in text_of(client.get(reverse("pipeline", args=[cycle])))
    compared = text_of(client.get(reverse("compare-exercise", args=[cycle, assignment.exercise_id])))
    assert ("The spread of scores" in compared, "What the checks found" in compared) == (True, False)


def test_the_practice_check_tells_of_files_and_tests(visitor, drain):
    assert "Check my upload" in visitor.get().text
    visitor.upload(zipped({"index.html": "<form></form>", "test_form.py": RED_TEST}), practice="on")
    drain()
    shown = text_of(visitor.get("practice/"))
    for words in ("We can open your work", "The brief asks for README*", "1 of 1 test failed", "1 != 2"):
        assert words in shown


@pytest.mark.parametrize(
    ("name", "data", "kept"),
    [("Mock-up.PNG", PNG, "picture.png"), ("pasted.txt", b"<!doctype html>", "index.html")],
)
def test_a_lone_picture_or_page_is_work(visitor, name, data, kept):
    receipt = text_of(visitor.upload(data, name))
    assert ("There is nothing more to do" in receipt, kept in receipt) == (True, True)


def test_a_scorer_gets_the_pictures_and_no_other_binary_file(visitor, drain, client, interviewer):
    visitor.upload(zipped({"home.png": PNG, "logo.svg": "<svg/>", "index.html": "<p>", "users.db": PNG}))
    drain()
    client.force_login(interviewer)
    submission = visitor.now().submission_id

    def get(path, query=""):
        return client.get(reverse("file", args=[submission, path]) + query)

    assert '<img class="picture" src="?raw"' in get("home.png").text
    assert (get("home.png", "?raw").content, get("home.png", "?raw")["Content-Type"]) == (PNG, "image/png")
    assert get("logo.svg", "?raw")["Content-Disposition"].startswith("attachment")
    assert [get(path, "?raw").status_code for path in ("index.html", "users.db")] == [404, 404]
    download = ZipFile(BytesIO(client.get(reverse("download", args=[submission])).getvalue()))
    assert sorted(download.namelist()) == ["home.png", "index.html", "left-out.txt", "logo.svg"]


def test_verify_refuses_a_rubric_that_lets_a_check_decide(packet):
    spec = packet.folder / "packet.toml"
    text = spec.read_text().partition("# `flagpanel verify`")[0]
    spec.write_text(text.replace('checks = ["has-files"', 'needs = ["has-files"'))
    assert [(check.id, check.status) for check in verify(load(packet.folder))] == [("people-decide", "fail")]
