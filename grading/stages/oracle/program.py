"""Gets a program's answers, starting it again after a crash so that one case costs only itself."""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grading.errors import OutOfTime
from grading.languages.project import Project
from grading.launch import causes
from grading.launch.attempts import Failed
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import MB, Ending, Outcome, as_log
from grading.stages.oracle.cases import Case
from grading.stages.oracle.protocol import Answers, Failure, Trouble, answers_in, question
from grading.text import shortened

MAX_STARTS = 300
MAX_HANGS = 2
MAX_SILENT_STARTS = 5  # in a row: after that it skips these cases, and is not stopped by the first
MAX_OUTPUT_BYTES = 100 * MB
BATCH_AFTER_CRASH = 5_000  # or each start would send every remaining case again
EXCEPTION = re.compile(r'^(?:Exception in thread "\w+" )?([\w.$]{0,200}(?:Error|Exception)\b.*)', re.M)
PANIC = re.compile(r"^(?:(?=panic: )|thread '.{0,200} panicked at .{0,300}:\n)(.+)", re.M)  # Go's, and Rust's

TIMED_OUT = Failure(Trouble.UNREACHED, "The time limit ended the run before this case")
OUT_OF_TIME = Failure(Trouble.UNREACHED, "The run's budget of time was spent before this case's turn")
GAVE_UP = Failure(Trouble.UNREACHED, f"It was started {MAX_STARTS} times, the limit, before this case's turn")
SILENT = Failure(Trouble.SILENT, "It printed no answer for this case")
HUNG = Failure(Trouble.ERROR, "It ran past the time limit on this case")


@dataclass(frozen=True)
class Start:
    outcome: Outcome
    answers: Answers
    log: str

    @property
    def error(self) -> str:
        stderr = as_log(self.outcome.stderr)
        if self.outcome.ended_by is not Ending.EXIT or self.outcome.exit_code < 0 or not stderr:
            return f"It {self.outcome.ending}"
        found = PANIC.findall(stderr) or EXCEPTION.findall(stderr) or stderr.splitlines()
        return shortened(found[-1].strip(), 200)


class Results(NamedTuple):
    answers: Answers  # or a Failure, for every case
    batches: dict[str, list[Case]]  # by a case's id, all that the process which settled it was asked


@dataclass(frozen=True)
class Program:
    """One that speaks the line protocol."""

    box: Sandbox
    command: str
    seconds: float

    def start(self, cases: list[Case], seconds: float | None = None) -> Start:
        outcome = self.box.run(
            self.command,
            stdin=b"".join(map(question, cases)),
            env={"PYTHONUNBUFFERED": "1"},  # or a crash would lose the answers before it
            timeout=seconds or self.seconds,
            keep=MAX_OUTPUT_BYTES,
        )
        answers, chatter = answers_in(outcome.stdout, (str(case.id) for case in cases))
        return Start(outcome, answers, as_log("\n".join(chatter).encode(), outcome.stderr))

    def try_out(self, cases: list[Case], project: Project) -> Start | Failed:
        """Its first start, or why it is not the program to grade."""
        first = self.start(cases)
        if first.answers or (first.outcome.ok and not cases):
            return first
        if first.outcome.ok:
            return Failed('ends without printing a line of the form `{"id": ..., "output": ...}`', first.log)
        if causes.obstacle(project, first.log):
            return Failed.of(first.outcome)
        if first.outcome.ended_by is not Ending.EXIT:
            return first
        # One that fails alike with no input never got as far as a case.
        idle = self.start([]) if cases else first
        return Failed.of(first.outcome) if not idle.outcome.ok and idle.error == first.error else first

    def answer(self, cases: list[Case], first: Start | None = None) -> Results:
        """`first` is a start that was already made on them all."""
        return Recovery(self).finish(cases, first)

    def answer_afresh(self, cases: list[Case], case: Case) -> Any:
        """What one of the cases gets from a single process, which finds no file of an earlier one."""
        self.box.refresh()
        start = self.start(cases)
        if start.outcome.ended_by is Ending.TIMEOUT:
            return start.answers.get(str(case.id), HUNG)
        failure = SILENT if start.outcome.ok else Failure(Trouble.ERROR, start.error)
        return start.answers.get(str(case.id), failure)


