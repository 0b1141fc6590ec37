"""Makes cases from a packet's generator of inputs and its reference solution. Both run in a sandbox."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from grading import cache
from grading.code import layout
from grading.code.source import Source, sources_in
from grading.context import Context
from grading.errors import NeedsSetup, PacketError
from grading.launch import attempts, commands
from grading.launch.attempts import Command, Failed, Started
from grading.launch.build import built
from grading.packet import Packet
from grading.packet.tables import GENERATOR, OracleSpec
from grading.report import unread_report
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import Outcome
from grading.stages.oracle.cases import MAX_CASES_BYTES, Case, Tag, cases_in, misfit
from grading.stages.oracle.compare import is_too_deep
from grading.stages.oracle.interfaces import PROBES, RAISES, find_program, sandbox_for, with_arguments
from grading.stages.oracle.program import Program
from grading.stages.oracle.protocol import Answers, Failure
from grading.text import shortened

SEEDS = 2**31  # so that every language can hold one in an integer
REFUSES = {"exit": "not 0"}
SHAPE = 'It is run with a seed and a count, and prints that many lines such as {"input": [2, 3]}.'


class Generated(msgspec.Struct, forbid_unknown_fields=True):
    input: Any
    tags: dict[str, Tag] | list[str] | None = None


def own_context(graded: Context, folder: Path) -> Context:
    """For a program of the packet's. It spends the run's time, but its packages are not the work's."""
    context = Context(graded.packet, folder)
    context.budget = graded.budget
    return context


def is_refusal(case: Case) -> bool:
    return case.expected in (RAISES, REFUSES)


class Reference:
    """Says what an input should get. Raises PacketError if the reference solution does not start."""

    def __init__(self, context: Context, box: Sandbox) -> None:
        self._context, self._box, self._spec = context, box, _spec(context.packet)
        self._program: Program | None = None

    def answers(self, cases: list[Case]) -> Answers:
        """Each is what its case should expect, or a Failure."""
        if not cases:
            return {}
        # An answer comes in the shape that is expected, so these leave room for a refusal.
        anything = {"stdout": "", **REFUSES} if self._spec.command_line else RAISES
        answers = self._started(cases).answer([replace(case, expected=anything) for case in cases]).answers
        if self._spec.command_line:
            return {name: _printed(answer) for name, answer in answers.items()}
        return answers

    def completed(self, cases: list[Case]) -> list[Case]:
        """Those that it answers, each with that answer."""
        answers = self.answers(cases)
        every = (replace(case, expected=answers[str(case.id)]) for case in cases)
        return [case for case in every if not isinstance(case.expected, Failure)]

    def _started(self, cases: list[Case]) -> Program:
        if not self._program:
            probes, report = [replace(case, expected="any") for case in cases[:PROBES]], unread_report()
            if not (found := find_program(self._context, self._box, probes, report)):
                raise PacketError(f"The reference solution does not start. {report.checks[-1].summary}")
            self._program = found[0]
        return self._program


def _printed(answer: Any) -> Any:
    if isinstance(answer, Failure):
        return answer
    return answer["stdout"] if answer["exit"] == 0 else REFUSES


def reference_folder(packet: Packet) -> Path | None:
    name = _spec(packet).reference
    return packet.sample_folder(name) if name and packet.sample_folder(name).is_dir() else None


def reference_sources(packet: Packet) -> list[Source]:
    """The reference solution's code, without its tests. Empty if the packet has none."""
    folder = reference_folder(packet)
    return [source for source in sources_in(folder, folder) if not source.is_test] if folder else []


def has_generator(packet: Packet) -> bool:
    return bool(packet.spec.oracle and reference_folder(packet) and (packet.folder / GENERATOR).is_dir())


@contextmanager
def reference_of(graded: Context) -> Iterator[Reference]:
    folder = reference_folder(graded.packet)
    assert folder
    context = own_context(graded, folder)
    try:
        with sandbox_for(context) as box:
            yield Reference(context, box)
    except NeedsSetup as problem:
        raise PacketError(f"The reference solution does not start. {problem}") from problem


