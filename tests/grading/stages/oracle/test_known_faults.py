from grading.packet.spec import Sample
from grading.report import Verdict
from grading.stages.oracle.cases import Case
from grading.stages.oracle.known_faults import known_faults
from grading.stages.oracle.symptoms import Mismatch


def wrong(answers):
    return [Mismatch(index, Case(index, index, "right"), answer, "") for index, answer in answers.items()]


def named(theirs, **samples):
    fault_samples = [
        (Sample(name, name, Verdict.FAIL, causes=[name]), wrong(one)) for name, one in samples.items()
    ]
    return {
        fault.sample.name: [one.index for one in fault.mismatches]
        for fault in known_faults(wrong(theirs), fault_samples)
    }


def test_a_sample_names_the_cases_that_it_reproduces():
    assert named({1: "a", 2: "b", 3: "c"}, slip={1: "a", 2: "b"}) == {"slip": [1, 2]}


def test_not_if_they_pass_a_case_that_the_sample_fails():
    assert named({1: "a"}, slip={1: "a", 2: "b"}) == {}


def test_not_if_they_fail_the_same_cases_in_another_way():
    assert named({1: "a", 2: "z"}, slip={1: "a", 2: "b"}) == {}


def test_not_to_a_program_that_always_gives_one_answer():
    assert named(dict.fromkeys(range(20), False), slip={1: False, 2: False}) == {}


def test_a_case_where_two_faults_meet_gets_neither_name():
    theirs = {1: "a", 2: "both", 3: "c"}
    assert named(theirs, one={1: "a", 2: "x"}, two={2: "y", 3: "c"}) == {"one": [1], "two": [3]}
