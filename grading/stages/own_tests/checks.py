"""Makes the rows of the grid, and the checks. All are advisory, since a test run reports on itself."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from grading.code.source import Source
from grading.code.tests import WrittenTest
from grading.languages.project import Project
from grading.launch import causes
from grading.launch.causes import Blame, Cause, Reached
from grading.report.checks import Check, Location, Status
from grading.report.own_tests import Fault, Finding, OwnTest, Result, Weakness
from grading.sandbox.outcome import Ending
from grading.stages.own_tests.faults import FaultKind
from grading.stages.own_tests.results import key_for
from grading.stages.own_tests.suite import SuiteRun
from grading.stages.own_tests.weaknesses import Weaknesses
from grading.text import counted

PRESENT, PASS, REAL_CODE = "tests-present", "tests-pass", "tests-use-real-code"
STATUS = {Finding.CAUGHT: Status.PASS, Finding.MISSED: Status.FAIL, Finding.INCONCLUSIVE: Status.INCONCLUSIVE}
MOST_LOCATIONS = 5
ASSERTED = re.compile(r"(?i)assert|(?:Error: )?expect")
SET_THE_COMMAND = "Staff can enter a test command and grade again."


def rows(
    written: list[WrittenTest],
    files: list[Source],
    weaknesses: Weaknesses,
    plain: SuiteRun | None,
    faulty: Mapping[str, SuiteRun],
) -> list[OwnTest]:
    """Each test as written, with its result on the code as sent and under each fault."""
    seen: Counter[str] = Counter()
    tests = {key_for(test.key, seen): test for test in written}
    results = plain.results if plain else {}
    found: list[OwnTest] = []
    for key, reported in results.items():
        test = tests.pop(key, None) or tests.pop(_ending_match(key, tests), None)
        row = _written_row(test, weaknesses) if test else _unwritten_row(reported.key, files)
        row.result, row.message = reported.result, reported.message or None
        row.under = {fault: run.results[key].result for fault, run in faulty.items() if key in run.results}
        if Result.FAILED in row.under.values() and row.weakness is not Weakness.SHAPE_ONLY:
            row.weakness = None  # what was seen outranks what was read
        found.append(row)
    found += (_written_row(test, weaknesses) for test in tests.values())
    return sorted(found, key=lambda row: (row.path is None, row.path or "", row.line or 0))


def _ending_match(key: str, tests: Mapping[str, WrittenTest]) -> str:
    """Some runners put the names of a test's groups, or of its package, before its own."""
    endings = {title: title.partition("\n")[0] if title.startswith("::") else f" {title}" for title in tests}
    fitting = (title for title, ending in endings.items() if key.endswith(ending))
    return max(fitting, key=lambda title: len(endings[title]), default="")


def _written_row(test: WrittenTest, weaknesses: Weaknesses) -> OwnTest:
    return OwnTest(test.name, test.source.path, test.line, test.last_line, weakness=weaknesses.of(test))


def _unwritten_row(key: str, files: list[Source]) -> OwnTest:
    """A test that only the run revealed. It is placed by its title, where a file holds that."""
    name = key.rpartition("::")[2]
    for file in files:
        if title := re.search(rf"""["'`]{re.escape(name)}["'`]""", file.text):
            return OwnTest(name, file.path, file.line_at(title.start()))
    named = [file for file in files if file.file.name in key] or files
    return OwnTest(name, named[0].path if len(named) == 1 else None)


def _check(
    check_id: str, status: Status, summary: str, about: Iterable[OwnTest] = (), question: str | None = None
) -> Check:
    locations = [Location(test.path, test.line) for test in about if test.path][:MOST_LOCATIONS]
    return Check(check_id, status, summary, advisory=True, locations=locations, question=question)


def absent(kinds: list[FaultKind]) -> list[Check]:
    others = (PASS, REAL_CODE, *(kind.check for kind in kinds))
    return [
        _check(PRESENT, Status.FAIL, "No tests were found.", question="How did you check that it works?"),
        *(_check(other, Status.INCONCLUSIVE, "There are no tests to judge.") for other in others),
    ]


def present(tests: list[OwnTest], files: list[Source]) -> Check:
    places = [OwnTest("", file.path) for file in files]
    if not tests and not files:
        return _check(PRESENT, Status.INCONCLUSIVE, "There is a test command, but it ran no tests.")
    where = f" in {files[0].path}" if len(files) == 1 else f" in {len(files)} files" if files else ""
    return _check(
        PRESENT, Status.PASS, f"Found {counted(len(tests), 'test') if tests else 'tests'}{where}.", places
    )


