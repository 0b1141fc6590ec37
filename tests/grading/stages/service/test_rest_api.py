"""An ordinary REST take-home, with sessions, pages, expiry and a background job."""

from pathlib import Path

import pytest

from grading.authoring.verify import verify
from grading.packet import load
from grading.packet.service import Step
from grading.report.checks import Status
from grading.stages.service.client import Reply
from grading.stages.service.labels import Keys
from grading.stages.service.steps import Defaults, Scope
from tests.grading.stages.service.gates import failed, grade, having

BOOKMARKS = load(Path(__file__).with_name("bookmarks"))
CORRECT = (BOOKMARKS.sample_folder("correct") / "server.py").read_text()
# By the check that must fail: the text to replace, its replacement, and what the report then says.
SLIPS = {
    "signs-in": ("del sessions[cookie]", "pass", "GET /bookmarks (Cookie: {old}) gave 200"),
    "created": ("8000/bookmarks/{key}", "8000/bookmarks/{key}0", "with Location: http://localhost:8000/"),
    "paged": ("items[int(skip) : end]", "items[int(skip) :]", "with 3 items in items, where 2 items in"),
    "removed": ('body.get("seconds", 3600)', "3600", "with 1 item in items, where at most 0 items"),
    "exported": ("polls[key] > 1", "False", '{"state": "ready"} within 0.5 s was expected'),
    "no-passwords": ('{"name": name} for', "users[name] for", "with 0.password, where"),
}


def test_a_correct_api_passes():
    assert [check.summary for check in verify(BOOKMARKS) if check.status is not Status.PASS] == []


def test_each_slip_fails_its_own_check_and_says_what_came(tmp_path):
    source = CORRECT
    for old, new, _ in SLIPS.values():
        source = source.replace(old, new)
    report = grade(tmp_path, source, BOOKMARKS)
    assert (report.verdict, failed(report)) == ("fail", set(SLIPS))
    for check, (_, _, said) in SLIPS.items():
        assert said in report.check(check).summary


def test_a_broken_sign_in_fails_once_and_leaves_the_rest_unjudged(tmp_path):
    report = grade(tmp_path, CORRECT.replace("return sign_in(body)", "return 500, {}, {}"), BOOKMARKS)
    assert (failed(report), having(Status.INCONCLUSIVE, report)) == (
        {"signs-in"},
        SLIPS.keys() - {"signs-in"},
    )
    assert [event.setup for event in report.service.timelines[1].events] == [True]


def test_a_shared_header_waits_for_its_value_to_be_captured():
    scope = Scope(Keys(), [], Defaults({"Authorization": "Bearer {token}"}, {"token"}))
    sign_in = Step("POST /users", capture={"token": "token"})
    assert scope.request(sign_in).headers == {}
    scope.remember(sign_in, Reply(201, '{"token": "abc"}'))
    assert scope.request(Step("GET /")).headers == {"Authorization": "Bearer abc"}


@pytest.mark.parametrize(
    ("name", "sent", "wanted", "held"),
    [
        ("Location", "7", "/notes/7", True),
        ("Location", "/notes/71", "/notes/7", False),
        ("Location", "http://[", "/notes/7", False),
        ("Location", "https://example.com/?a[]=1", "https://example.com/?a[]=1", True),
        ("X-Total-Count", "13", 3, False),
        ("X-Total-Count", "0", 0, True),
        ("Cache-Control", "private, No-Store", "no-store", True),
        ("Access-Control-Allow-Origin", "https://example.com", "*", False),
    ],
)
def test_a_header_matches_by_its_whole_value(name, sent, wanted, held):
    reply = Reply(200, "", headers=[(name.lower(), sent)])
    assert Scope(Keys(), []).judge(Step("POST /notes/", has_headers={name: wanted}), reply).held is held


@pytest.mark.parametrize("keys", [{"lacks": ["a"]}, {"lacks_text": "a"}, {"has_headers": {"A": False}}])
def test_nothing_is_absent_from_a_reply_that_never_came(keys):
    assert Scope(Keys(), []).judge(Step("GET /", **keys), Reply(None, "no connection")).held is False
