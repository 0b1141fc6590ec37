"""Programs that speak the line protocol well and badly, in the real sandbox."""

import pytest

from grading.authoring.verify import grade_sample
from grading.code.setup import Setup
from grading.packet import load
from tests.grading.uploads import write


def program(before="pass", output="n * 2", top=""):
    return f"""import json, os, sys
{top}
for line in sys.stdin:
    case = json.loads(line)
    n = case["input"]
    {before}
    print(json.dumps({{"id": case["id"], "output": {output}}}))
"""


RIGHT, WRONG = program(), program(output="-1")
NODE = """
const lines = require("fs").readFileSync(0, "utf8").split("\\n").filter(Boolean).map(JSON.parse);
const answers = lines.map(({id, input}) => { %s; return JSON.stringify({id, output: input * 2}); });
console.log(answers.reverse().join("\\n"));
"""


def failures(report):
    return {cluster.title: cluster.count for cluster in report.oracle.clusters}


def chosen(report):
    return next(attempt.what for attempt in report.attempts if attempt.chosen)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"solve.py": RIGHT, "helpers.py": "X = 1"}, "python solve.py"),
        ({"index.js": NODE % ""}, "node index.js"),
        ({"main_old.py": WRONG, "zebra.py": RIGHT}, "python zebra.py"),
        ({"main.py": WRONG, "final.py": RIGHT, "README.md": "Run `python final.py`."}, "python final.py"),
        (
            {
                "app.js": "process.stdin",
                "bin/go.js": NODE % "",
                "package.json": '{"scripts": {"start": "node bin/go.js"}}',
            },
            "node bin/go.js",
        ),
        (
            {
                "README.md": "Hello",
                "src/twice/__init__.py": "",
                "src/twice/core.py": "K = 2",
                "src/twice/__main__.py": program(top="from .core import K", output="n * K"),
            },
            "PYTHONPATH=src python -m twice",
        ),
        ({"main.py": "import sys\ndef serve(): sys.stdin", "start.py": RIGHT}, "python start.py"),
        ({"main.py": WRONG, "x.py": RIGHT, "flagpanel.toml": 'run = "python x.py"'}, "python x.py"),
    ],
)
def test_the_program_is_found_among_real_layouts(run, files, command):
    report = run(files)
    assert (report.verdict, chosen(report)) == ("pass", command)


def test_staff_outrank_flagpanel_toml(run):
    files = {"a.py": WRONG, "b.py": RIGHT, "flagpanel.toml": 'run = "python a.py"'}
    assert [run(files, setup=setup).verdict for setup in (None, Setup(entry="b.py"))] == ["fail", "pass"]


def test_the_untouched_starter_may_call_their_code(run, doubling):
    starter = program(top="from answer import twice", output="twice(n)")
    write(doubling.handout, {"main.py": starter})
    assert run({"main.py": starter, "answer.py": "def twice(n): return n * 2"}).verdict == "pass"


def test_the_starter_is_not_graded_in_place_of_a_broken_program(run, doubling):
    report = run({"main.py": (doubling.handout / "main.py").read_text(), "mine.py": RIGHT + "def ("})
    assert (report.verdict, "SyntaxError" in report.summary, report.oracle) == ("fail", True, None)


def test_a_file_opened_in_the_wrong_case_gives_the_traceback_and_no_mismatches(run):
    report = run({"main.py": program(top="open('Rates.json')"), "rates.json": "{}"})
    assert (report.verdict, report.oracle) == ("needs-setup", None)
    assert "FileNotFoundError" in report.logs[0].text


def test_a_windows_shell_script_runs(run):
    script = b"#!/bin/sh\r\nexec python main.py\r\n"
    declared = 'run = "./run.sh"\r\n'.encode("utf-16")
    report = run({"run.sh": script, "main.py": RIGHT.replace("\n", "\r\n"), "flagpanel.toml": declared})
    assert (report.verdict, chosen(report)) == ("pass", "./run.sh")


def test_the_packets_data_replaces_their_edited_copy(run, doubling):
    write(doubling.handout, {"factor.txt": "2"})
    files = {"main.py": program(output="n * int(open('factor.txt').read())"), "factor.txt": "3"}
    assert run(files, oracle='data = ["factor.txt"]').verdict == "pass"


def test_only_ids_and_inputs_reach_the_program(run):
    report = run({"main.py": program(before="print(line, end='', file=sys.stderr)")})
    assert report.logs[0].text.splitlines() == [f'{{"id":"n{n}","input":{n}}}' for n in range(40)]


def test_noise_is_harmless_and_the_log_is_cut(run):
    noise = """print("debug \\0", {"id": case["id"]}, "x" * 500_000); print("no line end ", end="")"""
    report = run({"main.py": program(before=noise)})
    assert (report.verdict, len(report.logs[0].text) < 500_000) == ("pass", True)


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": program(before="assert n not in (0, 7, 39)")},
        {"main.py": program(before="n in (0, 7, 39) and os.abort()")},
        {"main.py": program(before="n in (7, 8, 39) and sys.exit(0)")},
        {"main.py": program(before="if n in (0, 7, 39): continue")},
        {"main.js": NODE % "if ([0, 7, 39].includes(input)) throw new RangeError('no')"},
    ],
    ids=["raises", "aborts", "exits", "skips", "prints-only-at-the-end"],
)
def test_a_case_that_stops_the_program_costs_only_itself(run, files):
    report = run(files)
    assert (report.oracle.sealed.passed, report.verdict) == (37, "partial")


def test_a_crash_is_blamed_on_its_own_case_and_not_on_one_skipped_earlier(run):
    report = run({"main.py": program(before="if n == 3: continue\n    1 / (n - 9)")})
    errors = {cluster.smallest.id: cluster.smallest.error for cluster in report.oracle.clusters}
    assert errors == {"n3": "It printed no answer for this case", "n9": "ZeroDivisionError: division by zero"}


def test_a_case_that_hangs_costs_only_itself(run):
    report = run({"main.py": program(before="n == 5 and __import__('time').sleep(99)")}, oracle="seconds = 3")
    assert (report.oracle.sealed.passed, report.oracle.clusters[0].smallest.id) == (39, "n5")


def test_an_endless_program_fails_with_the_time_limit_named(run):
    report = run({"main.py": program(top="__import__('time').sleep(99)")}, oracle="seconds = 1")
    assert (report.verdict, failures(report)) == ("fail", {})
    assert (report.oracle.unreached, "time limit" in report.oracle.why_unreached) == (40, True)


def test_answers_that_differ_between_runs_are_unstable_even_if_one_was_right(run):
    lucky = program(top="import time; first = time.time_ns()", output="n * 2 if n > 2 else first")
    report = run({"main.py": lucky})
    assert failures(report) == {"Unstable: the answer differs between two runs": 3}
    assert report.check("stable-answers").status == "fail"


def test_a_practice_check_sees_no_sealed_case(run, doubling):
    write(doubling.handout, {"cases.jsonl": '{"id": "open", "input": 100, "expected": 200}'})
    report = run({"main.py": program(before="print(line, file=sys.stderr)", output="0")}, practice=True)
    assert (report.verdict, report.oracle) == ("pass", None)
    assert report.logs[0].text.strip() == '{"id":"open","input":100}'


def test_two_wrong_samples_lend_their_names_to_one_submission():
    report = grade_sample(load("split-bill"), "two-faults")
    assert sorted(report.causes) == ["tip-after-voucher", "tip-half-to-even"]
    assert all(cluster.invariant for cluster in report.oracle.clusters if cluster.cause)
