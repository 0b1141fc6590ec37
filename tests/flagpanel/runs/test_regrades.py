import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from flagpanel.models import Regrade, Run, Scorecard
from grading.authoring import new
from tests.grading.uploads import contents, write, zipped
from tests.support import factories, scoring

# The key is wrong about case 3.
CASES = "\n".join(
    f'{{"id": {n}, "input": {n}, "expected": {answer}}}' for n, answer in enumerate([0, 2, 4, 7])
)
PROGRAM = """import json, sys
for case in map(json.loads, sys.stdin):
    n = case["input"]
    print(json.dumps({"id": case["id"], "output": %s}))
"""


@pytest.fixture
def cycle(drain, tmp_path, client, manager, interviewer):
    client.force_login(manager)
    packet = new(tmp_path / "doubling", cases=write(tmp_path, {"cases": CASES}) / "cases")
    cycle = factories.cycle(packet.folder, panel=[interviewer])
    for name, answer in (("Right", "n * 2"), ("Lucky", "[0, 2, 4, 7][n]"), ("Wrong", "n * 0")):
        factories.submission(factories.assignment(cycle, name=name), text=PROGRAM % answer, name="main.py")
    drain()
    return cycle


def verdicts(cycle):
    return {one.name: one.assignments.get().run.verdict for one in cycle.candidates.all()}


def correct(client, cycle, **given):
    address = reverse("correct-exercise", args=[cycle.pk, cycle.exercises.get().pk])
    return client.post(address, {"note": "Twice 3 is 6", **given})


def press(client, route, regrade):
    return client.post(reverse(route, args=[regrade.cycle_id, regrade.pk]), follow=True)


def listed(client, regrade, which="changed"):
    rows = getattr(client.get(regrade.get_absolute_url()).context["changes"], which)
    return {row.entry.submission.candidate.name: (row.before, row.after) for row in rows}


def revised(cycle, name, right, wrong):
    files = contents(cycle.exercises.get().packet.folder)
    return SimpleUploadedFile("revised.zip", zipped({**files, name: files[name].replace(right, wrong)}))


def test_a_correction_is_previewed_then_regrades_everyone_and_leaves_scorecards(
    cycle, client, drain, interviewer
):
    scoring.score(cycle.candidates.get(name="Right").assignments.get(), interviewer, 5)
    cards, old = list(Scorecard.objects.values()), cycle.exercises.get().version
    changes = {"Right": ("fail", "pass"), "Lucky": ("pass", "fail")}

    correct(client, cycle, case="3", expected="6")
    regrade = Regrade.objects.get()
    assert "still being verified" in press(client, "apply-correction", regrade).text
    drain()
    assert listed(client, regrade) == changes
    assert "sealed-cases: 3 of 4 → 4 of 4" in client.get(regrade.get_absolute_url()).text
    assert verdicts(cycle) == {"Right": "fail", "Lucky": "pass", "Wrong": "fail"}

    press(client, "apply-correction", regrade)
    press(client, "apply-correction", regrade)
    drain()
    assert verdicts(cycle) == {"Right": "pass", "Lucky": "fail", "Wrong": "fail"}
    assert (listed(client, regrade), Run.objects.count()) == (changes, 6)
    assert (list(Scorecard.objects.values()), cycle.exercises.get().spec.rubric) == (
        cards,
        old.packet.spec.rubric,
    )
    assert "Twice 3 is 6" in client.get(reverse("cycle-history", args=[cycle.pk])).text


def test_a_discarded_correction_changes_nothing(cycle, client, drain):
    old = cycle.exercises.get().version
    correct(client, cycle, file=revised(cycle, "private/cases.jsonl", b"7", b"6"))
    press(client, "discard-correction", regrade := Regrade.objects.get())
    drain()
    assert "has been discarded" in press(client, "apply-correction", regrade).text
    assert (cycle.exercises.get().version, Run.objects.count()) == (old, 3)


def test_a_correction_that_cannot_stand_is_refused_with_the_reason(cycle, client):
    tries = {
        "changes rubric": {"file": revised(cycle, "packet.toml", b"pass_mark = 7", b"pass_mark = 8")},
        "No case has the id 9": {"case": "9", "expected": "6"},
        "This is not JSON": {"case": "3", "expected": "six"},
        "says already": {"case": "3", "expected": "7"},
        "Give either": {"case": "3"},
    }
    assert [said for said, given in tries.items() if said not in correct(client, cycle, **given).text] == []
    assert not Regrade.objects.exists()


def test_a_revision_that_fails_verify_cannot_be_applied(cycle, client, drain):
    correct(client, cycle, file=revised(cycle, "private/cases.jsonl", b'"input": 3', b'"input": 2'))
    drain()
    shown = press(client, "apply-correction", Regrade.objects.get()).text
    assert ("does not pass verification" in shown, "have the same input" in shown) == (True, True)


def test_a_regrade_of_a_whole_cycle_lists_whose_result_changed(cycle, client, drain):
    Run.objects.filter(submission__assignment__candidate__name="Lucky").update(verdict="error")  # an outage
    for _ in range(2):
        address = client.post(reverse("regrades", args=[cycle.pk]), {"note": "After the outage"}).url
    assert "0 of 3 graded" in client.get(address, headers={"HX-Request": "true"}).text
    drain()
    assert client.get(address, headers={"HX-Request": "true"}).headers["HX-Refresh"] == "true"
    assert listed(client, Regrade.objects.get()) == {"Lucky": ("error", "pass")}
    assert "2 of 3 stay the same" in client.get(address).text


def test_a_regrade_that_fails_is_listed_apart_and_the_good_reports_stay(
    cycle, client, drain, monkeypatch, tmp_path
):
    before = verdicts(cycle)
    client.post(reverse("regrades", args=[cycle.pk]), {"note": ""})
    monkeypatch.setenv("PATH", str(tmp_path))  # no sandbox
    drain()
    regrade = Regrade.objects.get()
    assert (listed(client, regrade), set(listed(client, regrade, "failed"))) == ({}, set(before))
    assert verdicts(cycle) == before


def test_an_upload_after_the_preview_joins_it_before_anything_is_applied(cycle, client, drain):
    correct(client, cycle, case="3", expected="6")
    drain()
    regrade = Regrade.objects.get()
    factories.submission(factories.assignment(cycle, name="Later"), text=PROGRAM % "n * 2", name="main.py")
    drain()
    assert "1 submission came in" in client.get(regrade.get_absolute_url()).text
    assert "the preview lacked 1 newer result" in press(client, "apply-correction", regrade).text
    drain()
    assert verdicts(cycle)["Later"] == "fail"
    previewed = listed(client, regrade)
    assert previewed["Later"] == ("fail", "pass")
    press(client, "apply-correction", regrade)
    drain()
    assert (listed(client, regrade), verdicts(cycle)["Later"]) == (previewed, "pass")
