from collections import Counter

import pytest

from flagpanel.queries import consistency
from tests.support import factories
from tests.support.scoring import score, scored, submitted


@pytest.fixture
def cycle(db):
    return factories.cycle()


@pytest.fixture
def pair(db):
    return factories.user(name="Ann"), factories.user(name="Bo")


def measured(manager, cycle):
    return consistency.for_exercises(manager, [cycle.exercises.get()])[0]


def test_nothing_is_shown_on_too_little_data(manager, cycle, pair):
    for total in range(4):
        scored(cycle, dict(zip(pair, (total + 2, total), strict=True)))
    scored(cycle, {pair[0]: 5})
    panel = measured(manager, cycle)
    assert (panel.submissions, panel.agreements, panel.has_leniency) == (4, [], False)


def test_agreement_and_leniency_come_with_their_counts(manager, cycle, pair):
    for total in range(8):
        scored(cycle, dict(zip(pair, (total + 1, total), strict=True)))
    panel = measured(manager, cycle)
    by_title = {agreement.title: agreement for agreement in panel.agreements}
    assert len(by_title) == len(cycle.exercises.get().spec.rubric.rows) + 2
    assert (by_title["Total"].identical, by_title["Outcome"].identical) == (0, 7)
    assert by_title["Total"].strength == "reliable"
    leans = [(each.scorer, each.points, each.compared, each.tendency) for each in panel.leniencies]
    assert leans == [("Ann", 1, 8, "lenient"), ("Bo", -1, 8, "strict")]


def test_drawing_strong_candidates_is_not_leniency(manager, cycle, pair):
    colleague = factories.user(name="Cy")
    for _ in range(5):
        scored(cycle, {pair[0]: 10, colleague: 10})
        scored(cycle, {pair[1]: 2, colleague: 2})
    assert [each.points for each in measured(manager, cycle).leniencies] == [0, 0, 0]


def test_an_unsteady_gap_is_not_called_a_lean():
    assert consistency.Leniency("Ann", Counter([6, -1, 0, -1, 0])).tendency == "no-clear-lean"


def test_cards_for_different_versions_are_not_paired(manager, cycle, pair):
    assignment = submitted(cycle)
    score(assignment, pair[0], 3)
    factories.submission(assignment, text="A much better review.")
    score(assignment, pair[1], 9)
    assert measured(manager, cycle).submissions == 0
