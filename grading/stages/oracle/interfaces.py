"""Finds what answers a packet's cases: a function, a command line, or a program that speaks the protocol."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET

from grading.context import Context
from grading.errors import OutOfTime, PacketError
from grading.languages.project import Project
from grading.launch import attempts, causes, commands, functions
from grading.launch.attempts import Command, Failed, Started
from grading.launch.build import built
from grading.launch.causes import Blame
from grading.launch.ranking import Ranking
from grading.packet.tables import PUBLISHED_CASES
from grading.report import Report
from grading.sandbox.box import Sandbox
from grading.sandbox.contents import SUBMISSION
from grading.sandbox.outcome import MB, Ending
from grading.stages.oracle.cases import Case, Invocation, Printed
from grading.stages.oracle.compare import is_too_deep
from grading.stages.oracle.program import HUNG, MAX_HANGS, OUT_OF_TIME, TIMED_OUT, Program, Results, Start
from grading.stages.oracle.protocol import Answers, Failure, Trouble

HARNESS = Path(__file__).parent / "harness"
ABSENT = 86  # the harness's exit status where the file has no such function
RAISES = {"raises": True}
NAMELESS = re.compile(r"(?:export default|module\.exports *=) *(?:async +)?(?:function *)?\(")
NO_PROGRAM = 'No program was found. Give the command, or put it in flagpanel.toml as run = "COMMAND".'
NO_FUNCTION = "No Python, JavaScript or TypeScript file defines a function named `{}`."

PROBES = 5  # cases on which a command line is tried out
CASE_SHARE = 0.25  # of the packet's seconds, for one run of a command line
NO_ARGUMENTS = Case("", [], "")
TAKES_OWN_OPTIONS = re.compile(r"\b(?:npm (?:start|run)|cargo run)\b(?!.* --(?: |$))[^&;|]*$")
FIRST_SIGNAL_STATUS = 129  # as a shell reports one


def sandbox_for(context: Context) -> Sandbox:
    """One that also holds the packet's data, and the harness that calls a function."""
    spec, handout = context.packet.spec.oracle, context.packet.handed_out()
    assert spec
    for name in spec.data:
        if name not in handout or f"handout/{name}" == PUBLISHED_CASES:
            raise PacketError(
                f"packet.toml, oracle.data: {name} must be a file in handout/, and not the cases. Remove it."
            )
    tools = functions.tools(HARNESS) if spec.call else None
    return context.sandbox(files={name: handout[name].read_bytes() for name in spec.data}, tools=tools)


def with_arguments(command: str, arguments: str) -> str:
    command = command.rstrip()
    return f"{command}{' --' if TAKES_OWN_OPTIONS.search(command) else ''} {arguments}"


def find_program(
    context: Context, box: Sandbox, cases: list[Case], report: Report
) -> tuple[Program, Start] | None:
    """The first command that answers, with its start on these cases. If none does, the report says why."""
    spec = context.packet.spec.oracle
    assert spec

    def attempt(command: Command) -> Started[tuple[Program, Start]] | Failed:
        if command.module:
            program: Program = _function(context, box, command, spec.seconds)
        else:
            kind = CommandLine if spec.command_line else Program
            program = kind(box, built(context, box, command.text), spec.seconds)
        first = program.try_out(cases, context.code)
        if isinstance(first, Failed):
            box.reset()
            return first
        return Started((program, first), first.log, "It starts.")

    if spec.call:
        return attempts.start(
            context, report, _functions(context, spec.call), attempt, NO_FUNCTION.format(spec.call)
        )
    found = commands.for_a_filter(context, has_arguments=spec.command_line)
    return attempts.start(context, report, found, attempt, NO_PROGRAM)


def _functions(context: Context, name: str) -> Iterator[Command]:
    """A command that was given speaks the protocol, which lets other languages take part."""
    yield from commands.given(context)
    project, ranking = context.code, Ranking(context)
    if context.setup.entry:
        name = context.setup.entry.partition(":")[2].strip() or name
        paths = list(filter(functions.can_be_called, [commands.entry_file(context)]))
    else:
        paths = sorted(ranking.sort(dict.fromkeys(_holders(project, name), 0)), key=ranking.set_aside)
    for path in paths:
        text = f"{context.relative(path)}:{name}"
        yield Command(text, "the source", path, name, set_aside=ranking.set_aside(path))


def _holders(project: Project, name: str) -> list[Path]:
    """The files that define the function or, failing any, those that may."""
    spelling = _spelling(name)
    texts = {path: project.read(path) for path in project.files if functions.can_be_called(path)}
    defining = [path for path, text in texts.items() if functions.defines(path, text, spelling)]
    sources = [path for path in project.sources if path in texts]
    nameless = [path for path in sources if NAMELESS.search(texts[path])]
    # A solution may be named `coding_test.py`, and a function may come from a factory or a star import.
    own = [path for path in defining if path in sources] or defining
    return own + nameless or [path for path in sources if re.search(rf"(?i)\b{spelling}\b", texts[path])]


def _spelling(name: str) -> str:
    """A pattern for the name with or without underscores between its letters."""
    return "_*" + "_?".join(map(re.escape, name.replace("_", "")))


def _function(context: Context, box: Sandbox, command: Command, seconds: float) -> "Function":
    assert command.module
    name = str(command.function)
    spellings = re.findall(rf"(?i)\b{_spelling(name)}\b", context.code.read(command.module))
    names = sorted({name, *spellings}, key=lambda each: (each != name, each.startswith("_"), each))
    path = f"{SUBMISSION}/{context.relative(command.module)}"
    # What their code prints goes to the log, where it cannot run into an answer.
    harness = f"exec {shlex.join([*functions.command_for(command.module), path, *names])} 3>&1 1>&2"
    return Function(box, harness, seconds, command.module, names)


