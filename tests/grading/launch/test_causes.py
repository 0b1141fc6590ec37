"""Correct work that the sandbox cannot run is never failed, in any stage, and the real cause comes first."""

import json
import shutil
import sys

import pytest
from msgspec.structs import replace

from grading.authoring import new
from grading.engine import grade
from grading.intake.received import Received
from grading.launch.causes import error_line
from grading.packet import Packet, load
from grading.packet.tables import OwnTestsSpec
from grading.runtimes import hosts
from tests.grading.contexts import PACKET, write
from tests.grading.stages.flags.evaluators import COMMONJS, ESM, PRINTS_DECISIONS, PYTHON, python
from tests.grading.stages.own_tests.submissions import GATE_PY, examine, in_javascript, in_python
from tests.grading.stages.service.gates import gate, service_only

FLAGS = load("flag-engine")
FLAGS = Packet(FLAGS.folder, replace(FLAGS.spec, own_tests=None, repository=None, writing=None))
IMPATIENT = Packet(FLAGS.folder, replace(FLAGS.spec, flags=replace(FLAGS.spec.flags, seconds=2)))
SERVICE = service_only(only={"two-succeed", "restart-keeps-count"})
TESTS = Packet(PACKET.folder, replace(PACKET.spec, own_tests=OwnTestsSpec(seconds=20)))
RUN = {"flagpanel.toml": 'run = "python a.py"'}
HIDDEN = PYTHON.replace("evaluate_flag", "decide")
ORACLE = "import json, sys\nfor line in sys.stdin:\n    case = json.loads(line)\n    {}\n"
ORACLE += "    print(json.dumps(dict(id=case['id'], output=case['input'] * 2)))\n"
MENU_JAVA = """class Main { public static void main(String[] a) {
  System.out.print("Where is flags.json? "); new java.util.Scanner(System.in).nextLine(); } }"""
MENU = "while True:\n  try: input('Which user? ')\n  except EOFError: pass\n"
MENU_JS = """
for (;;) try { fs.writeSync(1, "Which user? "); fs.readSync(process.stdin.fd, Buffer.alloc(9)); } catch {}
function evaluateFlag() {}"""

old_python = pytest.mark.skipif(sys.version_info >= (3, 12), reason="needs Python 3.11")
old_node = pytest.mark.skipif(hosts("node").version >= (21,), reason="needs Node 20 or older")


def around(statement):
    """A correct evaluator that first does this in each call."""
    return f"{HIDDEN}def evaluate_flag(user, flag):\n    {statement}\n    return decide(user, flag)\n"


def around_js(statement):
    return f"{COMMONJS}exports.evaluateFlag = (u, flag) => {{ {statement}; return evaluateFlag(u, flag) }};"


def graded(folder, files, packet=FLAGS, **options):
    return grade(packet, Received(write(folder / "sent", files)), **options)


def first_sentence(report):
    return report.summary.partition(". ")[0]


def assert_excused(report, cause):
    assert (report.verdict, report.oracle, report.service) == ("needs-setup", None, None), report.summary
    assert [(check.id, check.status) for check in report.checks] == [("starts", "inconclusive")]
    assert cause in first_sentence(report)


@pytest.fixture
def doubling(tmp_path):
    cases = ({"id": n, "input": n, "expected": 2 * n} for n in range(10))
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    return new(tmp_path / "doubling", cases=tmp_path / "cases.jsonl")


STEPPED_OVER = {
    "a prompt above": {"a.py": 'name = input("Name? ")\nprint(name)\n' + PYTHON},
    "a menu that catches everything": {
        "a.py": PYTHON + "def main():\n while True:\n  try: input('> ')\n  except: pass\nmain()\n"
    },
    "a menu above": {"a.py": "import sys\nwhile sys.stdin.readline() != 'go': pass\n" + PYTHON},
    "arguments required above": {
        "a.py": "import argparse\np = argparse.ArgumentParser()\np.add_argument('x')\np.parse_args()\n"
        + PYTHON
    },
    "an export with a first draft": {
        "a.py": "from __future__ import annotations\ndef evaluate_flag(user: Row, flag): return False\n"
        "get_ipython().system('ls')\nimport plotting\ndef f(a: Row): ...\n" + PYTHON + "display(1)\n"
    },
    "magics": {"a.py": "!pip install nothing\nif True:\n    %matplotlib inline\n" + PYTHON},
    "a menu in JavaScript": {
        "a.js": COMMONJS + "for (;;) { if (!require('fs').readSync(0, Buffer.alloc(9))) process.exit(); }"
    },
    "a prompt in JavaScript": {
        "a.mjs": ESM + 'const { createInterface } = await import("node:readline/promises");\n'
        'for (;;) await createInterface({ input: process.stdin }).question("User? ");'
    },
}


