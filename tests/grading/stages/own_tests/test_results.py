import pytest

from grading.stages.own_tests.results import results_in

NODE = """# Subtest: gate
    # Subtest: grants \\# one
    ok 1 - grants \\# one
    not ok 2 - refuses
      ---
      error: 'Expected 429'
      code: 'ERR_ASSERTION'
    ok 3 - later # SKIP
not ok 1 - gate
  ---
  type: 'suite'
"""
PERL = "1..3\nok 1 - grants \\# one\nnot ok 2 - refuses\nnot ok 3 - later # TODO soon\n"
JUNIT = b"""<?xml version="1.0"?><testsuites><testsuite name="gate"><testsuite name="inner">
<testcase name="grants # one"/></testsuite>
<testcase name="refuses"><error message="Expected 429"/></testcase>
<testcase name="later"><skipped/></testcase></testsuite></testsuites>"""


@pytest.mark.parametrize(
    ("junit", "output"), [(b"", NODE), (b"", PERL), (JUNIT, "ok 1")], ids=["node", "perl", "junit"]
)
def test_each_runner_reads_the_same(junit, output):
    found = {key: reported.result for key, reported in results_in(junit, output).items()}
    assert found == {"grants # one": "passed", "refuses": "failed", "later": "skipped"}


def test_two_tests_with_one_title_stay_apart():
    assert [found.result for found in results_in(b"", "ok 1 - a\nnot ok 2 - a").values()] == [
        "passed",
        "failed",
    ]


@pytest.mark.parametrize("junit", [b"\xff<a", b'<!DOCTYPE a [<!ENTITY b SYSTEM "b">]><testcase name="&b;"/>'])
def test_a_report_that_is_not_plain_xml_is_passed_over(junit):
    assert list(results_in(junit, "ok 1 - a")) == ["a"]


def test_ticks_that_a_test_prints_are_no_results():
    assert results_in(b"", "✓ connected\n✕ retrying\n") == {}
