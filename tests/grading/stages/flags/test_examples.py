"""Every example in a report is replayed by a driver that shares no code with the grader's."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from grading.sandbox.box import Sandbox
from tests.grading.seeded import seeded
from tests.grading.stages.flags.evaluators import CAUSES, COMMONJS, PRINTS_DECISIONS, STATEFUL, python
from tests.grading.stages.flags.unboxed import PACKET, judged, theirs

PYTHON_DRIVER = """
import json, runpy, sys
users, flags = json.load(sys.stdin)
names = runpy.run_path(sys.argv[1])
if "evaluate_all_users" in names:
    rows = names["evaluate_all_users"](users, flags)
else:
    rows = {u["user_id"]: {f["key"]: names["evaluate_flag"](u, f) for f in flags} for u in users}
print(json.dumps(rows))
"""
JAVASCRIPT_DRIVER = """
const [users, flags] = JSON.parse(require("fs").readFileSync(0));
import(process.argv[1]).then(({ evaluateAllUsers, evaluateFlag }) => console.log(JSON.stringify(
  evaluateAllUsers?.(users, flags) ?? Object.fromEntries(users.map((u) =>
    [u.user_id, Object.fromEntries(flags.map((f) => [f.key, evaluateFlag(u, f)]))])))));
"""
USERS = {user["user_id"]: user for user in json.loads((PACKET.handout / "user.json").read_text())}
FLAGS = {flag["key"]: flag for flag in json.loads((PACKET.handout / "flags.json").read_text())}
RULES = ("flag-defaults", "rule-conflicts", "rule-conditions", "operators", "dirty-rows", "rollouts")
RUN = {"flagpanel.toml": 'run = "python main.py"'}
STICKY_PATTERN = COMMONJS.replace(
    "actual.search(value) === 0", '(PATTERNS[value] ??= new RegExp(value, "y")).test(actual)'
)
ON_DISK = """
import os
decide = evaluate_flag
def evaluate_flag(user, flag):
    if "seen" not in PLACES:
        PLACES["seen"] = os.path.exists("seen")
        open("seen", "w").close()
    return PLACES["seen"] != decide(user, flag)
"""


def replayed(path, example, calls):
    """What a fresh process answers to the example when it is asked these calls."""
    cases = [call.input if "flag" in call.input else looked_up(call.id) for call in calls]
    users = list({case["user"]["user_id"]: case["user"] for case in cases}.values())
    flags = list({case["flag"]["key"]: case["flag"] for case in cases}.values())
    driver = (
        [sys.executable, "-Bc", PYTHON_DRIVER] if path.suffix == ".py" else ["node", "-e", JAVASCRIPT_DRIVER]
    )
    done = subprocess.run(
        [*driver, path], input=json.dumps([users, flags]), cwd=PACKET.handout, capture_output=True, text=True
    )
    if done.returncode:
        return re.findall(r"^\w+Error: .*", done.stderr, re.MULTILINE)[-1]
    user_id, key = example.id.split("/")
    return json.loads(done.stdout.splitlines()[-1])[user_id][key]


def looked_up(case_id):
    user_id, key = case_id.split("/")
    return {"user": USERS[user_id], "flag": FLAGS[key]}


def assert_every_example_reproduces(report, path):
    examples = [each for cluster in report.oracle.clusters for each in (cluster.smallest, *cluster.examples)]
    assert any(examples)
    for example in filter(None, examples):
        shown = example.error.rpartition(" (")[0] if example.error else example.actual
        assert replayed(path, example, example.sequence or [example]) == shown, example
        if example.sequence:
            assert replayed(path, example, [example]) == example.alone == example.expected, example


@pytest.mark.parametrize("sample", [sample.name for sample in PACKET.spec.samples])
def test_every_example_of_a_sample_reproduces(examined, sample):
    folder = PACKET.sample_folder(sample)
    report = examined({path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()})
    chosen = next(attempt.what for attempt in report.attempts if attempt.chosen)
    assert_every_example_reproduces(report, folder / chosen.split()[-1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "source"),
    [
        *(("a.py", python(bug)) for bug in STATEFUL),
        ("a.cjs", f"const PATTERNS = {{}};\n{STICKY_PATTERN}exports.evaluateFlag = evaluateFlag;"),
    ],
    ids=[*STATEFUL, "a pattern keeps its place"],
)
def test_state_is_the_finding_and_its_examples_reproduce(examined, tmp_path, name, source):
    report = examined({name: source})
    (cluster,) = theirs(report)
    assert (cluster.cause, cluster.title) == (None, "The answer depends on earlier calls")
    assert all(2 <= len(example.sequence) <= 4 for example in cluster.examples)
    assert report.check("independent-answers").status == "fail"
    assert "fail" not in {report.check(rule).status for rule in RULES}
    assert_every_example_reproduces(report, tmp_path / "submission" / name)


@pytest.mark.slow
def test_state_is_found_in_a_command_too(examined, tmp_path):
    source = python("the percentage is used up")
    report = examined({**RUN, "main.py": source + PRINTS_DECISIONS, "plain.py": source})
    assert [cluster.title for cluster in theirs(report)] == ["The answer depends on earlier calls"]
    assert_every_example_reproduces(report, tmp_path / "submission" / "plain.py")


def test_a_cause_is_still_named_beside_state():
    report = judged(python("regex-unanchored", "the bucket is kept for each user"))
    assert {cluster.cause for cluster in theirs(report)} == {"regex-unanchored", None}
    assert report.check("independent-answers").status == "fail"


def test_a_random_answer_is_not_taken_for_state():
    report = judged(python().replace("any(values) if", "random.choice(values) if"))
    assert not [cluster for cluster in theirs(report) if cluster.title.startswith("The answer depends")]


def test_a_fresh_process_finds_no_file_of_an_earlier_one(examined):
    report = examined({"a.py": python("first-match-wins") + ON_DISK})
    assert [(cluster.cause, len(cluster.examples)) for cluster in theirs(report)] == [("first-match-wins", 3)]


@pytest.mark.slow
def test_our_trial_call_is_not_held_against_code_that_works_once(examined):
    once = """
