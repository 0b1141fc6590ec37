import pytest

from flagpanel.domain import staff
from flagpanel.domain.scoring import Entries, panel, save
from flagpanel.models import Run, Scorecard
from flagpanel.queries import queues
from tests.support import factories, scoring

pytestmark = pytest.mark.postgres


@pytest.fixture
def scorers(db):
    return [factories.user() for _ in range(3)]


def loads(scorers):
    return [scorer.scorecards.count() for scorer in scorers]


def cycle_with(count, scorers, **options):
    cycle = factories.cycle(panel=scorers, **options)
    return cycle, [scoring.submitted(cycle) for _ in range(count)]


def test_scorers_are_assigned_evenly(scorers):
    _, assignments = cycle_with(7, scorers)
    assert sorted(loads(scorers)) == [4, 5, 5]
    assert {each.scorecards.count() for each in assignments} == {2}


def test_a_newcomer_takes_a_share_but_no_card_that_was_begun(scorers):
    cycle, _ = cycle_with(6, scorers[:2])
    for card in scorers[0].scorecards.all():
        save(card, card.assignment.submission, Entries({"sticky": 1}))
    cycle.panel.add(scorers[2])
    panel.rebalance(cycle)
    assert loads(scorers) == [6, 3, 3]


@pytest.mark.parametrize("needed", [1, 3])
def test_a_change_in_the_scorers_needed_reaches_what_is_already_in(scorers, needed):
    cycle, assignments = cycle_with(3, scorers)
    cycle.exercises.update(scorers_needed=needed)
    panel.rebalance(cycle)
    assert [each.scorecards.count() for each in assignments] == loads(scorers) == [needed] * 3


def test_rebalancing_keeps_the_third_scorer_of_a_dispute(scorers):
    cycle, [assignment] = cycle_with(1, scorers)
    for card, total in zip(list(assignment.scorecards.all()), [9, 2], strict=True):
        scoring.score(assignment, card.scorer, total)
    panel.rebalance(cycle)
    assert loads(scorers) == [1, 1, 1]


def test_deactivating_keeps_scores_and_hands_on_what_was_owed(scorers, manager):
    cycle, [first, second] = cycle_with(2, scorers[:1], scorers_needed=1)
    scoring.score(first, scorers[0], 8)
    cycle.panel.add(scorers[1])
    staff.set_active(scorers[0], False, by=manager)
    assert list(Scorecard.objects.order_by("assignment").values_list("assignment", "scorer", "total")) == [
        (first.pk, scorers[0].pk, 8),
        (second.pk, scorers[1].pk, None),
    ]


def order_for(scorer):
    return [card.assignment_id for card in queues.waiting_for_me(scorer)]


def test_each_queue_has_a_stable_order_of_its_own(scorers, drain):
    cycle, _ = cycle_with(10, scorers[:2])
    drain()
    before = order_for(scorers[0])
    assert sorted(before) == sorted(order_for(scorers[1]))
    assert before not in (sorted(before), order_for(scorers[1]))
    newcomer = scoring.submitted(cycle)
    drain()
    assert [each for each in order_for(scorers[0]) if each != newcomer.pk] == before


def test_skipping_goes_round_the_queue(scorers, drain):
    cycle_with(3, scorers[:1])
    drain()
    first, second, third = queues.waiting_for_me(scorers[0])
    assert [queues.after(card) for card in (first, second, third)] == [second, third, first]


def test_work_that_is_ungraded_or_hit_our_error_waits_for_the_machine(scorers, drain):
    def waiting():
        return queues.waiting_for_me(scorers[0]).count(), queues.waiting_for_grading(scorers[0]).count()

    cycle_with(1, scorers[:1])
    assert waiting() == (0, 1)
    drain()
    assert waiting() == (1, 0)
    Run.objects.update(verdict="error")
    assert waiting() == (0, 1)
