"""Work under hidden tests, as the search for a repair sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from grading.code import layout
from grading.code.source import Source, sources_in
from grading.context import Context
from grading.diagnosis.case_sets import Cases, as_bits, members
from grading.repair.patches import Texts, saved
from grading.repair.sample import by_turns
from grading.repair.subject import Bench, Locator, Mended, Result, Run, Subject
from grading.report import Report
from grading.report.checks import Location
from grading.report.repair import Witness
from grading.report.suite import Group, HiddenTest, TestStatus
from grading.sandbox.contents import SUBMISSION
from grading.stages.hidden_tests.groups import groups_of
from grading.stages.hidden_tests.running import runner_for
from grading.stages.hidden_tests.stage import listed_tests, placement_of
from grading.stages.hidden_tests.workspace import Composer, Exercise, files_in, is_same

DRIVER = Path(__file__).parent / "harness" / "trial"
MOST_LINES = 3


class SuiteSubject(Subject):
    """Its cases are the hidden tests, then the others that pass as sent, which a repair must not break."""

    nouns = ("failed test", "failed tests")
    unit = "test"
    steps_to_run = 8_000_000

    def __init__(self, context: Context, report: Report) -> None:
        super().__init__(context, report)
        self._exercise, self._sent = Exercise.of(context.packet), files_in(context.folder)
        self._placement = placement_of(context, self._exercise, self._sent)
        self._composer = Composer(self._exercise, self._sent, self._placement)
        self._ids = listed_tests(context.packet)
        self.counted = (1 << len(self._ids)) - 1
        self.strata = [self.counted]
        solution = context.packet.sample_folder(self._exercise.spec.solution)
        self.reference = [source for source in sources_in(solution, solution) if not source.is_test]

    @cached_property
    def sources(self) -> list[Source]:
        """Only the files of theirs that the tests really run on."""
        used, placement = self._composer.workspace().files, self._placement

        def is_used(source: Source) -> bool:
            if not (sent := PurePosixPath(source.path)).is_relative_to(placement.theirs):
                return False
            path = self._placed(source)
            is_ours = path in self._exercise.hidden or self._composer.is_test(path)
            return not is_ours and path in used and is_same(used[path], self._sent[sent])

        every = sources_in(self.context.folder, self.context.folder)
        return [source for source in every if not source.is_test and is_used(source)]

    @property
    def clusters(self) -> list[list[int]]:
        return [group.positions for group in self.report.suite.groups] if self.report.suite else []

    @property
    def failed(self) -> int:
        return len(self.report.suite.failing) if self.report.suite else 0

    def place(self, source: Source) -> str:
        return f"{SUBMISSION}/{self._placed(source)}"

    def run(self, texts: Texts) -> Run | None:
        edited = {PurePosixPath(path): saved(self._sent[PurePosixPath(path)], texts[path]) for path in texts}
        workspace = Composer(self._exercise, self._sent | edited, self._placement).workspace()
        with runner_for(self.context, self._exercise, workspace) as runner:
            run = runner.run(self._exercise.spec.command)
        if not texts:
            self._ids += [
                test_id for test_id in run.tests if run.passes(test_id) and test_id not in self._ids
            ]
            self.strata = [(1 << len(self._ids)) - 1]

        def witness(number: int) -> Witness:
            assert self.report.suite
            test = self.report.suite.tests[number]
            return Witness(test.id, error=None if texts else test.message)

        return Run(as_bits(not run.passes(test_id) for test_id in self._ids), witness)

    @contextmanager
    def bench(self) -> Iterator[Bench | None]:
        exercise, command = self._exercise, self._exercise.spec.command
        with (
            runner_for(self.context, exercise, self._composer.workspace()) as runner,
            runner.sandbox(command) as box,
        ):
            inside = (path for path in exercise.hidden if path.is_relative_to(exercise.root))
            hidden = [str(path.relative_to(exercise.root)) for path in inside if layout.language(path)]
            named = dict.fromkeys(test_id.partition("::")[0] for test_id in self._ids)
            files = [name for name in named if layout.language(PurePosixPath(name))] or hidden
            language = Source(Path(files[0]), files[0]).language if files else None
            settings = {"files": files, "pytest": "pytest" in command}
            variables = {
                name: value for name, value in runner.variables(box.root).items() if name == "PYTHONPATH"
            }
            yield Bench(box, DRIVER, language or "", settings, variables | {"PYTEST_PLUGINS": ""})

    def question(self, cases: tuple[int, ...]) -> str:
        return self._ids[cases[0]]

    def judge(self, cases: tuple[int, ...], answer: str) -> Result:
        return Result(frozenset(() if answer == "passed" else cases), crashed=answer == "crashed")

    def regroup(self, mended: list[Mended], left: Cases, texts: Texts, locate: Locator) -> None:
        if not (suite := self.report.suite):
            return
        groups, tests = list[Group](), list(suite.tests)
        for each in mended:
            positions, line = list(members(each.cases)), each.lines[0]
            groups.append(Group(f"One repair, at `{line.path}:{line.line}`", positions, each.lines, each.fix))
            for at in positions:
                tests[at] = replace(tests[at], status=TestStatus.PASS)
        for group in (rest := groups_of(tests) if mended else suite.groups):
            lines = locate(group.positions, "") or _in_tracebacks([tests[at] for at in group.positions])
            group.lines = lines[:MOST_LINES]
        suite.groups = [*sorted(groups, key=lambda group: -len(group.positions)), *rest]

    def _placed(self, source: Source) -> PurePosixPath:
        return self._placement.ours / PurePosixPath(source.path).relative_to(self._placement.theirs)


def _in_tracebacks(tests: list[HiddenTest]) -> list[Location]:
    return list(dict.fromkeys(by_turns(test.lines for test in tests)))
