"""Gives the verdict by the packet's list of hidden tests.

A candidate can obtain their run's summary, so that holds counts and never a test's name or output.
"""

import re
from pathlib import PurePosixPath

from grading.code import layout
from grading.code.secrets import find_secrets
from grading.code.tracebacks import lines_in
from grading.context import Context
from grading.errors import GraderError, PacketError
from grading.intake.entry_filter import Files
from grading.languages.project import Project
from grading.launch import causes, versions
from grading.launch.causes import Blame, Cause
from grading.packet import Packet
from grading.packet.tables import TEST_LIST
from grading.report import Attempt, Log, Report, Verdict
from grading.report.checks import Check, Location, Status
from grading.report.own_tests import Result
from grading.report.suite import HiddenTest, SetAside, SuiteEvidence, TestStatus
from grading.runtimes import Runtimes, labels
from grading.sandbox.outcome import Ending
from grading.stages.hidden_tests.changes import changes_to
from grading.stages.hidden_tests.groups import groups_of
from grading.stages.hidden_tests.running import TestRun, commands_for, error_in, runner_for, workspace_of
from grading.stages.hidden_tests.workspace import Composer, Exercise, Placement, Workspace, files_in
from grading.stages.own_tests.results import repeatable
from grading.text import counted, listed, read, shortened

STATUSES = {
    Result.PASSED: TestStatus.PASS,
    Result.FAILED: TestStatus.FAIL,
    Result.SKIPPED: TestStatus.SKIPPED,
}
NO_RESULT = "No result came"
# How pytest, Vitest, Go and Maven fail a run in which the code exits with status 0.
CAUGHT_EXIT = (
    r'(?m)SystemExit(?:: 0)?$|exit unexpectedly called with "0"|to os\.Exit\(0\)|Process Exit Code: 0'
)
MOST_NAMED = 3
LONGEST_MESSAGE = 1000


def listed_tests(packet: Packet) -> list[str]:
    path = packet.folder / TEST_LIST
    lines = read(path).splitlines() if path.is_file() else []
    if not (tests := list(dict.fromkeys(filter(None, map(str.strip, lines))))):
        raise PacketError(f"{TEST_LIST} is missing or empty. List the hidden tests in it, one id a line.")
    return tests


def placement_of(context: Context, exercise: Exercise, sent: Files) -> Placement:
    """By the root that staff have entered, or else by the files' names."""
    if context.entered.root:
        return Placement(PurePosixPath(context.relative(context.project)), exercise.root)
    return Placement.of(sent, exercise.starter)


def examine(context: Context, report: Report) -> None:
    exercise = Exercise.of(context.packet, with_hidden=not context.practice)
    sent = files_in(context.folder)
    placement = placement_of(context, exercise, sent)
    workspace = Composer(exercise, sent, placement).workspace()
    if context.practice:
        _practise(context, report, exercise, workspace)
        return
    ids = listed_tests(context.packet)
    with runner_for(context, exercise, workspace) as runner:
        run = runner.run(exercise.spec.command)
        context.notices += versions.substitutions(runner.context.code)
        tests = [_result_of(test_id, run) for test_id in ids]
        _add_lines(tests, run, placement, sent, exercise)
        cause = _cause(context, runner.context.code, exercise, run, tests)
    suite = SuiteEvidence(sum(map(run.passes, ids)), len(ids), tests, groups_of(tests), workspace.set_aside)
    if not suite.passed or any(test.status is TestStatus.NOT_RUN for test in tests):
        cause = _control(context, exercise, workspace, ids) or cause
    suite.changes = changes_to(exercise.starter, sent, placement, find_secrets(context.folder).mask)
    report.suite = suite
    _record(report, exercise.spec.command, run)
    if cause.blame is Blame.CODE:
        _give_verdict(report, suite, run, exercise.spec.partial_share)
    else:
        report.verdict = Verdict.NEEDS_SETUP
        report.summary = "Some hidden tests could not be run here, which may not be down to the work."
        report.checks.append(Check("starts", Status.INCONCLUSIVE, cause.told(_stopped(run, tests))))
    report.checks.append(_untouched(workspace.set_aside, has_left_early=_has_left_early(run, tests)))


def _result_of(test_id: str, run: TestRun) -> HiddenTest:
    if reported := run.tests.get(test_id):
        message = "" if reported.result is Result.PASSED else reported.message
        return HiddenTest(test_id, STATUSES[reported.result], _tidied(message))
    errors = (error for place, error in run.unloaded.items() if test_id.startswith(f"{place}::"))
    error = next((f"{run.outcome.log}\n{error}" for error in errors), "")  # some only say that it failed
    return HiddenTest(test_id, TestStatus.NOT_RUN, _tidied(error_in(error) or _why_unfinished(run)))


