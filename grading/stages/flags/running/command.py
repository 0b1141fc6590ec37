"""Asks a submission by running its command over data files, in whatever language it is written."""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, product
from typing import Any, NamedTuple

from grading.errors import OutOfTime
from grading.launch import causes
from grading.launch.attempts import Failed
from grading.launch.causes import Reached
from grading.sandbox.outcome import MB, Ending, Outcome, as_log
from grading.stages.flags.answers import MARKS, UNASKED, Answers, NonBoolean
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.model import Flag, User
from grading.stages.flags.reference import holds
from grading.stages.flags.running.evaluator_sandbox import Evaluator, EvaluatorSandbox
from grading.text import shortened

KEPT = 32 * MB
MOST_RUNS = 400  # to find which cases a crash belongs to
TRACING_SHARE = 0.6  # of the time that the run has left
FEW_CASES = 12
MOST_FALSE_STARTS = 20
DECISIONS = re.compile(r'\{\s*"\d+"\s*:\s*\{')


class Batch(NamedTuple):
    """Part of a matrix, as places in its lists."""

    users: list[int]
    flags: list[int]


class Command:
    def __init__(self, sandbox: EvaluatorSandbox, command: str) -> None:
        self._sandbox, self._command = sandbox, command
        self._hung = self._crashes = False

    def start(self, what: str, probes: Sequence[CaseMatrix]) -> Evaluator | Failed:
        dataset = self._sandbox.dataset
        self._sandbox.lay_handout()
        outcome = self._run()
        rows = printed_decisions(outcome.stdout)
        if not rows and causes.obstacle(self._sandbox.context.code, outcome.log):
            return _failed(outcome)
        if not rows and outcome.ended_by is not Ending.EXIT:
            if causes.endless_prompt(self._sandbox.context.code, outcome.log):
                return _failed(outcome)
            return Evaluator(what, outcome, None, list, self.ask)
        # An empty object is an answer of the right shape, with every decision missing.
        if not rows and outcome.stdout.strip() != b"{}" and (outcome.ok or not self._ever_answers()):
            return _failed(outcome)
        self._crashes = _crashed(outcome)
        return Evaluator(
            what, outcome, self._answer(dataset.matrix, outcome), lambda: self._probe(probes), self.ask
        )

    def ask(self, matrices: Sequence[CaseMatrix], users_file: Sequence[User] | None = None) -> list[Answers]:
        return [self._ask_together([matrix])[0] for matrix in matrices]

    def _probe(self, probes: Sequence[CaseMatrix]) -> list[Answers]:
        """A runtime may take seconds to start, so the probes share a few runs.

        The rollouts' many users are kept from the others' many flags, and a likely crash from both.
        """

        def turn(matrix: CaseMatrix) -> tuple[bool, bool]:
            return self._crashes and bool(matrix.incomplete), any(flag.has_rollout for flag in matrix.flags)

        groups = (list(matrices) for _, matrices in groupby(sorted(probes, key=turn), key=turn))
        probed = {answers.matrix: answers for matrices in groups for answers in self._ask_together(matrices)}
        return [probed[matrix] for matrix in probes]

    def _ask_together(self, matrices: list[CaseMatrix]) -> list[Answers]:
        """In one run, or in halves if that crashes."""
        users = {user["user_id"]: user for matrix in matrices for user in matrix.users}
        try:
            self._sandbox.refresh()
            outcome = self._run_on(
                list(users.values()), [flag for matrix in matrices for flag in matrix.flags]
            )
        except OutOfTime:
            outcome = None
        if outcome and (half := len(matrices) // 2) and _crashed(outcome):
            return self._ask_together(matrices[:half]) + self._ask_together(matrices[half:])
        return [self._answer(matrix, outcome) for matrix in matrices]

    def _ever_answers(self) -> bool:
        users = [self._sandbox.dataset.published_user]
        outcomes = (self._run_on(users, [flag]) for flag in self._sandbox.dataset.matrix.flags)
        return any(outcome and printed_decisions(outcome.stdout) for outcome in outcomes)

    def _answer(self, matrix: CaseMatrix, whole: Outcome | None) -> Answers:
        """After a crash, runs ever smaller batches, so that it costs only the cases that raise it.

        Those that it has not been traced to when the time is up were never reached.
        """
        sheet, runs = MarkSheet(matrix), 0
        everything = Batch(list(range(len(matrix.users))), list(range(len(matrix.flags))))
        crashed = deque(sheet.enter(everything, whole))

        def run(batch: Batch) -> Outcome | None:
            nonlocal runs
            runs += 1
            return self._run_on(
                [matrix.users[at] for at in batch.users], [matrix.flags[at] for at in batch.flags]
            )

        with suppress(OutOfTime), self._sandbox.context.budget.portion(TRACING_SHARE):
            while crashed and runs < MOST_RUNS:
                batch = crashed.popleft()
                if not (parts := self._split(matrix, batch)):
                    # The flag cannot tell these users apart, so a crash on one stands for them all.
                    half = len(batch.users) // 2
                    one = run(batch._replace(users=[batch.users[half]]))
                    if one and _crashed(one):
                        sheet.blame(batch, one)
                        continue
                    parts = [
                        batch._replace(users=batch.users[:half]),
                        batch._replace(users=batch.users[half:]),
                    ]
                for part in parts:
                    crashed += sheet.enter(part, run(part))
        return sheet.answers()

    def _split(self, matrix: CaseMatrix, batch: Batch) -> list[Batch]:
        """Complete rows from the rest, then flag from flag, then rows by what the flag can tell of them."""
        if 1 < matrix.cases.bit_count() == len(batch.users) * len(batch.flags) <= FEW_CASES:
            # One by one, the very first runs can prove a cause, which matters when starting is slow.
            return [Batch([user], [flag]) for flag, user in product(batch.flags, batch.users)]
        complete = [at for at in batch.users if not _gaps(matrix, at)]
        if 0 < len(complete) < len(batch.users):
            return [
                batch._replace(users=complete),
                batch._replace(users=sorted({*batch.users} - {*complete})),
            ]
        if len(batch.flags) > 1:
            return [batch._replace(flags=[at]) for at in batch.flags]
        conditions = matrix.flags[batch.flags[0]].conditions
        held = [holds(matrix, condition, self._sandbox.dataset.truth) for condition in conditions]
        for tell in (
            lambda at: _gaps(matrix, at),
            *(lambda at, users=users: users >> at & 1 for users in held),
        ):
            kinds = [list(kind) for _, kind in groupby(sorted(batch.users, key=tell), key=tell)]
            if len(kinds) > 1:
                return [batch._replace(users=kind) for kind in kinds]
        return []

    def _run_on(self, users: Sequence[User], flags: Sequence[Flag]) -> Outcome | None:
        """None once any run has hung, or each later one would cost the time limit too."""
        if self._hung:
            return None
        self._sandbox.lay_matrix(users, flags)
        return self._run()

    def _run(self) -> Outcome:
        outcome = self._sandbox.box.run(self._command, timeout=self._sandbox.seconds, keep=KEPT)
        self._hung = outcome.ended_by is Ending.TIMEOUT
        return outcome


class MarkSheet:
    """The marks for a matrix, filled in batch by batch."""

    def __init__(self, matrix: CaseMatrix) -> None:
        self._matrix = matrix
        self._marks = [[UNASKED] * len(matrix.users) for _ in matrix.flags]
        self._letters: dict[NonBoolean, str] = {}

    def enter(self, batch: Batch, outcome: Outcome | None) -> list[Batch]:
        """Returns the batch if it crashed and it is not yet known on which of its cases."""
        if not outcome:
            return []
        rows = printed_decisions(outcome.stdout)
        if not rows and not outcome.ok:
            if len(batch.users) * len(batch.flags) > 1:
                return [batch]
            self.blame(batch, outcome)
            return []
        for flag in batch.flags:
            key, marks = self._matrix.flags[flag].key, self._marks[flag]
            for user in batch.users:
                marks[user] = self._mark(rows.get(self._matrix.user_ids[user]), key)
        return []

    def blame(self, batch: Batch, crash: Outcome) -> None:
        letter = self._letter(NonBoolean("error", _error(crash)))
        for flag, user in product(batch.flags, batch.users):
            self._marks[flag][user] = letter

    def answers(self) -> Answers:
        return Answers.from_marks(self._matrix, "".join(map("".join, self._marks)), list(self._letters))

    def _mark(self, row: Any, key: str) -> str:
        if not isinstance(row, dict) or key not in row:
            return "-"
        if isinstance(row[key], bool):
            return "1" if row[key] else "0"
        return self._letter(NonBoolean("value", shortened(json.dumps(row[key]), 100)))

    def _letter(self, other: NonBoolean) -> str:
        if other not in self._letters and len(self._letters) < len(MARKS):
            self._letters[other] = MARKS[len(self._letters)]
        return self._letters.get(other, "-")


def printed_decisions(output: bytes) -> dict[str, Any]:
    """The objects keyed by user id among whatever else was printed. The largest has the last word."""
    merged: dict[str, Any] = {}
    for found in sorted(_objects(output.decode(errors="replace")), key=len):
        merged |= found
    return merged


def _crashed(outcome: Outcome) -> bool:
    return not outcome.ok and not printed_decisions(outcome.stdout)


def _objects(text: str) -> Iterator[dict[str, Any]]:
    at, false_starts, decoder = 0, 0, json.JSONDecoder()
    while false_starts < MOST_FALSE_STARTS and (start := DECISIONS.search(text, at)):
        try:
            found, at = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            at, false_starts = start.end(), false_starts + 1
        else:
            yield found


def _gaps(matrix: CaseMatrix, at: int) -> list[tuple[str, bool]]:
    user = matrix.users[at]
    return [(name, name in user) for name in matrix.attributes if not user.get(name)]


def _error(outcome: Outcome) -> str:
    """The most telling line of standard error, less the ids that would set like errors apart."""
    line = causes.error_line(as_log(outcome.stderr)) or f"it {outcome.ending}"
    return re.sub(r"\d{5,}", "…", line)


def _failed(outcome: Outcome) -> Failed:
    if outcome.ok:
        return Failed("prints no JSON of the form `{user_id: {flag_key: bool}}`", outcome.log)
    return Failed.of(outcome, Reached.INPUT)
