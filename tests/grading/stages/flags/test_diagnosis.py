import pytest
from hypothesis import Phase, assume, example, given, settings
from hypothesis import strategies as st

from grading.stages.flags.faults import CRASH_ON_MISSING, MEMORISED, OPAQUE_BUCKETS, faults_of
from tests.grading.seeded import seeded
from tests.grading.stages.flags.evaluators import BUCKET, CAUSES, UNLISTED, python
from tests.grading.stages.flags.unboxed import DATASET, PROBES, asker, judged, theirs

CATALOGUE = {fault.cause for fault in (*faults_of(DATASET.spec), *OPAQUE_BUCKETS.values())} - {None}
# Together these two are exact equality, which one slip explains and no cause names.
EXACT_EQUALITY = {"approx-equality", "approx-case-sensitive"}
ANY_FOR_ALL = {"conditions-or", "empty-conditions-never-match"}


def behaviour(causes):
    return asker(python(*causes))([DATASET.matrix, *PROBES.values()])


def implied_by(named):
    """The causes that add nothing that can be seen to those named."""
    implied = set(ANY_FOR_ALL) if "conditions-or" in named else set()
    if "rollout-zero-means-all" in named and named & {fault.cause for fault in OPAQUE_BUCKETS.values()}:
        implied.add("rollout-inclusive")  # `<=` is then `<` on another bucket that we cannot compute
    return implied


def test_these_tests_can_plant_every_cause():
    assert set(CAUSES) == CATALOGUE | {CRASH_ON_MISSING}
    assert len({*CAUSES, MEMORISED}) == 28


@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause_is_named_alone_and_explains_every_mismatch(cause):
    report = judged(python(cause))
    (cluster,) = theirs(report)
    assert cluster.cause == cause
    assert cluster.count > 0
    if cause == "rollout-unstable":  # no example of it would reproduce
        assert (cluster.smallest, cluster.examples) == (None, [])
    else:
        assert cluster.smallest.actual != cluster.smallest.expected
    assert all((cluster.shared, cluster.invariant, cluster.experiment, cluster.question))
    assert "all explained" in report.summary


@pytest.mark.slow
@settings(seeded, max_examples=100, phases=[Phase.explicit, Phase.generate])
@given(
    st.lists(st.sampled_from(list(CAUSES)), min_size=2, max_size=3, unique_by=lambda cause: CAUSES[cause][0])
)
@example(["rollout-ignored", "rollout-inclusive", "rollout-zero-means-all"])
@example(["approx-unimplemented", "unknown-operator-matches", "empty-string-wildcard"])
@example(["disabled-ignored", "false-match-ignored", "no-match-false"])
@example(["rollout-unstable", "rollout-inclusive", "crash-on-missing-attribute"])
@example(["rollout-unknown-bucket", "rollout-inclusive", "rollout-zero-means-all"])
@example(sorted(ANY_FOR_ALL))
def test_random_faults_are_named_as_a_set_that_behaves_the_same(planted):
    assume(not set(planted) >= EXACT_EQUALITY)
    report = judged(python(*planted))
    named = {cluster.cause for cluster in theirs(report)}
    assert named <= set(planted)
    implied = named | (set(planted) & implied_by(named))
    assert implied == set(planted) or behaviour(implied) == behaviour(planted)
    oracle = report.oracle
    wrong = sum(tally.total - tally.passed for tally in (oracle.published, oracle.sealed))
    assert sum(cluster.count for cluster in oracle.clusters) == wrong


def test_any_in_place_of_all_is_one_slip_though_it_breaks_two_rules():
    (cluster,) = theirs(judged(python(*ANY_FOR_ALL)))
    assert cluster.cause == "conditions-or"
    assert "one with none matches nobody" in cluster.title


@pytest.mark.parametrize("bugs", [*([bug] for bug in UNLISTED), sorted(EXACT_EQUALITY)], ids=" and ".join)
def test_an_unlisted_bug_gets_no_cause(bugs):
    report = judged(python(*bugs))
    assert {cluster.cause for cluster in theirs(report)} == {None}
    assert report.verdict != "pass"


@pytest.mark.parametrize(
    ("cause", "bug"),
    [
        ("first-match-wins", "eq ignores case"),
        ("empty-string-wildcard", "~= is not-equal"),
        ("empty-string-wildcard", "a pattern is plain text"),
        ("rollout-modulo-id", "the majority wins"),
        ("crash-on-missing-attribute", "an unknown operator raises"),
    ],
)
def test_an_unlisted_bug_does_not_hide_a_cause_beside_it(cause, bug):
    assert {cluster.cause for cluster in theirs(judged(python(cause, bug)))} == {cause, None}


def test_a_wrong_operator_is_not_held_against_their_handling_of_dirty_rows():
    report = judged(python("~= is not-equal"))
    assert [report.check(name).status for name in ("approx-operator", "dirty-rows")] == ["fail", "pass"]


@pytest.mark.parametrize(
    ("right", "wrong", "subject"),
    [
        ("actual in wanted", "actual in wanted[1:]", "`in`"),
        ("actual in wanted", "actual not in wanted", "`in`"),
        ("actual in wanted", 'actual in wanted and actual not in ("pro", "PL")', "`in`"),
        ("actual == wanted", "actual is wanted", "a plain rule"),
        ("re.match(wanted,", "re.match(re.escape(wanted),", "a pattern"),
        ("return wanted in actual", "return actual != wanted", "`~=`"),
        ("< share", ">= share", "a rollout"),
    ],
)
def test_one_slip_is_one_cluster_on_however_many_flags_it_shows(right, wrong, subject):
    (cluster,) = theirs(judged(python().replace(right, wrong)))
    assert (cluster.cause, cluster.title) == (None, f"Unexplained: wrong where {subject} decides")


def test_an_unexplained_bug_is_described_exactly_and_shrunk():
    (cluster,) = theirs(judged(python("an unknown operator raises")))
    assert cluster.title == "Unexplained: it raises `ValueError`"
    assert cluster.count == cluster.out_of
    assert len(cluster.smallest.input["flag"]["rules"]) == 1


def test_a_recipe_from_the_brief_is_named():
    (cluster,) = theirs(judged(python().replace(BUCKET, BUCKET.replace("sha256", "md5"))))
    assert cluster.cause == "rollout-unknown-bucket"
    assert "MD5 of `FLAG_KEY:USER_ID`" in cluster.title


def test_stale_rows_count_against_nobody():
    report = judged(python())
    (stale,) = report.oracle.clusters
    assert (report.verdict, stale.blame, stale.cause) == ("pass", "stale-oracle", None)
    assert stale.count == report.oracle.published.total - report.oracle.published.passed > 0


def test_a_crash_on_missing_attributes_is_blamed_on_dirty_data():
    assert theirs(judged(python("crash-on-missing-attribute")))[0].blame == "dirty-data"