@pytest.mark.parametrize("files", STEPPED_OVER.values(), ids=STEPPED_OVER)
def test_what_needs_a_person_or_a_notebook_is_stepped_over(tmp_path, files):
    report = graded(tmp_path, files)
    assert report.verdict == "pass", report.summary


def case(cause, files, *marks):
    return pytest.param(files, cause, id=f"{cause} in {' '.join(files)}", marks=marks)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        case("asks for input", {"a.py": "MODE = input()\n" + around("user['plan'] == 'pro' and MODE")}),
        case("Python 3.12 or later", {"a.py": "type Row = dict\n" + PYTHON}, old_python),
        case("another version may accept", {"a.py": 'f"{ {"a": 1}["a"] }"\n' + PYTHON}, old_python),
        case("for a notebook", {"a.py": "names = !ls\n" + PYTHON}),
        case(
            "asks for input",
            {"Main.java": MENU_JAVA},
            pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK"),
        ),
        case("Python 2", {"a.py": 'print "hello"\n' + PYTHON}),
        case("`os.of_tomorrow`", {"a.py": "import os\n" + around("flag['default'] and os.of_tomorrow()")}),
        case("calls `replace`", {"a.py": around("''.replace('a', 'b', tomorrow=1)")}),
        case(
            "`left_at_home` is not installed",
            {"a.py": around("flag['default'] and __import__('left_at_home')")},
        ),
        case(
            "`plotting`", {"a.py": "def evaluate_flag(user, flag): return False\nimport plotting\n" + PYTHON}
        ),
        case("IndexError", {**RUN, "a.py": "import sys\nsys.argv[1]\n" + PYTHON + PRINTS_DECISIONS}),
        case("Node 21 or later", {"a.js": around_js("flag.enabled && Object.groupBy([], String)")}, old_node),
        case(
            "Node 24 or later",
            {"a.js": around_js("try { RegExp.escape('') } catch { return false }")},
            old_node,
        ),
        case("Node 22 or later", {"a.js": around_js("new Set().union(new Set())")}, old_node),
        case("has no `it.some`", {"a.js": around_js("const it = [].values(); it.some(String)")}, old_node),
        case("has no `Math.ofTomorrow`", {"a.js": around_js("flag.default && Math.ofTomorrow()")}),
        case(
            "asks for Node >=99",
            {"a.js": COMMONJS + "a |> b", "package.json": '{"engines": {"node": ">=99"}}'},
        ),
        case("`zig` is not installed", {"flagpanel.toml": 'run = "zig run a.zig"'}),
    ],
)
def test_an_evaluator_that_cannot_run_here_needs_setup(tmp_path, files, cause):
    assert_excused(graded(tmp_path, files), cause)


@pytest.mark.parametrize("files", [{**RUN, "a.py": MENU}, {"a.js": f'const fs = require("fs");{MENU_JS}'}])
def test_a_program_that_keeps_prompting_has_not_run_out_of_time(tmp_path, files):
    assert_excused(graded(tmp_path, files, IMPATIENT), "It keeps asking for input at `a.")


@pytest.mark.parametrize(
    ("files", "error"),
    [
        case("SyntaxError", {"a.py": PYTHON + "if x = 1: pass"}),
        case("IndentationError", {"a.py": PYTHON + "def f():\nreturn"}),
        case("NameError", {"a.py": "mistyped()\n" + PYTHON}),
        case("KeyError", {"a.py": "import sys\nsys.argv\n" + around("flag['enabeld']")}),
        case(
            "KeyError", {**RUN, "a.py": around("flag['enabeld']").replace("evaluate_flag", "f") + "f({}, {})"}
        ),
        case("AttributeError", {"a.py": around("user.get('nothing').lower()")}),
        case("is not a function", {"a.js": around_js("u.user_id.lower()")}),
    ],
)
def test_code_that_is_broken_on_any_version_still_fails(tmp_path, files, error):
    report = graded(tmp_path, files)
    assert (report.verdict, report.check("starts").status) == ("fail", "fail")
    assert error in first_sentence(report)


def test_a_bug_is_still_theirs_beside_a_harmless_error_and_another_version(tmp_path):
    files = {"a.py": python("first-match-wins") + "import plotting\n", ".python-version": "3.99"}
    report = graded(tmp_path, files)
    assert report.causes == ["first-match-wins"]
    assert any("asks for Python 3.99" in notice and "in its place" in notice for notice in report.notices)


@old_node
def test_a_new_call_that_they_supply_themselves_excuses_nothing(tmp_path):
    source = "Object.groupBy ??= () => ({});\nexports.evaluateFlag = () => !Object.groupBy([], String);"
    assert graded(tmp_path, {"a.js": source}).verdict == "fail"


