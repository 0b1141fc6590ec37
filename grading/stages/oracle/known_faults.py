"""Names a cluster after the packet's wrong sample that fails the same cases in the same way."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from grading import cache
from grading.context import Context
from grading.packet import Packet
from grading.packet.spec import Sample
from grading.report import unread_report
from grading.stages.oracle.cases import Case
from grading.stages.oracle.compare import same, shown
from grading.stages.oracle.interfaces import find_program, sandbox_for
from grading.stages.oracle.protocol import Failure, Trouble
from grading.stages.oracle.reference import own_context
from grading.stages.oracle.symptoms import Mismatch, symptom

DISTINCTIVE = 3  # this many different wrong values, all alike, are no coincidence


@dataclass(frozen=True)
class KnownFault:
    sample: Sample
    mismatches: list[Mismatch]  # the submission's
    sample_failed: int


class Mistakes(msgspec.Struct):
    """What a sample gave in place of each right answer, by the index of the case."""

    answers: dict[int, Any] = {}
    failures: dict[int, Failure] = {}


def fault_samples(packet: Packet) -> list[Sample]:
    """The samples that have exactly one cause, and so show what it does."""
    return [sample for sample in packet.spec.samples if len(sample.causes) == 1]


def mistakes_of_samples(graded: Context, cases: list[Case]) -> Iterator[tuple[Sample, list[Mismatch]]]:
    """Each fault sample, with its mismatches on all the packet's cases. A machine runs each sample once."""
    packet, spec = graded.packet, graded.packet.spec.oracle
    assert spec
    samples = [sample for sample in fault_samples(packet) if packet.sample_folder(sample.name).is_dir()]
    digest = cache.digest(packet.folder) if samples else ""
    for sample in samples:
        if not (kept := cache.recall(key := f"mistakes of {sample.name} in {digest}")):
            context = own_context(graded, packet.sample_folder(sample.name))
            if not (made := _run(context, cases, spec.tolerance)):
                continue
            cache.remember(key, kept := msgspec.json.encode(made))
        mistakes = msgspec.json.decode(kept, type=Mistakes)
        yield (
            sample,
            [
                Mismatch(index, cases[index], answer, symptom(cases[index].expected, answer, spec.tolerance))
                for index, answer in sorted((mistakes.answers | mistakes.failures).items())
            ],
        )


def _run(context: Context, cases: list[Case], tolerance: float) -> Mistakes | None:
    """None if it is not asked every case. `verify` reports a sample that does not start."""
    with sandbox_for(context) as box:
        if not (found := find_program(context, box, cases, unread_report())):
            return None
        program, start = found
        answers = program.answer(cases, start).answers
    mistakes = Mistakes()
    for index, case in enumerate(cases):
        if isinstance(answer := answers[str(case.id)], Failure):
            mistakes.failures[index] = answer
        elif not same(case.expected, answer, tolerance):
            mistakes.answers[index] = answer
    return None if any(each.trouble is Trouble.UNREACHED for each in mistakes.failures.values()) else mistakes


def known_faults(theirs: list[Mismatch], samples: list[tuple[Sample, list[Mismatch]]]) -> list[KnownFault]:
    """The samples' faults that the submission has. Each mismatch goes to one of them at most."""
    by_index = {mismatch.index: mismatch for mismatch in theirs}
    proven = sorted(_reproduced(by_index, samples), key=lambda fault: len(fault.mismatches), reverse=True)
    explained = {mismatch.index for fault in proven for mismatch in fault.mismatches}
    # A program that is wrong all over, such as one that always says false, covers any sample by accident.
    mostly_explained = len(explained) * 2 >= len(theirs)
    named: dict[str, KnownFault] = {}
    for fault in proven:
        unclaimed = [mismatch for mismatch in fault.mismatches if mismatch.index in by_index]
        cause = fault.sample.causes[0]
        if unclaimed and cause not in named and (mostly_explained or _values(unclaimed) >= DISTINCTIVE):
            named[cause] = KnownFault(
                fault.sample, [by_index.pop(one.index) for one in unclaimed], fault.sample_failed
            )
    return list(named.values())


def _reproduced(
    theirs: dict[int, Mismatch], samples: list[tuple[Sample, list[Mismatch]]]
) -> Iterator[KnownFault]:
    """The submission must fail wherever the sample does, and alike, except where two samples' faults meet."""
    covered = [
        (sample, wrong) for sample, wrong in samples if wrong and all(one.index in theirs for one in wrong)
    ]
    for sample, wrong in covered:
        meeting = {one.index for other, others in covered if other is not sample for one in others}
        alike = {one.index for one in wrong if _alike(one, theirs[one.index])}
        unlike = {one.index for one in wrong} - alike
        if not unlike or (unlike <= meeting and alike - meeting):
            yield KnownFault(sample, [theirs[index] for index in sorted(alike)], len(wrong))


def _alike(one: Mismatch, other: Mismatch) -> bool:
    if isinstance(one.answer, Failure) or isinstance(other.answer, Failure):
        return one.symptom == other.symptom
    return same(one.answer, other.answer, 1e-9)


def _values(mismatches: list[Mismatch]) -> int:
    return len({shown(one.answer, 200) for one in mismatches if not one.trouble})