def _add_lines(
    tests: list[HiddenTest], run: TestRun, placement: Placement, sent: Files, exercise: Exercise
) -> None:
    """Gives each failed test the lines of their own code that its traceback names."""
    theirs = (path for path in placement.placed(sent) if path not in exercise.hidden)
    paths = [str(path) for path in theirs if layout.language(path) and not layout.is_test(path)]
    for test in (test for test in tests if test.status is TestStatus.FAIL):
        frames = list(dict.fromkeys(lines_in(run.tests[test.id].trace, paths)))[:MOST_NAMED]
        test.lines = [Location(placement.shown(PurePosixPath(each.path)), each.line) for each in frames]


def _why_unfinished(run: TestRun) -> str:
    if run.outcome.ended_by is not Ending.EXIT or run.outcome.ok:
        return f"{NO_RESULT}: the run {run.outcome.ending}."
    return error_in("\n".join(run.unloaded.values()) or run.outcome.log) or f"The run {run.outcome.ending}."


def _tidied(message: str) -> str:
    return shortened(repeatable(message.strip()), LONGEST_MESSAGE)


def _cause(
    context: Context, project: Project, exercise: Exercise, run: TestRun, tests: list[HiddenTest]
) -> Cause:
    """Whose fault it is that some tests did not pass. With none to explain, the result is the work's own."""
    errors = [test.message for test in tests if test.status is TestStatus.FAIL]
    has_gaps = any(test.status is TestStatus.NOT_RUN for test in tests)
    if not errors and not has_gaps:
        return Cause(Blame.CODE)
    solution = files_in(context.packet.sample_folder(exercise.spec.solution))
    output = "\n".join([run.outcome.log, *run.unloaded.values()]) if has_gaps else ""
    # The runner got as far as their code, or stopped in a way that only their code explains.
    is_reached = bool(run.tests or run.unloaded) or run.outcome.ok or run.outcome.ended_by is not Ending.EXIT
    return causes.cause_in_tests(
        project, errors, output, [*solution, *exercise.hidden], is_reached=is_reached
    )


def _control(context: Context, exercise: Exercise, theirs: Workspace, ids: list[str]) -> Cause | None:
    """If the tests fail on the packet's own solution too, they say nothing about this work.

    Gives a cause if that comes of the toolchain that the work chose, and otherwise raises GraderError.
    """
    control = workspace_of(context.packet.sample_folder(exercise.spec.solution), exercise)
    if control.files == theirs.files:
        return None
    context.step("Checking that the tests pass on the exercise's own solution")

    def passes(runtimes: Runtimes) -> bool:
        apart = Context(context.packet, context.packet.handout)  # its packages and notices are not the work's
        apart.budget, apart.runtimes = context.budget, runtimes
        with context.budget.paused(), runner_for(apart, exercise, control) as runner:
            return all(map(runner.run(exercise.spec.command).passes, ids))

    used, own = context.runtimes.used, Runtimes()
    if passes(Runtimes(f"{name} {version}" for name, version in used.items())):
        return None
    if passes(own) and (other := dict(used.items() - own.used.items())):
        return Cause(Blame.SANDBOX, f"The exercise's own solution fails under {listed(labels(other))} too")
    raise GraderError(
        "The hidden tests do not pass on the exercise's own solution either. "
        "Verify the packet on this worker to see why, then grade again."
    )


def _record(report: Report, command: str, run: TestRun) -> None:
    report.attempts.append(Attempt(command, f"It {run.outcome.ending}.", True, "the packet"))
    report.logs.append(Log(f"Output of {command}", repeatable(run.outcome.log)))


def _stopped(run: TestRun, tests: list[HiddenTest]) -> str:
    message = next((test.message for test in tests if test.status is not TestStatus.PASS), "")
    if message.startswith(NO_RESULT):
        return message.removesuffix(".")
    line = error_in(message or "\n".join(run.unloaded.values()) or run.outcome.log)
    return f"The tests stop with `{line}`" if line else f"The run {run.outcome.ending}"


