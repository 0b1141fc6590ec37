import tomllib
from pathlib import Path

import pytest

from grading.report.checks import Check, Status
from tests.grading.stages.writing.conftest import GATE


def wordings(name):
    table = tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    return [
        (check_id, status, text)
        for check_id, by_status in table.items()
        for status, texts in by_status.items()
        for text in texts
    ]


@pytest.mark.parametrize(("check_id", "status", "text"), wordings("reviews.toml"))
def test_a_review_in_other_words(review, check_id, status, text):
    assert review(text).check(check_id).status == status


@pytest.mark.parametrize(("check_id", "status", "text"), wordings("readmes.toml"))
def test_a_readme_in_other_words(readme, check_id, status, text):
    assert readme(text).check(check_id).status == status


@pytest.mark.parametrize(("title", "label", "text"), wordings("claims.toml"))
def test_a_claim_in_other_words(readme, title, label, text):
    ids = ["tests-pass", "tests-use-real-code", *(script.id for script in GATE.spec.service.checks)]
    report = readme(text, checks=[Check(each, Status.PASS, "It held.") for each in ids])
    assert (title in [claim.title for claim in report.writing.account.claims]) is (label == "made")
