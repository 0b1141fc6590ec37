import pytest

from flagpanel.domain import scoring
from flagpanel.domain.scoring import panel
from flagpanel.models import Assignment, Scorecard, Standing
from tests.support import factories
from tests.support.scoring import score, submitted


@pytest.mark.parametrize(
    ("cards", "agreement", "outcome"),
    [
        ("9 pass", "agreed", "pass"),
        ("9 pass, 7 pass", "agreed", "pass"),
        ("0 fail, 2 fail", "agreed", "fail"),
        ("10 pass, 7 pass", "agreed", "pass"),
        ("0 fail, 6 fail, 3 fail", "agreed", "fail"),
        ("7 pass, 6 fail", "disputed", ""),
        ("7 pass, 6 proceed", "disputed", ""),
        ("9 pass, 9 fail", "disputed", ""),
        ("9 pass, 9 pass, 2 fail", "settled", "pass"),
        ("10 pass, 6 fail, 6 fail", "settled", "fail"),  # their mean would pass
        ("10 pass, 7 pass, 5 fail", "settled", "pass"),
        ("10 pass, 7 pass, 8 pass", "agreed", "pass"),
        ("7 pass, 6 proceed, 5 fail", "disputed", ""),
        ("9 pass, 8 pass, 3 fail, 3 fail", "disputed", ""),
    ],
)
def test_what_the_cards_come_to(cards, agreement, outcome):
    given = [Scorecard(total=int(total), outcome=word) for total, word in map(str.split, cards.split(","))]
    standing = panel.standing_of(Assignment(pk=1), given)
    assert (standing.agreement, standing.outcome) == (agreement, outcome)


@pytest.fixture
def assignment(db):
    return submitted(factories.cycle(panel=[factories.user() for _ in range(4)]))


def awaited(assignment):
    return [card.scorer for card in assignment.scorecards.filter(state="draft")]


def give(assignment, *totals):
    return [score(assignment, awaited(assignment)[0], total) for total in totals]


def dispute_events(assignment):
    events = assignment.candidate.events.filter(action__startswith="dispute.").order_by("pk")
    return [event.action for event in events]


def test_agreement_asks_nobody_else(assignment):
    give(assignment, 8, 9)
    assert (awaited(assignment), dispute_events(assignment)) == ([], [])


def test_a_dispute_asks_a_third_scorer_who_settles_it(assignment):
    give(assignment, 9, 2)
    assert len(awaited(assignment)) == 1
    give(assignment, 9)
    standing = Standing.objects.get()
    assert (standing.outcome, standing.dissent, standing.lowest, standing.highest) == ("pass", 1, 2, 9)
    assert dispute_events(assignment) == ["dispute.opened", "dispute.settled"]


def test_a_third_card_that_agrees_with_neither_leaves_it_to_the_manager(assignment):
    give(assignment, 10, 1)
    score(assignment, awaited(assignment)[0], 6, wording_only=True)
    assert (Standing.objects.get().agreement, awaited(assignment)) == ("disputed", [])
    assert dispute_events(assignment) == ["dispute.opened"]


def test_a_third_scorer_who_steps_aside_is_replaced(assignment):
    give(assignment, 9, 2)
    third = assignment.scorecards.get(state="draft")
    scoring.step_aside(third)
    [replacement] = awaited(assignment)
    assert replacement != third.scorer


def test_reopening_takes_a_card_out_of_the_standing(assignment):
    first, second = give(assignment, 9, 2)
    scoring.reopen(second, "Misread it.")
    assert (Standing.objects.get().cards, Standing.objects.get().lowest) == (1, 9)
    scoring.reopen(first, "So did I.")
    assert not Standing.objects.exists()