def raised_as_expected(cases: list[Case], answers: Answers) -> None:
    """Makes an error the right answer of each case that expects one."""
    for name in (str(case.id) for case in cases if case.expected == RAISES):
        if isinstance(answer := answers.get(name), Failure) and answer.raised:
            answers[name] = RAISES


@dataclass(frozen=True)
class Function(Program):
    """Its command is our harness, which speaks the protocol for it."""

    module: Path
    names: list[str]  # the spellings of the function's name

    def start(self, cases: list[Case], seconds: float | None = None) -> Start:
        start = super().start(cases, seconds)
        raised_as_expected(cases, start.answers)
        return start

    def try_out(self, cases: list[Case], project: Project) -> Start | Failed:
        first = super().try_out(cases, project)
        if isinstance(first, Failed) and first.happened.endswith(f"status {ABSENT}"):
            return Failed("is not a function that can be called", first.log)
        return first


class CommandLine(Program):
    """Runs once for each case. An answer is what it printed, in the shape that the case expects."""

    def start(self, cases: list[Case], seconds: float | None = None) -> Start:
        (case,) = cases
        return self._run(case)

    def try_out(self, cases: list[Case], project: Project) -> Start | Failed:
        plain = [case for case in cases if _expects_output(Printed.of(case))]
        probes = plain[:: max(len(plain) // PROBES, 1)][:PROBES]
        if not probes:  # so only a failure that needs no arguments to show counts against it
            first = self._run(cases[0] if cases else NO_ARGUMENTS)
            blame = Blame.UNKNOWN if first.outcome.ok else causes.cause_of(project, first.log).blame
            return first if blame is Blame.UNKNOWN else Failed.of(first.outcome)
        starts: list[Start] = []
        for start in map(self._run, probes):
            if (
                start.outcome.ok and start.outcome.stdout.strip()
            ) or start.outcome.ended_by is not Ending.EXIT:
                return start
            starts.append(start)
        if not (failed := [start for start in starts if not start.outcome.ok]):
            return Failed("ends without printing anything", starts[0].log)
        # One that fails alike on every case and with no arguments never got as far as a case.
        ends = {(start.outcome.ok, start.error) for start in (*starts, self._run(NO_ARGUMENTS))}
        is_stuck = len(ends) == 1 or causes.obstacle(project, failed[0].log)
        return Failed.of(failed[0].outcome) if is_stuck else failed[0]

    def answer(self, cases: list[Case], first: Start | None = None) -> Results:
        answers: Answers = dict(first.answers) if first else {}
        hangs = sum(answer == HUNG for answer in answers.values())
        rest = TIMED_OUT
        try:
            for case in cases:
                if hangs <= MAX_HANGS and str(case.id) not in answers:
                    answers |= self._run(case).answers
                    hangs += answers[str(case.id)] == HUNG
        except OutOfTime:
            rest = OUT_OF_TIME
        batches = {str(case.id): [case] for case in cases}
        return Results({name: answers.get(name, rest) for name in batches}, batches)

    def answer_afresh(self, cases: list[Case], case: Case) -> Any:
        return self._run(case).answers[str(case.id)]

    def _run(self, case: Case) -> Start:
        given = Invocation.of(case)
        self.box.refresh()
        for name, text in given.files.items():
            self.box.write(name, text.encode())
        outcome = self.box.run(
            with_arguments(self.command, given.quoted),
            stdin=given.stdin.encode(),
            env={"npm_config_loglevel": "silent"},  # or npm's banner would be part of the answer
            timeout=self.seconds * CASE_SHARE,
            keep=4 * MB,
        )
        start = Start(outcome, {}, outcome.log)
        start.answers[str(case.id)] = answer_of(case, start)
        return start


def _expects_output(wanted: Printed) -> bool:
    return wanted.exit == 0 and bool((wanted.stdout or "").strip() or wanted.json is not UNSET)


def answer_of(case: Case, start: Start) -> Any:
    """Each part that is near enough is given as it was expected, so that only real differences show."""
    wanted, outcome = Printed.of(case), start.outcome
    if outcome.ended_by is Ending.TIMEOUT:
        return HUNG
    code = outcome.exit_code
    is_refusal = wanted.exit == "not 0" and 0 < code < FIRST_SIGNAL_STATUS
    if outcome.ended_by is not Ending.EXIT or not (is_refusal or code in (0, wanted.exit)):
        told = f"It {outcome.ending}"
        return Failure(
            Trouble.ERROR,
            start.error if wanted.exit == 0 or start.error == told else f"{told}: {start.error}",
        )
    stdout, stderr = (stream.decode(errors="replace") for stream in (outcome.stdout, outcome.stderr))
    parts = {
        "stdout": wanted.stdout if _lines(stdout) == _lines(wanted.stdout or "") else stdout,
        "stderr": wanted.stderr if (wanted.stderr or "").lower() in stderr.lower() else stderr,
        "exit": wanted.exit if is_refusal else code,
        "json": None if wanted.json is UNSET else _json(stdout),
    }
    if type(case.expected) is str:
        return parts["stdout"]
    return {
        key: None if value is None and key != "json" else parts[key] for key, value in case.expected.items()
    }


def _lines(text: str) -> Iterable[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")]


def _json(text: str) -> Any:
    """Output that is not JSON is shown as text, in a form that no case expects."""
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return f"Not JSON: {text}"
    return "Nested too deeply" if is_too_deep(value, text) else value
