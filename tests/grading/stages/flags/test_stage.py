"""Whole submissions, in the real sandbox."""

import shutil

import pytest

from grading.code.setup import Setup
from grading.packet import load
from grading.report.checks import Location
from tests.grading.stages.flags.evaluators import ALL_USERS, COMMONJS, ESM, PRINTS_DECISIONS, PYTHON, python
from tests.grading.stages.flags.unboxed import PACKET, theirs

ABANDONED = "def evaluate_flag(user, flag):\n    return False\n"
HIDDEN = PYTHON.replace("evaluate_flag", "decide")
RUN = {"flagpanel.toml": 'run = "python main.py"'}
LAYOUTS = {
    "a src package": (
        "`evaluate_all_users` in `src/kit/api.py`",
        {
            "pyproject.toml": '[project]\nname = "kit"\n',
            "src/kit/__init__.py": "from .api import evaluate_all_users\n",
            "src/kit/api.py": "from kit.core import evaluate_flag\n" + ALL_USERS,
            "src/kit/core.py": PYTHON,
        },
    ),
    "a script that loads, prints and exits on import": (
        "`evaluate_flag` in `take home.py`",
        {"take home.py": PYTHON + PRINTS_DECISIONS + "raise SystemExit(1)\n"},
    ),
    "an abandoned attempt beside the real one": (
        "`evaluate_flag` in `rules.py`",
        {"attempt1.py": ABANDONED, "rules.py": PYTHON},
    ),
    "the starter left unwritten": (
        "`evaluate_flag` in `mine.py`",
        {"evaluator.py": (PACKET.handout / "evaluator.py").read_text(), "mine.py": PYTHON},
    ),
    "a method, with the arguments swapped": (
        "`Engine.evaluate_flag` in `engine.py`",
        {
            "engine.py": HIDDEN
            + "class Engine:\n  def evaluate_flag(self, flag, user): return decide(user, flag)"
        },
    ),
    "code that uses up what it is given": (
        "`evaluate_all_users` in `once.py`",
        {
            "once.py": HIDDEN
            + "def evaluate_all_users(users, flags):\n"
            + "    rows = {u['user_id']: {f['key']: decide(u, f) for f in flags} for u in users}\n"
            + "    for each in users + flags: each.clear()\n"
            + "    return rows\n"
        },
    ),
    "functions that take their own types, in a script that prints": (
        "`python typed.py`",
        {
            "typed.py": HIDDEN
            + "def evaluate_flag(user, flag): return decide(user.row, flag.row)\n"
            + "def main():"
            + PRINTS_DECISIONS.replace("evaluate_flag", "decide").replace("\n", "\n    ")
            + "\nif __name__ == '__main__': main()\n"
        },
    ),
    "a run command": (
        "`python main.py`",
        {**RUN, "main.py": "print('{loading}')\n" + PYTHON + PRINTS_DECISIONS},
    ),
    "a CommonJS package": (
        "`evaluate_flag` in `src/index.js`",
        {
            "package.json": '{"main": "src/index.js"}',
            "src/index.js": COMMONJS + "exports.evaluate_flag = evaluateFlag;",
        },
    ),
    "an ES module that is async": (
        "`evaluateAllFlags` in `lib/flags.js`",
        {
            "package.json": '{"type": "module"}',
            "lib/flags.js": ESM
            + "export const evaluateAllFlags = async (user, flags) =>"
            + " Object.fromEntries(flags.map((flag) => [flag.key, evaluateFlag(user, flag)]));",
        },
    ),
    "a JavaScript script that prints and exports nothing": (
        "`evaluateFlag` in `run.js`",
        {"run.js": COMMONJS + 'console.log(require("./flags.json")); process.exit(1);'},
    ),
    "an abandoned attempt beside the real JavaScript": (
        "`evaluateFlag` in `flags.mjs`",
        {
            "scratch/flags.js": "exports.evaluateFlag = () => false;",
            "flags.mjs": ESM + "export { evaluateFlag };",
        },
    ),
}


