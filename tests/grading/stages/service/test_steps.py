"""How replies are compared, with each other and with what was captured from them."""

import json

import pytest

from grading.packet.service import Step
from grading.stages.service.client import Reply
from grading.stages.service.labels import Keys
from grading.stages.service.steps import Scope

UUIDS = "0b9c1c1e-52a4-4f0e-9d3c-7a51f7f0a001", "0b9c1c1e-52a4-4f0e-9d3c-7a51f7f0a002"


def reply(body, status=200):
    return Reply(status, body if isinstance(body, str) else json.dumps(body))


def having_captured(value):
    scope = Scope(Keys(), [])
    scope.remember(Step("POST /items", capture={"id": "id"}), reply({"id": value}))
    return scope


def compared(first, second, send="POST /items", number_names=(), **keys):
    scope = Scope(Keys(), number_names)
    scope.remember(Step(send, save="first"), first)
    return scope.judge(Step(send, same_as="first", **keys), second)


@pytest.mark.parametrize("value", [7, 2.5, True, None, "7", "a b", [1, 2], {"part": 1}])
def test_a_captured_value_keeps_its_type(value):
    scope = having_captured(value)
    step = Step("PUT /items", json={"parent": "{id}"}, has={"id": "{id}"})
    assert json.loads(scope.request(step).body) == {"parent": value}
    assert scope.judge(step, reply({"id": value})).held
    assert not scope.judge(step, reply({"id": 8})).held


@pytest.mark.parametrize(("captured", "echoed"), [(7, "7"), ("7", 7)])
def test_a_captured_id_may_come_back_as_a_number_or_as_text(captured, echoed):
    assert having_captured(captured).judge(Step("GET /", has={"id": "{id}"}), reply({"id": echoed})).held


def test_a_captured_cursor_reaches_the_service_as_it_was_given():
    request = having_captured("a+b&c==").request(Step("GET /items?after={id}&limit=2"))
    assert request.encode(80).startswith(b"GET /items?after=a%2Bb%26c%3D%3D&limit=2 ")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"id": 1, "qty": 2}, {"id": 2, "qty": 2}),
        ({"id": UUIDS[0], "qty": 2}, {"id": UUIDS[1], "qty": 2}),
        ({"order": {"orderId": 1700000000001}}, {"order": {"orderId": 1700000000002}}),
        ({"href": f"/items/{UUIDS[0]}"}, {"href": f"/items/{UUIDS[1]}"}),
        ({"items": [1], "page": 1}, {"items": [1, 2], "page": 1}),
        ({"qty": 2, "state": "open"}, {"qty": 2, "state": "paid"}),
        ({"done": 0}, {"done": False}),
        (f"created {UUIDS[0]}", f"created {UUIDS[1]}"),
    ],
)
def test_another_record_is_not_the_same(first, second):
    assert compared(reply(first), reply(second)).held is False


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (reply({"id": 1, "qty": 2}, 201), reply('{"qty":2.0,"id":1}', 200)),
        (reply({"id": 1, "seenAt": 5}), reply({"id": 1, "seenAt": 6})),
        (reply({"id": 1, "now": "2026-01-01T10:00:00Z"}), reply({"id": 1, "now": "2026-01-01T10:00:01Z"})),
        (reply({"id": 1, "now": 1700000000.1}), reply({"id": 1, "now": 1700000000.2})),
        (reply({"id": 1, "request_id": UUIDS[0]}), reply({"id": 1, "request_id": UUIDS[1]})),
        (reply({"id": 1}), reply({"id": 1, "replayed": True})),
        (reply({"error": UUIDS[0]}, 404), reply({"error": UUIDS[1]}, 404)),
    ],
)
def test_what_differs_in_every_reply_is_passed_over(first, second):
    assert compared(first, second).held


def test_the_field_that_differs_is_named_and_can_be_ignored():
    first, second = (reply({"order": {"id": each}}) for each in UUIDS)
    assert compared(first, second).actual.endswith("with another order.id")
    assert compared(first, second, ignore=["id"]).held


def test_a_packet_that_reads_counts_compares_its_reads_by_the_count():
    first, second = reply({"id": 1, "used": 2}), reply({"id": 2, "used": 2})
    assert compared(first, second, "GET /items", ["used"]).held
    assert not compared(first, second, "POST /items", ["used"]).held
