"""A submission's server in its sandbox: starting it, finding its port, and keeping it answerable."""

import time
from contextlib import suppress
from typing import NamedTuple

from grading.packet.service import ServiceSpec, StopSignal
from grading.report.service import Restart
from grading.sandbox.box import CHECKPOINT_SECONDS, Sandbox
from grading.sandbox.outcome import Ending
from grading.stages.service.client import Client, Reply, Request
from grading.stages.service.labels import Keys, steady
from grading.stages.service.steps import Defaults, Scope

OFFERED_PORT = 8417  # nobody's default, so a server that opens it has read PORT
OTHER_PORT_SECONDS = 4  # how long to wait for a better port than one whose answer looks wrong
SETTLE_SECONDS = 0.02  # lets a write that is under way finish, so that no result is a matter of luck
MOST_HANGS = 8
WARMING_UP = 503


class NotUp(Exception):
    """Completes the sentence "It ..."."""

    def __init__(self, reason: str, *, slow: bool = False) -> None:
        super().__init__(reason)
        self.slow = slow


class Launch(NamedTuple):
    command: str
    port: int | None = None  # where staff have given one
    probed: bool = True  # false for a server that the probe itself hangs or crashes


class Server:
    def __init__(self, box: Sandbox, spec: ServiceSpec, launch: Launch) -> None:
        self.box = box
        self.spec = spec
        self.launch = launch
        self.keys = Keys()
        self.port = 0
        self.hangs = 0
        self.revivals = 0
        self.outlasted_sigterm = False
        self._client = Client(box, spec.reply_seconds)
        self._stuck = False

    @property
    def given_up(self) -> bool:
        return self.hangs >= MOST_HANGS

    def scope(self) -> Scope:
        spec = self.spec
        return Scope(self.keys, spec.number_names, Defaults(spec.headers, spec.captures, spec.cookies))

    def wait(self, seconds: float) -> None:
        """On the sandbox's clock, so that a busy machine leaves the service as long to work."""
        deadline = self.box.elapsed() + seconds
        while (left := deadline - self.box.elapsed()) > 0:
            time.sleep(min(left, CHECKPOINT_SECONDS))

    def log(self) -> str:
        return steady(self.keys.labelled(self.box.log()))

    def start(self) -> None:
        environment = {"PORT": str(self.launch.port or OFFERED_PORT), "PYTHONUNBUFFERED": "1"}
        self.box.start(self.launch.command, env=environment)
        self._stuck = True
        self.port = self._await_port()
        self._stuck = False

    def start_afresh(self) -> None:
        self.box.reset()
        self.start()

    def stop(self, signal: StopSignal) -> Restart:
        """Ends the whole tree. The sandbox returns only once it has seen every process go."""
        self._stays_up(SETTLE_SECONDS)
        ended, pid = [process.pid for process in self.box.processes()], self.pid()
        outcome = self.box.stop(self.spec.stop_seconds) if signal == "SIGTERM" else self.box.kill()
        forced = signal == "SIGTERM" and outcome.ended_by is Ending.KILLED
        self.outlasted_sigterm |= forced
        return Restart(signal, sorted(ended), pid, None, forced)

    def pid(self) -> int | None:
        """The server itself, as against the shells and supervisors above it."""
        processes = self.box.processes()
        return min(
            {process.pid for process in processes} - {process.parent for process in processes}, default=None
        )

    def revive(self) -> None:
        """Starts it again if a request crashed or hung it, so that later checks get their turn."""
        if self.given_up:
            raise NotUp(f"had already left {MOST_HANGS} requests unanswered")
        if self._stuck:
            self.revivals += 1
            with suppress(NotUp):
                return self.start()
            self.hangs += 1
            self.start_afresh()
        return None

    def send(self, request: Request, count: int = 1) -> list[Reply]:
        self.revive()
        if count == 1:
            replies = [self._client.send(self.port, request)]
        else:
            replies = self._client.send_together(self.port, request, count)
        if any(reply.timed_out for reply in replies):
            self.hangs += 1
            self._stuck = True
        elif any(reply.status is None for reply in replies):
            self._stuck = not self._stays_up(0.2)
        return replies

    def _stays_up(self, seconds: float) -> bool:
        deadline = self.box.elapsed() + seconds
        while self.port in self.box.listening_ports():
            if self.box.elapsed() >= deadline:
                return True
            time.sleep(SETTLE_SECONDS)
        return False

    def _await_port(self) -> int:
        began = time.monotonic()
        deadline = self.box.elapsed() + self.spec.start_seconds
        answers: dict[int, Reply] = {}
        while not (outcome := self.box.poll()):
            if port := self._try_ports(answers):
                return port
            # The clock is slow to read, and cannot be ahead of the wall's.
            if answers or time.monotonic() - began > self.spec.start_seconds:
                now = self.box.elapsed()
                if any(_is_final(reply) for reply in answers.values()):
                    deadline = min(deadline, now + OTHER_PORT_SECONDS)
                if now >= deadline:
                    return self._least_wrong(answers)
            time.sleep(min(0.002 + (time.monotonic() - began) / 50, 0.05))
        if answers and (port := self._start_unprobed()):
            return port
        raise NotUp(f"{outcome.ending} {'soon after it opened a port' if answers else 'and opened no port'}")

    def _try_ports(self, answers: dict[int, Reply]) -> int | None:
        expected = self.port or self.launch.port or OFFERED_PORT
        for port in sorted(self.box.listening_ports(), key=lambda port: port != expected):
            if self.launch.port not in (None, port) or (port in answers and _is_final(answers[port])):
                continue
            if not self.launch.probed:
                return port
            scope = self.scope()
            reply = answers[port] = self._client.send(port, scope.request(self.spec.probe))
            is_right = scope.judge(self.spec.probe, reply).held is not False
            if reply.status and (is_right or (port == expected and _is_final(reply))):
                return port
        return None

    def _least_wrong(self, answers: dict[int, Reply]) -> int:
        if not answers:
            fault = f"did not open port {self.launch.port}" if self.launch.port else "opened no port"
            raise NotUp(f"kept running but {fault} within {self.spec.start_seconds:g} s", slow=True)
        port = min(
            answers, key=lambda port: (answers[port].status is None, answers[port].status == 404, port)
        )
        if answers[port].status in (None, WARMING_UP):
            self.launch = self.launch._replace(probed=False)
        return port

    def _start_unprobed(self) -> int | None:
        """Tells a server that the probe crashed from one that would have ended anyway."""
        launch, self.launch = self.launch, self.launch._replace(probed=False)
        with suppress(NotUp):
            self.start()
            if self._stays_up(OTHER_PORT_SECONDS):
                return self.port
        self.launch, self._stuck = launch, True
        return None


def _is_final(reply: Reply) -> bool:
    return not reply.timed_out and reply.status != WARMING_UP
