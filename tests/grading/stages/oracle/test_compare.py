import pytest

from grading.stages.oracle.compare import same
from grading.stages.oracle.protocol import Failure, answers_in
from grading.stages.oracle.symptoms import symptom


@pytest.mark.parametrize(
    ("expected", "actual", "alike"),
    [
        (True, 1, False),
        (0, False, False),
        (1.0, True, False),
        ("1", 1, False),
        (None, False, False),
        ([], {}, False),
        ({"a": None}, {}, False),
        ({"a": 1}, {"a": 1, "b": 2}, False),
        ([1, 2], [2, 1], False),
        ([{"a": [True]}], [{"a": [1]}], False),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, True),
        (1, 1.0, True),
        (0.3, 0.1 + 0.2, True),
        (0.0, 1e-12, True),
        (1.0, 1.000001, False),
        (10**18, 10**18 + 1, False),
        (10**400, 1.0, False),
    ],
)
def test_json_is_compared_strictly(expected, actual, alike):
    assert same(expected, actual, 1e-9) is alike


def test_the_tolerance_is_the_packets():
    assert [same([0.5], [0.504], tolerance) for tolerance in (0, 0.001, 0.01)] == [False, False, True]


def test_null_is_an_answer_and_a_line_without_output_is_none():
    assert answers_in(b'{"id": 1, "output": null}\r\n{"id": 2}\n', "12")[0] == {"1": None}


@pytest.mark.parametrize(
    ("printed", "message"),
    [
        (b'{"id": "1", "output": NaN}', "not valid JSON"),
        (b'{"id": "1", "output": 1}\n{"id": "1", "output": 2}', "two different answers"),
        (b'{"id": "1", "error": "KeyError: x"}', "KeyError: x"),
        (b'{"id": "1", "output": ' + b"[" * 200 + b"]" * 200 + b"}", "nested too deeply"),
    ],
)
def test_an_unusable_answer_is_a_failure_that_says_why(printed, message):
    failure = answers_in(printed, "1")[0]["1"]
    assert (type(failure), message in failure.message) == (Failure, True)


@pytest.mark.parametrize(
    ("expected", "actual", "said"),
    [
        (True, 1, "the answer is a number where a boolean is expected"),
        ([1, 2], [2, 1], "the right items come in another order"),
        ({"a": {"b": 1}}, {"a": {}}, "`a.b` is missing"),
        ({"a": "x"}, {"a": "X"}, "`a` differs in letter case"),
        ({"a": 1, "b": 1}, {"a": 2, "b": 2}, "`a` and `b` differ"),
        (1, {"error": "KeyError('x')"}, "it answers with the error KeyError"),
    ],
)
def test_a_symptom_names_the_field_and_the_direction(expected, actual, said):
    assert symptom(expected, actual, 0) == said
