"""What `verify` proves of a hidden-tests packet. Its solution is graded as one of the samples."""

from collections.abc import Iterator

from grading.context import Context
from grading.errors import PacketError
from grading.packet import Packet
from grading.packet.tables import HIDDEN_TESTS
from grading.report import Verdict
from grading.report.checks import Check, Status
from grading.stages.hidden_tests.running import runner_for, workspace_of
from grading.stages.hidden_tests.stage import listed_tests
from grading.stages.hidden_tests.workspace import Exercise, is_same
from grading.text import counted, listed


def prove(packet: Packet) -> Iterator[Check]:
    exercise, ids = Exercise.of(packet), listed_tests(packet)
    if not exercise.hidden:
        raise PacketError(f"{HIDDEN_TESTS} is missing or empty. Put the hidden files in it, at their paths.")
    name = exercise.spec.solution
    if not any(sample.name == name and sample.verdict is Verdict.PASS for sample in packet.spec.samples):
        raise PacketError(f'The solution is not proven. List the sample {name}, with verdict = "pass".')
    with runner_for(
        Context(packet, packet.handout), exercise, workspace_of(packet.handout, exercise)
    ) as runner:
        run = runner.run(exercise.spec.command)
    passed = sum(map(run.passes, ids))
    summary = f"The starter passes {passed:,} of {counted(len(ids), 'hidden test')}."
    if passed == len(ids):
        yield Check("starter-fails", Status.FAIL, f"{summary} Add a test that only finished work passes.")
        return
    if passed / len(ids) >= exercise.spec.partial_share:
        summary += " That is enough for `partial`, so you may want to raise partial_share."
    given = [path for path, data in exercise.hidden.items() if is_same(data, exercise.starter.get(path, b""))]
    if shown := [str(path) for path in given if exercise.hidden[path].strip()]:
        summary += f" Candidates can read {listed(shown[:3])}, since the starter has the same."
    yield Check("starter-fails", Status.PASS, summary)
