"""Runs a test command on a workspace, and reads what became of each test."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from grading.code import layout
from grading.code.setup import Setup
from grading.context import Context
from grading.intake.entry_filter import Files, write_files
from grading.languages import LANGUAGES, languages_of
from grading.languages.base import RESULTS
from grading.launch.build import built
from grading.launch.causes import error_line
from grading.launch.commands import for_tests
from grading.report.own_tests import Result
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import MB, Outcome
from grading.stages.hidden_tests.workspace import Composer, Exercise, Placement, Workspace, files_in
from grading.stages.own_tests.results import Reported, cases_in

VARIABLES = {"CI": "1", "FLAGPANEL_RESULTS": RESULTS, "FLAGPANEL_EVERY_TEST": "1"}
WEIGHTS = [Result.PASSED, Result.SKIPPED, Result.FAILED]


@dataclass(frozen=True)
class TestRun:
    outcome: Outcome
    tests: dict[str, Reported]  # by id
    unloaded: dict[str, str]  # the error of each file or package of tests that did not load

    def passes(self, test_id: str) -> bool:
        return test_id in self.tests and self.tests[test_id].result is Result.PASSED


@dataclass(frozen=True)
class Runner:
    context: Context  # on the workspace's files
    exercise: Exercise
    workspace: Workspace

    def run(self, command: str) -> TestRun:
        reporting = command
        for language in LANGUAGES.values():
            reporting = language.with_results(reporting, self.context.code)
        with self.sandbox(command) as box:
            reporting = built(self.context, box, reporting)
            variables = self.variables(box.root)
            outcome = box.run(reporting, env=variables, timeout=self.exercise.spec.seconds, keep=4 * MB)
            output = b"\n".join((outcome.stdout, outcome.stderr)).decode(errors="replace")
            return _collected(outcome, cases_in(box.read(RESULTS) or b"", output))

    def sandbox(self, command: str) -> Sandbox:
        """With the hidden files, and whatever the command needs."""
        root, hidden = self.exercise.root, self.workspace.hidden
        overlay = {posixpath.relpath(f"/{path}", f"/{root}"): data for path, data in hidden.items()}
        return self.context.sandbox(files=overlay, test_command=command)

    def variables(self, root: str) -> dict[str, str]:
        """Worked out from the exercise's files alone, so that every submission gets the same."""
        ours = self.exercise.starter | self.exercise.hidden
        tests = [
            self.context.folder / path for path in ours if layout.language(path) and layout.is_test(path)
        ]
        variables = dict(VARIABLES)
        for language in languages_of(tests):
            variables |= language.test_variables(self.context.code, tests, root)
        return variables


def error_in(*outputs: str) -> str:
    """The line that says most about why tests stopped. Runners indent what they quote."""
    return error_line("\n".join(line.strip() for text in outputs for line in text.splitlines())).replace(
        "`", ""
    )


@contextmanager
def runner_for(context: Context, exercise: Exercise, workspace: Workspace) -> Iterator[Runner]:
    with _context_on(context, exercise, workspace.files) as derived:
        yield Runner(derived, exercise, workspace)


def workspace_of(folder: Path, exercise: Exercise) -> Workspace:
    """For a folder of the packet's own, which is laid out as the starter is."""
    return Composer(exercise, files_in(folder), Placement()).workspace()


def commands_for(context: Context, exercise: Exercise) -> list[str]:
    """Those that might run the exercise's tests, likeliest first."""
    files = exercise.starter | exercise.hidden
    composer = Composer(exercise, {}, Placement())
    with _context_on(context, exercise, files) as derived:
        code = (path for path in files if layout.language(path) and path.is_relative_to(exercise.root))
        tests = [path for path in code if composer.is_test(path) or path in exercise.hidden]
        named = [*filter(_has_a_tests_name, tests)]
        unnamed = (
            [] if exercise.hidden.keys() & named else [path for path in tests if path in exercise.hidden]
        )
        paths = [derived.folder / path for path in named + unnamed or tests]
        return [command.text for command in for_tests(derived, paths)]


def _has_a_tests_name(path: PurePosixPath) -> bool:
    """As against a helper or a fixture beside the tests."""
    return layout.is_test(PurePosixPath(path.name)) and path.stem != "conftest"


@contextmanager
def _context_on(context: Context, exercise: Exercise, files: Files) -> Iterator[Context]:
    with TemporaryDirectory(prefix="flagpanel-tests-") as scratch:
        write_files(files, Path(scratch))
        Path(scratch, exercise.root).mkdir(parents=True, exist_ok=True)
        yield context.over(Path(scratch), Setup(root=str(exercise.root)))


def _collected(outcome: Outcome, cases: list[Reported]) -> TestRun:
    """A test that is reported twice, as when its clean-up fails, takes its worse result."""
    run = TestRun(outcome, {}, {})
    for case in cases:
        if case.is_leaf:
            if WEIGHTS.index(case.result) > WEIGHTS.index(run.tests.setdefault(case.id, case).result):
                run.tests[case.id] = case
        elif case.result is Result.FAILED and "::" not in case.id:  # else it only holds other tests
            run.unloaded[case.id] = case.message
    for place in {
        test_id.partition("::")[0] for test_id in run.tests
    }:  # some runners also fail a test's file
        run.unloaded.pop(place, None)
    return run
