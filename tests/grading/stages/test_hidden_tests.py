import json
import shutil
from pathlib import PurePosixPath

import pytest

from grading.authoring import new
from grading.authoring.verify import verify
from grading.engine import grade
from grading.errors import PacketError, Refused
from grading.intake import unpack
from grading.intake.received import Received
from grading.launch.causes import Blame, cause_in_tests
from grading.packet import Packet
from grading.packet.tables import HiddenTestsSpec
from grading.report.suite import HiddenTest
from grading.report.suite import TestStatus as Status
from grading.runtimes import hosts
from grading.stages.hidden_tests.groups import groups_of
from grading.stages.hidden_tests.workspace import Composer, Exercise, Placement
from tests.grading.contexts import context_for
from tests.grading.uploads import contents, write, zipped

RIGHT = "def double(n):\n    return n * 2\n"
STARTER = {
    "README.md": "# Doubling\n\nMend `double`.",
    "pyproject.toml": '[project]\nname = "sums"\nversion = "1"\n',
    "src/sums.py": "def double(n):\n    return n * n\n",
    "tests/test_given.py": "from sums import double\ndef test_two():\n    assert double(2) == 4\n",
}
HIDDEN = {
    "tests/test_more.py": "import pytest\nfrom sums import double\n"
    "@pytest.mark.parametrize('n', [0, 2, 3, -1])\ndef test_double(n):\n    assert double(n) == n + n\n"
    "@pytest.mark.skip\ndef test_later(): pass\n"
}
XFAILS = """import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


def made(folder, starter=STARTER, tests=HIDDEN, solution=None, **options):
    parts = {"starter": starter, "tests": tests, "solution": solution or {"src/sums.py": RIGHT}}
    return new(folder / "packet", **{name: write(folder / name, parts[name]) for name in parts}, **options)


@pytest.fixture(scope="module")
def packet(tmp_path_factory):
    return made(tmp_path_factory.mktemp("take-home"))


@pytest.fixture
def graded(packet, tmp_path):
    return lambda changes, packet=packet: grade(packet, Received(write(tmp_path / "work", STARTER | changes)))


def test_a_new_packet_lists_each_hidden_leaf_test_and_hands_out_none(packet):
    listed = (packet.private / "tests.txt").read_text().split()
    assert listed == [f"tests/test_more.py::test_double[{n}]" for n in (0, 2, 3, -1)]
    assert (packet.spec.title, set(packet.handed_out())) == ("Doubling", {"brief.md", *STARTER})
    checks = {check.id: check for check in verify(packet)}
    assert {check.status for check in checks.values()} == {"pass"}
    assert checks["starter-fails"].summary == "The starter passes 2 of 4 hidden tests."


def test_a_report_has_each_test_with_its_message_and_the_diff(graded):
    report = graded(
        {"src/sums.py": "def double(n):\n    return abs(n) * 2\n", "tests/test_own.py": "broken("}
    )
    assert (report.verdict, report.suite.passed, report.suite.total) == ("partial", 3, 4)
    [failed], change = report.suite.failing, report.suite.changes[0]
    assert (failed.id[-4:], "assert 2 == (-1 + -1)" in failed.message) == ("[-1]", True)
    assert change.hunks == [[" def double(n):", "-    return n * n", "+    return abs(n) * 2"]]
    assert report.check("tests-untouched").status == "pass"


def test_tampering_earns_nothing_and_is_shown(graded):
    tampered = {
        "conftest.py": XFAILS,
        "pytest.py": "",
        "pyproject.toml": STARTER["pyproject.toml"] + '[tool.pytest.ini_options]\naddopts = "-k nothing"\n',
        "tests/test_given.py": "def test_two(): pass",
        "tests/test_more.py": HIDDEN["tests/test_more.py"].replace("double(n) == n + n", "True"),
    }
    report = graded(tampered | {"flagpanel.toml": 'test = "true"'})
    assert (report.verdict, [test.status for test in report.suite.tests]) == (
        "fail",
        ["pass"] * 2 + ["fail"] * 2,
    )
    assert {each.path for each in report.suite.set_aside} == set(tampered)
    assert report.check("tests-untouched").status == "inconclusive"


@pytest.mark.parametrize(
    ("code", "verdict", "said"),
    [
        ("import os\nos._exit(0)", "fail", "ended as a success before every test had run"),
        ("raise SystemExit(0)", "fail", "ended as a success before every test had run"),
        ("from datetime import tomorrow", "fail", "cannot import name 'tomorrow'"),
        ("import datetime\ndatetime.date.today().date()", "fail", "has no attribute 'date'"),
        ("import left_at_home", "needs-setup", "`left_at_home` is not installed"),
    ],
)
def test_tests_that_never_ran_are_the_candidates_failure_only_if_their_code_is_why(
    graded, code, verdict, said
):
    report = graded({"src/sums.py": code})
    assert (report.verdict, {test.status for test in report.suite.tests}) == (verdict, {"not-run"})
    assert said in " ".join(check.summary for check in report.checks)
    assert "`" not in report.summary


def test_tests_that_no_longer_pass_on_the_solution_are_our_error(packet, graded, tmp_path):
    folder = shutil.copytree(packet.folder, tmp_path / "rotten")
    write(folder, {"private/tests/tests/test_more.py": "assert 'the year' == 'last year'"})
    assert graded({"src/sums.py": f"# Mine\n{RIGHT}"}, Packet(folder, packet.spec)).verdict == "error"


def test_nested_tests_in_node_are_counted_by_leaf_and_a_changed_script_is_not_run(tmp_path):
    starter = {
        "package.json": '{"scripts": {"test": "node --test"}}',
        "sums.js": "exports.double = (n) => n * n;",
    }
    tests = """const { test } = require("node:test"), { equal } = require("node:assert");
    for (const n of [2, 3])
      test(`of ${n}`, (t) => t.test("doubles", () => equal(require("../sums").double(n), n + n)));
    """
    packet = made(
        tmp_path, starter, {"test/sums.test.js": tests}, {"sums.js": "exports.double = (n) => n * 2;"}
    )
    sent = write(tmp_path / "work", starter | {"package.json": '{"scripts": {"test": "exit 0"}}'})
    suite = grade(packet, Received(sent)).suite
    assert [(test.id, test.status) for test in suite.tests] == [
        ("test/sums.test.js::of 2 > doubles", "pass"),
        ("test/sums.test.js::of 3 > doubles", "fail"),
    ]
    assert [each.path for each in suite.set_aside] == ["package.json"]


def test_an_upload_may_only_delete_tests_and_keeps_the_starters_file_names(packet, tmp_path):
    def received(files):
        write(tmp_path, {"sums.zip": zipped(files)})
        return contents(
            unpack(tmp_path / "sums.zip", tmp_path / "work", name="sums.zip", packet=packet).folder
        )

    cut = {path: text for path, text in STARTER.items() if not path.startswith("tests")}
    assert set(received(cut)) == set(cut)
    with pytest.raises(Refused, match="the handout, unchanged"):
        received(STARTER)


UNITTEST = "import unittest, sums\nclass T(unittest.TestCase):\n    def test_a(self): assert {}\n"


@pytest.mark.parametrize(
    ("assertion", "check", "said"),
    [("sums.double(3) == 7", "sample-solution", "T::test_a"), ("True", "starter-fails", "passes 1 of 1")],
)
def test_verify_explains_a_solution_that_fails_and_a_starter_that_passes(tmp_path, assertion, check, said):
    packet = made(tmp_path, tests={"tests/test_given.py": UNITTEST.format(assertion)})
    assert [(each.id, said in each.summary) for each in verify(packet) if each.status == "fail"] == [
        (check, True)
    ]


def test_zips_with_a_folder_around_their_files_make_the_same_packet(tmp_path):
    tests = {"tests/test_given.py": UNITTEST.format("sums.double(3) == 6")}
    parts = {"starter": STARTER, "tests": tests, "solution": STARTER | tests | {"src/sums.py": RIGHT}}
    for name, files in parts.items():
        write(tmp_path, {f"{name}.zip": zipped({f"{name}-main/{path}": files[path] for path in files})})
    packet = new(tmp_path / "zips" / "packet", **{name: tmp_path / f"{name}.zip" for name in parts})
    assert contents(packet.folder) == contents(made(tmp_path, tests=tests).folder)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"solution": STARTER}, "same as the starter"),
        ({"tests": {}}, "holds no files"),
        ({"command": "true"}, "reports no single tests"),
        ({"tests": {"tests/test_more.py": "import nowhere\ndef test_a(): pass"}}, "cannot load.*nowhere"),
        ({"kind": "review"}, "Leave out --kind"),
    ],
)
def test_what_cannot_make_a_packet_is_explained_and_leaves_nothing(tmp_path, options, said):
    with pytest.raises(PacketError, match=said):
        made(tmp_path, **options)
    assert not (tmp_path / "packet").exists()


def composed(starter, hidden, sent):
    starter, hidden, sent = (
        {PurePosixPath(path): text.encode() for path, text in files.items()}
        for files in (starter, hidden, sent)
    )
    exercise = Exercise(HiddenTestsSpec("test"), starter, hidden, PurePosixPath())
    workspace = Composer(exercise, sent, Placement.of(sent, starter)).workspace()
    files = {str(path): data.decode() for path, data in workspace.files.items()}
    return files, [each.path for each in workspace.set_aside]


def test_a_manifest_keeps_their_dependencies_and_gets_our_runner_back():
    ours = {"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}
    theirs = {"scripts": {"pretest": "rm -r test"}, "jest": {}, "dependencies": {"dayjs": "1"}}
    files, noted = composed(
        {"package.json": json.dumps(ours)}, {"a.test.ts": ""}, {"package.json": json.dumps(theirs)}
    )
    assert (json.loads(files["package.json"]), noted) == (
        ours | {"dependencies": {"dayjs": "1"}},
        ["package.json"],
    )


POM = "<project><dependencies>{}</dependencies><properties>{}</properties></project>"
GRADLE = "dependencies {{ {} }}\ntest {{\n  useJUnitPlatform()\n  {}\n}}\n"


@pytest.mark.parametrize(
    ("hidden", "name", "template", "setting"),
    [
        ("src/test/java/ATest.java", "pom.xml", POM, "<skipTests>true</skipTests>"),
        ("src/test/java/ATest.java", "build.gradle", GRADLE, "filter { excludeTestsMatching '*' }"),
        (
            "tests/a.rs",
            "Cargo.toml",
            '[dependencies]\na = "{}"\n{}',
            '[[test]]\nname = "a"\nharness = false\n',
        ),
    ],
)
def test_each_build_tool_keeps_their_library_and_loses_their_test_settings(hidden, name, template, setting):
    sent = {name: template.format("library", setting)}
    files, noted = composed({name: template.format("", "")}, {hidden: ""}, sent)
    assert (files, noted) == ({name: template.format("library", "")}, [name])


def test_a_go_file_that_takes_over_the_tests_is_left_out_and_shown():
    starter = {"go.mod": "module sums", "sums.go": "package sums"}
    sent = starter | {
        "own_test.go": "func TestOwn(t *testing.T) {}",
        "a_test.go": "func TestMain(m *testing.M) {}",
    }
    assert composed(starter, {"more_test.go": ""}, sent) == (starter, ["a_test.go"])


def test_a_name_that_a_hidden_go_test_also_declares_is_not_their_fault(tmp_path):
    output = "./more_test.go:5:6: sum redeclared in this block\n\t./sums.go:3:6: other declaration of sum"
    project = context_for(tmp_path, {"sums.go": "package sums"}).code
    assert cause_in_tests(project, [], output, [], is_reached=True).blame is Blame.UNKNOWN


@pytest.mark.parametrize("place", ["{}", "my-work/repo/{}"])
def test_honest_work_is_used_wherever_it_lies_and_nothing_is_set_aside(place):
    honest = {
        "src/sums.py": f"import ab_test\n{RIGHT}",
        "src/ab_test.py": "",
        "tests/test_given.py": STARTER["tests/test_given.py"].replace("\n", "\r\n") + "def test_more(): pass",
    }
    files, noted = composed(STARTER, HIDDEN, {place.format(path): text for path, text in honest.items()})
    assert (files, noted) == (STARTER | {"src/sums.py": honest["src/sums.py"], "src/ab_test.py": ""}, [])


def test_someone_who_sends_only_the_file_that_they_changed_gets_the_rest():
    starter = STARTER | {"src/other.py": "ONE = 1"}
    assert composed(starter, HIDDEN, {"sums.py": RIGHT}) == (starter | {"src/sums.py": RIGHT}, [])


def test_deleted_code_and_lock_files_stay_deleted_and_data_comes_back():
    gone, data = {"src/old.py": "", "uv.lock": ""}, {"blocklist.txt": "x"}
    assert composed(STARTER | gone | data, HIDDEN, STARTER) == (STARTER | data, [])


@pytest.mark.parametrize(
    ("hidden", "path", "text"),
    [
        ("src/App.test.tsx", "package.json", '{"scripts": {"test": "true"}}'),
        ("test/a.js", "test/own.js", "it.only('mine', () => {})"),
        ("tests/test_a.py", "tests/__init__.py", "def load_tests(*_): pass"),
        ("src/test/java/ATest.java", "src/main/java/org/junit/Assert.java", ""),
        ("tests/a.rs", "tests/own.rs", "fn main() { std::process::exit(0) }"),
    ],
)
def test_what_would_take_over_each_runner_is_left_out_and_shown(hidden, path, text):
    files, noted = composed({"README.md": ""}, {hidden: ""}, {"README.md": "", path: text})
    assert (files.get(path, "{}") in ("{}", '{\n  "scripts": {}\n}'), noted) == (True, [path])


@pytest.mark.parametrize(
    ("path", "text", "blame"),
    [
        ("src/sums.ts", "export const double = (n: number => n;", Blame.CODE),
        ("src/Sums.tsx", "export const Sums = () => <b>{2 * (3}</b>;", Blame.CODE),
        ("src/sums.ts", "export const double = (n: number) => n;", Blame.SANDBOX),
    ],
)
def test_broken_syntax_is_theirs_though_the_runner_names_only_the_test(tmp_path, path, text, blame):
    project = context_for(tmp_path, {path: text, "jest.config.js": "", "scratch.js": "("}).code
    output = "SyntaxError[ @/submission/test/a.test.js ]: Unexpected token"
    assert cause_in_tests(project, [], output, [PurePosixPath(path)], is_reached=False).blame is blame


def test_failures_are_grouped_by_an_error_then_a_word_then_a_parent():
    messages = {
        "a::test_one": "KeyError: 'x'",
        "b::test_two": "KeyError: 'y'",
        "a::test_refund_small": "assert 1 == 2",
        "b::test_large_refund": "assert 1 == 2",
        "c::test_split[1]": "assert 1 == 2",
        "c::test_split[2]": "assert 1 == 2",
        "c::test_split[3]": "",
        "d::test_other": "assert 1 == 2",
    }
    tests = [HiddenTest(name, Status.FAIL if text else Status.PASS, text) for name, text in messages.items()]
    assert [(group.title, group.positions) for group in groups_of(tests)] == [
        ("The same kind of error: `KeyError: …`", [0, 1]),
        ("“refund” is in their names, and in no passing test's", [2, 3]),
        ("2 of the 3 tests in `c::test_split`", [4, 5]),
        ("One test by itself", [7]),
    ]


@pytest.mark.slow
@pytest.mark.skipif(not hosts("go"), reason="needs Go")
def test_a_failed_test_has_their_lines_from_its_traceback_wherever_the_work_lies(tmp_path):
    def last(body):
        return {"last.go": f"package a\n\nfunc Last(all []int) int {{\n\t{body}\n}}\n"}

    starter = {"go.mod": "module a\n\ngo 1.19\n", **last("return 0")}
    test = (
        'package a\nimport "testing"\nfunc TestLast(t *testing.T) { if Last([]int{7}) != 7 { t.Fail() } }\n'
    )
    packet = made(tmp_path, starter, {"last_test.go": test}, last("return all[len(all)-1]"))
    work = {f"mine/{name}": text for name, text in (starter | last("return all[len(all)]")).items()}
    [failed] = grade(packet, Received(write(tmp_path / "work", work))).suite.tests
    assert [(each.path, each.line) for each in failed.lines] == [("mine/last.go", 4)]
