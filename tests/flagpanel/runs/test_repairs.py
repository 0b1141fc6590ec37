"""The search for a repair as a job, and who sees what it finds. The search itself is tested in grading."""

import json
import signal
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.urls import reverse
from msgspec.structs import replace

from flagpanel.domain import privacy, runs
from flagpanel.domain.runs import repairs
from flagpanel.models import Job, RepairSearch, Run
from flagpanel.queries import feedback, results
from flagpanel.templatetags.repairs import rows
from flagpanel.workers import handlers
from grading.context import Context
from grading.errors import GraderError
from grading.report.checks import Location
from grading.report.repair import Extent, Fix, Hunk, RepairEvidence, Witness
from tests.support import factories
from tests.support.review import signed_in
from tests.support.visitor import Visitor, text_of

pytestmark = pytest.mark.postgres

SAMPLE = "tip-half-to-even"
HUNK = Hunk(
    "split.py", 9, ["    tip = round(share)"], ["    tip = mended(share)"], ["    # by Ada Hidden <b>"]
)
FIX = Fix([HUNK], 7, "All 7 go away.", "Why `round` on line 9?", Witness("31", [1], 42, after=43), fresh=200)
WHOLE = RepairEvidence(
    lines=[Location("split.py", 9)],
    diff="+mended",
    fixed=7,
    remaining=0,
    extent=Extent.WHOLE,
    summary="One edit mends it.",
    fixes=[FIX],
)
NOTHING = RepairEvidence(
    lines=[Location("split.py", 7)], fixed=0, remaining=7, extent=Extent.NONE, summary="No repair was found."
)


@pytest.fixture
def finds(settings, monkeypatch):
    """Switches searches on, and has each find this evidence."""
    settings.REPAIRS = True

    def found(evidence):
        def repair(packet, received, report, **_):
            [cluster] = report.oracle.clusters
            cluster = replace(cluster, lines=evidence.lines, fix=next(iter(evidence.fixes), None))
            return replace(report, repair=evidence, oracle=replace(report.oracle, clusters=[cluster]))

        monkeypatch.setattr(repairs, "repair", repair)

    found(WHOLE)
    return found


@pytest.fixture
def work(finds, drain):
    """Graded, with its search still to come."""
    cycle = factories.cycle("split-bill")
    submission = factories.submission(factories.assignment(cycle, name="Ada Hidden"), sample=SAMPLE)
    handlers.perform("flagpanel.Run", submission.latest_run().pk)
    return submission


def test_the_repair_follows_the_verdict_onto_every_page_and_leaves_the_run_as_it_was(work, manager, drain):
    client, graded = signed_in(manager), Run.objects.values().get()
    polled = f"{reverse('evidence', args=[work.pk])}?seen={work.latest_run().progress}"
    assert "Looking for the line" in text_of(client.get(work.get_absolute_url()))
    assert client.get(polled).status_code == 204
    drain()

    assert Run.objects.values().get() == graded
    page = client.get(polled)
    for words in ("One line from correct", "All 7 go away.", "As sent 42 With the edit 43", "on line 9?"):
        assert words in text_of(page)
    assert ("every 1s" in page.text, "&lt;b&gt;" in page.text) == (False, True)
    viewer = client.get(reverse("file", args=[work.pk, "split.py"]))
    assert 'data-line="9" class="proven"' in viewer.text
    for name in ("candidate", "debrief"):
        assert "One line from correct" in text_of(client.get(reverse(name, args=[work.candidate.pk])))
    report = client.get(reverse("report-json", args=[work.pk, graded["id"]])).json()
    assert (report["verdict"], report["repair"]["diff"]) == (graded["verdict"], "+mended")
    filed = client.get(f"/candidates/{work.candidate.pk}/hiring-file.zip").getvalue()
    with ZipFile(BytesIO(filed)) as archive:
        [name] = [name for name in archive.namelist() if name.endswith("report.json")]
        assert json.loads(archive.read(name)) == report


def test_a_ranking_alone_is_only_worth_a_look_and_counts_against_nobody(work, finds, manager, drain):
    finds(NOTHING)
    drain()
    client = signed_in(manager)
    page = text_of(client.get(work.get_absolute_url()))
    assert ("Worth a look split.py:7" in page, "do not hold this against them" in page) == (True, True)
    assert "Proven by repair" not in page
    assert 'data-line="7" class="suspect"' in client.get(reverse("file", args=[work.pk, "split.py"])).text
    assert "counts against nobody" in text_of(client.get(reverse("candidate", args=[work.candidate.pk])))


