"""What `verify` proves of an oracle packet, beyond its samples."""

from collections.abc import Iterator

import msgspec

from grading.context import Context
from grading.errors import OutOfTime, PacketError
from grading.packet import Packet
from grading.report import Verdict
from grading.report.checks import Check, Status
from grading.stages.oracle.cases import Case, cases_in
from grading.stages.oracle.compare import same, shown
from grading.stages.oracle.known_faults import fault_samples
from grading.stages.oracle.protocol import Failure
from grading.stages.oracle.reference import generated, has_generator, reference_of
from grading.text import counted, suggestion

TRIED_INPUTS = 50


def prove(packet: Packet) -> list[Check]:
    assert packet.spec.oracle
    cases = cases_in(packet.folder, packet.spec.oracle)
    loaded = f"{counted(len(cases.published), 'published case')} and {len(cases.sealed):,} sealed."
    problems = [*_contradictions(cases.published + cases.sealed, packet.spec.oracle.tolerance)][:5]
    if problems:
        return [Check("cases-agree", Status.FAIL, " ".join(problems))]
    agree = Check("cases-agree", Status.PASS, f"{loaded} No two expect different answers to one input.")
    return [agree, *_causes_without_a_sample(packet), *_reference(packet)]


def _reference(packet: Packet) -> Iterator[Check]:
    """The reference solution is graded as one of the samples."""
    assert packet.spec.oracle
    if not (name := packet.spec.oracle.reference):
        return
    passing = [sample.name for sample in packet.spec.samples if sample.verdict is Verdict.PASS]
    if name not in passing:
        fix = suggestion(name, passing) or f' List the sample {name}, with verdict = "pass".'
        yield Check("reference", Status.FAIL, f"packet.toml, oracle.reference: it is not proven.{fix}")
    elif has_generator(packet):
        yield _generator(Context(packet, packet.handout))


def _generator(context: Context) -> Check:
    try:
        first, again, other = (generated(context, seed, TRIED_INPUTS) for seed in (1, 1, 2))
        with reference_of(context) as reference:
            answers = reference.answers(other)
    except (PacketError, OutOfTime) as problem:
        return Check("generator", Status.FAIL, str(problem))
    if first != again:
        summary = "The generator gives other inputs for the same seed. Take all its chance from that seed."
        return Check("generator", Status.FAIL, summary)
    for case in other:
        if isinstance(answer := answers[str(case.id)], Failure):
            summary = f"The reference solution gives no answer to the input `{shown(case.input, 200)}`."
            return Check("generator", Status.FAIL, f"{summary} {answer.message.rstrip('.')}.")
    if first == other:
        summary = f"The generator gives the same {counted(len(first), 'input')} for two seeds."
        return Check("generator", Status.INCONCLUSIVE, f"{summary} It may ignore its seed.", advisory=True)
    summary = "The generator's inputs follow from its seed, and the reference solution answers them."
    return Check("generator", Status.PASS, summary)


def _contradictions(cases: list[Case], tolerance: float) -> Iterator[str]:
    first_with: dict[bytes, Case] = {}
    for case in cases:
        # Key order is part of the input: a program can see it.
        first = first_with.setdefault(msgspec.json.encode(case.input), case)
        if first is not case and not same(first.expected, case.expected, tolerance):
            yield (
                f"The cases {shown(first.id)} and {shown(case.id)} have the same input and expect different "
                "answers, so no fair program can pass. Correct one."
            )


def _causes_without_a_sample(packet: Packet) -> Iterator[Check]:
    assert packet.spec.oracle
    shown_by_one = {sample.causes[0] for sample in fault_samples(packet)}
    for cause in sorted(packet.spec.oracle.causes.keys() - shown_by_one):
        fix = suggestion(cause, shown_by_one) or f' Give a wrong sample causes = ["{cause}"].'
        yield Check(
            f"cause-{cause}",
            Status.FAIL,
            f"packet.toml, oracle.causes.{cause}: no sample has it as its only cause.{fix}",
        )
