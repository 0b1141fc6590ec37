"""Every example in a report is replayed in a plain process of its own."""

import json
import subprocess
import sys

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from grading.authoring.verify import grade_sample
from grading.packet import load
from tests.grading.seeded import seeded
from tests.grading.stages.flags.test_examples import slow_down
from tests.grading.stages.oracle.test_stage import failures, program

SPLIT_BILL = load("split-bill")
STATEFUL = {
    "a cache keyed on too little": program(top="kept = {}", output="kept.setdefault(n % 10, n * 2)"),
    "a used-up iterator": program(top="twos = iter([2])", output="n * next(twos, 3)"),
    "a list that grows": program(
        top="seen = []", before="n % 7 or seen.append(n)", output="n * 2 + (len(seen) > 2)"
    ),
}


def replayed(path, example, calls):
    lines = "".join(json.dumps({"id": call.id, "input": call.input}) + "\n" for call in calls)
    done = subprocess.run([sys.executable, "-B", path], input=lines, capture_output=True, text=True)
    answers = {row["id"]: row["output"] for row in map(json.loads, done.stdout.splitlines())}
    return answers[example.id] if example.id in answers else done.stderr.splitlines()[-1]


def assert_every_example_reproduces(report, path):
    assert all(cluster.examples for cluster in report.oracle.clusters)
    for example in (each for cluster in report.oracle.clusters for each in cluster.examples):
        assert replayed(path, example, example.sequence or [example]) == (example.error or example.actual)
        if example.sequence:
            assert replayed(path, example, [example]) == example.alone == example.expected


@pytest.mark.parametrize("sample", [sample.name for sample in SPLIT_BILL.spec.samples if sample.causes])
def test_every_example_of_a_sample_reproduces(sample):
    report = grade_sample(SPLIT_BILL, sample)
    assert report.causes
    assert_every_example_reproduces(report, SPLIT_BILL.sample_folder(sample) / "split.py")


@pytest.mark.parametrize("bug", STATEFUL)
def test_state_is_the_finding_and_its_examples_reproduce(run, tmp_path, bug):
    report = run({"main.py": STATEFUL[bug]})
    assert list(failures(report)) == ["The answer depends on earlier calls"]
    assert report.check("independent-answers").status == "fail"
    assert all(2 <= len(example.sequence) <= 4 for example in report.oracle.clusters[0].examples)
    assert_every_example_reproduces(report, tmp_path / "sent0" / "main.py")


def test_the_sequence_is_told_in_words(run):
    (cluster,) = run({"main.py": STATEFUL["a cache keyed on too little"]}).oracle.clusters
    assert cluster.experiment.endswith("Asked about `n10` alone it says `20`; after `n0` it says `0`.")


def test_a_start_that_takes_half_of_the_limit_is_no_hang(run):
    slow = program(top="import time; time.sleep(1)", before="n > 1 and time.sleep(0.4)")
    report = run({"main.py": slow}, oracle="seconds = 2")
    assert (failures(report), report.check("finishes").status) == ({}, "fail")
    assert report.oracle.sealed.passed + report.oracle.unreached == 40


@pytest.mark.slow
@settings(seeded, max_examples=6, phases=[Phase.generate])
@given(
    crashes=st.sets(st.integers(0, 39), max_size=8),
    wrong=st.sets(st.integers(0, 39)),
    delay=st.integers(10, 59),
)
def test_a_slow_start_never_raises_the_mismatches(run, crashes, wrong, delay):
    files = {"main.py": program(before=f"assert n not in {[*crashes]}", output=f"n * 2 + (n in {[*wrong]})")}
    with pytest.MonkeyPatch.context() as patch:
        slow_down(patch, delay)
        report = run(files)
    counted = sum(failures(report).values())
    assert counted <= len(crashes | wrong) <= counted + report.oracle.unreached
    assert report.verdict != "fail" or counted > 4
