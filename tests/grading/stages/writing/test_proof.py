import shutil

import pytest

from grading.authoring.verify import verify
from grading.packet import load
from grading.stages.writing.proof import prove

BUNDLED = load("flag-review")


def test_the_bundled_packet_is_proven_by_its_samples_and_its_probe():
    checks = verify(BUNDLED)
    assert [check.summary for check in checks if check.status != "pass"] == []
    assert {"sample-excellent", "probe-rejects-patch", "probe-accepts-full-fix"} <= {
        each.id for each in checks
    }


@pytest.fixture
def failures(tmp_path):
    """The proofs that fail once one file of the packet is changed."""

    def after(name, old, new):
        folder = shutil.copytree(BUNDLED.folder, tmp_path / "packet")
        (folder / name).write_text((folder / name).read_text().replace(old, new))
        return {check.id: check.summary for check in prove(load(folder)) if check.status != "pass"}

    return after


def test_a_probe_that_accepts_a_half_fix_is_caught(failures):
    failed = failures("handout/probe.js", '{ miss: "sticky-override"', "// ")
    assert set(failed) == {"probe-rejects-patch", "probe-rejects-kill-switch-fix"}
    assert 'and printed {"decision":"accept","misses":[]}' in failed["probe-rejects-kill-switch-fix"]


def test_the_narrow_run_really_lacks_the_store(failures):
    failed = failures("handout/flags.js", "function bucket", 'require("./assignmentStore");\nfunction bucket')
    assert set(failed) == {"narrow-run-is-green"}


def test_a_missing_overlay_is_named(failures):
    failed = failures("packet.toml", "fixes/full", "fixes/whole")
    assert failed["probe-accepts-full-fix"].endswith("private/fixes/whole/ has no files.")
