import csv
from io import StringIO

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks import crowd
from flagpanel import summaries
from flagpanel.domain import decisions, packets, submissions
from flagpanel.domain.scoring import panel
from flagpanel.models import PacketVersion, Run
from flagpanel.queries import comparison
from flagpanel.templatetags.decisions import histogram
from grading.packet import bundled_names, load
from grading.report import FORMAT, Report, Verdict
from tests.support import factories
from tests.support.scoring import scored, submitted

pytestmark = pytest.mark.postgres


@pytest.fixture
def cycle(client, manager):
    client.force_login(manager)
    return factories.cycle()


@pytest.fixture
def field(cycle, manager):
    ann, bo, cy = (factories.user(name=name) for name in ("Ann", "Bo", "Cy"))
    made = {
        name: scored(cycle, totals, name)
        for name, totals in {
            "Strong": {ann: 8, bo: 9},
            "Zero": {ann: 0, bo: 0},
            "Split": {ann: 10, bo: 5},
            "Outvoted": {ann: 9, bo: 9, cy: 2},
            "Half": {ann: 7},
            "Unscored": {},
        }.items()
    }
    panel.ask(made["Half"], bo, by=manager)
    for call in ("hold", "advance"):
        decisions.decide(made["Strong"].candidate, call, "On reflection.", by=manager)
    return made


def listed(client, cycle, **query):
    response = client.get(reverse("compare", args=[cycle.pk]), query)
    return [row.candidate.name for row in response.context["rows"]]


def exported(client, cycle, **query):
    response = client.get(reverse("export-results", args=[cycle.pk]), query)
    return list(
        csv.DictReader(StringIO(b"".join(response.streaming_content).decode("utf-8-sig"), newline=""))
    )


def test_search_and_filters(client, cycle, field):
    expected = {
        ("q", "ZER"): ["Zero"],
        ("outcome", "pass"): ["Outvoted", "Strong"],
        ("outcome", "fail"): ["Zero"],
        ("outcome", "disputed"): ["Split"],
        ("outcome", "settled"): ["Outvoted"],
        ("outcome", "unscored"): ["Unscored"],
        ("decision", "advance"): ["Strong"],
        ("decision", "hold"): [],
        ("verdict", "pass"): [],
        ("sort", "nonsense"): sorted(field),
    }
    assert {(name, value): listed(client, cycle, **{name: value}) for name, value in expected} == expected


def test_sorting_goes_by_the_lowest_total_and_leaves_the_unscored_last(client, cycle, field):
    exercise = cycle.exercises.get().pk
    best_first = ["Outvoted", "Strong", "Half", "Split", "Zero"]
    assert listed(client, cycle, sort=f"-{exercise}") == [*best_first, "Unscored"]
    assert listed(client, cycle, sort=exercise) == [*reversed(best_first), "Unscored"]


def test_pending_unscored_zero_and_dissent_all_look_different(client, cycle, field):
    def row(name):
        return (
            client.get(reverse("compare", args=[cycle.pk]), {"q": name})
            .text.split("<tbody>")[1]
            .split("</tbody>")[0]
        )

    assert "Ann: 0, fail" in row("Zero")
    assert "Waiting for Bo" in row("Half")
    assert "Pass" not in row("Half")
    assert "Not scored" in row("Unscored")
    assert "Cy: 2, fail" in row("Outvoted")
    assert "Pass, 2 to 1" in row("Outvoted")


def test_the_spread_counts_each_scorecard(client, cycle, field):
    response = client.get(reverse("compare-exercise", args=[cycle.pk, cycle.exercises.get().pk]))
    counts = {bar.total: bar.count for bar in histogram(response.context["spread"]) if bar.count}
    assert counts == {0: 2, 2: 1, 5: 1, 7: 1, 8: 1, 9: 3, 10: 1}


def test_causes_leave_out_samples_our_errors_and_other_packet_versions(client, cycle):
    exercise = cycle.exercises.get()
    submissions.receive_sample(exercise, "excellent")
    assignments = [submitted(cycle) for _ in range(7)]
    for assignment in assignments:
        exercise.assignments.filter(pk=assignment.pk).update(run=assignment.submission.latest_run())
    Run.objects.update(state="finished", verdict="partial", causes=["false-wins"])
    ours, older, other = (Run.objects.filter(submission__assignment=each) for each in assignments[:3])
    ours.update(verdict="error", causes=[])
    older.update(version=packets.freeze(load("flag-engine"), PacketVersion.Origin.BUNDLED))
    other.update(causes=["wins"])

    response = client.get(reverse("compare-exercise", args=[cycle.pk, exercise.pk]), {"cause": "wins"})
    findings = response.context["tallies"]
    shares = [(each.key, each.count, each.out_of, each.is_nearly_everyone) for each in findings.causes]
    assert shares == [("false-wins", 4, 5, True), ("wins", 1, 5, False)]
    assert findings.on_another_version == 1
    assert [row.candidate for row in response.context["rows"]] == [assignments[2].candidate]


