"""Asks a submission by calling one of its functions."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from grading.code import layout
from grading.errors import OutOfTime
from grading.launch.attempts import Failed
from grading.launch.causes import Reached, endless_prompt
from grading.launch.functions import command_for
from grading.sandbox.contents import SUBMISSION
from grading.sandbox.outcome import Ending, Outcome
from grading.stages.flags.answers import Answers, NonBoolean
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.model import User
from grading.stages.flags.running.evaluator_sandbox import Evaluator, EvaluatorSandbox
from grading.text import shortened

MOST_LINES = 100
PROBLEMS = {
    "absent": "has no `evaluate_all_users`, `evaluate_all_flags` or `evaluate_flag` that can be called",
    "unanswered": "gives no decisions: its functions are unwritten, or return another shape than the brief's",
}


class Line(msgspec.Struct):
    """A line of the harness's reply. Their code runs in the same process, so nothing in it is trusted."""

    function: str = ""
    problem: str = ""
    error: str = ""
    skipped: list[int] = []
    marks: str = ""
    non_booleans: list[NonBoolean] = []


class Functions:
    def __init__(self, sandbox: EvaluatorSandbox, path: Path, name: str | None) -> None:
        self._sandbox, self._path, self._name = sandbox, path, name
        self._reads_files = False
        self._most_forks = 0  # that surely fit in the time limit
        self._chosen: str | None = None  # later processes call it without first trying it out

    def start(self, what: str, probes: Sequence[CaseMatrix]) -> Evaluator | Failed:
        """Runs the handout and the probes in one process."""
        dataset = self._sandbox.dataset
        self._sandbox.lay_handout()
        budget = self._sandbox.context.budget
        spent = budget.spent
        self._launch([dataset.matrix, *probes])
        if probes:
            dataset.prepare()  # while the sandbox works
        outcome, (head, *lines) = self._finish()
        has_ended = outcome.ended_by is Ending.EXIT
        if not head.function and (has_ended or endless_prompt(self._sandbox.context.code, outcome.log)):
            return _failed(head, outcome)
        if head.skipped:
            line = f"Line {head.skipped[0]} of {self._sandbox.context.relative(self._path)}"
            self._sandbox.context.notices.append(
                f"{line} needs a person or a notebook, so it was stepped over."
            )
        what = f"`{shortened(head.function, 80)}` in {what}" if head.function else what
        self._chosen = head.function or None
        answers, *probed = _answers([dataset.matrix, *probes], lines)
        if layout.language(self._path) == "python":
            self._most_forks = int(self._sandbox.seconds / max(budget.spent - spent, 1))
        settle = partial(self._settle, probed, outcome)
        whole = answers if lines else None
        return Evaluator(what, outcome, whole, settle, self.ask, self.ask_apart, self._chosen)

    def ask(self, matrices: Sequence[CaseMatrix], users_file: Sequence[User] | None = None) -> list[Answers]:
        if self._reads_files:
            return [self._ask_through_files(matrix) for matrix in matrices]
        self._sandbox.lay_handout()
        if users_file:
            self._sandbox.lay_users(users_file)
        return self._run(matrices)

    def ask_apart(self, matrices: Sequence[CaseMatrix]) -> list[Answers]:
        """Forks Python before it loads their code, which costs a fraction of starting it each time."""
        if self._reads_files or not 1 < len(matrices) <= min(self._most_forks, MOST_LINES // 2):
            return []
        self._sandbox.lay_handout()
        with suppress(OutOfTime):
            self._launch(matrices, apart=True)
            lines = self._finish()[1]
            if len(lines) == 2 * len(matrices) and self._sandbox.refresh():
                return _answers(matrices, lines[1::2])
        self._most_forks = 0  # one of them died, or left a file that the next could have read
        return []

    def _settle(self, probed: list[Answers], first: Outcome) -> list[Answers]:
        """Code that knows only the flags that it read from the file is given each probe as that file."""
        if first.ended_by is Ending.TIMEOUT:  # the limit is for the handout, which may have used most of it
            answered = [answers for answers in probed if not answers.unasked]
            probed = answered + self.ask([answers.matrix for answers in probed[len(answered) :]])
        if probed[0].booleans or not self._ask_through_files(probed[0].matrix).booleans:
            return probed
        self._reads_files = True
        return self.ask([answers.matrix for answers in probed])

    def _ask_through_files(self, matrix: CaseMatrix) -> Answers:
        # The real flags come too, as such code may look them up when it starts.
        keys = {flag.key for flag in matrix.flags}
        real = [flag for flag in self._sandbox.dataset.matrix.flags if flag.key not in keys]
        self._sandbox.refresh()
        self._sandbox.lay_matrix(matrix.users, [*matrix.flags, *real])
        return self._run([matrix])[0]

    def _run(self, matrices: Sequence[CaseMatrix]) -> list[Answers]:
        try:
            self._launch(matrices)
            return _answers(matrices, self._finish()[1][1:])
        except OutOfTime:
            return _answers(matrices, [])

    def _launch(self, matrices: Sequence[CaseMatrix], *, apart: bool = False) -> None:
        handout = self._sandbox.dataset.matrix  # it is in the files already
        request = {
            "path": f"{SUBMISSION}/{self._sandbox.context.relative(self._path)}",
            "name": self._name,
            "chosen": self._chosen,
            "apart": apart,
            "seconds": self._sandbox.seconds,
            "matrices": [
                None if matrix is handout else {"users": matrix.users, "flags": matrix.flags}
                for matrix in matrices
            ],
        }
        self._sandbox.box.start(command_for(self._path), stdin=msgspec.json.encode(request))

    def _finish(self) -> tuple[Outcome, list[Line]]:
        outcome, lines = self._sandbox.box.wait(self._sandbox.seconds), list[Line]()
        with suppress(msgspec.DecodeError, UnicodeError):
            lines.extend(
                msgspec.json.decode(line, type=Line) for line in outcome.results.split(b"\n", MOST_LINES)
            )
        return outcome, lines or [Line()]


def _answers(matrices: Sequence[CaseMatrix], lines: Sequence[Line]) -> list[Answers]:
    """A matrix with no line was never reached, as the process had ended."""
    answered = [
        Answers.from_marks(matrix, line.marks, line.non_booleans)
        for matrix, line in zip(matrices, lines, strict=False)
    ]
    return [*answered, *map(Answers.never_asked, matrices[len(answered) :])]


def _failed(head: Line, outcome: Outcome) -> Failed:
    happened = PROBLEMS.get(head.problem, f"{outcome.ending} before it gave a decision")
    reached = Reached.CALL if head.problem == "call" else Reached.START
    return Failed(
        happened, outcome.log, shortened(head.error, 300), reached, outcome.ended_by is not Ending.EXIT
    )
