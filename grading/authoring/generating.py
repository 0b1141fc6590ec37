"""Gives an oracle packet a reference solution and a generator, and makes its sealed cases from them."""

from pathlib import Path

from msgspec.structs import replace

from grading.context import Context
from grading.errors import OutOfTime, PacketError, Refused
from grading.intake import unpack
from grading.packet import SPEC_FILE, Packet
from grading.packet.tables import GENERATOR, SEALED_CASES
from grading.stages.oracle.cases import MAX_CASES, MAX_COMMAND_LINE_CASES, Case, as_lines, cases_in
from grading.stages.oracle.compare import shown
from grading.stages.oracle.protocol import Failure
from grading.stages.oracle.reference import generated, is_refusal, key_of, reference_of

SOLUTION = "solution"  # the sample's name
SAMPLE = f'\n[[samples]]\nname = "{SOLUTION}"\ntitle = "Our solution"\nverdict = "pass"\n'
USUAL_COUNT, USUAL_COMMAND_LINE_COUNT = 500, 100


def add_programs(draft: Path, reference: Path, generator: Path | None) -> None:
    """Each is one file, a folder or an archive."""
    _copy(reference, draft / "samples" / SOLUTION, "The reference solution")
    if generator:
        _copy(generator, draft / GENERATOR, "The generator")
    text = (draft / SPEC_FILE).read_text(encoding="utf-8")
    text = text.replace("[oracle]\n", f'[oracle]\nreference = "{SOLUTION}"\n')
    (draft / SPEC_FILE).write_text(text + SAMPLE, encoding="utf-8")


def _copy(source: Path, into: Path, title: str) -> None:
    try:
        unpack(source, into)
    except Refused as refusal:
        raise PacketError(f"{title}, {source.name}: {refusal}") from refusal


def write_cases(packet: Packet, seed: int, count: int | None) -> None:
    _write(packet, _made(packet, seed, _checked(packet, count)))


def write_fresh_cases(packet: Packet, seed: int, count: int | None) -> None:
    """Replaces the sealed cases. The published ones stay, since the brief may quote them."""
    old = cases_in(packet.folder, packet.spec.oracle)
    published, leaked = (set(map(key_of, cases)) for cases in (old.published, old.sealed))
    made = _made(packet, seed, _checked(packet, len(old.sealed) if count is None else count))
    cases = [case for case in made if key_of(case) not in published]
    # Some may come again: a good generator always gives its edge cases.
    if (repeated := sum(key_of(case) in leaked for case in cases)) * 2 >= len(cases):
        raise PacketError(
            f"With the seed {seed}, {repeated:,} of {len(cases):,} inputs are sealed cases already. "
            "Give another seed, or check that the generator uses its first argument."
        )
    _write(packet, [replace(case, id=f"s{number}") for number, case in enumerate(cases, 1)])
    cases_in(packet.folder, packet.spec.oracle)  # refuses an id that a published case has


def _checked(packet: Packet, count: int | None) -> int:
    is_command_line = packet.spec.oracle and packet.spec.oracle.command_line
    if count is None:
        return USUAL_COMMAND_LINE_COUNT if is_command_line else USUAL_COUNT
    most = MAX_COMMAND_LINE_CASES if is_command_line else MAX_CASES
    if not 1 <= count <= most:
        raise PacketError(f"--count must be from 1 to {most:,}.")
    return count


def _made(packet: Packet, seed: int, count: int) -> list[Case]:
    context = Context(packet, packet.handout)
    try:
        cases = generated(context, seed, count)
        with reference_of(context) as reference:
            answers = reference.answers(cases)
    except OutOfTime as problem:
        raise PacketError(f"Making the cases takes too long. {problem} Ask for fewer.") from problem
    for case in cases:
        case.expected = answers[str(case.id)]
        if isinstance(case.expected, Failure):
            raise PacketError(
                f"The reference solution gives no answer to the input {shown(case.input, 200)}. "
                f"{case.expected.message.rstrip('.')}. Mend it, or the generator."
            )
    if len(refused := list(filter(is_refusal, cases))) * 2 > len(cases):
        raise PacketError(
            f"The reference solution refuses {len(refused):,} of {len(cases):,} inputs, such as "
            f"{shown(refused[0].input, 200)}. Check that the generator makes what it takes."
        )
    return cases


def _write(packet: Packet, cases: list[Case]) -> None:
    (packet.folder / SEALED_CASES).write_bytes(as_lines(cases))