def _unanswered(batch: list[Case], answers: Answers) -> tuple[list[Case], list[Case]]:
    """Those before the last answer, and those after it, which begin with the case that it stopped at."""
    end = max((at for at, case in enumerate(batch, 1) if str(case.id) in answers), default=0)
    return [case for case in batch[:end] if str(case.id) not in answers], batch[end:]


@dataclass
class Recovery:
    program: Program
    batches: deque[list[Case]] = field(default_factory=deque)
    answers: Answers = field(default_factory=dict)
    asked_in: dict[str, list[Case]] = field(default_factory=dict)
    streams: bool = False  # it has been seen to answer each case before it reads the next
    hangs: int = 0
    silent_starts: int = 0

    def finish(self, cases: list[Case], first: Start | None) -> Results:
        try:
            self._take(cases, first or self.program.start(cases))
            for _ in range(MAX_STARTS):
                if not self.batches:
                    break
                batch = self.batches.popleft()
                self._take(batch, self.program.start(batch))
            self._give_up(GAVE_UP)
        except OutOfTime:
            self._fail([case for case in cases if str(case.id) not in self.answers], OUT_OF_TIME)
        return Results(self.answers, self.asked_in)

    def _take(self, batch: list[Case], start: Start) -> None:
        self.answers |= start.answers
        self.asked_in |= dict.fromkeys((str(case.id) for case in batch), batch)
        skipped, rest = _unanswered(batch, start.answers)
        self.silent_starts = 0 if start.answers or not start.outcome.ok else self.silent_starts + 1
        if start.outcome.ok and (not rest or self.silent_starts > MAX_SILENT_STARTS):
            self._fail(skipped + rest, SILENT)
            return
        self._queue(skipped, BATCH_AFTER_CRASH)  # an asynchronous program may not have come to them yet
        if not rest:
            return
        if start.outcome.ended_by is Ending.TIMEOUT:
            self._after_time_out(rest)
        elif start.outcome.ok or len(batch) == 1 or self.streams or self._stops_alone(rest[0], start):
            self._fail(rest[:1], SILENT if start.outcome.ok else Failure(Trouble.ERROR, start.error))
            self._queue(rest[1:], BATCH_AFTER_CRASH)
        else:
            self._queue(rest, (len(rest) + 1) // 2)

    def _stops_alone(self, case: Case, start: Start) -> bool:
        """Output that was buffered stops short of the culprit, so the first suspect is tried by itself."""
        if not start.answers:
            return False
        alone = self.program.start([case])
        self.streams = not alone.answers and alone.error == start.error
        return self.streams

    def _after_time_out(self, rest: list[Case]) -> None:
        """A case that hangs by itself costs only itself. A program that is slow all over is out of time."""
        if self.hangs < MAX_HANGS and self._hangs_alone(rest[0]):
            self.hangs += 1
            self._fail(rest[:1], HUNG)
            self._queue(rest[1:], len(rest))
        else:
            self._fail(rest, TIMED_OUT)
            self._give_up(TIMED_OUT)

    def _hangs_alone(self, case: Case) -> bool:
        """It gets a quarter of the limit beyond what a case that was answered takes, start-up included."""
        good = next((name for name, answer in self.answers.items() if type(answer) is not Failure), None)
        if good is None:
            return False
        began = self.program.box.elapsed()
        self.program.start([other for other in self.asked_in[good] if str(other.id) == good])
        seconds = self.program.box.elapsed() - began + self.program.seconds / 4
        return not self.program.start([case], seconds).answers

    def _queue(self, cases: list[Case], size: int) -> None:
        self.batches.extend(cases[at : at + size] for at in range(0, len(cases), size))

    def _fail(self, cases: list[Case], failure: Failure) -> None:
        self.answers |= {str(case.id): failure for case in cases}

    def _give_up(self, failure: Failure) -> None:
        while self.batches:
            self._fail(self.batches.popleft(), failure)
