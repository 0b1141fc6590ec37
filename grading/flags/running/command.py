"""Asks a submission by running its command over data files, in whatever language it is written."""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from grading.flags.answers import MARKS, Answers, Oddity
from grading.flags.board import Board
from grading.flags.model import Flag, User
from grading.flags.reference import holds
from grading.flags.running.bench import Bench, Evaluator
from grading.launch import causes
from grading.launch.attempts import Failed
from grading.launch.causes import Reached
from grading.sandbox.outcome import MB, Ending, Outcome, as_log
from grading.text import shortened

KEPT = 32 * MB
MOST_RUNS = 300  # to find which cases a crash belongs to
MOST_FALSE_STARTS = 20
DECISIONS = re.compile(r'\{\s*"\d+"\s*:\s*\{')


class Batch(NamedTuple):
    """Part of a board, as places in its lists."""

    users: list[int]
    flags: list[int]


class Command:
    def __init__(self, bench: Bench, command: str) -> None:
        self._bench, self._command = bench, command
        self._hung = False

    def start(self, what: str, probes: Sequence[Board]) -> Evaluator | Failed:
        dataset = self._bench.dataset
        self._bench.lay_handout()
        outcome = self._run()
        rows = printed_decisions(outcome.stdout)
        if not rows and causes.hindrance(self._bench.job.code, outcome.log):
            return _failed(outcome)
        if not rows and outcome.ended_by is not Ending.EXIT:
            return Evaluator(what, outcome, None, list, self.ask)
        # An empty object is an answer of the right shape, with every decision missing.
        if not rows and outcome.stdout.strip() != b"{}" and (outcome.ok or not self._ever_answers()):
            return _failed(outcome)
        return Evaluator(
            what, outcome, self._answer(dataset.board, outcome), lambda: self._probe(probes), self.ask
        )

    def ask(self, boards: Sequence[Board], roster: Sequence[User] | None = None) -> list[Answers]:
        return [self._answer(board, self._run_on(board.users, board.flags)) for board in boards]

    def _probe(self, probes: Sequence[Board]) -> list[Answers]:
        """A runtime may take seconds to start, so the probes share one run unless that crashes.

        Those with a rollout run alone, since a bucket may depend on who else is in the file.
        """
        shared = [board for board in probes if not any(flag.has_rollout for flag in board.flags)]
        users = [user for board in shared for user in board.users]
        outcome = self._run_on(users, [flag for board in shared for flag in board.flags])
        if not (outcome and printed_decisions(outcome.stdout)):
            return self.ask(probes)
        return [self._answer(board, outcome) if board in shared else self.ask([board])[0] for board in probes]

    def _ever_answers(self) -> bool:
        users = [self._bench.dataset.witness]
        outcomes = (self._run_on(users, [flag]) for flag in self._bench.dataset.board.flags)
        return any(outcome and printed_decisions(outcome.stdout) for outcome in outcomes)

    def _answer(self, board: Board, whole: Outcome | None) -> Answers:
        """After a crash, runs ever smaller batches, so that it costs only the cases that raise it."""
        sheet = Sheet(board)
        crashed = deque(
            sheet.enter(Batch(list(range(len(board.users))), list(range(len(board.flags)))), whole)
        )
        runs, deadline = 0, self._bench.box.elapsed() + self._bench.seconds
        while crashed and runs < MOST_RUNS and self._bench.box.elapsed() < deadline:
            for batch in self._split(board, crashed.popleft()):
                users, flags = (
                    [board.users[at] for at in batch.users],
                    [board.flags[at] for at in batch.flags],
                )
                crashed += sheet.enter(batch, self._run_on(users, flags))
                runs += 1
        if crashed:
            notice = (
                "The command crashed too often to trace each crash to its cases, so it may cost some others."
            )
            self._bench.job.notices.append(notice)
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
        held = [holds(board, condition, self._bench.dataset.truth) for condition in conditions]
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
        self._bench.lay_board(users, flags)
        return self._run()

    def _run(self) -> Outcome:
        outcome = self._bench.box.run(self._command, timeout=self._bench.seconds, keep=KEPT)
        self._hung = outcome.ended_by is Ending.TIMEOUT
        return outcome


class Sheet:
    """The marks for a board, filled in batch by batch."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._marks = [["-"] * len(board.users) for _ in board.flags]
        self._letters: dict[Oddity, str] = {}

    def enter(self, batch: Batch, outcome: Outcome | None) -> list[Batch]:
        """Returns the batch if it crashed."""
        if not outcome:
            return []
        rows = printed_decisions(outcome.stdout)
        crash = None if rows or outcome.ok else self._letter(Oddity("error", _error(outcome)))
        for flag in batch.flags:
            key, marks = self._board.flags[flag].key, self._marks[flag]
            for user in batch.users:
                marks[user] = crash or self._mark(rows.get(self._board.user_ids[user]), key)
        return [batch] if crash else []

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
