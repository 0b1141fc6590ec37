"""Asks a submission by running its command over data files, in whatever language it is written."""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, product
from typing import Any, NamedTuple

from grading.errors import OutOfTime
from grading.flags.answers import MARKS, UNASKED, Answers, Oddity
from grading.flags.board import Board
from grading.flags.model import Flag, User
from grading.flags.reference import holds
from grading.flags.running.evaluator_sandbox import Evaluator, EvaluatorSandbox
from grading.launch import causes
from grading.launch.attempts import Failed
from grading.launch.causes import Reached
from grading.sandbox.outcome import MB, Ending, Outcome, as_log
from grading.text import shortened

KEPT = 32 * MB
MOST_RUNS = 400  # to find which cases a crash belongs to
TRACING_SHARE = 0.6  # of the time that the run has left
MOST_FALSE_STARTS = 20
DECISIONS = re.compile(r'\{\s*"\d+"\s*:\s*\{')


class Batch(NamedTuple):
    """Part of a board, as places in its lists."""

    users: list[int]
    flags: list[int]


class Command:
    def __init__(self, sandbox: EvaluatorSandbox, command: str) -> None:
        self._sandbox, self._command = sandbox, command
        self._hung = self._crashes = False

    def start(self, what: str, probes: Sequence[Board]) -> Evaluator | Failed:
        dataset = self._sandbox.dataset
        self._sandbox.lay_handout()
        outcome = self._run()
        rows = printed_decisions(outcome.stdout)
        if not rows and causes.hindrance(self._sandbox.job.code, outcome.log):
            return _failed(outcome)
        if not rows and outcome.ended_by is not Ending.EXIT:
            return Evaluator(what, outcome, None, list, self.ask)
        # An empty object is an answer of the right shape, with every decision missing.
        if not rows and outcome.stdout.strip() != b"{}" and (outcome.ok or not self._ever_answers()):
            return _failed(outcome)
        self._crashes = _crashed(outcome)
        return Evaluator(
            what, outcome, self._answer(dataset.board, outcome), lambda: self._probe(probes), self.ask
        )

    def ask(self, boards: Sequence[Board], roster: Sequence[User] | None = None) -> list[Answers]:
        return [self._ask_together([board])[0] for board in boards]

    def _probe(self, probes: Sequence[Board]) -> list[Answers]:
        """A runtime may take seconds to start, so the probes share a few runs.

        The rollouts' many users are kept from the others' many flags, and a likely crash from both.
        """

        def turn(board: Board) -> tuple[bool, bool]:
            return self._crashes and bool(board.incomplete), any(flag.has_rollout for flag in board.flags)

        groups = (list(boards) for _, boards in groupby(sorted(probes, key=turn), key=turn))
        probed = {answers.board: answers for boards in groups for answers in self._ask_together(boards)}
        return [probed[board] for board in probes]

    def _ask_together(self, boards: list[Board]) -> list[Answers]:
        """In one run, or in halves if that crashes."""
        users = {user["user_id"]: user for board in boards for user in board.users}
        try:
            self._sandbox.refresh()
            outcome = self._run_on(list(users.values()), [flag for board in boards for flag in board.flags])
        except OutOfTime:
            outcome = None
        if outcome and (half := len(boards) // 2) and _crashed(outcome):
            return self._ask_together(boards[:half]) + self._ask_together(boards[half:])
        return [self._answer(board, outcome) for board in boards]

    def _ever_answers(self) -> bool:
        users = [self._sandbox.dataset.witness]
        outcomes = (self._run_on(users, [flag]) for flag in self._sandbox.dataset.board.flags)
        return any(outcome and printed_decisions(outcome.stdout) for outcome in outcomes)

    def _answer(self, board: Board, whole: Outcome | None) -> Answers:
        """After a crash, runs ever smaller batches, so that it costs only the cases that raise it.

        Those that it has not been traced to when the time is up were never reached.
        """
        sheet, runs = Sheet(board), 0
        everything = Batch(list(range(len(board.users))), list(range(len(board.flags))))
        crashed = deque(sheet.enter(everything, whole))

        def run(batch: Batch) -> Outcome | None:
            nonlocal runs
            runs += 1
            return self._run_on(
                [board.users[at] for at in batch.users], [board.flags[at] for at in batch.flags]
            )

        with suppress(OutOfTime), self._sandbox.job.budget.portion(TRACING_SHARE):
            while crashed and runs < MOST_RUNS:
                batch, outcome = crashed.popleft()
                if not (parts := self._split(board, batch)):
                    # The flag cannot tell these users apart, so a crash on one stands for them all.
                    half = len(batch.users) // 2
                    one = run(batch._replace(users=[batch.users[half]])) if half else outcome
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

    def _split(self, board: Board, batch: Batch) -> list[Batch]:
        """Complete rows from the rest, then flag from flag, then rows by what the flag can tell of them."""
        complete = [at for at in batch.users if not _gaps(board, at)]
        if 0 < len(complete) < len(batch.users):
            return [
                batch._replace(users=complete),
                batch._replace(users=sorted({*batch.users} - {*complete})),
            ]
        if len(batch.flags) > 1:
            return [batch._replace(flags=[at]) for at in batch.flags]
        conditions = board.flags[batch.flags[0]].conditions
        held = [holds(board, condition, self._sandbox.dataset.truth) for condition in conditions]
        for tell in (
            lambda at: _gaps(board, at),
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
        self._sandbox.lay_board(users, flags)
        return self._run()

    def _run(self) -> Outcome:
        outcome = self._sandbox.box.run(self._command, timeout=self._sandbox.seconds, keep=KEPT)
        self._hung = outcome.ended_by is Ending.TIMEOUT
        return outcome


class Sheet:
    """The marks for a board, filled in batch by batch."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._marks = [[UNASKED] * len(board.users) for _ in board.flags]
        self._letters: dict[Oddity, str] = {}

    def enter(self, batch: Batch, outcome: Outcome | None) -> list[tuple[Batch, Outcome]]:
        """Returns the batch if it crashed, and then marks nothing."""
        if not outcome:
            return []
        rows = printed_decisions(outcome.stdout)
        if not rows and not outcome.ok:
            return [(batch, outcome)]
        for flag in batch.flags:
            key, marks = self._board.flags[flag].key, self._marks[flag]
            for user in batch.users:
                marks[user] = self._mark(rows.get(self._board.user_ids[user]), key)
        return []

    def blame(self, batch: Batch, crash: Outcome) -> None:
        letter = self._letter(Oddity("error", _error(crash)))
        for flag, user in product(batch.flags, batch.users):
            self._marks[flag][user] = letter

    def answers(self) -> Answers:
        return Answers.from_marks(self._board, "".join(map("".join, self._marks)), list(self._letters))

    def _mark(self, row: Any, key: str) -> str:
        if not isinstance(row, dict) or key not in row:
            return "-"
        if isinstance(row[key], bool):
            return "1" if row[key] else "0"
        return self._letter(Oddity("value", shortened(json.dumps(row[key]), 100)))

    def _letter(self, oddity: Oddity) -> str:
        if oddity not in self._letters and len(self._letters) < len(MARKS):
            self._letters[oddity] = MARKS[len(self._letters)]
        return self._letters.get(oddity, "-")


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


def _gaps(board: Board, at: int) -> list[tuple[str, bool]]:
    user = board.users[at]
    return [(name, name in user) for name in board.attributes if not user.get(name)]


def _error(outcome: Outcome) -> str:
    """The most telling line of standard error, less the ids that would set like errors apart."""
    line = causes.error_line(as_log(outcome.stderr)) or f"it {outcome.ending}"
    return re.sub(r"\d{5,}", "…", line)


def _failed(outcome: Outcome) -> Failed:
    if outcome.ok:
        return Failed("prints no JSON of the form `{user_id: {flag_key: bool}}`", outcome.log)
    return Failed.of(outcome, Reached.INPUT)
