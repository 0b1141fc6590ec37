"""Searches for the fewest and most natural edits that make failing cases pass."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heappop, heappush
from itertools import count
from math import ceil

from grading.code.source import Source
from grading.diagnosis.case_sets import members
from grading.errors import OutOfTime
from grading.repair.edits import SmallEdit, small_edits
from grading.repair.ranking import suspicion
from grading.repair.sample import Sample, Seen, Tried
from grading.repair.sieve import Reach, Sieve, badness
from grading.repair.subject import Run
from grading.repair.versions import Version
from grading.report.checks import Location

MOST_EDITS, MOST_EDITS_ON_FEW_CASES, FEW_CASES = 3, 2, 50  # on few cases, many edits can fit by chance
LIKELY = 2  # edits up to this cost are tried first
MOST_LINES, MOST_TRIED_AT_ONCE, MOST_TRIED_ON_A_VERSION = 120, 1_500, 7_500
MOST_CONFIRMATIONS, MOST_COUNTEREXAMPLES = 10, 6
MOST_PARTIAL, FEW_FILES = 3, 5
STEPS_TO_WRITE_AN_EDIT = 200
MOST_LEFT = 0.75  # of the failures, after an edit that is followed up at once
ENOUGH_MENDED = 10  # cases, for a part of a repair that removes no whole cluster


@dataclass(order=True)
class Lead:
    """A version that is worth editing further. The lowest priority goes first."""

    priority: float
    serial: int
    version: Version = field(compare=False)
    is_likely: bool = field(compare=False)  # which of the two kinds of edit to try


class Search:
    def __init__(self, sample: Sample) -> None:
        self.sample, self.subject, self.trials = sample, sample.subject, sample.trials
        self.root = Version(sample.sources)
        self.runs: dict[Version, Run | None] = {self.root: sample.run}
        self.as_sent = sample.run
        self.single: list[Tried] = []  # the edits to the code as sent that did some good
        self.rivals: list[SmallEdit] = []  # others that did as well as the one that was chosen
        self.is_cut_short = False  # by the clock
        self._leads: list[Lead] = []
        self._harmless: list[tuple[float, int, Version]] = []
        self._sieves: list[Sieve] = []
        self._serial = count()
        self._behaviours: set[int] = set()
        self._edits: dict[Version, list[SmallEdit]] = {}

    @property
    def tried(self) -> int:
        return sum(sieve.tried for sieve in self._sieves)

    def best(self) -> Version | None:
        """A version that was run on every case, mends some and breaks none."""
        try:
            with self.subject.context.budget.portion(0.75):
                if whole := self._whole():
                    return whole
        except OutOfTime:
            self.is_cut_short = True
        with suppress(OutOfTime):
            for _, _, version in sorted(self._harmless, key=lambda each: each[:2])[:MOST_PARTIAL]:
                self.run(version)
        convincing = filter(self._is_convincing, self.runs)
        return min(convincing, key=self._worth, default=None)

    def run(self, version: Version) -> Run | None:
        """On every case, as in grading."""
        if version not in self.runs:
            self.trials.charge(self.subject.steps_to_run)
            self.runs[version] = self.subject.run(version.texts)
        return self.runs[version]

    def _whole(self) -> Version | None:
        self._leads = [Lead(-2, 0, self.root, True), Lead(-1, 0, self.root, False)]
        explored: set[tuple[Version, bool]] = set()
        while self._leads and self.trials.allowance > 0 and len(self.runs) <= MOST_CONFIRMATIONS:
            lead = heappop(self._leads)
            if (lead.version, lead.is_likely) not in explored and (whole := self._explore(lead)):
                return self._pared(whole)
            explored.add((lead.version, lead.is_likely))
        return None

    def _explore(self, lead: Lead) -> Version | None:
        """A version with one more edit that passes every case. Failing that, the best edits become leads."""
        version = lead.version
        if len(before := self._trace(version)) < len(self.sample.questions):
            return None
        edits = [each for each in self._edits_to(version) if (each.cost <= LIKELY) == lead.is_likely]
        sieve = Sieve(self.sample, version.sources, before)
        self._sieves.append(sieve)
        for start in range(0, min(len(edits), MOST_TRIED_ON_A_VERSION), MOST_TRIED_AT_ONCE):
            flawless = sieve.flawless(edits[start : start + MOST_TRIED_AT_ONCE])
            self.single += flawless if version is self.root else []
            if whole := self._confirmed(version, flawless):
                return whole
        if len(version.edits) + 1 == self._most_edits > MOST_EDITS_ON_FEW_CASES:
            return None  # nothing could follow, and so many edits are worth showing only if they do it all
        helpful = sieve.helpful()
        self.single += helpful if version is self.root else []
        for each in self._without_switches(version, helpful):
            self._follow(version.after(each.edit), each)
        return None

    def _trace(self, version: Version) -> list[Seen]:
        if version is self.root:
            return list(self.sample.as_sent)
        if len(version.trace) < len(self.sample.questions):
            version.trace = self.sample.trace(version.sources)
        return version.trace

    def _edits_to(self, version: Version) -> list[SmallEdit]:
        """On the lines that failing cases run: the most natural first, and then the most suspect."""
        if version not in self._edits:
            seen = self._trace(version)
            failing = [each for each in seen if each.result.wrong]
            scores = suspicion(failing, [each for each in seen if not each.result.wrong])
            likeliest = sorted(scores, key=lambda line: (-scores[line], line.path, line.line))[:MOST_LINES]
            edits = [each for source in version.sources for each in self._on(source, likeliest, Reach(seen))]
            self.trials.charge(STEPS_TO_WRITE_AN_EDIT * len(edits))

            def score(edit: SmallEdit) -> float:
                own, statement = (scores.get(Location(edit.path, at), 0) for at in (edit.line, edit.anchor))
                return own or statement

            self._edits[version] = sorted(edits, key=lambda edit: (edit.cost, -score(edit)))
        return self._edits[version]

    def _on(self, source: Source, likeliest: list[Location], reach: Reach) -> list[SmallEdit]:
        lines = {place.line for place in likeliest if place.path == source.path}
        # A file of constants runs no line for a case, so in a small project every file is edited.
        if not lines and len(self.root.sources) > FEW_FILES:
            return []

        def wanted(line: int, anchor: int) -> bool:
            self.subject.context.budget.checkpoint()
            is_near = line in lines or anchor in lines or not anchor
            return is_near and bool(reach.of(source.path, line, anchor)[0])

        subject = self.subject
        return small_edits(source, wanted=wanted, reference=subject.reference, words=subject.words)

    def _without_switches(self, version: Version, tried: list[Tried]) -> list[Tried]:
        """Drops each edit that does no better on any question than switching its code off would."""
        owners = {(one.edit.path, switch): one.edit for one in tried for switch in one.edit.switches}
        switches = [Tried(edit._replace(splices=(switch,)), {}) for (_, switch), edit in owners.items()]
        asked = [range(len(tried[0].results)) for _ in switches]
        off = dict(zip(owners, self.sample.ask(version.sources, switches, asked), strict=False))

        def does_more(one: Tried) -> bool:
            others = (off.get((one.edit.path, switch)) for switch in one.edit.switches)
            return all(
                other and any(other.results[at].wrong - own.wrong for at, own in one.results.items())
                for other in others
            )

        return list(filter(does_more, tried))

    def _follow(self, version: Version, tried: Tried) -> None:
        if tried.answers in self._behaviours:
            return
        self._behaviours.add(tried.answers)
        as_sent = [each.result for each in self.sample.as_sent]
        broken = sum(not result.wrong <= as_sent[at].wrong for at, result in tried.results.items())
        left = sum(map(badness, tried.results.values())) / sum(map(badness, as_sent[: len(tried.results)]))
        priority = left + 0.05 * broken + 0.04 * version.cost
        if not broken and left < MOST_LEFT and len(version.edits) == 1 and not self._harmless:
            # It looks like one of two slips, and two likely edits are likelier than one unlikely one.
            heappush(self._leads, Lead(-1.5, 0, version, True))
        if not broken and left < 1:
            self._harmless.append((priority + 0.1 * len(version.edits), next(self._serial), version))
        self._lead_to(version, priority)

    def _lead_to(self, version: Version, priority: float) -> None:
        if len(version.edits) < self._most_edits:
            heappush(self._leads, Lead(priority, next(self._serial), version, True))
            heappush(self._leads, Lead(priority + 0.3, next(self._serial), version, False))

    def _confirmed(self, base: Version, flawless: list[Tried]) -> Version | None:
        """The first that passes every case. Cases that one fails join the sample, and thin out the rest."""
        flawless = self._without_switches(base, self._caught_up(base, flawless))
        while flawless and len(self.runs) <= MOST_CONFIRMATIONS:
            first, *flawless = flawless
            if not (run := self.run(version := base.after(first.edit))):
                continue
            if not run.wrong:
                self.rivals = [each.edit for each in flawless] if base is self.root else []
                return version
            broken = run.wrong & ~self.as_sent.wrong
            wrong = list(members(broken or run.wrong))
            if self.sample.add(wrong[:: ceil(len(wrong) / MOST_COUNTEREXAMPLES)]):
                self._lead_to(version, 0.04 * version.cost + (0.5 if broken else 0.1))
                flawless = self._caught_up(base, flawless)
        return None

    def _caught_up(self, base: Version, flawless: list[Tried]) -> list[Tried]:
        """Those that also pass the questions that have joined the sample since they were tried."""
        if not flawless or len(flawless[0].results) == len(self.sample.questions):
            return flawless
        asked = [range(len(each.results), len(self.sample.questions)) for each in flawless]
        return [each for each in self.sample.ask(base.sources, flawless, asked) if each.is_flawless]

    def _pared(self, version: Version) -> Version:
        """Without an early edit that a later one made needless, or with a likelier one in its place.

        While two slips hide each other, the likeliest edit for either may show no gain.
        """
        with suppress(OutOfTime):
            for number, edit in enumerate(version.edits[:-1]):
                if not (smaller := version.without(number)):
                    continue
                is_hopeful = not any(each.result.wrong for each in self._trace(smaller))
                if is_hopeful and (run := self.run(smaller)) and not run.wrong:
                    return self._pared(smaller)
                likelier = [
                    each for each in self._edits_to(smaller) if each.cost < min(edit.cost, LIKELY + 1)
                ]
                sieve = Sieve(self.sample, smaller.sources, self._trace(smaller))
                if better := self._confirmed(smaller, sieve.flawless(likelier[:MOST_TRIED_AT_ONCE])):
                    return self._pared(better)
        return version

    def _is_convincing(self, version: Version) -> bool:
        """A part of a repair proves little unless it removes much, and passing cases run what it changed."""
        run, before = self.runs[version], self.as_sent.wrong
        if not run or run.wrong & ~before or not (mended := before & ~run.wrong & ~self.subject.fresh):
            return False
        removes_a_cluster = any(
            len(each) > 1 and all(mended >> at & 1 for at in each) for each in self.subject.clusters
        )
        reach = Reach(self.sample.as_sent)
        first = version.edits[0]
        could_break = reach.of(first.path, first.line, first.anchor)[1] or not run.wrong & ~self.subject.fresh
        return bool(could_break) and (removes_a_cluster or mended.bit_count() >= ENOUGH_MENDED)

    def _worth(self, version: Version) -> tuple[int, int]:
        run = self.runs[version]
        return run.wrong.bit_count() if run else 0, version.cost

    @cached_property
    def _most_edits(self) -> int:
        cases = (self.subject.counted | self.subject.fresh).bit_count()
        return MOST_EDITS if cases >= FEW_CASES else MOST_EDITS_ON_FEW_CASES
