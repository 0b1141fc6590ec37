"""A flag evaluator, as the search for a repair sees it."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET

from grading.context import Context
from grading.diagnosis.case_sets import Cases, union
from grading.launch.build import built
from grading.repair.clusters import ClusteredSubject
from grading.repair.patches import Texts
from grading.repair.subject import Bench, Result, Run, printed_by_script
from grading.report import Report, unread_report
from grading.report.repair import Witness
from grading.stages.flags import stage
from grading.stages.flags.answers import NO_ANSWER, Answers
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.dataset import Dataset, parse_data, read_data
from grading.stages.flags.examples import Experiment, FlagReplayer
from grading.stages.flags.generator import Dice
from grading.stages.flags.model import Flag, Rule
from grading.stages.flags.probes import make_probes
from grading.stages.flags.reference import decide
from grading.stages.flags.running.command import printed_decisions
from grading.stages.flags.running.evaluator_sandbox import Evaluator, data_for, open_sandbox
from grading.stages.flags.running.functions import Line

DRIVER = Path(__file__).parent / "running" / "harness" / "trial"
FRESH_FLAGS, FRESH_USERS = 16, 150
USERS_IN_COMPANY, FLAGS_IN_COMPANY = 3, 7
FIELDS = ("key", "enabled", "default", "rules", "name", "conditions", "value", "percentage")


class FlagSubject(ClusteredSubject):
    """Its cases are those of the handout, then of each probe, then of some flags made for the search."""

    steps_to_run = 4_000_000
    words = (*FIELDS, "attribute", "operator", "user_id", "eq", "in", "regex", "~=", "8")

    def __init__(self, context: Context, report: Report) -> None:
        super().__init__(context, report)
        assert context.packet.spec.flags
        self._spec = context.packet.spec.flags
        self._dataset = dataset = parse_data(self._spec, read_data(context.packet.handout))
        self._matrices = [dataset.matrix, *make_probes(dataset).values(), _fresh(dataset)]
        self._starts = [0, *accumulate(matrix.cases.bit_length() for matrix in self._matrices)]
        _, *probes, self.fresh = (
            each.cases << at for each, at in zip(self._matrices, self._starts, strict=False)
        )
        # Where the published answer is out of date, either answer is allowed.
        self.counted, self.probes = dataset.matrix.cases & ~dataset.stale, union(probes)
        by_flag = (dataset.matrix.of_flags(flag.__eq__) & self.counted for flag in dataset.matrix.flags)
        self.strata = [*by_flag, *probes]
        self._evaluator: Evaluator | None = None  # as it was sent

    @cached_property
    def _right(self) -> Cases:
        return self._joined([decide(matrix, self._dataset.truth) for matrix in self._matrices])

    def run(self, texts: Texts) -> Run | None:
        with self.edited(texts) as context, open_sandbox(context, self._spec) as sandbox:
            evaluator = stage.find_evaluator(sandbox, self._matrices[1:], unread_report())
            if not (evaluator and evaluator.answers):
                return None
            answered = [evaluator.answers, *evaluator.probed()]
        if not texts:
            self._evaluator = evaluator
            self._leave_out_unanswered(answered)
        right = self._joined([each.same_as(decide(each.matrix, self._dataset.truth)) for each in answered])

        def witness(case: int) -> Witness:
            place, at = self._find(case)
            replayer, answers = FlagReplayer(self._dataset, evaluator.ask), answered[place]
            answer = answers.at(at)
            example = replayer.example(Experiment(answers, at), NO_ANSWER if answer is None else answer)
            return Witness(example.id, example.input, example.actual, example.error, UNSET)

        return Run((self.counted | self.probes | self.fresh) & ~right, witness)

    def _leave_out_unanswered(self, answered: list[Answers]) -> None:
        """Code that knows only the handout's flags cannot be held to others."""
        if not answered[1].booleans:
            self.probes = self.fresh = 0
            self.strata = [stratum for stratum in self.strata if stratum & self.counted]

    @contextmanager
    def bench(self) -> Iterator[Bench | None]:
        assert self._evaluator
        entry = self._evaluator.entry
        assert entry
        with open_sandbox(self.context, self._spec) as sandbox:
            if not entry.module:
                yield self.script_bench(sandbox.box, entry.text)
            elif source := self.source_at(entry.module):
                # Small files, as a script may go through them all whenever it is loaded.
                matrix = CaseMatrix([self._dataset.published_user], self._dataset.matrix.flags)
                sandbox.lay_matrix(matrix.users, matrix.flags)
                sandbox.box.keep(sandbox.copies)
                names = {"name": entry.function, "chosen": self._evaluator.function}
                yield Bench(sandbox.box, DRIVER, source.language or "", {"path": self.place(source), **names})
            else:
                yield None

    def question(self, cases: tuple[int, ...]) -> Any:
        matrix = self._matrix_of(cases)
        if not self._is_script:
            return {"users": matrix.users, "flags": matrix.flags}
        data = data_for(self._dataset, matrix.users, matrix.flags)
        files = {name: msgspec.json.encode(content).decode() for name, content in data.items()}
        return {"args": [], "stdin": "", "files": files}

    def judge(self, cases: tuple[int, ...], answer: str) -> Result:
        marks = ""
        if self._is_script:
            rows, matrix = printed_decisions(printed_by_script(answer)[0].encode()), self._matrix_of(cases)
            given = (_decision(rows.get(user), flag.key) for flag in matrix.flags for user in matrix.user_ids)
            marks = "".join(given)
        else:
            with suppress(msgspec.DecodeError):
                marks = msgspec.json.decode(answer, type=Line).marks
        marks = marks.ljust(len(cases))[: len(cases)]
        wrong = (
            case for case, mark in zip(cases, marks, strict=True) if mark != str(self._right >> case & 1)
        )
        return Result(frozenset(wrong), crashed=bool(marks.strip("01")))

    def company(self, case: int) -> tuple[int, ...] | None:
        """With the users before it and the flags around it, flag by flag as a matrix has them."""
        place, at = self._find(case)
        matrix = self._matrices[place]
        flag, user = divmod(at, len(matrix.users))
        users = range(max(user + 1 - USERS_IN_COMPANY, 0), user + 1)
        flags = range(len(matrix.flags))[max(flag + 1 - FLAGS_IN_COMPANY, 0) :][:FLAGS_IN_COMPANY]
        return tuple(
            self._starts[place] + each * len(matrix.users) + other for each in flags for other in users
        )

    def number_of(self, case_id: str) -> int | None:
        user_id, _, key = case_id.partition("/")
        for matrix, start in zip(self._matrices, self._starts, strict=False):
            keys = [flag.key for flag in matrix.flags]
            if key in keys and user_id in matrix.user_ids:
                return start + keys.index(key) * len(matrix.users) + matrix.user_ids.index(user_id)
        return None

    def by_group(self, cases: Cases) -> dict[str, int]:
        columns = zip(self._dataset.matrix.flags, self._dataset.matrix.columns(cases), strict=True)
        return {flag.key: users.bit_count() for flag, users in columns if users}

    def examine(self, context: Context, report: Report) -> None:
        stage.examine(context, report)

    def logs_of(self, command: str, cases: list[int]) -> Iterator[str]:
        with open_sandbox(self.context, self._spec) as sandbox:
            command = built(self.context, sandbox.box, command)
            for matrix in (self._matrix_of((case,)) for case in cases):
                sandbox.lay_matrix(matrix.users, matrix.flags)
                yield sandbox.box.run(command, timeout=sandbox.seconds).log

    @property
    def _is_script(self) -> bool:
        return not (self._evaluator and self._evaluator.function)

    def _joined(self, parts: list[Cases]) -> Cases:
        return union(cases << start for cases, start in zip(parts, self._starts, strict=False))

    def _find(self, case: int) -> tuple[int, int]:
        """Which matrix has the case, and where."""
        place = bisect_right(self._starts, case) - 1
        return place, case - self._starts[place]

    def _matrix_of(self, cases: tuple[int, ...]) -> CaseMatrix:
        pairs = [self._matrices[place].case(at) for place, at in map(self._find, cases)]
        users = {user["user_id"]: user for user, _ in pairs}
        return CaseMatrix(list(users.values()), list(dict.fromkeys(flag for _, flag in pairs)))


def _decision(row: object, key: str) -> str:
    answer = row.get(key) if isinstance(row, dict) else None
    return str(int(answer)) if isinstance(answer, bool) else "-"


def _fresh(dataset: Dataset) -> CaseMatrix:
    """The handout's conditions in new rules and flags, since a few flags can be fitted by chance."""
    dice = Dice(dataset.spec.seed, "repair")
    conditions = [condition for flag in dataset.matrix.flags for condition in flag.conditions]

    def rule(name: str) -> Rule:
        chosen = tuple(dice.pick(conditions) for _ in range(dice.pick((0, 1, 1, 1, 2, 2, 3))))
        return Rule(name, chosen, dice.chance(0.6), dice.pick(range(101)) if dice.chance(0.4) else None)

    flags = [
        Flag(
            f"fresh_{number}",
            enabled=dice.chance(0.9),
            default=dice.chance(0.5),
            rules=tuple(rule(f"rule-{number}-{at}") for at in range(dice.pick((1, 2, 3, 4)))),
        )
        for number in range(FRESH_FLAGS)
    ]
    return CaseMatrix(dataset.matrix.users[-FRESH_USERS:], flags)
