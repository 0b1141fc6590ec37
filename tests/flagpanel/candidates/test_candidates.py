from flagpanel.domain import candidates, interviews
from flagpanel.models import Observation
from tests.support import factories
from tests.support.scoring import scored


def test_an_interview_under_way_stays_when_its_exercise_is_unticked(manager):
    assignment = factories.assignment(factories.cycle("flag-engine", "flag-review"))
    interviews.observe(interviews.start(assignment, by=manager), by=manager, text="Read the brief first.")
    candidate = assignment.candidate
    candidates.correct(
        candidate, candidate.name, candidate.email, [candidate.cycle.exercises.last()], by=manager
    )
    assert Observation.objects.get().interview.assignment == assignment


def test_a_dispute_gets_its_third_scorer_back_when_a_withdrawal_is_undone(manager):
    panel = [factories.user() for _ in range(3)]
    cycle = factories.cycle(panel=panel[:2])
    assignment = scored(cycle, {panel[0]: 10, panel[1]: 2})
    cycle.panel.add(panel[2])
    candidates.withdraw(assignment.candidate)
    candidates.reinstate(assignment.candidate, by=manager)
    assert assignment.scorecards.get(state="draft").scorer == panel[2]
