"""Oracles that call a function or run a command line."""

import json
import re

import pytest

from grading.authoring import new
from grading.authoring.verify import verify
from grading.engine import grade
from grading.errors import PacketError
from grading.intake import unpack
from grading.packet import load
from tests.grading.uploads import write

SHARES = [([total, 2], [total - total // 2, total // 2]) for total in range(12)]
SHARES += [([5, 0], {"raises": True})]
PYTHON = """
def split_bill(total, people):
    print('{"id": 0, "output": "debugging"', end="")
    if not people:
        raise ValueError("nobody")
    return tuple(total // people + (n < total % people) for n in range(people))
"""
BODY = """{
  process.stdout.write("debugging");
  if (!people) throw new RangeError("nobody");
  return Array.from({ length: people }, (_, n) => Math.floor(total / people) + Number(n < total % people));
}"""
FIRST_LINES = [
    ({"args": ["-n", 1], "stdin": "it's\nb\n"}, "it's\n"),
    ({"args": ["-n", "2", "a b; $HOME.txt"], "files": {"a b; $HOME.txt": "1\n2\n3\n"}}, {"stdout": "1\n2"}),
    (["-n", "2", "a b; $HOME.txt"], {"exit": "not 0", "stderr": "no such file"}),
    ("[1, 2.0]", {"json": [1.0, 2]}),
    (["--nonsense"], {"exit": 2}),
]
HEAD = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("-n", type=int, default=10)
parser.add_argument("file", nargs="?", type=argparse.FileType(), default="-")
given = parser.parse_args()
for line in given.file.read().splitlines()[: given.n]:
    print(line, end=" \\r\\n")
"""


def packet_of(tmp_path, pairs, **options):
    cases = ({"id": n, "input": given, "expected": wanted} for n, (given, wanted) in enumerate(pairs))
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    return new(tmp_path / "packet", cases=tmp_path / "cases.jsonl", **options)


def graded(packet, files, **options):
    sent = write(packet.folder.parent / "sent", files)
    return grade(packet, unpack(sent, sent.with_name("kept"), packet=packet), **options)


@pytest.fixture
def function(tmp_path):
    return packet_of(tmp_path, SHARES, call="split_bill")


@pytest.fixture
def head(tmp_path):
    return packet_of(tmp_path, FIRST_LINES, command_line=True)


@pytest.mark.parametrize(
    "files",
    [
        {"loader.py": PYTHON + "\nprint(split_bill(int(input('Total? ')), 2))"},
        {
            "src/bills/__init__.py": "",
            "src/bills/core.py": PYTHON.replace("def split_bill", "async def splitBill"),
        },
        {"a.py": "class Solution:" + PYTHON.replace("(total,", "(self, total,").replace("\n", "\n    ")},
        {"bill.js": f"function splitBill(total, people) {BODY}\nprocess.exit(1);"},
        {"bill.js": f"class Bills {{ splitBill(total, people) {BODY} }}"},
        {"bill.mjs": f"export default async function (total, people) {BODY}"},
    ],
    ids=["script", "package", "method", "unexported", "class", "nameless"],
)
def test_a_function_is_found_beside_the_untouched_starter(function, files):
    report = graded(function, files | {"solution.py": (function.handout / "solution.py").read_text()})
    assert report.verdict == "pass", (report.summary, report.logs)


@pytest.mark.parametrize("export", ["export ", ""])
def test_a_typescript_function_needs_no_build(function, export):
    signature = "function splitBill(total: number, people: number): number[]"
    report = graded(function, {"src/bill.ts": f"enum Coin {{ Cent }}\n{export}{signature} {BODY}"})
    assert report.verdict == "pass", (report.summary, report.logs)


def test_a_new_function_packet_names_its_function_and_verifies(function):
    assert "`split_bill`" in function.brief
    assert [check.status for check in verify(function)] == ["pass"]


def test_wrong_returns_and_a_missing_exception_fail_with_examples(function):
    report = graded(function, {"bill.py": "def split_bill(total, people): return [total // 2] * people"})
    assert (report.verdict, report.oracle.sealed.passed) == ("fail", 6)
    examples = {example.id: example for cluster in report.oracle.clusters for example in cluster.examples}
    assert (examples["1"].input, examples["1"].actual) == ([1, 2], [0, 0])


def test_state_kept_between_calls_is_told_apart(function):
    source = PYTHON.replace("people):", "people, seen=[]):\n    seen.append(1); total += len(seen) == 6", 1)
    assert graded(function, {"bill.py": source}).check("independent-answers").status == "fail"


def test_unfinished_code_is_not_the_exception_that_a_case_expects(function):
    report = graded(function, {"bill.py": "def split_bill(a, b): raise NotImplementedError"})
    assert (report.verdict, report.oracle.sealed.passed) == ("fail", 0)


@pytest.mark.parametrize(
    ("source", "verdict", "said"),
    [
        ("def divide(a, b): pass", "needs-setup", "defines a function named `split_bill`"),
        ("split_bill = 3", "needs-setup", "`bill.py:split_bill` is not a function"),
        ("def split_bill(a, b:\n  pass", "fail", "SyntaxError"),
        (f"import nowhere_to_be_had\n{PYTHON}", "needs-setup", "nowhere_to_be_had"),
    ],
)
def test_a_function_that_cannot_be_called_is_explained_in_practice(function, source, verdict, said):
    report = graded(function, {"bill.py": source}, practice=True)
    assert (report.verdict, said in report.summary) == (verdict, True), report.summary


@pytest.mark.parametrize(
    ("name", "source"),
    [
        (
            "a.py",
            "from decimal import Decimal\ndef pick(n): return [{10, 9}, Decimal(2**70), float('nan')][n]",
        ),
        ("a.js", "exports.pick = (n) => [new Set([10, 9]), 2n ** 70n, NaN][n];"),
    ],
)
def test_what_json_lacks_is_compared_as_its_nearest_value(tmp_path, name, source):
    packet = packet_of(tmp_path, [([0], [9, 10]), ([1], 2**70), ([2], None)], call="pick")
    [cluster] = graded(packet, {name: source}).oracle.clusters
    assert [(example.id, example.error) for example in cluster.examples] == [
        ("2", "Its answer is not valid JSON")
    ]


def test_a_command_line_gets_arguments_input_and_files_of_its_own(head):
    report = graded(
        head, {"head.py": HEAD, "about.py": "print('A helper')", "unused.py": "import sys; sys.argv"}
    )
    assert (report.verdict, report.check("starts").summary[:16]) == ("pass", "`python head.py`"), (
        report.summary
    )


def test_a_hang_or_a_crash_costs_a_command_line_only_its_own_case(tmp_path):
    packet = packet_of(tmp_path, [([n], f"{n}") for n in range(4)], command_line=True)
    spec = packet.folder / "packet.toml"
    spec.write_text(spec.read_text().replace("seconds = 60", "seconds = 2"))
    script = "[ $1 = 1 ] && sleep 60; [ $1 = 2 ] && exit 3; echo $1"
    report = graded(load(packet.folder), {"echo.sh": script, "flagpanel.toml": 'run = "sh echo.sh"'})
    errors = {example.id: example.error for cluster in report.oracle.clusters for example in cluster.examples}
    assert errors == {"1": "It ran past the time limit on this case", "2": "It exited with status 3"}


def test_a_wrong_output_and_a_wrong_status_are_shown(head):
    report = graded(
        head, {"head.py": HEAD.replace("parse_args()", "parse_known_args()[0]").replace(": given.n", ":")}
    )
    examples = {example.id: example for cluster in report.oracle.clusters for example in cluster.examples}
    assert (report.verdict, sorted(examples)) == ("fail", ["0", "1", "4"])
    assert (examples["0"].actual, examples["4"].actual) == ("it's \r\nb \r\n", {"exit": 0})


@pytest.mark.parametrize(
    ("source", "practice", "verdict"),
    [
        ("import sys; print(sys.argv[1])", True, "pass"),
        ("import sys, nowhere_to_be_had", True, "needs-setup"),
        ("print(", False, "fail"),
        ("import sys", False, "needs-setup"),
    ],
)
def test_a_command_line_that_does_not_answer_is_explained(head, source, practice, verdict):
    assert graded(head, {"head.py": source}, practice=practice).verdict == verdict


@pytest.mark.parametrize(
    ("pair", "options", "said"),
    [
        ((3, 3), {"call": "double"}, "line 1: the input must be the list of arguments"),
        (({"argv": []}, ""), {"command_line": True}, "unknown field `argv`"),
        (({"files": {"../a": ""}}, ""), {"command_line": True}, "line 1: the input must be"),
        ((["\0"], ""), {"command_line": True}, "no NUL"),
        (([], 3), {"command_line": True}, "expected must be the text that is printed"),
    ],
)
def test_a_case_that_does_not_fit_is_refused_by_its_line(tmp_path, pair, options, said):
    with pytest.raises(PacketError, match=re.escape(said)):
        packet_of(tmp_path, [pair], **options)
