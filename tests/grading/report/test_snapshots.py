from types import SimpleNamespace

import pytest

from grading.report.oracle import Blame
from grading.report.snapshots import lanes

THEIRS = next(blame for blame in Blame if blame != Blame.STALE_ORACLE)


def found(*causes, blame=THEIRS, unreached=0):
    clusters = [SimpleNamespace(cause=cause, title="A fault", count=5, blame=blame) for cause in causes]
    return SimpleNamespace(clusters=clusters, unreached=unreached)


@pytest.mark.parametrize(
    ("snapshots", "states"),
    [
        ([found(), found("a"), found(), found()], "absent present fixed absent"),
        ([found("a"), found(), found("a")], "present fixed present"),
        ([found("a"), None, found()], "present unknown fixed"),
        ([found("a"), found(None), found("b")], "present unknown fixed"),
        ([found("a"), found(unreached=9), found()], "present unknown fixed"),
    ],
    ids=["fixed", "back again", "a snapshot that did not run", "hiding among the unexplained", "not reached"],
)
def test_a_cause_is_fixed_only_when_a_snapshot_shows_it(snapshots, states):
    assert [cell.state for cell in lanes(snapshots)[0].cells] == states.split()


def test_stale_rows_have_no_lane():
    assert lanes([found(None, blame=Blame.STALE_ORACLE)]) == []