def on_one_case(statement):
    """Python that does something else for one sealed user on one flag."""
    return (
        "import json\n"
        + HIDDEN
        + 'USER, FLAG = json.load(open("user.json"))[-1], json.load(open("flags.json"))[0]\n'
        + "def evaluate_flag(user, flag):\n"
        + f"    if (user, flag) == (USER, FLAG): {statement}\n"
        + "    return decide(user, flag)\n"
    )


def log(report):
    return "\n".join(entry.text for entry in report.logs)


@pytest.fixture
def impatient(tmp_path):
    folder = shutil.copytree(PACKET.folder, tmp_path / "packet")
    text = (folder / "packet.toml").read_text()
    (folder / "packet.toml").write_text(text.replace("[flags]", "[flags]\nseconds = 3"))
    return load(folder)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_right_solution_passes_and_the_report_says_how_it_was_started(examined, layout):
    chosen, files = LAYOUTS[layout]
    report = examined(files)
    assert report.check("starts").summary == f"Started {chosen}."
    assert (report.verdict, {check.status for check in report.checks}) == ("pass", {"pass"})


def test_a_broken_solution_is_not_swapped_for_an_abandoned_one(examined):
    report = examined({"old.py": PYTHON, "rules.py": PYTHON + "def ("})
    assert report.verdict == "fail"
    assert report.attempts[-1].outcome == "Not tried: it looks set aside."


def test_staff_can_name_the_entry_point(examined):
    report = examined({"a.py": ABANDONED, "old.py": HIDDEN}, setup=Setup(entry="old.py:decide"))
    assert report.verdict == "pass"


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": on_one_case("1 / 0")},
        {"a.py": on_one_case("raise SystemExit") + ALL_USERS},
        {
            "a.js": COMMONJS
            + 'const id = require("./user.json").at(-1).user_id, key = require("./flags.json")[0].key;\n'
            + "exports.evaluateAllUsers = (users, flags) => Object.fromEntries(users.map((u) => [u.user_id,"
            + " Object.fromEntries(flags.map((f) => [f.key,"
            + " u.user_id + f.key === id + key ? null.x : evaluateFlag(u, f)]))]));"
        },
    ],
    ids=["one flag at a time", "all users at once", "JavaScript"],
)
def test_an_exception_on_one_case_costs_that_case(examined, files):
    report = examined(files)
    (cluster,) = theirs(report)
    assert (report.verdict, cluster.cause, cluster.count) == ("partial", None, 1)
    assert cluster.examples[0].error.split(":")[0].split()[0] in log(report)


@pytest.mark.slow
def test_a_crash_in_a_command_costs_the_cases_that_raise_it(examined):
    source = python("crash-on-missing-attribute")
    by_command = examined({**RUN, "main.py": source + PRINTS_DECISIONS})
    by_function = examined({"main.py": source, "flagpanel.toml": ""})
    assert by_command.causes == by_function.causes == ["crash-on-missing-attribute"]
    assert by_command.oracle.sealed == by_function.oracle.sealed


@pytest.mark.parametrize(
    ("bucket", "cause"),
    [
        ("hash(key + user_id) % 100", "rollout-unstable"),
        ("IDS[user_id] % 100", "rollout-input-order"),
        ("sum(map(ord, user_id)) * 7 % 100", "rollout-unknown-bucket"),
    ],
)
def test_buckets_that_take_another_process_to_tell_apart(examined, bucket, cause):
    ids = 'import json\nIDS = {u["user_id"]: n for n, u in enumerate(json.load(open("user.json")))}\n'
    report = examined({"a.py": f"{ids}{PYTHON}def bucket(key, user_id): return {bucket}\n"})
    assert [cluster.cause for cluster in theirs(report)] == [cause]