def test_an_exercise_with_no_causes_counts_its_failed_checks(client, cycle, drain):
    for sample in ("excellent", "trusts-green", "hash-detour"):
        factories.submission(factories.assignment(cycle, name=sample), sample=sample)
    drain()
    page = reverse("compare-exercise", args=[cycle.pk, cycle.exercises.get().pk])
    response = client.get(page, {"failed": "blocks-merge"})
    counts = {each.key: (each.count, each.out_of) for each in response.context["tallies"].failed_checks}
    assert (counts["names-sticky"], counts["blocks-merge"]) == ((2, 3), (1, 3))
    assert "The checks that most candidates fail" in response.text
    assert [row.candidate.name for row in response.context["rows"]] == ["trusts-green"]


def test_totals_of_9_9_and_2_show_their_disagreement_everywhere(client, cycle, field):
    candidate = field["Outvoted"].candidate_id
    lists = [reverse(route, args=[cycle.pk]) for route in ("pipeline", "compare", "consistency")]
    own = [reverse(route, args=[candidate]) for route in ("candidate", "debrief")]
    assert [path for path in lists + own if "Pass, 2 to 1" not in client.get(path).text] == []
    lines = exported(client, cycle, q="Outvoted")
    assert [(line["total"], line["agreement"]) for line in lines] == [(each, "settled") for each in "992"]


@pytest.mark.parametrize(("count", "status"), [(1, 302), (2, 200), (6, 200), (7, 302)])
def test_two_to_six_stand_side_by_side(client, cycle, count, status):
    ticked = [submitted(cycle).candidate_id for _ in range(count)]
    elsewhere = factories.candidate(factories.cycle()).pk
    query = {"candidate": [*ticked, ticked[0], elsewhere, "x", "9" * 30]}
    assert client.get(reverse("side-by-side", args=[cycle.pk]), query).status_code == status


def test_in_the_export_zero_and_blank_differ(client, cycle, field):
    lines = {(line["candidate"], line["scorer"]): line for line in exported(client, cycle)}
    keys = [("Zero", "Ann"), ("Half", "Bo"), ("Unscored", "")]
    assert [
        (lines[key]["scorecard"], lines[key]["total"], lines[key]["flag-review:sticky"]) for key in keys
    ] == [
        ("submitted", "0", "0"),
        ("pending", "", ""),
        ("none", "", ""),
    ]
    assert lines["Strong", "Ann"]["decision"] == "advance"
    assert {line["candidate"] for line in exported(client, cycle, outcome="disputed")} == {"Split"}


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \r\n=1", "＝1"])
def test_in_the_export_text_stays_text(client, manager, cycle, text):
    assignment = scored(cycle, {factories.user(name=text): 8}, text)
    decisions.decide(assignment.candidate, "hold", text, by=manager)
    [line] = exported(client, cycle)
    assert (line["candidate"], line["scorer"], line["decision_reason"]) == (f"'{text}",) * 3


def test_the_export_keeps_awkward_names_whole_across_batches(client, cycle, monkeypatch):
    monkeypatch.setattr(comparison, "BATCH", 2)
    names = ['A "quoted", name', "B;=1", "C\nD", "D Zoë 李", "E"]
    for name in names:
        factories.candidate(cycle, name)
    assert [line["candidate"] for line in exported(client, cycle)] == names


def test_the_number_of_queries_does_not_grow_with_the_cycle(client, db):
    report = Report(format=FORMAT, packet="any", verdict=Verdict.PASS, summary="It ran.", checks=[])

    def queries_at(size):
        made = crowd.cycle_of(size, dict.fromkeys(bundled_names(), (report,)))
        summaries.refresh()
        counts = {}
        for name, (user, path) in crowd.pages(*made).items():
            client.force_login(user)
            with CaptureQueriesContext(connection) as captured:
                assert client.get(path).status_code == 200
            counts[name] = len(captured)
        return counts

    few, many = queries_at(100), queries_at(400)
    # A page of the pipeline takes a query for each stage that it happens to span.
    assert [name for name in few if many[name] > few[name] + name.startswith("pipeline")] == []
