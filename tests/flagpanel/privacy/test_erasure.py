import json
from datetime import timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from flagpanel.domain import audit, decisions, privacy, runs
from flagpanel.domain.runs import regrades
from flagpanel.models import AuditEvent, Candidate, Cycle, Decision, Regrade, Run, Scorecard
from flagpanel.workers import leases
from tests.support import factories
from tests.support.scoring import score, submitted

pytestmark = pytest.mark.postgres


@pytest.fixture
def submission(drain, interviewer):
    return factories.submission(
        factories.assignment(factories.cycle(panel=[interviewer]), name="Planted Name")
    )


def test_erasure_leaves_a_nameless_record_and_the_others(submission, manager, drain):
    other = factories.submission(factories.assignment(submission.exercise.cycle))
    audit.record("test", "Something happened.", about=submission.candidate, note="About Planted Name")
    privacy.erase_candidate(submission.candidate, by=manager)
    drain()
    assert list(Candidate.objects.all()) == [other.candidate]
    assert [default_storage.exists(each.upload.name) for each in (submission, other)] == [False, True]
    assert AuditEvent.objects.get(action="candidate.erased").actor == manager
    assert "Planted" not in str(list(AuditEvent.objects.values()))


def test_a_running_job_cannot_write_back(submission, manager):
    running = leases.claim(Run, submission.latest_run().pk)
    assert running.submission.candidate.name == "Planted Name"
    privacy.erase_candidate(submission.candidate, by=manager)
    with pytest.raises(leases.Superseded):
        runs.give_up(running, "Planted Name")
    assert not Run.objects.exists()


@pytest.mark.parametrize(("state", "days", "left"), [("closed", 29, 1), ("closed", 31, 0), ("open", 31, 1)])
def test_an_older_cycle_counts_from_the_close(submission, state, days, left):
    Cycle.objects.update(retention_from="close")
    Cycle.objects.update(state=state, retention_days=30, closed_at=timezone.now() - timedelta(days=days))
    privacy.erase_expired()
    assert Candidate.objects.count() == left


def test_the_export_holds_their_data_and_nobody_elses(submission, manager, drain):
    factories.submission(factories.assignment(submission.exercise.cycle, name="Someone Else"))
    drain()
    privacy.export(submission.candidate, export := BytesIO(), by=manager)
    archive = ZipFile(export)
    records = json.loads(archive.read("records.json"))
    assert [row["name"] for row in records["candidates"]] == ["Planted Name"]
    assert [len(records[kind]) for kind in ("submissions", "runs", "scorecards")] == [1, 1, 1]
    assert archive.read(f"upload-{submission.pk}-review.md").decode() == factories.REVIEW


def test_their_name_goes_from_what_was_typed_about_the_cycle_and_about_others(
    submission, manager, interviewer
):
    cycle, typed = submission.exercise.cycle, "Ahead of PLANTED NAME, unlike Planted Namesake."
    other = submitted(cycle)
    score(other, interviewer, 9, notes=typed)
    decisions.decide(other.candidate, "advance", typed, by=manager)
    regrades.regrade_cycle(cycle, by=manager, note=f"Asked for by {submission.candidate.email}")
    privacy.erase_candidate(submission.candidate, by=manager)
    left = "Ahead of [erased], unlike Planted Namesake."
    assert (Scorecard.objects.get().notes, Decision.objects.get().reason) == (left, left)
    assert Regrade.objects.get().note == "Asked for by [erased]"
    assert set(AuditEvent.objects.values_list("note", flat=True)) == {
        "",
        "Asked for by [erased]",
        f"Advance: {left}",
    }


@pytest.mark.parametrize(("name", "other_name"), [("Will", "Someone Else"), ("Will Do", "Will Do")])
def test_a_name_that_may_mean_something_else_stays(manager, name, other_name):
    cycle = factories.cycle()
    decisions.decide(factories.candidate(cycle, other_name), "advance", "Will do well.", by=manager)
    privacy.erase_candidate(factories.candidate(cycle, name), by=manager)
    assert Decision.objects.get().reason == "Will do well."


def test_the_export_quotes_no_sealed_case(submission, manager):
    Run.objects.update(report_json={"case": "a sealed answer"}, verdict="fail")
    privacy.export(submission.candidate, export := BytesIO(), by=manager)
    [run] = json.loads(ZipFile(export).read("records.json"))["runs"]
    assert run["verdict"] == "fail"
    assert "sealed answer" not in str(run)
