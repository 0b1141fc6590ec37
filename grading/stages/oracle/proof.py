"""What `verify` proves of an oracle packet, beyond its samples."""

from collections.abc import Iterator

import msgspec

from grading.packet import Packet
from grading.report.checks import Check, Status
from grading.stages.oracle.cases import Case, cases_in
from grading.stages.oracle.compare import same, shown
from grading.stages.oracle.known_faults import fault_samples
from grading.text import counted, suggestion


def prove(packet: Packet) -> list[Check]:
    assert packet.spec.oracle
    cases = cases_in(packet.folder, packet.spec.oracle)
    loaded = f"{counted(len(cases.published), 'published case')} and {len(cases.sealed):,} sealed."
    problems = [*_contradictions(cases.published + cases.sealed, packet.spec.oracle.tolerance)][:5]
    if problems:
        return [Check("cases-agree", Status.FAIL, " ".join(problems))]
    agree = Check("cases-agree", Status.PASS, f"{loaded} No two expect different answers to one input.")
    return [agree, *_causes_without_a_sample(packet)]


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