def test_edited_data_files_are_replaced(examined):
    source = (PYTHON + PRINTS_DECISIONS).replace('"flags.json"', '"data/flags.json"')
    report = examined({**RUN, "main.py": source, "data/flags.json": "[]", "user.json": "[]"})
    assert report.verdict == "pass"


def test_a_misspelt_data_file_gives_the_traceback_and_no_mismatches(examined):
    report = examined({"a.py": 'open("Flags.json")\n' + PYTHON})
    assert (report.verdict, report.oracle) == ("needs-setup", None)
    assert "No such file or directory: 'Flags.json'" in report.summary
    assert 'File "/submission/a.py", line 1' in log(report)


@pytest.mark.slow
@pytest.mark.parametrize("files", [{}, RUN], ids=["function", "command"])
def test_debug_prints_a_nul_and_20_mb_of_output_cost_nothing(examined, files):
    noise = 'print("debug \\0")\nfor _ in range(20_000): print("x" * 1024)\n'
    report = examined({**files, "main.py": noise + PYTHON + PRINTS_DECISIONS})
    assert report.verdict == "pass"
    assert "\0" not in log(report)
    assert len(log(report)) < 2**21
    assert "The log is cut here" in log(report)


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "while True: open('flags.json')\n" + PYTHON},
        {"a.js": "exports.evaluateFlag = () => { for (;;); };"},
        {**RUN, "main.py": "while True: pass"},
    ],
    ids=["Python", "JavaScript", "command"],
)
def test_an_endless_loop_is_one_time_out(examined, impatient, files):
    report = examined(files, impatient)
    assert (report.verdict, report.check("finishes").status, report.oracle) == ("fail", "fail", None)
    assert "3 seconds" in report.summary
    assert len(report.attempts) == 1


def test_a_python_time_out_says_where_it_was(examined, impatient):
    report = examined({"a.py": "def evaluate_flag(user, flag):\n    while True: pass\n"}, impatient)
    assert report.check("finishes").locations == [Location("a.py", 2)]
    assert report.summary.endswith("It was last seen at `a.py:2`.")


def test_probes_that_were_never_reached_accuse_nobody(examined):
    dies = PYTHON.replace(
        "    if not held:", '    if len(held) == 3 and "probe" in key: os._exit(1)\n    if not held:'
    )
    report = examined({"a.py": "import os\n" + dies})
    assert theirs(report) == []
    assert report.check("rollouts").status == "inconclusive"


@pytest.mark.parametrize(
    ("name", "source"), [("a.py", PYTHON + "def ("), ("a.js", COMMONJS + "function (")], ids=["py", "js"]
)
def test_a_syntax_error_is_named(examined, name, source):
    report = examined({name: source})
    assert (report.verdict, report.check("starts").status, report.oracle) == ("fail", "fail", None)
    assert "SyntaxError" in report.summary


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "To follow."},
        {"evaluator.py": (PACKET.handout / "evaluator.py").read_text(), "flags.rb": "puts 1"},
        {"flagpanel.toml": 'run = "no-such-runtime flags"'},
        {"flagpanel.toml": 'run = "echo 98% match"'},
        {"a.py": "import os.left_at_home\n" + PYTHON},
    ],
    ids=["no code", "another language", "no runtime", "no decisions", "a missing module"],
)
def test_what_a_person_could_set_up_is_no_failure(examined, files):
    report = examined(files)
    assert (report.verdict, report.check("starts").status) == ("needs-setup", "inconclusive")
    assert report.attempts


def test_an_empty_answer_of_the_right_shape_misses_every_decision(examined):
    report = examined({"flags.rb": ""}, setup=Setup(run="echo {}"))
    assert (report.verdict, [cluster.count for cluster in report.oracle.clusters]) == ("fail", [70_000])


def test_a_practice_run_shows_that_it_starts_and_nothing_else(examined):
    report = examined({"a.py": python("first-match-wins")}, practice=True)
    assert (report.verdict, report.oracle) == ("pass", None)
    assert [check.id for check in report.checks] == ["starts", "finishes"]