def fresh_cases(context: Context, count: int) -> list[Case]:
    """At most `count` cases that the packet lacks, the same each time. Empty if it has no generator."""
    if not has_generator(packet := context.packet):
        return []
    digest = cache.digest(packet.folder)
    if kept := cache.recall(key := f"{count} fresh cases of {digest}"):
        return msgspec.json.decode(kept, type=list[Case])
    cases = cases_in(packet.folder, _spec(packet))
    known = {key_of(case) for case in cases.published + cases.sealed}
    with suppress(PacketError), reference_of(context) as reference:  # `verify` reports what is broken
        made = generated(context, int(digest, 16), count)
        unseen = (case for case in made if key_of(case) not in known)
        fresh = reference.completed([replace(case, id=f"fresh-{case.id}") for case in unseen])
        context.budget.require()  # or those that time ran out on would be missing for good
        cache.remember(key, msgspec.json.encode(fresh))
        return fresh
    return []


def key_of(case: Case) -> bytes:
    """The same for two cases with one input."""
    return msgspec.json.encode(case.input)


def generated(graded: Context, seed: int, count: int) -> list[Case]:
    """At most `count` different inputs, as numbered cases that expect nothing yet. Raises PacketError."""
    spec = _spec(graded.packet)
    outcome = _run_generator(own_context(graded, graded.packet.folder / GENERATOR), f"{seed % SEEDS} {count}")
    if outcome.cut:
        raise PacketError(f"The generator prints over {MAX_CASES_BYTES >> 20} MB. Ask it for fewer cases.")
    lines = filter(None, map(str.strip, re.split(r"\r\n?|\n", outcome.stdout.decode("utf-8-sig", "replace"))))
    found: dict[bytes, Case] = {}
    for number, line in enumerate(islice(lines, count), 1):
        case = _case(line, number, spec)
        found.setdefault(key_of(case), replace(case, id=str(len(found) + 1)))
    return list(found.values())


def _run_generator(context: Context, arguments: str) -> Outcome:
    def attempt(command: Command) -> Started[Outcome] | Failed:
        outcome = box.run(
            with_arguments(built(context, box, command.text), arguments),
            env={"npm_config_loglevel": "silent"},
            timeout=_spec(context.packet).seconds,
            keep=MAX_CASES_BYTES,
        )
        if outcome.ok and outcome.stdout.strip():
            return Started(outcome)
        box.reset()
        return Failed("prints nothing", outcome.log) if outcome.ok else Failed.of(outcome)

    report = unread_report()
    try:
        # With a name such as make_tests.py, it is not among the sources.
        found = list(commands.for_a_filter(context, has_arguments=True)) or [
            Command(text)
            for path in layout.code_files(context.project)
            for text in commands.running(context.code, path)
        ]
    except NeedsSetup as problem:
        raise PacketError(f"The generator does not work. {problem}") from problem
    with context.sandbox() as box:
        outcome = attempts.start(context, report, found, attempt, "No program was found in it.")
    if not outcome:
        raise PacketError(f"The generator does not work. {report.checks[-1].summary} {SHAPE}")
    return outcome


def _case(line: str, number: int, spec: OracleSpec) -> Case:
    where = f"Line {number} of the generator's output, `{shortened(line, 60)}`"
    try:
        made = msgspec.json.decode(line, type=Generated)
    except (msgspec.DecodeError, RecursionError) as error:
        raise PacketError(f"{where}, is no input: {shortened(str(error), 120)}. {SHAPE}") from error
    case = Case(number, made.input, "", made.tags)
    if problem := "it is nested too deeply." if is_too_deep([made.input], line) else misfit(case, spec):
        raise PacketError(f"{where}: {problem}")
    return case


def _spec(packet: Packet) -> OracleSpec:
    assert packet.spec.oracle
    return packet.spec.oracle
