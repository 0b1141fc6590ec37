"""Faults go into real code, and real tests run over them in the sandbox."""

import pytest

from tests.grading.stages.own_tests.submissions import (
    GATE_PY,
    examine,
    findings,
    grid,
    in_javascript,
    in_python,
    statuses,
)

FIRST = "first: assert self.gate.take('k')"
THIRD = "third: assert [self.gate.take('k') for _ in 'abc'] == [True, True, False]"
COUNT = "count: while self.gate.take('k'): before = self.gate.used('k'); assert self.gate.used('k') == before"
RESTART = "restart: self.gate.take('k'); assert Gate(self.path).used('k') == 1"
JS_GATE = "const path = fresh(), gate = new Gate(path);"
JS_FIRST = f"first: {JS_GATE} assert(gate.take('k'))"
JS_THIRD = f"third: {JS_GATE} assert.deepEqual([1, 2, 3].map(() => gate.take('k')), [true, true, false])"
JS_COUNT = f"count: {JS_GATE} let n = 0; while (gate.take('k')) n++; assert.equal(gate.used('k'), n)"
JS_RESTART = f"restart: {JS_GATE} gate.take('k'); assert.equal(new Gate(path).used('k'), 1)"
FAULTS = ("limit", "refusal-counts", "amnesia")


@pytest.mark.parametrize(
    "files",
    [in_python(FIRST, THIRD, COUNT, RESTART), in_javascript(JS_FIRST, JS_THIRD, JS_COUNT, JS_RESTART)],
    ids=["python", "javascript"],
)
def test_each_fault_turns_only_its_own_test_red(tmp_path, files):
    report = examine(tmp_path, files)
    assert grid(report) == {
        "first": set(),
        "third": {"limit"},
        "count": {"refusal-counts"},
        "restart": {"amnesia"},
    }
    assert set(statuses(report).values()) == {"pass"}
    limit = report.own_tests.faults[0]
    assert [line[-3:] for line in limit.diff.splitlines() if line[0] in "+-"] == ["= 2", "= 3"]
    assert limit.proof == "With the fault, the service granted a key 3 uses and not 2."


@pytest.mark.parametrize("files", [in_python(FIRST), in_javascript(JS_FIRST)], ids=["python", "javascript"])
def test_tests_that_stay_green_miss_each_fault(tmp_path, files):
    report = examine(tmp_path, files)
    assert findings(report) == dict.fromkeys(FAULTS, "missed")
    assert report.check("tests-catch-amnesia").question


def test_reading_the_file_or_reusing_the_object_is_no_restart(tmp_path):
    on_disk = "on_disk: self.gate.take('k'); assert '1' in open(self.path).read()"
    same = "survives_a_restart: self.gate.take('k'); again = self.gate; assert again.used('k') == 1"
    assert findings(examine(tmp_path, in_python(on_disk, same)))["amnesia"] == "missed"


def test_a_real_new_process_catches_amnesia(tmp_path):
    code = "import gate, sys\\nprint(gate.Gate(sys.argv[1]).used(chr(107)))"
    process = (
        "process: import subprocess; self.gate.take('k'); "
        f"assert subprocess.check_output(['python', '-c', '{code}', self.path]).strip() == b'1'"
    )
    assert grid(examine(tmp_path, in_python(FIRST, process))) == {"first": set(), "process": {"amnesia"}}


def test_a_restart_acted_out_by_hand_is_not_called_a_miss(tmp_path):
    lazy = GATE_PY.replace(
        "        return self.counts.get",
        "        self.counts = self.counts or Gate(self.path).counts\n        return self.counts.get",
    )
    by_hand = "restart: self.gate.take('k'); self.gate.counts.clear(); assert self.gate.used('k') == 1"
    assert findings(examine(tmp_path, in_python(by_hand, gate=lazy)))["amnesia"] == "inconclusive"


def test_tests_in_the_same_file_as_their_subject(tmp_path):
    files = in_python(RESTART)
    files["gate.py"] += files.pop("test_gate.py").replace("import gate as module\nfrom gate import Gate", "")
    assert findings(examine(tmp_path, files))["amnesia"] == "caught"


def test_no_fault_is_tried_over_red_tests(tmp_path):
    report = examine(tmp_path, in_python(THIRD, "stale: self.assertEqual(self.gate.used('k'), 5)"))
    assert findings(report) == dict.fromkeys(FAULTS, "inconclusive")
    assert (statuses(report)["pass"], report.own_tests.failures[0].message) == (
        "fail",
        "AssertionError: 0 != 5",
    )


def test_a_number_that_changes_nothing_is_not_taken_for_the_limit(tmp_path):
    gate = GATE_PY.replace("LIMIT = 2", "MAX_UNUSED = 2\nLIMIT = len('ab')")
    report = examine(tmp_path, in_python("constant: assert module.MAX_UNUSED == 2", gate=gate))
    assert findings(report)["limit"] == "inconclusive"


def test_with_no_server_a_catch_counts_but_a_miss_is_not_proven(tmp_path):
    files = in_python(THIRD)
    del files["server.py"]
    expected = {"limit": "caught", "refusal-counts": "inconclusive", "amnesia": "inconclusive"}
    assert findings(examine(tmp_path, files)) == expected


def test_a_service_that_already_forgets_shows_that_its_tests_miss_it(tmp_path):
    report = examine(tmp_path, in_python(THIRD, gate=GATE_PY.replace("os.path.exists(path)", "False")))
    amnesia = report.own_tests.faults[-1]
    assert (amnesia.finding, amnesia.summary) == (
        "missed",
        "The service already forgets its counts at a restart, and the tests are green.",
    )
    assert report.own_tests.tried[-1] == amnesia
    assert report.own_tests.tests[0].under["amnesia"] == "passed"


def test_a_limit_that_the_database_keeps(tmp_path):
    gate = """
import sqlite3
class Gate:
    def __init__(self, path):
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.execute("create table if not exists uses (key primary key, n)")
    def used(self, key):
        return self.db.execute("select total(n) from uses where key = ?", [key]).fetchone()[0]
    def take(self, key):
        done = self.db.execute(
            "insert into uses values (?, 1) on conflict do update set n = n + 1 where n < 2", [key]
        )
        return done.rowcount > 0
"""
    report = examine(tmp_path, in_python(THIRD, COUNT, RESTART, gate=gate))
    assert grid(report) == {"third": {"limit"}, "count": {"refusal-counts"}, "restart": {"amnesia"}}


def test_modules_a_factory_and_a_limit_in_a_settings_file(tmp_path):
    gate = """
import fs from 'node:fs'
const { maxRetries } = JSON.parse(fs.readFileSync('settings.json'))
export const openGate = (path) => {
  const used = () => fs.existsSync(path) ? fs.statSync(path).size : 0
  return { used, take: () => used() < maxRetries && !fs.appendFileSync(path, 'x') }
}
"""
    tests = """
import { describe, it } from 'node:test'
import assert from 'node:assert'
import { openGate } from '../gate.js'
describe('gate', () => {
  it('third', () => { const g = openGate('/tmp/a'); g.take(); g.take(); assert(!g.take()) })
  it('restart', () => { openGate('/tmp/b').take(); assert.equal(openGate('/tmp/b').used(), 1) })
})
"""
    manifest = '{"type": "module", "scripts": {"test": "node --test"}}'
    files = {
        "gate.js": gate,
        "test/a.js": tests,
        "settings.json": '{"maxRetries": 2}',
        "package.json": manifest,
    }
    assert grid(examine(tmp_path, files)) == {"third": {"limit"}, "restart": {"amnesia"}}
