"""A program under a packet's own cases, as the search for a repair sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from msgspec import UNSET

from grading.context import Context
from grading.diagnosis.case_sets import Cases, as_bits, members, set_of
from grading.launch.build import built
from grading.repair.clusters import ClusteredSubject
from grading.repair.patches import Texts
from grading.repair.subject import Bench, Result, Run, printed_by_script
from grading.report import Report, unread_report
from grading.report.repair import Witness
from grading.sandbox.outcome import Ending, Outcome
from grading.stages.oracle import stage
from grading.stages.oracle.cases import Case, Invocation, cases_in
from grading.stages.oracle.clusters import bounded, heat_map_column, heat_map_tag
from grading.stages.oracle.compare import same
from grading.stages.oracle.interfaces import (
    HARNESS,
    CommandLine,
    Function,
    answer_of,
    find_program,
    raised_as_expected,
    sandbox_for,
)
from grading.stages.oracle.program import HUNG, SILENT, Program, Start
from grading.stages.oracle.protocol import Answers, Failure, answers_in, question
from grading.stages.oracle.reference import fresh_cases, reference_sources

FRESH_CASES, FRESH_COMMAND_LINES = 400, 40
IN_COMPANY, MOST_WORDS = 20, 40
SECONDS_IF_IT_HANGS = 3  # the packet's own limit would use up the search's time
STEPS_TO_START, STEPS_FOR_A_CASE, STEPS_FOR_A_COMMAND_LINE = 1_000_000, 200, 150_000


class OracleSubject(ClusteredSubject):
    """Its cases are the packet's, then any that its generator and reference make."""

    def __init__(self, context: Context, report: Report) -> None:
        super().__init__(context, report)
        assert context.packet.spec.oracle
        self._spec = spec = context.packet.spec.oracle
        cases = cases_in(context.packet.folder, spec)
        self._own = cases.published + cases.sealed
        self._cases = self._own
        self._numbers = {str(case.id): at for at, case in enumerate(self._own)}
        self.counted = (1 << len(self._own)) - 1
        self.strata = [self.counted]
        self.reference = reference_sources(context.packet)
        self.words = list(dict.fromkeys(_fields([case.input for case in self._own[:100]])))[:MOST_WORDS]
        self._program: Program | None = None  # as it was sent

    @property
    def steps_to_run(self) -> int:
        each = STEPS_FOR_A_COMMAND_LINE if self._spec.command_line else STEPS_FOR_A_CASE
        return STEPS_TO_START + each * len(self._cases)

    def run(self, texts: Texts) -> Run | None:
        if not texts:
            self._take_fresh_cases()
        with self.edited(texts) as context, sandbox_for(context) as box:
            if not (found := find_program(context, box, self._first_asked(), unread_report())):
                return None
            program = replace(found[0], seconds=self._seconds)
            answers = program.answer(self._cases, None if self._hangs else found[1]).answers
        self._program = self._program or program

        def witness(number: int) -> Witness:
            case = self._cases[number]
            answer, shown = answers[str(case.id)], Witness(str(case.id), bounded(case.input))
            shown.before, shown.error = (
                (UNSET, answer.message) if type(answer) is Failure else (bounded(answer), None)
            )
            return shown

        return Run(as_bits(not self._is_right(case, answers) for case in self._cases), witness)

    def _take_fresh_cases(self) -> None:
        """Half of them may be drawn for the search. The others are kept for confirming what it finds."""
        fresh = fresh_cases(self.context, FRESH_COMMAND_LINES if self._spec.command_line else FRESH_CASES)
        self._cases = self._own + fresh
        self.fresh = (1 << len(self._cases)) - 1 & ~self.counted
        self.strata = [self.counted, set_of(list(members(self.fresh))[::2])]

    def _first_asked(self) -> list[Case]:
        """A program is found under the packet's time limit, so one that hangs is found on one case."""
        if not self._hangs:
            return self._cases
        shown = {number for numbers in self.clusters for number in numbers}
        return [case for at, case in enumerate(self._own) if at not in shown][:1] or self._own[:1]

    @cached_property
    def _hangs(self) -> bool:
        errors = (example.error for cluster in self.theirs for example in cluster.examples)
        return bool(self.report.check("finishes")) or HUNG.message in errors

    @property
    def _seconds(self) -> float:
        return min(self._spec.seconds, SECONDS_IF_IT_HANGS) if self._hangs else self._spec.seconds

    @contextmanager
    def bench(self) -> Iterator[Bench | None]:
        program = self._program
        assert program
        with sandbox_for(self.context) as box:
            if not isinstance(program, Function):
                yield self.script_bench(box, program.command)
            elif source := self.source_at(program.module):
                settings = {"path": self.place(source), "names": program.names}
                yield Bench(box, HARNESS / "trial", source.language or "", settings)
            else:
                yield None

    def question(self, cases: tuple[int, ...]) -> Any:
        asked = [self._cases[number] for number in cases]
        if isinstance(self._program, Function):
            return [{"id": case.id, "input": case.input} for case in asked]
        if not self._spec.command_line:
            return {"args": [], "stdin": b"".join(map(question, asked)).decode(), "files": {}}
        given = Invocation.of(asked[0])
        return {"args": list(map(str, given.args)), "stdin": given.stdin, "files": given.files}

    def judge(self, cases: tuple[int, ...], answer: str) -> Result:
        asked = [self._cases[number] for number in cases]
        is_function = isinstance(self._program, Function)
        stdout, stderr, status = (answer, "", 0) if is_function else printed_by_script(answer)
        if self._spec.command_line:
            outcome = Outcome(Ending.EXIT, status, stdout.encode(), stderr.encode(), b"", cut=False)
            answers = {str(asked[0].id): answer_of(asked[0], Start(outcome, {}, ""))}
        else:
            answers, _ = answers_in(stdout.encode(), (str(case.id) for case in asked))
            if is_function:
                raised_as_expected(asked, answers)
        wrong = [number for number in cases if not self._is_right(self._cases[number], answers)]
        crashed = any(type(answers.get(str(self._cases[number].id), SILENT)) is Failure for number in wrong)
        return Result(frozenset(wrong), crashed)

    def company(self, case: int) -> tuple[int, ...] | None:
        """The calls that grading found to be needed, or else those just before it."""
        if self._spec.command_line:
            return None
        name, examples = str(self._cases[case].id), (each for one in self.theirs for each in one.examples)
        calls = next((each.sequence for each in examples if each.id == name and each.sequence), [])
        numbers = tuple(self._numbers[call.id] for call in calls if call.id in self._numbers)
        return numbers[-IN_COMPANY:] or tuple(range(max(case + 1 - IN_COMPANY, 0), case + 1))

    def number_of(self, case_id: str) -> int | None:
        return self._numbers.get(case_id)

    def by_group(self, cases: Cases) -> dict[str, int]:
        return heat_map_column(self._own, heat_map_tag(self._own)[0], cases)

    def examine(self, context: Context, report: Report) -> None:
        stage.examine(context, report)

    def logs_of(self, command: str, cases: list[int]) -> Iterator[str]:
        with sandbox_for(self.context) as box:
            kind = CommandLine if self._spec.command_line else Program
            program = kind(box, built(self.context, box, command), self._seconds)
            yield from (program.start([self._own[number]]).log for number in cases)

    def _is_right(self, case: Case, answers: Answers) -> bool:
        return same(case.expected, answers.get(str(case.id), SILENT), self._spec.tolerance)


def _fields(value: Any) -> Iterator[str]:
    if type(value) is dict:
        yield from value
    for inner in value.values() if type(value) is dict else value if type(value) is list else ():
        yield from _fields(inner)
