"""Plants small bugs in a packet's own solution, to see which of them its cases or hidden tests would miss.

It only advises: an edit that nothing notices may leave the solution as right as it was.
"""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from grading.code import layout
from grading.code.source import Source
from grading.context import Context
from grading.diagnosis.case_sets import members, set_of
from grading.errors import OutOfTime
from grading.packet import Packet
from grading.repair.edits import SmallEdit, small_edits
from grading.repair.sample import Sample, Tried, by_turns, sample_of
from grading.repair.sieve import Reach
from grading.report import unread_report
from grading.report.checks import Check, Location, Status
from grading.report.repair import Witness
from grading.sandbox.budget import Budget
from grading.stages import subject_of
from grading.stages.oracle.compare import shown
from grading.stages.oracle.reference import reference_folder
from grading.text import counted

SECONDS, STEPS = 60, 15_000_000  # the steps end it first, and alike on every machine
MOST_PLANTED, MOST_RUNS, MOST_TOLD = 200, 6, 3
FIRST_QUESTIONS = 3  # which catch most
# The highest cost for each kind of edit. Other kinds are nearly always harmless, or always caught.
KINDS = {"comparison": 2, "operator": 2, "slice": 2, "constant": 1}


class Missed(NamedTuple):
    """An edit with which every case passed, run as in grading."""

    edit: SmallEdit
    is_bug: bool  # it fails a fresh input, or a test that does not count
    witness: Witness | None  # that input


def planted_bugs(packet: Packet) -> list[Check]:
    """For a packet that holds. Empty if it has no solution, or that is in a language which is not edited."""
    if not (folder := _solution(packet)):
        return []
    context = Context(packet, folder)
    context.budget = Budget(SECONDS)
    try:
        with sample_of(subject_of(context, unread_report())) as sample:
            if sample and sample.questions and not sample.wrong:
                return list(Planting(sample, _mutants(packet, sample.sources)).checks())
    except OutOfTime:
        return [_unfinished(f"that takes over {SECONDS} seconds")]
    except Exception:  # advice must not cost a packet its verification
        logging.getLogger(__name__).exception("Planting bugs failed")
        return [_unfinished("flagpanel hit a fault of its own. Its log has the details")]
    return []


def _unfinished(reason: str) -> Check:
    summary = f"No bugs were planted in the solution, as {reason}."
    return Check("planted-bugs", Status.INCONCLUSIVE, summary, advisory=True)


def _solution(packet: Packet) -> Path | None:
    if packet.spec.hidden_tests:
        return packet.sample_folder(packet.spec.hidden_tests.solution)
    return reference_folder(packet) if packet.spec.oracle else None


def _mutants(packet: Packet, sources: list[Source]) -> list[SmallEdit]:
    """Spread over the lines that a candidate would have to write, the likeliest slip of each line first."""
    by_line: dict[Location, list[SmallEdit]] = {}
    for source in sources:
        starter = packet.handout / source.path
        given = set(layout.read(starter).split("\n")) if starter.is_file() else set()
        own = {number for number, line in enumerate(source.text.split("\n"), 1) if line not in given}
        for edit in small_edits(source):
            if edit.line in own and edit.cost <= KINDS.get(edit.kind, 0):
                by_line.setdefault(Location(edit.path, edit.line), []).append(edit)
    lines = Random(0).sample(list(by_line.values()), len(by_line))
    return list(by_turns(lines))[:MOST_PLANTED]


class Planting:
    """Quick trials on a few cases catch most edits. Some of the rest are then run on every case."""

    def __init__(self, sample: Sample, edits: list[SmallEdit]) -> None:
        self._sample, self._subject = sample, sample.subject
        sample.trials.allowance = STEPS
        self._caught = 0
        self._left = [Tried(edit, {}) for edit in edits]

    def checks(self) -> Iterator[Check]:
        reach = Reach(self._sample.as_sent)
        self._sift([reach.next_for(each, 0, FIRST_QUESTIONS) or [0] for each in self._left])
        self._sift([reach.next_for(each, 0, len(self._sample.questions)) for each in self._left])
        planted, missed = self._caught + len(self._left), self._missed()
        if not planted:
            return
        noun = "hidden tests" if self._subject.unit == "test" else "cases"
        summary = f"Of {counted(planted, 'small edit')} to the solution, the {noun} catch"
        summary += " every one." if self._caught == planted else f" at least {self._caught:,}."
        # What a generator's inputs cannot tell from the solution is very likely no bug.
        told = [each for each in missed if each.is_bug or not self._subject.fresh]
        if missed and not told:
            summary += " Those of the rest that were run in full got every fresh input right too."
        yield Check("planted-bugs", Status.PASS, summary, advisory=True)
        for number, each in enumerate(told, 1):
            yield Check(f"missed-bug-{number}", Status.INCONCLUSIVE, _told(each, noun), advisory=True)

    def _sift(self, asked: Sequence[Sequence[int]]) -> None:
        tried = self._sample.ask(self._sample.sources, self._left, asked)
        self._left = [each for each in tried if not self._wrong(each) & self._subject.counted]
        self._caught += len(tried) - len(self._left)

    def _wrong(self, tried: Tried) -> int:
        return set_of([case for result in tried.results.values() for case in result.wrong])

    def _missed(self) -> list[Missed]:
        missed: list[Missed] = []
        for _ in range(MOST_RUNS):
            lines = {(each.edit.path, each.edit.line) for each in missed}
            others = [each for each in self._left if (each.edit.path, each.edit.line) not in lines]
            if not others or len(missed) == MOST_TOLD:
                break
            self._left.remove(tried := min(others, key=lambda each: (not self._wrong(each), each.edit.cost)))
            try:
                missed += self._run(tried.edit)
            except OutOfTime:
                break
        return missed

    def _run(self, edit: SmallEdit) -> list[Missed]:
        source = next(each for each in self._sample.sources if each.path == edit.path)
        run = self._subject.run({edit.path: source.edited(edit.splices)})
        if run and not run.wrong & self._subject.counted:
            fresh = map(run.witness, members(run.wrong & self._subject.fresh))
            return [Missed(edit, bool(run.wrong), next(fresh, None))]
        self._caught += 1
        known = len(self._sample.questions)
        # A rare case that catches one edit often catches those near it.
        if run and self._sample.add(list(members(run.wrong & self._subject.counted))[:FIRST_QUESTIONS]):
            self._sift([range(known, len(self._sample.questions))] * len(self._left))
        return []


def _told(missed: Missed, noun: str) -> str:
    edit, is_bug, witness = missed
    passes = f"With {edit.told} at `{edit.path}:{edit.line}`, the solution still passes all the {noun}"
    if not is_bug:
        return f"{passes}. If that is a bug, add one that shows it."
    if not witness:
        return f"{passes}. Only a test that does not count notices it. Add a hidden one like that."
    return f"{passes}, though it is wrong on the input `{shown(witness.input, 300)}`. Add that as a case."
