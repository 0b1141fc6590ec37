"""One script, played against a server."""

import posixpath
from collections import deque
from collections.abc import Sequence

from grading.packet.service import Script, Step
from grading.report.checks import Status
from grading.report.service import Exchange, Pause, Restart
from grading.stages.service.client import Reply
from grading.stages.service.labels import Keys
from grading.stages.service.server import NotUp, Server
from grading.stages.service.steps import Finding, shown, status_is

MOST_TRIES = 12
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.1, 1
SIGNED_OUT = (401, 403)


class Trial:
    def __init__(self, server: Server, script: Script, *, alone: bool = False) -> None:
        self.script = script
        self.alone = alone
        self.status = Status.PASS
        self.summary = script.claim
        self.events: list[Exchange | Restart | Pause] = []
        self.log = ""
        self.accepted: dict[str, bool] = {}  # for each route that it sent, whether any request got a 2xx
        self.written_keys: set[str] = set()  # those that the service took before the first restart
        self.lost_keys: set[str] = set()  # those of them that the failed step was about
        self.wrong_numbers: set[int] = set()  # what the failed step got in place of its number
        self.is_finished = False
        self._restarted = False
        self.scope = server.scope()
        self._server = server
        own = script.alone if alone and script.alone else script.steps
        self._steps, self._own_steps = deque([*server.spec.setup_of(script), *own]), len(own)
        self._revivals: int | None = None

    @property
    def passing(self) -> bool:
        return self.status is Status.PASS

    @property
    def _setting_up(self) -> bool:
        return len(self._steps) >= self._own_steps

    def advance(self) -> Step | None:
        """Plays steps up to the next restart, which it returns, since several trials may share one."""
        try:
            while self._steps and self.passing:
                step = self._steps.popleft()
                if step.restart:
                    self._restarted = True
                    return step
                self._play(step)
        except NotUp as problem:
            self.doubt(f"the service {problem}")
        self.is_finished = True
        return None

    def fail(self, detail: str) -> None:
        self.status, self.summary = Status.FAIL, f"{self.script.fault.rstrip('.')}: {detail}."

    def doubt(self, reason: str) -> None:
        self.status, self.summary = Status.INCONCLUSIVE, f"Could not be judged: {reason}."

    def _play(self, step: Step) -> None:
        if step.confined:
            self._look_for_escapes(step.confined)
        elif step.wait:
            self._server.wait(step.wait)
            self.events.append(Pause(step.wait))
        elif step.race:
            self._race(step)
        elif step.until:
            self._repeat_until(step, step.until)
        else:
            for _ in range(self._times(step)):
                if self.passing:
                    self._exchange(step)

    def _times(self, step: Step) -> int:
        return self.scope.counts[step.times] if isinstance(step.times, str) else step.times

    def _send(self, step: Step, count: int = 1) -> list[Reply]:
        if self._revivals is None:
            self._server.revive()
            self._revivals = self._server.revivals
        request = self.scope.request(step)
        replies = self._server.send(request, count)
        for reply in replies:
            self.scope.keep_cookies(step, request, reply)
        succeeded = any(reply.succeeded for reply in replies)
        self.accepted[step.route] = succeeded or self.accepted.get(step.route, False)
        if succeeded and not step.only_reads and not self._restarted:
            self.written_keys |= self.scope.keys_in(step)
        return replies

    def _exchange(self, step: Step) -> Reply:
        reply, finding = self._poll(step, step.within) if step.within else self._ask(step)
        self._record(step, shown(step), finding)
        if reply.timed_out and self.passing and not any(later.confined for later in self._steps):
            self.doubt(f"{shown(step)} gave {reply.text}")
        elif finding.held:
            self.scope.remember(step, reply)
        else:
            if self._restarted and reply.status not in SIGNED_OUT:  # which says nothing about the keys
                # A request with no key in it, such as one by id, may be about any of them.
                self.lost_keys = self.written_keys & (self.scope.keys_in(step) or self.written_keys)
                self.wrong_numbers = self.scope.numbers(reply) if step.number is not None else set()
            if reply.status is None or reply.status >= 500:
                self.log = self._server.log()
        return reply

    def _ask(self, step: Step) -> tuple[Reply, Finding]:
        [reply] = self._send(step)
        return reply, self.scope.judge(step, reply)

    def _poll(self, step: Step, seconds: float) -> tuple[Reply, Finding]:
        """The last reply. How many came before it is chance, so the report leaves them out."""
        deadline, pause = self._server.box.elapsed() + seconds, FIRST_POLL_SECONDS
        reply, finding = self._ask(step)
        while not finding.held and reply.status and (left := deadline - self._server.box.elapsed()) > 0:
            self._server.wait(min(pause, left))
            pause = min(2 * pause, LONGEST_POLL_SECONDS)
            reply, finding = self._ask(step)
        return reply, finding._replace(expected=f"{finding.expected} within {seconds:g} s")

    def _record(self, step: Step, request: str, finding: Finding) -> None:
        held = finding.held is not False
        self.events.append(Exchange(request, finding.expected, finding.actual, held, self._setting_up))
        detail = f"{request} gave {finding.actual}, where {finding.expected} was expected"
        if finding.held is None:
            self.doubt(f"{request} gave {finding.actual}, which holds no one obvious count")
        elif finding.held:
            return
        elif step.given or self._setting_up:
            self.doubt(f"before the check itself, {detail}")
        elif self._revivals != self._server.revivals:
            self.doubt("an earlier request crashed or hung the service, so it was started again part-way")
        else:
            self.fail(detail)

    def _repeat_until(self, step: Step, status: str) -> None:
        for tries in range(MOST_TRIES):
            reply = self._exchange(step)
            if reply.status is None:
                return self.doubt(f"{shown(step)} gave {reply.text}")
            if status_is(status, reply.status):
                self.scope.counts[step.tries or ""] = tries
                return None
        return self.doubt(f"{MOST_TRIES} times over, {shown(step)} never gave a status that is {status}")

    def _race(self, step: Step) -> None:
        """Which round goes wrong, and by how much, is chance, so the report says only whether one did."""
        expected = " and ".join(f"{count} × {status}" for status, count in step.race.items())
        held = all(self._round_holds(step) for _ in range(self._times(step)))
        request = f"{sum(step.race.values())} at once of {shown(step)}"
        self._record(
            step, request, Finding(expected, f"{expected} in every round" if held else "another mix", held)
        )

    def _round_holds(self, step: Step) -> bool:
        kept = dict(self.scope.values)
        replies = self._send(step, sum(step.race.values()))
        self.scope.values = kept  # keys that the race itself brought in are new in each round
        return all(
            sum(status_is(status, reply.status) for reply in replies) == count
            for status, count in step.race.items()
        )

    def _look_for_escapes(self, name: str) -> None:
        folders = _escapes(list(self._server.box.snapshot()), self.scope.values[name], self._server.keys)
        actual = f"a file named for {{{name}}} appeared in {', '.join(folders)}" if folders else "none"
        self.events.append(Exchange("Look for files outside the store", "none", actual, not folders))
        if folders:
            self.fail(actual)


def _escapes(paths: Sequence[str], mark: str, keys: Keys) -> list[str]:
    """The folders outside the store that hold the mark. The store is where ordinary keys name files."""
    holders = [(_folder_above(path, key), key) for path in paths for key in keys.found_in(path)]
    ordinary = [folder for folder, key in holders if key != mark]
    store = posixpath.commonpath(ordinary) if ordinary else None
    marked = {folder for folder, key in holders if key == mark}
    return sorted(folder for folder in marked if not store or posixpath.commonpath([store, folder]) != store)


def _folder_above(path: str, key: str) -> str:
    return posixpath.dirname(path[: path.lower().index(key)])
