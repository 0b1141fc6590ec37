"""Their tests on the code as sent."""

import msgspec
import pytest
from msgspec.structs import replace

from grading import engine
from grading.code.setup import Setup
from grading.intake.received import Received
from grading.packet import Packet, load
from grading.packet.tables import OwnTestsSpec
from tests.grading.contexts import PACKET, write
from tests.grading.stages.own_tests.submissions import (
    GATE_PY,
    SERVER_PY,
    examine,
    in_javascript,
    in_python,
    statuses,
)

PLAIN = Packet(PACKET.folder, replace(PACKET.spec, own_tests=OwnTestsSpec(seconds=10)))


def plain(folder, files, **options):
    return examine(folder, files, packet=PLAIN, **options)


def results(report):
    return {test.name: test.result for test in report.own_tests.tests}


def test_no_tests_is_one_finding_and_not_six(tmp_path):
    found = statuses(examine(tmp_path, {"gate.py": GATE_PY}))
    assert (found.pop("present"), set(found.values())) == ("fail", {"inconclusive"})


def test_pytest_is_supplied_and_parameters_share_a_row(tmp_path):
    tests = """
import pytest, gate
@pytest.mark.parametrize("n", [2, 3])
def test_some(n): assert gate.LIMIT == n
@pytest.mark.skip
def test_later(): assert gate.LIMIT
class TestGroup:
    def test_fine(self): assert gate.LIMIT == 2
"""
    report = plain(tmp_path, {"src/gate.py": GATE_PY, "tests/test_gate.py": tests})
    assert results(report) == {"test_some": "failed", "test_later": "skipped", "test_fine": "passed"}
    assert [(test.path, test.line) for test in report.own_tests.failures] == [("tests/test_gate.py", 3)]


def test_their_command_outranks_detection_and_staff_outrank_both(tmp_path):
    files = in_python("red: assert False", "green: assert self.gate.take('k')")
    files["flagpanel.toml"] = 'test = "python -m unittest -k green"'
    assert results(plain(tmp_path, files)) == {"test_red": None, "test_green": "passed"}
    report = plain(tmp_path, files, setup=Setup(test="python -m unittest -k red"))
    assert results(report) == {"test_red": "failed", "test_green": None}


@pytest.mark.parametrize(("limit", "status"), [(2, "pass"), (3, "fail")])
def test_a_script_of_bare_assertions_is_one_test(tmp_path, limit, status):
    files = {"gate.py": GATE_PY, "test_gate.py": f"import gate\nassert gate.LIMIT == {limit}"}
    assert statuses(plain(tmp_path, files))["pass"] == status


def test_tests_that_expect_a_running_server_get_one(tmp_path):
    tests = "from urllib.request import urlopen\nassert urlopen('http://localhost:8000/k').read() == b'0'"
    report = plain(tmp_path, {"gate.py": GATE_PY, "server.py": SERVER_PY, "test_live.py": tests})
    assert statuses(report)["pass"] == "pass"


def test_what_may_be_missing_only_here_is_not_their_failure(tmp_path):
    report = plain(tmp_path, in_python("tool: import something_on_their_laptop"))
    assert statuses(report)["pass"] == "inconclusive"
    assert "something_on_their_laptop" in report.check("tests-pass").summary


def test_tests_that_hang_are_inconclusive(tmp_path):
    packet = Packet(PACKET.folder, replace(PACKET.spec, own_tests=OwnTestsSpec(seconds=1)))
    report = examine(tmp_path, in_python("hangs: import time; time.sleep(60)"), packet=packet)
    assert statuses(report)["pass"] == "inconclusive"
    assert "ran past the time limit" in report.check("tests-pass").summary


@pytest.mark.parametrize(
    "files",
    [
        in_python("red: assert not self.path, (self.path, self.gate)"),
        {"gate.py": "", "test_a.py": "import gate\ndef test_red(tmp_path): assert object() == tmp_path"},
        in_javascript("red: assert.equal(fresh(), Date.now())"),
    ],
    ids=["unittest", "pytest", "node"],
)
def test_red_tests_give_the_same_report_every_time(tmp_path, files):
    first, second = (msgspec.to_builtins(plain(tmp_path, files)) for _ in range(2))
    assert first["logs"]
    assert first == second


def test_an_evaluators_tests_find_the_handout_and_never_move_the_verdict(tmp_path):
    packet = load("flag-engine")
    tests = """
import json, unittest, evaluator
class Tests(unittest.TestCase):
    def test_data(self): self.assertEqual(len(json.load(open("flags.json"))), 7)
    def test_wrong(self): self.assertEqual(1, 2)
"""
    evaluator = (packet.sample_folder("correct") / "evaluator.py").read_text()
    report = engine.grade(packet, Received(write(tmp_path, {"evaluator.py": evaluator, "test_it.py": tests})))
    assert results(report) == {"test_data": "passed", "test_wrong": "failed"}
    assert (report.verdict, report.own_tests.faults) == ("pass", [])


@pytest.mark.parametrize(
    ("runner", "imports"),
    [
        ("node --test", 'import { describe, it } from "node:test";'),
        pytest.param("jest", "", marks=pytest.mark.slow),
        pytest.param("mocha --reporter spec", "", marks=pytest.mark.slow),
        pytest.param("vitest", 'import { describe, it } from "vitest";', marks=pytest.mark.slow),
    ],
)
def test_each_javascript_runner_gives_a_row_and_a_message_for_each_test(tmp_path, runner, imports):
    tests = """
describe("gate", () => {
  it('says "<ok> & ✓"', () => {});
  it("refuses", () => { throw new Error("Expected 429\\0"); });
  it.skip("later", () => {});
});"""
    manifest = {
        "scripts": {"test": runner},
        "devDependencies": {"vitest": "^2"} if runner == "vitest" else {},
    }
    files = {
        "package.json": msgspec.json.encode(manifest),
        f"test/a.test.{'mjs' if imports else 'js'}": imports + tests,
    }
    report = plain(tmp_path, files)
    assert results(report) == {'says "<ok> & ✓"': "passed", "refuses": "failed", "later": "skipped"}
    assert "Expected 429" in report.own_tests.failures[0].message
    assert statuses(report)["pass"] == "fail"
