from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain import candidates, decisions
from flagpanel.domain.submissions import clock
from flagpanel.models import Cycle, Run
from tests.support import factories
from tests.support.scoring import score, submitted

pytestmark = pytest.mark.postgres


@pytest.fixture
def cycle(db):
    return factories.cycle(panel=[factories.user(name=name) for name in ("Ann", "Bo", "Cy")])


@pytest.fixture
def pipeline(client, manager, cycle):
    client.force_login(manager)
    return lambda **query: client.get(reverse("pipeline", args=[cycle.pk]), query)


def stages_of(response):
    return {row.candidate.name: row.stage.slug for row in response.context["rows"]}


def with_totals(cycle, name, *totals):
    assignment = submitted(cycle, name)
    for total in totals:
        score(assignment, assignment.scorecards.filter(state="draft").first().scorer, total)
    return assignment


def test_every_stage(pipeline, manager, cycle):
    factories.assignment(cycle, name="invited")
    clock.start(factories.assignment(cycle, name="started"))
    with_totals(cycle, "submitted")
    with_totals(cycle, "being-scored", 8)
    with_totals(cycle, "disputed", 8, 2)
    with_totals(cycle, "ready-to-decide", 8, 9)
    blocked = with_totals(cycle, "blocked")
    blocked.started_at = timezone.now() - timedelta(days=1)
    blocked.save(update_fields=["started_at"])
    factories.submission(blocked, text="Sent after the time box.", sent_at=timezone.now())
    decisions.decide(with_totals(cycle, "decided", 8, 9).candidate, "advance", "Both passed it.", by=manager)
    candidates.withdraw(with_totals(cycle, "withdrawn", 8).candidate)

    response = pipeline()
    assert list(stages_of(response)) == list(stages_of(response).values())
    assert [count for _, count in response.context["stages"]] == [1] * 9
    assert list(stages_of(response))[:3] == ["disputed", "blocked", "ready-to-decide"]
    assert stages_of(pipeline(stage="blocked")) == {"blocked": "blocked"}
    assert stages_of(pipeline(q="DISPU")) == {"disputed": "disputed"}


@pytest.mark.parametrize(
    ("verdict", "remedy"), [("needs-setup", "Say how to start it"), ("error", "Our error")]
)
def test_work_that_we_could_not_run_is_blocked_with_its_remedy(pipeline, cycle, verdict, remedy):
    assignment = submitted(cycle, "Dee")
    Run.objects.update(verdict=verdict, state="finished")
    cycle.exercises.get().assignments.update(run=assignment.submission.latest_run())
    assert stages_of(pipeline()) == {"Dee": "blocked"}
    assert remedy in pipeline().text


def test_a_panel_that_is_too_small_blocks(pipeline, cycle):
    cycle.panel.set(cycle.panel.all()[:1])
    with_totals(cycle, "Dee", 8)
    assert stages_of(pipeline()) == {"Dee": "blocked"}
    assert "Too few scorers" in pipeline().text


def test_trouble_in_one_exercise_outranks_a_finished_one(client, manager, cycle):
    cycle.exercises.create(version=cycle.exercises.get().version)
    finished = with_totals(cycle, "Dee", 8, 9)
    factories.submission(finished.candidate.assignments.last())
    client.force_login(manager)
    assert stages_of(client.get(reverse("pipeline", args=[cycle.pk]))) == {"Dee": "submitted"}


def test_an_exercise_still_to_come_holds_up_the_decision_until_their_deadline(pipeline, manager, cycle):
    cycle.exercises.create(version=cycle.exercises.get().version)
    unsent = with_totals(cycle, "Dee", 8, 9).candidate.assignments.last()
    factories.candidate(cycle, "Eve")
    assert stages_of(pipeline()) == {"Dee": "started", "Eve": "invited"}

    Cycle.objects.update(deadline=timezone.now() - timedelta(hours=1))
    assert stages_of(pipeline()) == {"Dee": "ready-to-decide", "Eve": "invited"}
    assert "Never started" in pipeline().text

    clock.extend([unsent], days=1, by=manager)
    assert stages_of(pipeline())["Dee"] == "started"

    Cycle.objects.update(state="closed")
    assert stages_of(pipeline())["Dee"] == "ready-to-decide"


def test_it_names_who_is_holding_up_the_undecided(pipeline, manager, cycle):
    waiting = with_totals(cycle, "Dee", 8)
    decisions.decide(with_totals(cycle, "Eve").candidate, "decline", "The role is filled.", by=manager)
    holder = waiting.scorecards.get(state="draft").scorer
    assert [(each.name, each.count) for each in pipeline().context["backlogs"]] == [(holder.name, 1)]
    assert list(stages_of(pipeline(scorer=holder.pk))) == ["Dee"]


@pytest.mark.parametrize("query", [{"stage": "?"}, {"scorer": "9" * 40}, {"page": "x"}, {"q": "\0"}])
def test_a_filter_that_makes_no_sense_hides_nobody(pipeline, cycle, query):
    factories.assignment(cycle, name="Dee")
    assert list(stages_of(pipeline(**query))) == ["Dee"]
