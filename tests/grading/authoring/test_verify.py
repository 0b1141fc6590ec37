import pytest

from grading.authoring import new
from grading.authoring.verify import verify
from grading.packet import load
from tests.grading.uploads import write


@pytest.fixture
def faults(tmp_path):
    """What `verify` finds wrong in the starter once one passage of one file is replaced."""

    def found(name, right, wrong):
        folder = new(tmp_path / "packet").folder
        text = (folder / name).read_text()
        assert right in text
        write(folder, {name: text.replace(right, wrong)})
        return {check.id: check.summary for check in verify(load(folder)) if check.status != "pass"}

    return found


@pytest.mark.parametrize(
    ("right", "wrong", "check", "said"),
    [
        ('verdict = "partial"', 'verdict = "pass"', "sample-first-part-only", "Expected pass, got partial"),
        ('name = "correct"', 'name = "absent"', "sample-absent", "samples/absent is missing"),
        ('"stable-answers"', '"stable-answer"', "rubric-evidence", "Did you mean stable-answers?"),
        ("points = 4", "points = 5", "calibration-keys", "gives 5 on correct, which goes from 0 to 4"),
        ("causes.first-part-only", "causes.first-part", "cause-first-part", "Did you mean first-part-only?"),
    ],
)
def test_a_false_claim_in_packet_toml_fails(faults, right, wrong, check, said):
    found = faults("packet.toml", right, wrong)
    assert (list(found), said in found[check]) == ([check], True), found


def test_two_cases_that_contradict_each_other_fail(faults):
    twins = '{"id": "x", "input": "9s", "expected": 9}\n{"id": "y", "input": "9s", "expected": 8}\n'
    found = faults("handout/cases.jsonl", '{"id": "1"', twins + '{"id": "1"')
    assert 'The cases "x" and "y" have the same input' in found["cases-agree"]


def test_without_a_sandbox_nothing_is_held_against_the_packet(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert {check.status for check in verify(new(tmp_path / "packet"))} == {"pass", "inconclusive"}


@pytest.mark.slow
def test_the_bundled_oracle_packet_holds():
    assert [check for check in verify(load("split-bill")) if check.status != "pass"] == []


def test_a_packet_may_expect_starts_to_fail_where_nothing_starts(tmp_path):
    folder = new(tmp_path / "packet").folder
    sample = '[[samples]]\nname = "empty"\ntitle = "None"\nverdict = "needs-setup"\nchecks.starts = "fail"\n'
    text = (folder / "packet.toml").read_text().replace("[[samples]]", f"{sample}[[samples]]", 1)
    write(folder, {"packet.toml": text, "samples/empty/README.md": "To follow."})
    assert [check for check in verify(load(folder)) if check.status != "pass"] == []


@pytest.mark.slow
def test_the_bundled_take_home_is_proven():
    assert [check for check in verify(load("stock-holds")) if check.status != "pass"] == []