import json
FLAGS = iter(json.load(open("flags.json")))
def evaluate_all_users(users, flags):
    keys = {flag["key"] for flag in FLAGS} or None
    return {u["user_id"]: {f["key"]: bool(keys) and evaluate_flag(u, f) for f in flags} for u in users}
"""
    assert theirs(examined({"a.py": python() + once})) == []


def mismatches(report):
    return sum(cluster.count for cluster in theirs(report))


@pytest.mark.slow
@settings(seeded, max_examples=8, phases=[Phase.generate])
@given(
    bug=st.sampled_from(sorted({*CAUSES, *STATEFUL} - {"rollout-unstable"})),
    as_command=st.booleans(),
    delay=st.integers(1, 20),
)
def test_a_slow_start_changes_neither_the_mismatches_nor_the_causes(examined, bug, as_command, delay):
    files = {
        "main.py": python(bug) + PRINTS_DECISIONS * as_command,
        "flagpanel.toml": RUN["flagpanel.toml"] * as_command,
    }
    quick = examined(files)
    with pytest.MonkeyPatch.context() as patch:
        slow_down(patch, delay)
        slow = examined(files)
    assert mismatches(slow) <= mismatches(quick)
    assert set(slow.causes) <= set(quick.causes)
    if not slow.oracle.unreached:
        assert (slow.verdict, set(slow.causes)) == (quick.verdict, set(quick.causes))


def slow_down(patch, seconds):
    """Charges each start as if it had slept, which no test could afford to."""
    start = Sandbox.start

    def slowly(box, *arguments, **options):
        box.budget.require()
        box.budget.spent += min(seconds, box.budget.left)
        start(box, *arguments, **options)

    patch.setattr(Sandbox, "start", slowly)


def test_what_a_slow_crashing_command_was_never_asked_is_counted_apart(examined, monkeypatch):
    files = {**RUN, "main.py": python("an unknown operator raises") + PRINTS_DECISIONS}
    slow_down(monkeypatch, 20)
    report = examined(files)
    assert mismatches(report) <= 10_000
    assert report.verdict != "fail"
    assert report.oracle.unreached > 0
    assert "never reached and not counted" in report.summary


def test_a_crash_keeps_its_cause_though_there_is_no_time_to_trace_all_of_it(examined, monkeypatch):
    slow_down(monkeypatch, 6)
    report = examined({**RUN, "main.py": python("crash-on-missing-attribute") + PRINTS_DECISIONS})
    assert (report.verdict, report.causes) == ("partial", ["crash-on-missing-attribute"])
    assert report.oracle.unreached > 0
