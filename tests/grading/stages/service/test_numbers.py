import pytest

from grading.stages.service.numbers import numbers_in
from tests.grading.stages.service.gates import RETRY_GATE

NAMES = RETRY_GATE.spec.service.number_names


@pytest.mark.parametrize(
    "text",
    [
        "1\n",
        '"1"',
        "1.0",
        '{"n": 1}',
        '{"abcdefghijkl": 1}',
        '{"used": "1", "limit": 2}',
        '{"maxRetries": 2, "retryCount": 1, "ok": true, "status": 200}',
        '{"retries_left": 7, "retries_used": 1}',
        '{"data": {"attempts": 1, "remaining": 7}, "code": 200}',
        '{"budget": {"spent": 1, "max": 2}, "updated_at": 1700000000}',
        '{"remaining": {"count": 7}, "used": {"count": 1}}',
        '[{"count": 1}]',
        '["abcdefghijkl", 1]',
        '{"number_of_retries": 1}',
        '{"used": 1, "last_used": 1700000000}',
        '{"count": 1, "last_used": 1700000000}',
        '{"n": 1, "updated": 1700000000}',
        '{"taken": 1, "of": 2}',
        '{"taken": 1, "total": 2}',
        '{"total": 1}',
        '{"allowed_count": 1}',
        '{"retries": 1, "retries_allowed": 2}',
        '{"used": "1/2"}',
        '{"message": "1 retry used, 7 retries left"}',
        "used 1, limit 2",
        "used=1 remaining=7",
        "used 1 remaining 7",
        "the key stands at 1",
        "used: 1",
        "limit=2 used=1",
        "1/2",
        "1 of 2 retries used",
        "<h1>1 retries used, 7 left</h1>",
    ],
)
def test_the_one_obvious_count_is_read(text):
    assert numbers_in(text, NAMES) == {1}


@pytest.mark.parametrize(
    "text", ["", "null", "true", "{}", '{"used": null}', '{"used": false}', '{"remaining": 2}', "[" * 9000]
)
def test_a_reply_without_a_count_is_never_zero(text):
    assert numbers_in(text, NAMES) == set()


def test_a_number_in_an_error_is_not_a_count():
    assert numbers_in('{"error": "no row 0 for that key"}', NAMES) == set()


def test_two_likely_numbers_are_both_given():
    assert numbers_in('{"a": 1, "b": 2}', NAMES) == {1, 2}
