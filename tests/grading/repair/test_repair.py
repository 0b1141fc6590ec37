import json
import subprocess
from pathlib import Path

import msgspec
import pytest

from grading.authoring import new
from grading.engine import can_repair, grade, repair
from grading.errors import Interrupted
from grading.intake.received import Received
from grading.packet import load
from grading.report import Report
from grading.report.checks import Location
from grading.sandbox.box import Sandbox
from tests.grading.uploads import write

SLIPS = Path("benchmarks/corpus/slips")
FEE = """def fee(days, is_member):
    if days <= 3:
        return 0
    cents = (days - 3) * 25
    if is_member:
        cents = cents // 2
    return cents
"""
FEE_IN_JAVASCRIPT = """function fee(days, isMember) {
  if (days < 5) return 0;
  const cents = (days - 3) * 25;
  return isMember ? Math.floor(cents / 2) : cents;
}
"""
LATE = FEE.replace("<= 3", "<= 4")
INPUTS = [[days, is_member] for days in range(30) for is_member in (False, True)]


def fee(days, is_member):
    return max(days - 3, 0) * 25 // (1 + is_member)


def oracle(folder, given=lambda each: each, expected=lambda answer: answer, **options):
    cases = (
        {"id": at, "input": given(each), "expected": expected(fee(*each))} for at, each in enumerate(INPUTS)
    )
    write(folder, {"cases.jsonl": "\n".join(map(json.dumps, cases))})
    return new(folder / "packet", cases=folder / "cases.jsonl", **options)


@pytest.fixture(scope="module")
def function(tmp_path_factory):
    return oracle(tmp_path_factory.mktemp("function"), call="fee")


@pytest.fixture
def repaired(tmp_path):
    """Searches from the report as it is stored. A whole repair must pass once it is applied."""

    def search(packet, files, **options):
        received = Received(write(tmp_path / "work", files))
        stored = msgspec.json.decode(msgspec.json.encode(grade(packet, received)), type=Report)
        report = repair(packet, received, stored, **options)
        assert (report.verdict, report.checks, stored.repair) == (stored.verdict, stored.checks, None)
        if report.repair.extent == "whole":
            diff = report.repair.diff.encode()
            subprocess.run(["git", "apply"], cwd=received.folder, input=diff, check=True, capture_output=True)
            assert grade(packet, received).verdict == "pass"
        return report

    return search


