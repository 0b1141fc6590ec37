import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from flagpanel import backups, summaries
from flagpanel.domain import privacy
from flagpanel.models import (
    Assignment,
    AssignmentSummary,
    Candidate,
    CandidateSummary,
    Change,
    Run,
    Stage,
    Submission,
    Tally,
    Wait,
    changes,
)
from flagpanel.queries import stages, tallies
from flagpanel.queries.paging import Chain
from flagpanel.summaries import rows
from tests.support import factories
from tests.support.scenes import change
from tests.support.scoring import score, scored, submitted

pytestmark = pytest.mark.postgres


def stored_stages():
    return list(CandidateSummary.objects.order_by("pk").values_list("stage", flat=True))


def test_every_table_that_a_summary_reads_is_watched(db):
    candidate_id = submitted(factories.cycle()).candidate_id
    with CaptureQueriesContext(connection) as captured:
        rows.of([candidate_id])
    tables = {name for query in captured for name in re.findall(r'"(flagpanel_\w+)"', query["sql"])}
    read = {model for model in apps.get_models() if model._meta.db_table in tables}
    watched = {model for model in read if isinstance(model.objects.all(), changes.WatchedQuerySet)}
    assert read - watched == {Submission, Run}  # what a summary takes from these is never edited
    assert all(issubclass(model, changes.Watched) for model in watched)


def test_each_way_of_writing_is_stored_at_its_commit(transactional_db):
    assignment = factories.assignment(factories.cycle())
    assert stored_stages() == [Stage.INVITED]
    assignment.started_at = timezone.now()
    Assignment.objects.bulk_update([assignment], ["started_at"])
    assert stored_stages() == [Stage.STARTED]
    Assignment.objects.filter(started_at__isnull=False).update(started_at=None)
    assert stored_stages() == [Stage.INVITED]
    with transaction.atomic():
        assignment.save()
        transaction.set_rollback(True)
    assert (stored_stages(), Change.objects.count()) == ([Stage.INVITED], 0)
    Candidate.objects.all().delete()
    assert stored_stages() == []


def test_a_reader_makes_up_for_a_writer_that_died_after_its_commit(transactional_db, manager, monkeypatch):
    monkeypatch.setattr(changes, "_announce", lambda: None)
    candidate = factories.candidate(cycle := factories.cycle())
    assert stored_stages() == []
    assert list(stages.at(manager, cycle, Stage.INVITED)) == [candidate.pk]


def test_a_deadline_lapses_to_the_second_and_until_then_reading_writes_nothing(manager, time_machine):
    time_machine.move_to("2031-01-01T00:00:00Z", tick=False)
    cycle = factories.cycle(deadline=timezone.now() + timedelta(hours=1))
    factories.candidate(cycle).assignments.update(started_at=timezone.now())
    summaries.refresh()
    time_machine.shift(timedelta(hours=1, minutes=2))
    with CaptureQueriesContext(connection) as captured:
        assert stages.Pipeline(manager, cycle).counts[Stage.STARTED] == 1
    assert {query["sql"].split()[0] for query in captured} == {"SELECT"}
    time_machine.shift(1)
    assert stages.Pipeline(manager, cycle).counts[Stage.READY_TO_DECIDE] == 1


def test_a_change_to_a_cycle_reaches_everyone_across_batches(db, monkeypatch):
    monkeypatch.setattr(summaries, "BATCH", 2)
    cycle = factories.cycle()
    for _ in range(5):
        factories.candidate(cycle).assignments.update(started_at=timezone.now())
    summaries.refresh()
    cycle.state = "closed"
    cycle.save()
    summaries.refresh()
    assert stored_stages() == [Stage.READY_TO_DECIDE] * 5


def test_a_new_name_or_a_new_exercise_summarises_nobody_again(manager):
    factories.candidate(cycle := factories.cycle())
    summaries.refresh()
    change(cycle, manager, name="Another name")
    cycle.exercises.create(version=cycle.exercises.get().version, step=2)
    assert not Change.objects.exists()


def test_scorers_who_submit_at_once_are_all_counted(transactional_db, redis, manager):
    cycle, pair = factories.cycle(), [factories.user(), factories.user()]
    ids = [submitted(cycle).pk for _ in range(4)]

    def score_all(scorer):
        for pk in ids if scorer == pair[0] else ids[::-1]:
            score(Assignment.objects.get(pk=pk), scorer, 8)
        connection.close()

    with ThreadPoolExecutor() as pool:
        list(pool.map(score_all, pair))
    assert stored_stages() == [Stage.READY_TO_DECIDE] * 4
    assert tallies.spread(manager, cycle.exercises.get())[8] == {"pass": 8}


def test_an_erasure_leaves_no_summary_even_before_it_commits(manager):
    candidate = scored(factories.cycle(panel=[manager]), {factories.user(): 8}).candidate
    summaries.refresh()
    tables = (CandidateSummary, AssignmentSummary, Wait, Tally)
    assert all(model.objects.exists() for model in tables)
    privacy.erase_candidate(candidate, by=manager)
    assert not any(model.objects.exists() for model in tables)


@pytest.mark.slow
def test_an_upgrade_summarises_those_who_were_there(transactional_db, redis, manager):
    cycle = factories.cycle()
    ready = scored(cycle, {factories.user(): 8, factories.user(): 9}).candidate_id
    backups.migrate("flagpanel", "0011_rooms")
    backups.migrate()
    assert stored_stages() == []
    assert list(stages.at(manager, cycle, Stage.READY_TO_DECIDE)) == [ready]


def test_a_chain_slices_as_one_list_would():
    parts = [[1, 2, 3], [], [4], [5, 6]]
    chain, whole = Chain([(part, len(part)) for part in parts]), [1, 2, 3, 4, 5, 6]
    assert list(chain) == whole
    assert all(chain[start:stop] == whole[start:stop] for start in range(8) for stop in range(start, 8))
