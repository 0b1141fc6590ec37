import re

import pytest
from django.core.files.base import ContentFile

from flagpanel.domain import submissions
from tests.grading.uploads import contents, repository
from tests.support import factories
from tests.support.visitor import text_of, zipped

README = """\
# Gate

It is crash-safe. <script>alert(1)</script>

test_limit failed with a 200, because the brief allows only two. I added the cap and it passed.

Nothing tests a full disk.

Erst rot, dann grün.
"""
TESTS = """\
import unittest

class Gate(unittest.TestCase):
    def test_limit(self):
        assert 1 + 1 == 2
"""


@pytest.fixture
def graded(client, manager, drain):
    def graded(packet, files=None, **upload):
        assignment = factories.assignment(factories.cycle(packet, panel=[manager]))
        if files:
            submission = submissions.receive(assignment, ContentFile(zipped(files), "work.zip"))
        else:
            submission = factories.submission(assignment, **upload)
        drain()
        client.force_login(manager)
        return submission

    return graded


def test_a_review_is_shown_with_its_decision_length_and_files(client, graded):
    page = client.get(graded("flag-review", sample="other-words").get_absolute_url())
    assert "Decision Rejects the patch or asks for changes." in text_of(page)
    assert "of at most 400" in text_of(page)
    assert "assignmentStore.js Described, not named" in text_of(page)
    assert re.search(r'<mark class="row-1">[^<]*pinned', page.text)


@pytest.mark.parametrize("sample", ["excellent", "trusts-green", "rewrite"])
def test_every_link_to_a_passage_lands_on_one(client, graded, sample):
    html = client.get(graded("flag-review", sample=sample).get_absolute_url()).text
    links, anchors = re.findall('href="#(passage-.*?)"', html), re.findall('id="(passage-.*?)"', html)
    assert links
    assert set(links) <= set(anchors)
    assert len(anchors) == len(set(anchors))


def test_a_search_of_prose_gets_no_tick_and_no_cross(client, graded):
    page = client.get(graded("flag-review", sample="kill-switch-only").get_absolute_url())
    shown = text_of(page)
    assert "Passage found Says that a killed flag must stay off" in shown
    assert "Not found No passage was found on what happens to a user with no stored row." in shown
    assert "Doubtful passage Stored assignments come up, but seem to be set aside." in shown
    assert "The kill switch: passage found" in shown
    assert set(re.findall(r'"badge (?:good|bad)">([^<]*)', page.text)) <= {"Pass", "Within the word cap"}
    assert page.text.count('"badge good">Pass') == 1  # the count of words


def test_a_claim_stands_beside_the_restart_that_contradicts_it(client, graded):
    page = client.get(graded("retry-gate", sample="memory-only").get_absolute_url())
    claim = "State survives a restart We saw otherwise .* the count is persistent.* README.md:8"
    assert re.search(
        f"{claim} Our check: The count does not survive a restart: .* Show the requests", text_of(page)
    )
    assert re.search("GET /retry.key=used_twice gave .* Tests notice lost state", text_of(page))
    assert not re.search(r"restart-keeps|tests-catch|\{\w+\}", text_of(page))
    assert 'id="requests-restart-keeps-count"' in page.text
    assert '<th scope="col"><a href="#fault-amnesia">' in page.text


def test_a_review_cannot_put_markup_on_the_page(client, graded):
    text = 'Reject "><script>alert(1)</script> flags.js ![x](https://example.com/x.png)'
    html = client.get(graded("flag-review", text=text).get_absolute_url()).text
    assert "&lt;script&gt;alert(1)" in html
    assert "<script>alert" not in html
    assert 'src="https://example.com' not in html


def test_the_narration_is_shown_with_its_test_and_staff_can_point_elsewhere(client, graded, drain):
    submission = graded("retry-gate", {"README.md": README, "test_gate.py": TESTS})
    page = client.get(submission.get_absolute_url())
    shown = text_of(page).partition("In their own words")[2]
    assert re.search("From red to green test_limit failed .* Passes test_limit .*test_gate.py:4", shown)
    assert "What the tests miss Nothing tests a full disk." in shown
    assert re.search("Crash safety No test shows it It is crash-safe.* withdraw the claim", text_of(page))
    assert "<script>alert" not in page.text

    client.post(f"{submission.get_absolute_url()}setup/", {"narration": "README.md:9-9"})
    drain()
    shown = text_of(client.get(submission.get_absolute_url()))
    assert "From red to green Erst rot, dann grün. README.md:9 chosen by staff" in shown


def test_commits_are_listed_in_order_as_context(client, graded, tmp_path):
    commits = ("Add a <b>red</b> test", {"test_gate.py": TESTS}), ("Turn it green", {"README.md": README})
    submission = graded("retry-gate", contents(repository(tmp_path, *commits)))
    shown = text_of(client.get(submission.get_absolute_url()))
    assert re.search("2 commits came along .* Add a <b>red</b> test .* Turn it green", shown)
