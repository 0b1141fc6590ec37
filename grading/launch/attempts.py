"""The one loop that tries commands until one starts, and what a report says of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from grading.context import Context
from grading.launch import causes, versions
from grading.launch.causes import Blame, Cause, Reached
from grading.report import Attempt, Log, Report, Verdict
from grading.report.checks import Check, Status
from grading.sandbox.outcome import Ending, Outcome

T = TypeVar("T")
MOST_TRIES, MOST_SLOW_TRIES, MOST_LISTED = 8, 2, 10


class Command(NamedTuple):
    text: str  # a shell command, or the name of `module`
    source: str = ""  # where it was found
    module: Path | None = None  # a file whose functions are called, in place of a shell command
    function: str | None = None  # where staff have named one
    set_aside: bool = False  # the submission itself marks it as not the real one
    second_chance: bool = False  # a file whose functions gave nothing, run as a script


@dataclass
class Started(Generic[T]):
    program: T
    log: str = ""
    said: str = "It started."
    what: str = ""  # where it is more exact than the command


@dataclass
class Failed:
    happened: str  # completes "It ...", where there is no error to quote
    log: str
    error: str = ""  # the output that holds its error, if it stopped with one
    reached: Reached = Reached.START
    slow: bool = False  # it was waited out

    @classmethod
    def of(cls, outcome: Outcome, reached: Reached = Reached.START) -> "Failed":
        """For a command that ended badly."""
        exited = outcome.ended_by is Ending.EXIT
        return cls(outcome.ending, outcome.log, outcome.log if exited else "", reached, slow=not exited)

    @property
    def told(self) -> str:
        line = causes.error_line(self.error)
        return f"stops with `{line}`" if line else self.happened


@dataclass
class Tries(Generic[T]):
    context: Context
    failures: list[tuple[Command, Failed]] = field(default_factory=list)
    started: tuple[Command, Started[T]] | None = None
    untried: list[Command] = field(default_factory=list)

    def telling(self) -> tuple[Command, Failed, Cause]:
        """The failure that says most, with its cause. One of our own making says least."""
        judged = [
            (command, failed, self._cause(failed))
            for place, (command, failed) in enumerate(self.failures)
            if not (place and command.second_chance)
        ]
        erred = [each for each in judged if each[1].error and each[2].blame is not Blame.COMMAND]
        if erred and erred[0][2].blame is Blame.CODE:
            return erred[0]
        lacking = [each for each in judged if each[2].blame is Blame.SANDBOX]
        if lacking or erred:
            return (lacking or erred)[0]
        command, failed, cause = min(judged, key=lambda each: each[2].blame)
        return command, failed, cause._replace(reason=causes.unsupported(self.context.code) or "")

    def real_one_erred(self) -> bool:
        erred = (failed for command, failed in self.failures if failed.error and not command.set_aside)
        return any(self._cause(failed).blame is not Blame.COMMAND for failed in erred)

    def _cause(self, failed: Failed) -> Cause:
        if failed.error:
            return causes.cause_of(self.context.code, failed.error, failed.reached)
        prompt = causes.endless_prompt(self.context.code, failed.log) if failed.slow else None
        reason = prompt or causes.obstacle(self.context.code, failed.log)
        return Cause(Blame.SANDBOX, reason) if reason else Cause(Blame.UNKNOWN)


def try_commands(
    context: Context, commands: Iterable[Command], attempt: Callable[[Command], Started[T] | Failed]
) -> Tries[T]:
    """Tries commands in order until `attempt` says that one started. Right answers play no part in it."""
    tries = Tries[T](context)
    for command in commands:
        # Were the real solution broken, grading an abandoned one in its place would hide that.
        if command.set_aside and tries.real_one_erred():
            break
        result = attempt(command)
        if isinstance(result, Started):
            tries.started = command, result
            break
        tries.failures.append((command, result))
        slow = sum(failed.slow for _, failed in tries.failures)
        if len(tries.failures) == MOST_TRIES or slow == MOST_SLOW_TRIES:
            break
    if isinstance(commands, list):  # else more would have to be searched for
        tries.untried = commands[len(tries.failures) + bool(tries.started) :]
    return tries


def start(
    context: Context,
    report: Report,
    commands: Iterable[Command],
    attempt: Callable[[Command], Started[T] | Failed],
    none_found: str,
) -> T | None:
    """The program that started. If none did, the report gets its verdict and the cause.

    `none_found` is the sentence for a submission that offers no command at all.
    """
    context.notices += versions.substitutions(context.code)
    tries = try_commands(context, commands, attempt)
    _record(tries, report)
    if tries.started:
        return tries.started[1].program
    if tries.failures:
        command, failed, cause = tries.telling()
        _stop(report, cause.told(f"`{command.text}` {failed.told}"), is_theirs=cause.blame is Blame.CODE)
    else:
        report.attempts.append(Attempt("flagpanel.toml", "There is no `run` command."))
        reason = causes.unsupported(context.code)
        _stop(report, f"{reason}. {none_found}" if reason else none_found)
    return None


def excused(context: Context, report: Report, errors: Iterable[str], *, wrong: bool) -> bool:
    """Ends the report as `needs-setup` if the sandbox may be why a program that started went wrong.

    `errors` are those that came in place of answers, and `wrong` says whether any answer was wrong.
    """
    if sentence := causes.unfair(context.code, errors, wrong=wrong):
        report.checks, report.oracle, report.service = [], None, None
        _stop(report, sentence)
    return bool(sentence)


def _stop(report: Report, sentence: str, *, is_theirs: bool = False) -> None:
    report.verdict = Verdict.FAIL if is_theirs else Verdict.NEEDS_SETUP
    report.summary = f"{sentence} Nothing was graded."
    report.checks.append(Check("starts", Status.FAIL if is_theirs else Status.INCONCLUSIVE, sentence))


def _record(tries: Tries[T], report: Report) -> None:
    for command, failed in tries.failures:
        report.attempts.append(Attempt(command.text, f"It {failed.told}.", source=command.source))
        report.logs.append(Log(f"Output of {command.text}", failed.log))
    if tries.started:
        command, started = tries.started
        report.attempts.append(Attempt(started.what or command.text, started.said, True, command.source))
        report.logs += [Log(f"Output of {command.text}", started.log)] if started.log else []
    for command in [each for each in tries.untried if not each.second_chance][:MOST_LISTED]:
        why = "it looks set aside" if command.set_aside else "another was likelier"
        report.attempts.append(Attempt(command.text, f"Not tried: {why}."))
