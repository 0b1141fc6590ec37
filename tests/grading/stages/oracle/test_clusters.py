from collections import Counter
from random import Random

import pytest

from grading.diagnosis.case_sets import members
from grading.diagnosis.clusters import group
from grading.packet.tables import OracleSpec
from grading.report.oracle import Difference
from grading.stages.oracle.cases import Case
from grading.stages.oracle.clusters import CaseReplayer, OracleClustering
from grading.stages.oracle.protocol import Failure, Trouble
from grading.stages.oracle.stage import mismatches_in
from grading.stages.oracle.terms import search_among
from tests.grading.stages.oracle import suites

SPEC = OracleSpec()
SUITES = [suites.queries, suites.expressions, suites.toggles, suites.parcels]


def answer(solve, case):
    try:
        return solve(case)
    except ValueError as error:
        return Failure(Trouble.ERROR, f"ValueError: {error}")


def mismatches(cases, solve):
    return mismatches_in(cases, {str(case.id): answer(solve, case) for case in cases}, SPEC)


def clusters(cases, solve):
    replayer = CaseReplayer(lambda asked, case: answer(solve, case), {}, SPEC)
    return OracleClustering(cases, mismatches(cases, solve), SPEC, replayer).clusters([])


def groups_of(cases, wrong):
    symptoms = {one.index: one.symptom for one in wrong}
    passing = [index for index in range(len(cases)) if index not in symptoms]
    return group(search_among(cases, passing, set(symptoms)), symptoms, room=10)


def numbers(count=200, **fields):
    return [Case(n, {"n": n, "word": f"w{n % 7}"}, n * 2, **fields) for n in range(count)]


def share_explained(suite):
    """The share of mismatches whose group is described by a fault that, by itself, fails that case."""
    wrong = mismatches(suite.cases, lambda case: suite.solve(case.input, suite.faults))
    failed_by = {
        fault: {
            one.index for one in mismatches(suite.cases, lambda case, f=fault: suite.solve(case.input, [f]))
        }
        for fault in suite.faults
    }
    groups = groups_of(suite.cases, wrong)
    explained = sum(
        any(
            index in failed_by[fault] and any(word in found.description.text for word in words)
            for fault, words in suite.faults.items()
        )
        for found in groups
        if found.description
        for index in members(found.cases)
    )
    return explained / len(wrong), groups


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", SUITES)
def test_three_faults_at_once_are_told_apart_and_described(make, seed):
    share, groups = share_explained(make(seed))
    assert share >= 0.85, [
        (found.cases.bit_count(), found.description and found.description.text) for found in groups
    ]
    assert len(groups) <= 10


@pytest.mark.parametrize("seed", range(5))
def test_random_failures_get_no_invented_description(seed):
    unlucky = set(Random(seed).sample(range(300), 25))
    cases = suites.queries(seed).cases
    found = clusters(cases, lambda case: None if case.id in unlucky else case.expected)
    assert [(cluster.count, cluster.title) for cluster in found] == [
        (25, "The answer is null where an object is expected")
    ]


@pytest.mark.parametrize("seed", range(5))
def test_every_mismatch_is_in_exactly_one_of_at_most_ten_groups(seed):
    dice, cases = Random(seed), suites.parcels(seed).cases
    junk = [None, 1, "x", [], True, *({f"key{n}": n} for n in range(30))]
    wrong = mismatches(cases, lambda case: dice.choice(junk) if dice.random() < 0.4 else case.expected)
    groups = groups_of(cases, wrong)
    assert Counter(index for found in groups for index in members(found.cases)) == Counter(
        o.index for o in wrong
    )
    assert len(groups) <= 10


def test_a_cluster_says_failed_out_of_total_and_gives_its_smallest_example_with_a_diff():
    cases = [
        Case(
            f"c{n}",
            "x" * (50 - n),
            {"rows": [{"sum": n}], "ok": True},
            {"topic": "sums" if n % 5 else "carry"},
        )
        for n in range(50)
    ]

    def solve(case):
        slips = case.tags["topic"] == "carry" and case.id != "c0"
        return {"rows": [{"sum": -1}], "ok": True} if slips else case.expected

    [cluster] = clusters(cases, solve)
    assert cluster.title == "Cases where the tag `topic` is `carry`"
    assert cluster.shared == (
        "Of 10 cases where the tag `topic` is `carry`, 9 fail and 1 passes. In each, `rows[].sum` is too low."
    )
    assert (cluster.cause, cluster.count, cluster.out_of, cluster.by_group) == (None, 9, 10, {"carry": 9})
    assert (cluster.smallest.id, cluster.smallest.diff) == ("c45", [Difference("rows[0].sum", 45, -1)])


def by_file(broken, fails):
    """Cases from 18 files, of which the first few have a bug each. Returns the titles of the clusters."""
    dice = Random(1)
    cases = [Case(n, dice.random(), dice.random() < 0.5, {"file": f"f{n % 18}"}) for n in range(360)]
    found = clusters(cases, lambda case: case.expected != (case.id % 18 < broken and fails(case)))
    return [cluster.title for cluster in found]


def test_each_broken_topic_is_its_own_cluster_until_room_runs_out():
    assert sorted(by_file(7, lambda case: True)) == [
        f"Cases where the tag `file` is `f{n}`" for n in range(7)
    ]
    assert sum(title.count("`f") - 1 for title in by_file(12, lambda case: True)) == 12


def test_a_broad_trait_does_not_hide_the_topics_under_it():
    titles = by_file(12, lambda case: case.expected)
    assert sum("the tag `file`" in title for title in titles) >= 7


def test_a_threshold_is_found_exactly():
    [cluster] = clusters(numbers(), lambda case: min(case.expected, 300))
    assert cluster.title == "Cases where `n` is at least 151"


def test_a_word_in_the_ids_serves_where_there_are_no_tags():
    topics = ["plain", "nested", "escapes", "unicode", "empty"]
    cases = [Case(f"{topics[n % 5]}/example {n}", n * 7919 % 1000, True) for n in range(60)]
    [cluster] = clusters(cases, lambda case: "escapes" not in case.id)
    assert cluster.title == "Cases where the id contains `escapes`"


def test_a_lone_failure_claims_no_pattern_and_names_what_is_rare_in_it():
    cases = [*numbers(), Case("odd-one", {"n": 1, "strict": True}, 2)]
    [cluster] = clusters(cases, lambda case: 0 if case.id == "odd-one" else case.expected)
    assert cluster.title == "Only case odd-one (`strict`): the answer is too low"
    assert "the input has the key `strict`" in cluster.shared


def test_a_program_that_is_wrong_everywhere_gets_one_cluster():
    [cluster] = clusters(numbers(), lambda case: None)
    assert (cluster.count, cluster.shared.startswith("No case passes.")) == (200, True)


def test_a_huge_value_is_cut_in_the_report():
    [cluster] = clusters([Case(1, "x" * 10**6, "y" * 10**6)], lambda case: "z" * 10**6)
    assert len(str(cluster)) < 50_000