def test_a_hidden_name_stays_hidden_in_the_diff(work, interviewer, drain):
    cycle = work.exercise.cycle
    cycle.hide_names = True
    cycle.save()
    cycle.panel.add(interviewer)
    work.assignment.scorecards.create(scorer=interviewer)
    drain()
    for address in (work.get_absolute_url(), reverse("report-json", args=[work.pk, work.latest_run().pk])):
        page = signed_in(interviewer).get(address).text
        assert ("# by •" in page, "Ada Hidden" in page) == (True, False)


def test_nothing_of_it_reaches_the_candidate(finds, manager, drain, smtp):
    visitor = Visitor(factories.cycle("split-bill"), email="ada@example.com").start()
    visitor.upload_sample(SAMPLE, practice="on")
    visitor.upload_sample(SAMPLE)
    drain()
    assert [search.run.submission.purpose for search in RepairSearch.objects.filter(extent="whole")] == [
        "answer"
    ]
    assert RepairSearch.objects.count() == 1

    privacy.export(visitor.candidate, export := BytesIO(), by=manager)
    seen = [visitor.get(page).text for page in ("", "practice/", "versions/1/")]
    seen += [
        ZipFile(export).read("records.json").decode(),
        feedback.draft(results.row_of(manager, visitor.candidate)),
    ]
    seen += map(str, smtp.messages)
    assert smtp.messages
    for words in ("mended", "from correct", "go away", '"whole"', "Looking for the line", "split.py:9"):
        assert [text for text in seen if words in text] == []


def test_it_gives_way_to_an_upload_and_starts_again_in_its_own_lane(work, drain, monkeypatch):
    found, fresh = repairs.repair, []

    def slow(packet, received, report, *, checkpoint, **_):
        if not fresh:
            fresh.append(factories.submission(factories.assignment(work.exercise.cycle), sample="correct"))
            context = Context(packet, received.folder)
            context.budget.checkpoint = checkpoint
            with context.sandbox() as box:
                box.run("sleep 15")
        return found(packet, received, report)

    monkeypatch.setattr(repairs, "repair", slow)
    drain()
    search = RepairSearch.objects.get()  # none for work that passes
    assert (search.extent, search.lane, search.tries) == ("whole", Job.Lane.REPAIRS, 1)
    assert fresh[0].latest_run().finished_at < search.started_at


def test_it_does_not_hold_up_a_worker_that_is_told_to_stop(work, drain, monkeypatch):
    def told_to_stop(*_, checkpoint, **__):
        signal.raise_signal(signal.SIGTERM)  # the worker is in this process, and handles it
        checkpoint()

    monkeypatch.setattr(repairs, "repair", told_to_stop)
    drain()
    assert list(RepairSearch.objects.values_list("state", "tries")) == [("queued", 0)]


def test_only_the_run_that_is_shown_is_searched_and_a_new_version_gets_its_own(work, manager, drain):
    regraded = runs.regrade(work, by=manager)
    drain()
    assert list(RepairSearch.objects.order_by("pk").values_list("state", "extent")) == [
        ("finished", ""),
        ("finished", "whole"),
    ]
    factories.submission(work.assignment, sample="correct")
    drain()
    page = text_of(signed_in(manager).get(reverse("candidate", args=[work.candidate.pk])))
    assert ("from correct" in page, Run.objects.get(pk=regraded.pk).repair_search.extent) == (False, "whole")


def test_erasure_during_a_search_leaves_nothing(work, manager, drain, monkeypatch):
    found = repairs.repair

    def erased_meanwhile(*given, **options):
        privacy.erase_candidate(work.candidate, by=manager)
        return found(*given, **options)

    monkeypatch.setattr(repairs, "repair", erased_meanwhile)
    drain()
    assert not RepairSearch.objects.exists()


def test_a_failure_of_ours_is_not_shown_as_no_repair(work, manager, drain, monkeypatch):
    def broken(*_, **__):
        raise GraderError("The sandbox could not be built.")

    monkeypatch.setattr(repairs, "repair", broken)
    drain()
    client = signed_in(manager)
    assert "failed on our side" in text_of(client.get(work.get_absolute_url()))
    assert "No small repair" not in text_of(client.get(reverse("candidate", args=[work.candidate.pk])))


def test_a_diff_marks_what_differs():
    hunk = Hunk("a.py", 5, ["        x = h[:7]"], ["        x = h[:8]"], ["    if h:"], ["", "    return x"])
    assert rows(hunk) == [
        ("same", 4, "if h:", "", ""),
        ("removed", 5, "    x = h[:", "7", "]"),
        ("added", None, "    x = h[:", "8", "]"),
        ("same", 6, "", "", ""),
        ("same", 7, "return x", "", ""),
    ]
