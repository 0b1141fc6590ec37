"""Watches over HTTP what the service does with one key, to prove that a fault changed it."""

from collections.abc import Mapping
from typing import NamedTuple

from grading.job import Job
from grading.launch.build import built
from grading.own_tests.spec import OwnTestsSpec
from grading.service.client import Reply
from grading.service.server import Launch, NotUp, Server
from grading.service.spec import Step

SPARE_TRIES = 5


class Behaviour(NamedTuple):
    granted: int  # how many uses succeed before the first refusal
    counts_refusals: bool
    remembers: bool  # a used-up key is still refused after a restart


def observe(job: Job, spec: OwnTestsSpec, command: str, changes: Mapping[str, bytes]) -> Behaviour | None:
    """None if the service does not start, breaks, or never refuses."""
    if not (job.packet.spec.service and spec.use and spec.read and spec.limit):
        return None
    with job.sandbox(files=changes) as box:
        server = Server(box, job.packet.spec.service, Launch(built(job, box, command), job.setup.port))
        try:
            return _Key(server, spec.use, spec.read).observe(spec.limit + SPARE_TRIES)
        except NotUp:
            return None


class _Key:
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
