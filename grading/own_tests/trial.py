"""Tries one fault, and says no more than was proven.

Caught needs green tests without the fault, red tests with it, and a real change in behaviour. Missed needs
the same change, with green tests. Anything else is inconclusive.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from grading.own_tests.behaviour import Behaviour, observe
from grading.own_tests.evidence import Fault, Finding, Result
from grading.own_tests.faults import amnesia, limit, refusal
from grading.own_tests.faults.mutation import Mutation
from grading.own_tests.kinds import Kind
from grading.own_tests.source import Source
from grading.own_tests.spec import FaultId, OwnTestsSpec
from grading.own_tests.suite import Suite, SuiteRun
from grading.own_tests.weaknesses import acts_out_a_restart

MOST_PROBES, MOST_UNPROVEN_RUNS = 6, 2
# What a change that does not fit its place would cause, as against a fault that works.
BROKEN_CODE = re.compile(
    r"(?:Syntax|Indentation|Name|UnboundLocal|Reference)Error|syntax error|cannot find symbol"
)
ACTED_OUT = (
    "A test seems to act out a restart by clearing what the code holds in memory. That starts no new object "
    "or process, so this fault cannot judge it: read the test."
)


class Tried(NamedTuple):
    finding: Finding
    summary: str
    mutation: Mutation | None = None
    proof: str | None = None
    run: SuiteRun | None = None

    def as_evidence(self, kind: Kind) -> Fault:
        place = (self.mutation.path, self.mutation.line, self.mutation.diff) if self.mutation else (None,) * 3
        return Fault(kind.id, kind.title, self.finding, self.summary, kind.check, *place, self.proof)


@dataclass(frozen=True)
class Trials:
    """What every fault is tried against."""

    suite: Suite
    plain: SuiteRun
    spec: OwnTestsSpec
    sources: list[Source]
    server: str | None
    normal: Behaviour | None

    def attempt(self, kind: Kind) -> Tried:
        candidates = list(islice(self._mutations(kind.id), MOST_PROBES))
        already = self.normal and _already(kind.id, self.normal)
        for mutation in [] if already else candidates:
            if proof := self._proof(kind.id, mutation):
                return self._judge(kind, mutation, proof)
        # A server that has been seen not to change rules a mutation out, unless it could not have changed.
        unproven = [
            mutation
            for mutation in candidates
            if mutation.likely and (not self.normal or kind.id == "amnesia")
        ]
        attempts = []
        for mutation in unproven[:MOST_UNPROVEN_RUNS]:
            attempts.append(self._judge(kind, mutation, proof=None))
            if attempts[-1].finding is Finding.CAUGHT:
                return attempts[-1]
        if already and all(tried.run and tried.run.green for tried in attempts):
            # The code as sent has the fault, so the plain run is the run under it.
            return Tried(Finding.MISSED, f"{already}, and the tests are green.", run=self.plain)
        return attempts[0] if attempts else Tried(Finding.INCONCLUSIVE, kind.no_place)

    def _mutations(self, fault: FaultId) -> Iterator[Mutation]:
        number = self.normal.granted if self.normal else self.spec.limit or 0
        finders: dict[FaultId, Callable[[], Iterator[Mutation]]] = {
            "limit": lambda: limit.mutations(self.sources, number),
            "refusal-counts": lambda: refusal.mutations(self.sources, number),
            "amnesia": lambda: amnesia.mutations([source for source in self.sources if source.language]),
        }
        return finders[fault]()

    def _proof(self, fault: FaultId, mutation: Mutation) -> str | None:
        """How the service changed, if it did so in the intended way and no other."""
        if not (self.server and self.normal):
            return None
        normal, seen = self.normal, observe(self.suite.job, self.spec, self.server, mutation.files)
        if fault == "limit" and seen and seen.granted > normal.granted:
            return f"With the fault, the service granted a key {seen.granted} uses and not {normal.granted}."
        if fault == "refusal-counts" and seen == normal._replace(counts_refusals=True):
            return "With the fault, the service's count rose after a refusal."
        if fault == "amnesia" and seen == normal._replace(remembers=False):
            return "With the fault, the service accepted a used-up key after a restart."
        return None

    def _judge(self, kind: Kind, mutation: Mutation, proof: str | None) -> Tried:
        run = self.suite.run(mutation.files, mutation.mark)
        if run.missed_its_server:
            run = self.suite.run(mutation.files, mutation.mark)
        tried = Tried(Finding.INCONCLUSIVE, "", mutation, proof, run)
        if run.green and proof and kind.id == "amnesia" and any(map(acts_out_a_restart, self.suite.files)):
            return tried._replace(summary=ACTED_OUT)
        if run.green and proof:
            return tried._replace(
                finding=Finding.MISSED, summary=f"The tests stayed green when {kind.change}."
            )
        if doubt := self._doubt(run, mutation, proven=bool(proof)):
            return tried._replace(summary=f"When {kind.change}, {doubt}.")
        red = len(run.having(Result.FAILED))
        who = f"{red} of {len(run.results)} tests" if red and len(run.results) > 1 else "The tests"
        return tried._replace(finding=Finding.CAUGHT, summary=f"{who} went red when {kind.change}.")

    def _doubt(self, run: SuiteRun, mutation: Mutation, *, proven: bool) -> str | None:
        if run.green:
            return "the tests stayed green, but no running service showed that the change had any effect"
        if not run.red:
            return f"the test run {run.outcome.ending} with no test failed"
        broke_the_code = not proven and not mutation.disarmed and BROKEN_CODE.search(run.outcome.log)
        if broke_the_code or run.missed_its_server or not run.mark_left:
            return "the tests went red, but not because of the fault"
        if mutation.disarmed and not self.suite.run(mutation.files | mutation.disarmed).green:
            return "the tests went red, but they also did with the fault switched off"
        return None


def trials_for(
    suite: Suite, plain: SuiteRun, spec: OwnTestsSpec, sources: list[Source], server: str | None
) -> Trials:
    normal = observe(suite.job, spec, server, {}) if server else None
    # A failed test often leaves its server open, and the run then never ends by itself.
    impatient = replace(suite, seconds=min(suite.seconds, 3 * plain.seconds + 5 + len(plain.results) / 5))
    return Trials(impatient, plain, spec, sources, server, normal)


def _already(fault: FaultId, normal: Behaviour) -> str | None:
    if fault == "refusal-counts" and normal.counts_refusals:
        return "The service already counts a refusal"
    if fault == "amnesia" and not normal.remembers:
        return "The service already forgets its counts at a restart"
    return None