def test_a_slip_gets_its_line_its_diff_and_a_case(function, repaired):
    report = repaired(function, {"app/fees.py": FEE.replace("// 2", "// 3").replace("\n", "\r\n")})
    (cluster,) = report.oracle.clusters
    (hunk,) = cluster.fix.hunks
    assert (report.repair.extent, report.repair.fixed, report.repair.remaining) == ("whole", 26, 0)
    assert report.repair.lines[0] == cluster.lines[0] == Location("app/fees.py", 6)
    assert (hunk.removed, hunk.added) == (["        cents = cents // 3"], ["        cents = cents // 2"])
    assert cluster.fix.summary == (
        "With `2` in place of `3` at `app/fees.py:6`, all 26 mismatches go away and nothing else breaks."
    )
    witness = cluster.fix.witness
    assert (witness.before, witness.after) == ((witness.input[0] - 3) * 25 // 3, fee(*witness.input))
    assert cluster.fix.question.startswith("Start from `cents = cents // 3`")


@pytest.mark.slow
def test_two_bugs_are_two_clusters_and_the_same_each_time(function, repaired):
    files = {"fees.py": LATE.replace("// 2", "// 3")}
    report = repaired(function, files)
    assert sorted((cluster.lines[0].line, cluster.count) for cluster in report.oracle.clusters) == [
        (2, 2),
        (6, 25),
    ]
    assert repaired(function, files) == report


@pytest.mark.slow
def test_a_part_is_proven_and_code_that_could_be_switched_off_is_only_worth_a_look(
    function, repaired, monkeypatch
):
    monkeypatch.setattr("grading.repair.sample.STEPS", 15_000_000)
    odd = "    if days > 24:\n        cents = sum(map(ord, repr(days)))\n    return cents"
    report = repaired(function, {"fees.py": LATE.replace("    return cents", odd)})
    mended, *rest = report.oracle.clusters
    assert (report.repair.extent, report.repair.fixed, report.repair.remaining) == ("part", 2, 10)
    assert (mended.count, mended.lines) == (2, [Location("fees.py", 2)])
    assert sum(cluster.count for cluster in rest) == 10
    assert all(not cluster.fix and Location("fees.py", 8) in cluster.lines for cluster in rest)


def test_no_right_answer_enters_the_sandbox(tmp_path, repaired, monkeypatch):
    packet = oracle(tmp_path, expected=lambda answer: answer + 918_273_000, call="fee")
    handed, hand_over = [], Sandbox._hand_over
    monkeypatch.setattr(Sandbox, "_hand_over", lambda box, data: (handed.append(data), hand_over(box, data)))
    code = (
        "def fee(days, member):\n    return max(days - 2, 0) * 25 // (1 + member) + int('918' '273' '000')\n"
    )
    assert repaired(packet, {"fees.py": code}).repair.extent == "whole"
    assert any(b"trials" in data for data in handed)
    assert not any(b"918273" in data for data in handed)


def test_edits_that_loop_for_ever_are_contained_even_if_they_catch_everything(function, repaired):
    code = """def fee(days, is_member):
    cents = 0
    while days > 4:
        try:
            cents += int(25)
            days -= 1
        except BaseException:
            str(days)
    return cents // (1 + is_member)
"""
    assert repaired(function, {"fees.py": code}).repair.lines[0] == Location("fees.py", 3)


def test_a_secret_beside_the_line_is_masked_and_the_diff_still_applies(function, repaired):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    report = repaired(function, {"fees.py": f"TOKEN = '{token}'\n{LATE}"})
    assert report.repair.extent == "whole"
    assert token[4:14] not in msgspec.json.encode(report).decode()


def test_a_search_can_be_interrupted_and_a_pass_needs_none(function, tmp_path):
    def interrupt():
        raise Interrupted

    received = Received(write(tmp_path / "wrong", {"fees.py": LATE}))
    report = grade(function, received)
    with pytest.raises(Interrupted):
        repair(function, received, report, checkpoint=interrupt)
    passed = msgspec.structs.replace(report, verdict="pass")
    assert (can_repair(function, report), can_repair(function, passed)) == (True, False)


def test_another_language_gets_the_line_of_its_traceback(tmp_path, repaired):
    code = """$| = 1;
while (<STDIN>) {
  my ($id, $days, $member) = /"id":(\\d+).*\\[(\\d+),(\\w+)/;
  my $cents = ($days > 3 ? ($days - 3) * 25 : 0) / ($days == 29 ? 0 : $member eq "true" ? 2 : 1);
  printf qq({"id": %d, "output": %d}\\n), $id, $cents;
}
"""
    report = repaired(oracle(tmp_path), {"fees.pl": code})
    assert (report.repair.extent, report.repair.diff, report.repair.remaining) == ("not-searched", "", 2)
    assert report.repair.lines == report.oracle.clusters[0].lines == [Location("fees.pl", 4)]


PROGRAMS = {
    "function.ts": "export "
    + FEE_IN_JAVASCRIPT.replace("(days, isMember)", "(days: number, isMember: boolean)"),
    "protocol.py": f"""{LATE}import json, sys
for case in map(json.loads, sys.stdin):
    print(json.dumps({{"id": case["id"], "output": fee(*case["input"])}}))
""",
    "protocol.js": FEE_IN_JAVASCRIPT
    + """require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, input } = JSON.parse(line);
  console.log(JSON.stringify({ id, output: fee(...input) }));
});
""",
    "command.py": f"{LATE}import sys\nprint(fee(int(sys.argv[1]), sys.argv[2] == 'True'))\n",
    "command.js": FEE_IN_JAVASCRIPT
    + "console.log(fee(Number(process.argv[2]), process.argv[3] === 'True'));\nprocess.exit(0);\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_each_interface_is_repaired(tmp_path, repaired, monkeypatch, name):
    options = {"call": "fee"} if name.startswith("function") else {}
    if name.startswith("command"):
        monkeypatch.setitem(globals(), "INPUTS", INPUTS[4:14])
        options = {"given": lambda each: list(map(str, each)), "expected": str, "command_line": True}
    report = repaired(oracle(tmp_path, **options), {name: PROGRAMS[name]})
    assert (report.repair.extent, report.repair.lines[0]) == ("whole", Location(name, 2))


@pytest.mark.slow
def test_a_cache_gets_a_better_key_and_is_not_switched_off(repaired):
    cached = """CACHE = {}


def bucket_of(flag_key, user_id):
    if user_id not in CACHE:
        CACHE[user_id] = hashed(flag_key, user_id)
    return CACHE[user_id]


def hashed("""
    code = (SLIPS / "loops.py").read_text().replace("def bucket_of(", cached)
    report = repaired(load("flag-engine"), {"evaluator.py": code})
    (fix,) = report.repair.fixes
    assert fix.hunks[0].added[0] == "    if (flag_key, user_id) not in CACHE:"
    assert (report.repair.extent, fix.fresh) == ("whole", 2400)


@pytest.mark.slow
def test_a_catalogued_cause_keeps_its_name_and_gains_its_line(repaired):
    code = (SLIPS / "switch.js").read_text().replace(">= rule.percentage", "> rule.percentage")
    clusters = repaired(load("flag-engine"), {"evaluator.js": code}).oracle.clusters
    assert [(each.cause, each.blame, each.lines) for each in clusters] == [
        ("rollout-inclusive", "evaluator", [Location("evaluator.js", 43)]),
        (None, "stale-oracle", []),
    ]


ROWS = "[(0, 0), (4, 25), (5, 50), (9, 150)]"
SUITES = {
    "pytest": (
        "fees.py",
        LATE,
        "tests/test_fees.py",
        f"import pytest\nfrom fees import fee\n@pytest.mark.parametrize('days, cents', {ROWS})\n"
        "def test_fee(days, cents):\n    assert fee(days, False) == cents\n",
    ),
    "unittest": (
        "fees.py",
        LATE,
        "test_fees.py",
        "import unittest\nimport fees\nclass Fees(unittest.TestCase):\n"
        + "".join(
            f"    def test_{n}(self): self.assertEqual(fees.fee({n}, 0), {fee(n, 0)})\n" for n in (0, 4, 9)
        ),
    ),
    "node": (
        "fees.mjs",
        f"export {FEE_IN_JAVASCRIPT}",
        "test/fees.test.mjs",
        'import assert from "node:assert";\nimport { describe, it } from "node:test";\n'
        'import { fee } from "../fees.mjs";\ndescribe("fee", () => {\n'
        f"  for (const [days, cents] of {ROWS.replace('(', '[').replace(')', ']')})\n"
        "    it(`after ${days} days`, () => assert.equal(fee(days, false), cents));\n});\n",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("runner", SUITES)
def test_work_under_hidden_tests_is_repaired_where_they_sent_it(tmp_path, repaired, runner):
    name, wrong, test_file, tests = SUITES[runner]
    right = wrong.replace("<= 4", "<= 3").replace("< 5", "< 4")
    parts = {
        "starter": {name: "\n", "README.md": "# Fees"},
        "tests": {test_file: tests},
        "solution": {name: right},
    }
    packet = new(tmp_path / "packet", **{part: write(tmp_path / part, parts[part]) for part in parts})
    report = repaired(packet, {f"mine/{name}": wrong, "mine/README.md": "# Fees", "notes.txt": "Hello"})
    (group,) = report.suite.groups
    assert (report.repair.extent, report.repair.fixed) == ("whole", 1)
    assert group.lines == [Location(f"mine/{name}", 2)]
    assert group.fix.witness.id == report.suite.failing[0].id
