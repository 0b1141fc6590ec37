import pytest

from grading.report import Commit, red_green
from grading.report.checks import Check, Status
from grading.report.own_tests import OwnTest, Result
from grading.report.red_green import Course, settled, stories, summary_of
from grading.report.writing import Excerpt
from grading.stages.writing.steps import told_steps

RESULTS = {"r": Result.FAILED, "g": Result.PASSED, "?": None}


def runs(**marks):
    """A letter for each run: red, green, not run (?) or absent (-). Capitals are witnessed."""
    return [
        red_green.TestRun(
            [
                OwnTest(name, result=RESULTS[mark.lower()])
                for name, mark in zip(marks, column, strict=True)
                if mark != "-"
            ],
            Commit("1234567", "Work", "") if any(map(str.islower, column)) else None,
        )
        for column in zip(*marks.values(), strict=True)
    ]


@pytest.mark.parametrize(
    ("marks", "course"),
    [
        ("RG", Course.WITNESSED),
        ("rRgG", Course.WITNESSED),
        ("R?G", Course.WITNESSED),
        ("rG", Course.IN_HISTORY),
        ("GrG", Course.IN_HISTORY),
        ("Rg", Course.IN_HISTORY),
        ("RGR", Course.RED),
        ("GR", Course.RED),
        ("R-", Course.GONE),
        ("?G", Course.NEVER_RED),
        ("gG", Course.NEVER_RED),
    ],
)
def test_only_work_that_we_received_makes_a_course_witnessed(marks, course):
    [story] = stories(runs(test_a=marks))
    assert story.course is course


def test_a_story_keeps_only_its_changes_and_no_history_says_nothing():
    found = stories([None, *runs(test_a="-RRGG", test_b="GGGGG")])
    assert [[(step.run, step.is_first) for step in each.steps] for each in found] == [
        [(1, True)],
        [(2, True), (4, False)],
    ]
    assert summary_of(found) == "We witnessed 1 test go from red to green."
    assert summary_of(stories(runs(test_a="G"))) == ""


def test_two_tests_of_one_name_are_not_taken_for_red_to_green():
    both = [
        OwnTest("test_a", "one.py", result=Result.FAILED),
        OwnTest("test_a", "two.py", result=Result.PASSED),
    ]
    found = stories([red_green.TestRun(both), red_green.TestRun(both[::-1])])
    assert [each.course for each in found] == [Course.RED, Course.NEVER_RED]


def test_a_file_that_did_not_load_is_red_only_if_their_code_is_to_blame():
    tests = [
        OwnTest("test_a", "t.py", 3, 4),
        OwnTest("t", "t.py", result=Result.FAILED, message="ImportError"),
    ]
    [theirs] = settled(tests, Check("tests-pass", Status.FAIL, ""))
    assert (theirs.name, theirs.result, theirs.message) == ("test_a", Result.FAILED, "ImportError")
    for error, result in [
        ("No module named 'numpy'", None),
        ("cannot import name 'batched' from 'itertools' (unknown location)", None),
        ("cannot import name 'owed' from 'split' (/submission/split.py)", Result.FAILED),
        ("Cannot find module './split.js'", Result.FAILED),
    ]:
        [test] = settled(tests, Check("tests-pass", Status.INCONCLUSIVE, f"It stops with `{error}`."))
        assert test.result is result


def test_each_step_of_a_narration_is_linked_to_the_step_that_was_seen():
    seen = stories(runs(test_true_wins="RGG", test_user_on_the_boundary="--G", test_other_user="GGG"))
    text = (
        "I wrote `test_true_wins` first. It failed with an AssertionError.\n"
        "I collected the matches and it passed. The boundary test was red next. "
        "Another test failed too.\n\nI like tea."
    )
    told = told_steps([Excerpt("README.md", 10, text)], seen)
    assert [
        (
            each.excerpt.line,
            [(match.story.name, match.told, match.seen and match.seen.run) for match in each.matches],
        )
        for each in told
    ] == [
        (10, [("test_true_wins", "appeared", 0)]),
        (10, [("test_true_wins", "red", 0)]),
        (11, [("test_true_wins", "green", 1)]),
        (11, [("test_user_on_the_boundary", "red", None)]),
        (11, []),
    ]
