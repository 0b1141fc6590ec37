"""Plays a packet's scripts against a running server, so that each check stands on its own evidence."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby

from msgspec.structs import replace

from grading.errors import OutOfTime
from grading.packet.service import Script, StopSignal
from grading.report.checks import Status
from grading.report.service import StateLoss
from grading.stages.service.server import NotUp, Server
from grading.stages.service.state import Watch
from grading.stages.service.trial import Trial

PORT_HELD = re.compile(r"address already in use|EADDRINUSE", re.IGNORECASE)


class Examination:
    def __init__(self, server: Server, written_words: Collection[str]) -> None:
        self.trials: dict[str, Trial] = {}
        self.watch = Watch(server, written_words)  # of the first process and the first restart
        self._server = server
        self._words = written_words
        self._watches: dict[str, Watch] = {}
        self._watching = True
        self._accepted: set[str] = set()  # the routes on which some request got a 2xx
        self.watch.look()

    def run(self, scripts: Sequence[Script]) -> None:
        """Shares one process among the scripts, and one restart among neighbours that need the same."""
        try:
            self._play_all(scripts)
            self._clear_bystanders(scripts)
        except OutOfTime:
            self._doubt_unfinished(scripts)
        self._doubt_empty_passes()

    def _play_all(self, scripts: Sequence[Script]) -> None:
        for (restarts, _), neighbours in groupby(
            scripts, lambda each: (each.restarts, each.fresh and each.id)
        ):
            trials = [Trial(self._server, script) for script in neighbours]
            if trials[0].script.fresh and not self._server.given_up:
                self._start_afresh(trials[0])
                if self._watching:  # what it had seen is gone
                    self.watch = Watch(self._server, self._words)
                    self.watch.look()
            for together in [trials] if restarts else [[trial] for trial in trials]:
                self._play(together)
            self._accepted |= {route for trial in trials for route, took in trial.accepted.items() if took}

    def _doubt_unfinished(self, scripts: Sequence[Script]) -> None:
        """Only the first broken rule stands, as there is no time to clear the failures that it may cause."""
        broken = self._broken_rules()
        for script in scripts:
            trial = self.trials.setdefault(script.id, Trial(self._server, script))
            may_be_bystander = broken and script.id != broken[0] and trial.status is Status.FAIL
            if may_be_bystander or (trial.passing and not trial.is_finished):
                trial.doubt("the run's budget of time was spent first")

    def _clear_bystanders(self, scripts: Sequence[Script]) -> None:
        """Where a basic rule is broken, judges the other failures again, each alone from a clean start."""
        first = {script.id: self.trials[script.id] for script in scripts}
        if not self._broken_rules():
            return
        for script in scripts:
            is_only_suspect = self._broken_rules() == [script.id]
            if not first[script.id].passing and not is_only_suspect and not self._unmet_need(script):
                self._play_alone(script)
        for script in scripts:
            if (need := self._unmet_need(script)) and not self.trials[script.id].passing:
                self.trials[script.id].doubt(f"it relies on {need}, which did not pass")
        if not self._broken_rules():  # the fault shows only among other requests, so what was seen stands
            self.trials |= {name: trial for name, trial in first.items() if trial.status is Status.FAIL}

    def loss(self) -> StateLoss | None:
        """How state was lost, from the first restart check under each signal."""
        firsts: dict[StopSignal, Trial] = {}
        for trial in self.trials.values():
            if len(trial.script.restarts) == 1 and trial.script.id in self._watches:
                firsts.setdefault(trial.script.restarts[0], trial)
        main = firsts.get("SIGTERM") or firsts.get("SIGKILL")
        if not main:
            return None
        watch = self._watches[main.script.id]
        if main.status is Status.FAIL:
            return watch.loss(main)
        killed = firsts.get("SIGKILL")
        if main.passing and killed and killed.status is Status.FAIL:
            return self._watches[killed.script.id].loss_on_kill(killed, watch)
        return None

    def _doubt_empty_passes(self) -> None:
        """Refusing a bad request shows nothing where good ones to the same route are refused too."""
        steps = [step for trial in self.trials.values() for step in trial.script.steps]
        refused = {step.route for step in steps if step.expects_success} - self._accepted
        for trial in self.trials.values():
            if trial.passing and (routes := refused & trial.accepted.keys()):
                trial.doubt(f"the service never accepted any {min(routes)}, so refusing these shows nothing")

    def _broken_rules(self) -> list[str]:
        failed = (trial.script for trial in self.trials.values() if trial.status is Status.FAIL)
        return [script.id for script in failed if script.in_one_process]

    def _unmet_need(self, script: Script) -> str | None:
        return next(
            (need for need in script.needs if need in self.trials and not self.trials[need].passing), None
        )

    def _play_alone(self, script: Script) -> None:
        if self._server.given_up:
            return
        trial = Trial(self._server, script, alone=True)
        self._start_afresh(trial)
        self._watching = False
        self._play([trial])

    def _start_afresh(self, trial: Trial) -> None:
        try:
            self._server.start_afresh()
        except NotUp as problem:
            trial.doubt(f"the service {problem}")

    def _play(self, trials: list[Trial]) -> None:
        self.trials |= {trial.script.id: trial for trial in trials}
        if not trials[0].script.restarts:
            trials[0].advance()
            return
        watch = self._next_watch()
        while waiting := [
            (trial, step.restart) for trial in trials if (step := trial.advance()) and step.restart
        ]:
            self._restart([trial for trial, _ in waiting], waiting[0][1], watch)
        watch.look()
        for trial in trials:
            self._watches.pop(trial.script.id, None)
            if watch.complete:
                self._watches[trial.script.id] = watch

    def _next_watch(self) -> Watch:
        if self._watching:
            self._watching = False
            return self.watch
        watch = Watch(self._server, self._words)
        watch.look()
        return watch

    def _restart(self, trials: list[Trial], signal: StopSignal, watch: Watch) -> None:
        watch.look()
        restart = self._server.stop(signal)
        watch.look()
        try:
            self._server.start()
        except NotUp as problem:
            self._did_not_return(trials, problem)
        else:
            watch.look()
            restart = replace(restart, new_pid=self._server.pid())
        for trial in trials:
            trial.events.append(restart)

    def _did_not_return(self, trials: list[Trial], problem: NotUp) -> None:
        log = self._server.log()
        for trial in trials:
            trial.log = log
            if PORT_HELD.search(log):
                trial.doubt("its port was still held when it started again, which may not be its fault")
            else:
                trial.fail(f"on the second start it {problem}")
