from itertools import product

import pytest

from grading.packet import bundled_names, load
from grading.packet.outcome import Marks, Outcome, Score
from grading.report.checks import Status

REVIEW = load("flag-review").spec.rubric  # rows of 3, 3, 2 and 2 points
GATE = load("retry-gate").spec.rubric
STATE = next(row for row in GATE.rows if "restart-keeps-count" in row.needs)
PROCESS, COMPETENCY = ["forbidden-tool"], ["trusts-green", "rewrite"]


def review(points, acknowledged=False, **marks):
    by_row = dict(zip((row.id for row in REVIEW.rows), points, strict=False))
    return Score(REVIEW, Marks(by_row, **marks), acknowledged=acknowledged)


def passed(rubric):
    return {check: Status.PASS for row in rubric.rows for check in row.needs}


def gate(state, failed=(), checks=None, **marks):
    points = {row.id: row.points for row in GATE.rows} | {STATE.id: state}
    checks = passed(GATE) | dict.fromkeys(failed, Status.FAIL) if checks is None else checks
    return Score(GATE, Marks(points, **marks), checks)


DOUBTED = passed(GATE) | {"restart-keeps-count": Status.INCONCLUSIVE}

# The marks, their outcome, and words from what keeps them from being submitted.
RULES = {
    "full marks pass": (review([3, 3, 2, 2]), "pass", None),
    "seven passes": (review([2, 2, 2, 1]), "pass", None),
    "six waits for the kind of miss": (review([2, 2, 1, 1]), None, "only badly put"),
    "six proceeds on wording": (review([2, 2, 1, 1], wording_only=True), "proceed", None),
    "six fails on a dropped invariant": (review([2, 2, 1, 1], wording_only=False), "fail", None),
    "five fails, wording or not": (review([2, 1, 1, 1], wording_only=True), "fail", None),
    "seven is not held back by the kind of miss": (review([2, 2, 2, 1], wording_only=False), "pass", None),
    "zero is a score": (review([0, 0, 0, 0]), "fail", None),
    "a pass with a zero needs a reason": (review([3, 3, 2, 0]), "pass", "zero for “Decision hygiene”"),
    "spaces are no reason": (review([3, 3, 2, 0], reason=" \n"), "pass", "zero for “Decision hygiene”"),
    "a pass with a zero and a reason": (review([3, 3, 2, 0], reason="Only long."), "pass", None),
    "proceeding with a zero needs one too": (review([3, 3, 0, 0], wording_only=True), "proceed", "zero for"),
    "a fail with a zero needs none": (review([0, 1, 1, 1]), "fail", None),
    "an unmarked row is not a zero": (review([3, 3, 2]), None, "Pick a level for “Decision hygiene”"),
    "a level that does not exist is unmarked": (review([3, 3, 2, 3]), None, "Pick a level"),
    "a process miss fails under an acknowledged rule": (
        review([3, 3, 2, 2], acknowledged=True, misses=PROCESS, reason="They said so."),
        "fail",
        None,
    ),
    "it must be written down": (
        review([3, 3, 2, 2], acknowledged=True, misses=PROCESS),
        "fail",
        "what you saw",
    ),
    "it outranks wording": (
        review([2, 2, 1, 1], acknowledged=True, misses=PROCESS, wording_only=True, reason="They said so."),
        "fail",
        None,
    ),
    "it does not fail without the acknowledgement": (review([3, 3, 2, 2], misses=PROCESS), "pass", None),
    "competency misses cost only their points": (
        review([2, 2, 2, 1], acknowledged=True, misses=COMPETENCY),
        "pass",
        None,
    ),
    "state that survives passes": (gate(STATE.points, failed=[]), "pass", None),
    "an advisory failure moves nothing": (gate(STATE.points, failed=["survives-kill"]), "pass", None),
    "a check that did not run is not passed": (gate(1, checks={}, reason="No server."), "fail", None),
    "but fails nobody unawares": (gate(1, checks={}), "fail", "Correct the set-up"),
    "and earns no full points": (gate(2, checks={}, reason="No server."), "fail", "needs has not run"),
    "an inconclusive one is left to the scorer": (gate(2, checks=DOUBTED), "pass", "is inconclusive"),
    "who says what they saw": (gate(2, checks=DOUBTED, reason="The count is 2 again."), "pass", None),
    "a partial never passes": (gate(1, failed=["restart-keeps-count"]), "fail", None),
    "nor when only the refusal is lost": (gate(1, failed=["restart-keeps-refusal"]), "fail", None),
    "nor on wording": (gate(0, failed=["restart-keeps-count"], wording_only=True), "fail", None),
    "a partial cannot have full points for state": (
        gate(STATE.points, failed=["restart-keeps-count"]),
        "fail",
        "cannot have full points",
    ),
}


@pytest.mark.parametrize(("score", "outcome", "obstacle"), RULES.values(), ids=RULES)
def test_outcome_rules(score, outcome, obstacle):
    assert score.outcome == outcome
    assert [obstacle in sentence for sentence in score.obstacles] == ([True] if obstacle else [])
    assert bool(score.why) == bool(outcome)


def test_a_process_miss_that_fails_nothing_says_why():
    assert "never acknowledged" in review([3, 3, 2, 2], misses=PROCESS).why


@pytest.mark.parametrize("name", bundled_names())
def test_every_possible_card_passes_exactly_from_the_pass_mark(name):
    rubric = load(name).spec.rubric
    for points in product(*(range(row.points + 1) for row in rubric.rows)):
        marks = Marks(dict(zip((row.id for row in rubric.rows), points, strict=True)), wording_only=False)
        assert Score(rubric, marks, passed(rubric)).outcome == (
            Outcome.PASS if sum(points) >= rubric.pass_mark else Outcome.FAIL
        )