def _give_verdict(report: Report, suite: SuiteEvidence, run: TestRun, partial_share: float) -> None:
    unrun = sum(test.status is TestStatus.NOT_RUN for test in suite.tests)
    count = f"{suite.passed:,} of {counted(suite.total, 'hidden test')} passed"
    report.summary = f"{count}; {unrun:,} never ran." if unrun else f"{count}."
    is_enough = suite.passed / suite.total >= partial_share
    report.verdict = Verdict.PASS if not suite.failing else Verdict.PARTIAL if is_enough else Verdict.FAIL
    if unrun < suite.total:
        report.checks.append(Check("starts", Status.PASS, "It builds, and the tests run on it."))
    else:
        report.checks.append(Check("starts", Status.FAIL, f"{_stopped(run, suite.tests)}."))
    if run.outcome.ended_by is not Ending.EXIT and unrun:
        report.summary += f" The run {run.outcome.ending}."
        report.checks.append(Check("finishes", Status.FAIL, f"The run {run.outcome.ending}."))
    if failing := [test.id for test in suite.failing]:
        report.checks.append(Check("hidden-tests", Status.FAIL, f"{count}. Not passed: {_named(failing)}."))
    else:
        report.checks.append(Check("hidden-tests", Status.PASS, f"{count}."))
    report.checks.append(_starter_tests(run, {test.id for test in suite.tests}))


def _starter_tests(run: TestRun, hidden: set[str]) -> Check:
    others = {test_id: test.result for test_id, test in run.tests.items() if test_id not in hidden}
    if failed := [test_id for test_id, result in others.items() if result is Result.FAILED]:
        summary = f"Of the tests that are not hidden, {len(failed):,} failed: {_named(failed)}."
        return Check("starter-tests", Status.FAIL, summary, advisory=True)
    if passed := sum(result is Result.PASSED for result in others.values()):
        summary = f"Of the tests that are not hidden, {passed:,} passed and none failed."
        return Check("starter-tests", Status.PASS, summary, advisory=True)
    return Check("starter-tests", Status.INCONCLUSIVE, "No test ran besides the hidden ones.", advisory=True)


def _has_left_early(run: TestRun, tests: list[HiddenTest]) -> bool:
    is_caught = re.search(CAUGHT_EXIT, "\n".join([run.outcome.log, *run.unloaded.values()]))
    has_left = is_caught or (run.outcome.ok and not run.unloaded)
    return bool(has_left) and any(test.status is TestStatus.NOT_RUN for test in tests)


def _untouched(set_aside: list[SetAside], *, has_left_early: bool) -> Check:
    """Never a `fail`: there are good reasons to change a test, and only a person can ask for them."""
    sentences = [f"`{each.path}` {each.what}." for each in set_aside[:MOST_NAMED]]
    if len(set_aside) > MOST_NAMED:
        sentences.append(f"That makes {len(set_aside)} such files in all.")
    if set_aside:
        sentences.append("The exercise's own files were used instead.")
    if has_left_early:
        sentences.append("The run ended as a success before every test had run.")
    if not sentences:
        return Check(
            "tests-untouched", Status.PASS, "The tests and how they run are as given.", advisory=True
        )
    return Check(
        "tests-untouched",
        Status.INCONCLUSIVE,
        " ".join(sentences),
        advisory=True,
        locations=[Location(each.path) for each in set_aside if each.is_there],
        question="What led you to change the tests, or how they run?",
    )


def _named(ids: list[str]) -> str:
    more = [f"{len(ids) - MOST_NAMED:,} more"] if len(ids) > MOST_NAMED else []
    return listed([*(f"`{test_id.replace('`', '')}`" for test_id in ids[:MOST_NAMED]), *more])


def _practise(context: Context, report: Report, exercise: Exercise, workspace: Workspace) -> None:
    """Runs the starter's own tests. The packet's command is not used, as it may name a hidden file."""
    if not (command := next(iter(commands_for(context, exercise)), None)):
        report.verdict = Verdict.NEEDS_SETUP
        report.summary = "The starter has no tests to try it with. Your work can be submitted as it is."
        return
    with runner_for(context, exercise, workspace) as runner:
        run = runner.run(command)
        output = "\n".join([run.outcome.log, *run.unloaded.values()])
        cause = causes.cause_in_tests(runner.context.code, [], output, [], is_reached=bool(run.unloaded))
    _record(report, command, run)
    if not run.unloaded and (run.tests or run.outcome.ok):
        report.verdict, status, report.summary = Verdict.PASS, Status.PASS, f"`{command}` runs on it."
    elif cause.blame is Blame.CODE:
        report.verdict, status, report.summary = Verdict.FAIL, Status.FAIL, f"{_stopped(run, [])}."
    else:
        report.verdict, status = Verdict.NEEDS_SETUP, Status.INCONCLUSIVE
        report.summary = cause.told(_stopped(run, []))
    report.checks.append(Check("starts", status, report.summary))
