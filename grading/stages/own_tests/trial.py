"""Runs the tests over an injected fault, and reports only what was proven.

Caught needs green tests without the fault, red tests with it, and a real change in behaviour. Missed needs
the same change, with green tests. Anything else is inconclusive.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from grading.code.source import Source
from grading.context import Context
from grading.launch.build import built
from grading.packet.service import Step
from grading.packet.tables import FaultId, OwnTestsSpec
from grading.report.own_tests import Fault, Finding, Result
from grading.stages.own_tests.faults import FaultKind, Mutation, amnesia, limit, refusal
from grading.stages.own_tests.suite import Suite, SuiteRun
from grading.stages.own_tests.weaknesses import acts_out_a_restart
from grading.stages.service.client import Reply
from grading.stages.service.server import Launch, NotUp, Server

SPARE_TRIES = 5  # past the limit, before a service counts as never refusing
MOST_PROBES, MOST_UNPROVEN_RUNS = 6, 2
# What a change that does not fit its place would cause, as against a fault that works.
BROKEN_CODE = re.compile(
    r"(?:Syntax|Indentation|Name|UnboundLocal|Reference)Error|syntax error|cannot find symbol"
    r"|\[build failed\]|could not compile|COMPILATION ERROR|Compilation failed|error TS\d"
)
ACTED_OUT = (
    "A test seems to act out a restart by clearing what the code holds in memory. That starts no new object "
    "or process, so this fault cannot judge it: read the test."
)


class Behaviour(NamedTuple):
    """What the service does with one key, seen over HTTP."""

    granted: int  # how many uses succeed before the first refusal
    counts_refusals: bool
    remembers: bool  # a used-up key is still refused after a restart


def _observe(
    context: Context, spec: OwnTestsSpec, command: str, changes: Mapping[str, bytes]
) -> Behaviour | None:
    """The service with `changes` laid over it. None if it does not start, breaks, or never refuses."""
    if not (context.packet.spec.service and spec.use and spec.read and spec.limit):
        return None
    with context.sandbox(files=changes) as box:
        server = Server(
            box, context.packet.spec.service, Launch(built(context, box, command), context.setup.port)
        )
        try:
            return _OneKey(server, spec.use, spec.read).observe(spec.limit + SPARE_TRIES)
        except NotUp:
            return None


class _OneKey:
    def __init__(self, server: Server, use: str, read: str) -> None:
        self._server = server
        self._scope = server.scope()
        self._use, self._read = use, read

    def observe(self, most: int) -> Behaviour | None:
        self._server.start()
        granted = next((tries for tries in range(most) if not self._is_granted()), None)
        if not granted:
            return None
        # Two reads come first, since in some services reading moves the count too.
        first, second = self._count(), self._count()
        if self._is_granted():
            return None
        counts_refusals = self._count() - second > second - first
        self._server.stop("SIGTERM")
        self._server.start()
        return Behaviour(granted, counts_refusals, remembers=not self._is_granted())

    def _is_granted(self) -> bool:
        return (self._send(self._use).status or 0) < 300

    def _count(self) -> int:
        return max(self._scope.numbers(self._send(self._read)), default=0)

    def _send(self, request: str) -> Reply:
        [reply] = self._server.send(self._scope.request(Step(send=request)))
        if reply.status is None or (reply.status >= 500 and request == self._use):
            raise NotUp("broke")
        return reply


class FaultResult(NamedTuple):
    finding: Finding
    summary: str
    mutation: Mutation | None = None
    proof: str | None = None
    run: SuiteRun | None = None

    def as_evidence(self, kind: FaultKind) -> Fault:
        place = (self.mutation.path, self.mutation.line, self.mutation.diff) if self.mutation else (None,) * 3
        return Fault(kind.id, kind.title, self.finding, self.summary, kind.check, *place, self.proof)


@dataclass(frozen=True)
class Injector:
    """Puts faults into the code, one at a time, and runs the tests over each."""

    suite: Suite
    plain: SuiteRun
    spec: OwnTestsSpec
    sources: list[Source]
    server: str | None
    normal: Behaviour | None

    def attempt(self, kind: FaultKind) -> FaultResult:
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
            return FaultResult(Finding.MISSED, f"{already}, and the tests are green.", run=self.plain)
        return attempts[0] if attempts else FaultResult(Finding.INCONCLUSIVE, kind.no_place)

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
        normal, seen = self.normal, _observe(self.suite.context, self.spec, self.server, mutation.files)
        if fault == "limit" and seen and seen.granted > normal.granted:
            return f"With the fault, the service granted a key {seen.granted} uses and not {normal.granted}."
        if fault == "refusal-counts" and seen == normal._replace(counts_refusals=True):
            return "With the fault, the service's count rose after a refusal."
        if fault == "amnesia" and seen == normal._replace(remembers=False):
            return "With the fault, the service accepted a used-up key after a restart."
        return None

    def _judge(self, kind: FaultKind, mutation: Mutation, proof: str | None) -> FaultResult:
        run = self.suite.run(mutation.files, mutation.mark)
        if run.missed_its_server:
            run = self.suite.run(mutation.files, mutation.mark)
        tried = FaultResult(Finding.INCONCLUSIVE, "", mutation, proof, run)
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


def injector_for(
    suite: Suite, plain: SuiteRun, spec: OwnTestsSpec, sources: list[Source], server: str | None
) -> Injector:
    """`plain` is the green run on the code as sent, and `server` the command that starts the service."""
    normal = _observe(suite.context, spec, server, {}) if server else None
    # A failed test often leaves its server open, and the run then never ends by itself.
    hurried = replace(suite, seconds=min(suite.seconds, 3 * plain.seconds + 5 + len(plain.results) / 5))
    return Injector(hurried, plain, spec, sources, server, normal)


def _already(fault: FaultId, normal: Behaviour) -> str | None:
    """Says so if the code as sent has this fault."""
    if fault == "refusal-counts" and normal.counts_refusals:
        return "The service already counts a refusal"
    if fault == "amnesia" and not normal.remembers:
        return "The service already forgets its counts at a restart"
    return None