def test_the_practice_check_says_the_same(tmp_path):
    files = {"a.js": around_js("flag.default && Math.ofTomorrow()")}
    real, practice = (graded(tmp_path, files, practice=practice) for practice in (False, True))
    assert (practice.verdict, practice.summary) == ("needs-setup", real.summary)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        case("`os.of_tomorrow`", {"a.py": ORACLE.format("case['id'] > 4 and __import__('os').of_tomorrow")}),
        case("`left_at_home` is not installed", {"a.py": ORACLE.format("import left_at_home")}),
        case(
            "is not installed",
            {"flagpanel.toml": 'run = "dotnet run"'},
            pytest.mark.skipif(bool(shutil.which("dotnet")), reason="needs a worker without .NET"),
        ),
    ],
)
def test_a_program_that_cannot_run_here_needs_setup(tmp_path, doubling, files, cause):
    assert_excused(graded(tmp_path, files, doubling), cause)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        case("`os.of_tomorrow`", {"server.py": gate("def save(): os.of_tomorrow()")}),
        case("asks for input", {"server.py": gate("PORT = int(input('Port? '))")}),
        case("KeyError: 'DATABASE'", {"server.py": gate("os.environ['DATABASE']")}),
        case(
            "`left_at_home` is not installed",
            {"README.md": "Run `python elsewhere/server.py`.", "server.py": gate("import left_at_home")},
        ),
        case("no `node:of_tomorrow`", {"server.mjs": 'import "node:of_tomorrow"; server.listen(1);'}),
        case(
            "Kotlin is not installed",
            {"Main.kt": "fun main() {}"},
            pytest.mark.skipif(
                bool(shutil.which("kotlinc", path="/usr/local/bin:/usr/bin")),
                reason="needs a worker without Kotlin",
            ),
        ),
    ],
)
def test_a_service_that_cannot_run_here_needs_setup(tmp_path, files, cause):
    assert_excused(graded(tmp_path, files, SERVICE), cause)


def test_a_syntax_error_fails_in_every_stage(tmp_path, doubling):
    reports = [
        graded(tmp_path / "oracle", {"a.py": ORACLE.format("def (")}, doubling),
        graded(tmp_path / "service", {"server.py": gate("def (")}, SERVICE),
    ]
    assert [(report.verdict, "SyntaxError" in report.summary) for report in reports] == [("fail", True)] * 2


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        case("bad option", {**in_javascript("a: 1"), "flagpanel.toml": 'test = "node --of-tomorrow --test"'}),
        case(
            "no such runner",
            {"test_a.py": "assert 1", "flagpanel.toml": 'test = "echo no such runner; false"'},
        ),
        case("`os.of_tomorrow`", in_python("new: import os; os.of_tomorrow()")),
        case("`Math.ofTomorrow`", in_javascript("new: Math.ofTomorrow()")),
        case("KeyError: 'DB'", in_python("a: pass", gate="import os\nos.environ['DB']")),
        case("set DB", in_javascript("a: 1", gate="throw new Error('set DB')")),
        case("`left-at-home`", in_javascript("a: 1", gate='require("left-at-home")')),
        case("Python 3.12", in_python("a: pass", gate="type Key = str\n" + GATE_PY), old_python),
    ],
)
def test_tests_that_could_not_run_here_have_not_failed(tmp_path, files, cause):
    check = examine(tmp_path, files, packet=TESTS).check("tests-pass")
    assert (check.status, cause in check.summary.partition(". ")[0]) == ("inconclusive", True), check.summary


def test_only_tests_that_failed_on_their_merits_are_counted(tmp_path):
    files = in_python("red: assert False", "tool: import left_at_home", "green: pass")
    summary = examine(tmp_path, files, packet=TESTS).check("tests-pass").summary
    assert summary.startswith("1 of 3 tests failed")
    assert summary.endswith("Another 1 could not run here.")


@pytest.mark.slow
def test_our_options_do_not_clash_with_theirs(tmp_path):
    files = {
        "package.json": '{"devDependencies": {"jest": "^29"}, "scripts": {"test": "jest --maxWorkers=1"}}',
        "a.test.js": 'test("adds", () => expect(1 + 1).toBe(2));',
    }
    report = examine(tmp_path, files, packet=TESTS)
    assert [(test.name, test.result) for test in report.own_tests.tests] == [("adds", "passed")]
    assert report.own_tests.command == "npm test"


def test_the_compilers_complaint_is_quoted_and_not_gradles_summary():
    complaint = "/submission/src/main/java/Leap.java:3: error: ';' expected"
    assert (
        error_line(f"{complaint}\n* What went wrong:\nExecution failed for task ':compileJava'.") == complaint
    )