def passing(
    project: Project, command: str | None, run: SuiteRun | None, tests: list[OwnTest], *, is_flaky: bool
) -> Check:
    if not run:
        reason = causes.unsupported(project) or "No command was found that runs the tests"
        return _check(PASS, Status.INCONCLUSIVE, f"{reason}. {SET_THE_COMMAND}")
    if is_flaky:
        return _check(PASS, Status.INCONCLUSIVE, f"`{command}` failed once and passed once on the same code.")
    passed, failed = (
        [test for test in tests if test.result is result] for result in (Result.PASSED, Result.FAILED)
    )
    if run.green:
        skipped = len(run.having(Result.SKIPPED))
        rest = f", and {skipped} skipped" if skipped else ""
        return _check(PASS, Status.PASS, f"{counted(len(passed), 'test')} passed under `{command}`{rest}.")
    ran = len(passed) + len(failed)
    reds: list[OwnTest | None] = [*failed] or [None]
    judged = [(test, *_cause(project, run, test)) for test in reds]
    theirs = [test for test, cause, _ in judged if test and cause.blame is Blame.CODE]
    if not theirs:
        _, cause, error = judged[0]
        happened = f"stops with `{causes.error_line(error)}`" if error else _ending(run)
        return _check(
            PASS, Status.INCONCLUSIVE, f"{cause.told(f'`{command}` {happened}')} {SET_THE_COMMAND}", failed
        )
    summary = f"{len(theirs)} of {counted(ran, 'test')} failed under `{command}`, on the code as sent."
    if others := len(failed) - len(theirs):
        summary += f" Another {others} could not run here."
    return _check(PASS, Status.FAIL, summary, theirs, "Did the tests pass for you, and how did you run them?")


def _cause(project: Project, run: SuiteRun, test: OwnTest | None) -> tuple[Cause, str]:
    """Whose fault a red test is, or a red run with no red test, and the error that shows it."""
    is_asserted = test and ASSERTED.match(test.message or "")
    if run.outcome.ended_by is not Ending.EXIT and not is_asserted:
        return Cause(Blame.UNKNOWN), ""
    if not test:
        error = "" if run.outcome.ok or run.results else run.outcome.log
        return causes.cause_of(project, error) if error else Cause(Blame.UNKNOWN), error
    # Runners report a file that they could not load as a failed test, under its name.
    names = {name for path in project.files for name in (path.name, path.stem)}
    is_file = " " not in test.name and not names.isdisjoint(
        (PurePath(test.name).name, test.name.split(".")[-1])
    )
    was_called = test.last_line or not is_file or "Assertion" in run.outcome.log
    error = test.message if test.message and (test.last_line or is_asserted) else run.outcome.log
    cause = causes.cause_of(project, error, Reached.CALL if was_called else Reached.START)
    reason = None if is_asserted else causes.obstacle(project, run.outcome.log)
    if reason and cause.blame is Blame.CODE:  # as from a server that the test started
        return Cause(Blame.SANDBOX, reason), run.outcome.log
    return cause, error


def _ending(run: SuiteRun) -> str:
    if run.outcome.ended_by is not Ending.EXIT:
        return run.outcome.ending
    return f"{run.outcome.ending}, though no test failed" if run.having(Result.PASSED) else "ran no tests"


def real_code(tests: list[OwnTest], faults: list[Fault], *, reach_it: bool, all_replace_some: bool) -> Check:
    tests = [test for test in tests if test.result is not Result.SKIPPED]
    mocking = [test for test in tests if test.weakness is Weakness.MOCKS_SUBJECT]
    findings = {fault.finding for fault in faults}
    caught_none = Finding.MISSED in findings and Finding.CAUGHT not in findings
    question = "If you deleted the code under test, which of these tests would fail?"
    if not reach_it and Finding.CAUGHT not in findings:
        return _check(REAL_CODE, Status.FAIL, "No test imports, starts or calls their code.", tests, question)
    if mocking and (len(mocking) == len(tests) or (caught_none and 2 * len(mocking) >= len(tests))):
        summary = f"{len(mocking)} of {counted(len(tests), 'test')} assert on a mock of the code under test."
        return _check(REAL_CODE, Status.FAIL, summary, mocking, question)
    if all_replace_some and caught_none:
        summary = "Every test puts a mock in place of part of their code, and none noticed a fault."
        return _check(REAL_CODE, Status.FAIL, summary, tests, question)
    shallow = [test for test in tests if test.weakness in (Weakness.SHAPE_ONLY, Weakness.NO_ASSERTION)]
    buts = [
        f"{len(group)} {fault}"
        for group, fault in ((mocking, "on a mock of it"), (shallow, "on no value"))
        if group
    ]
    but = f" Of the {len(tests)}, some assert too little: {' and '.join(buts)}." if buts else ""
    return _check(REAL_CODE, Status.PASS, f"The tests exercise their real code.{but}", mocking + shallow)


def catching(kind: FaultKind, fault: Fault, tests: list[OwnTest]) -> Check:
    red = [test for test in tests if test.under.get(fault.id) is Result.FAILED]
    question = kind.question if fault.finding is Finding.MISSED else None
    return _check(kind.check, STATUS[fault.finding], fault.summary, red, question)
