"""Starts the service, plays the packet's scripts against it, and gives the verdict."""

import re
from collections.abc import Iterator
from functools import partial

from grading.code import layout
from grading.context import Context
from grading.launch.attempts import Command, Failed, Started, excused, start
from grading.launch.build import built
from grading.launch.commands import for_a_server
from grading.packet.service import STARTS, ServiceSpec
from grading.report import Log, Report, Verdict
from grading.report.checks import Check, Status
from grading.report.service import Exchange, Loss, ServiceEvidence, Timeline
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import MB
from grading.stages.service.examination import Examination
from grading.stages.service.server import OFFERED_PORT, Launch, NotUp, Server
from grading.stages.service.trial import Trial

FIRST_SYSTEM_PORT = 32768
NONE_FOUND = "No start command was found in a manifest, README or script, and no source file opens a port."


def examine(context: Context, report: Report) -> None:
    spec = _spec(context)
    with context.sandbox() as box:
        if not (
            server := start(
                context, report, for_a_server(context), partial(_attempt, context, box), NONE_FOUND
            )
        ):
            return
        report.service = ServiceEvidence(report.attempts[-1].what, _port(server))
        started = f"Started with `{report.service.command}` and opened {report.service.port}."
        report.checks.append(Check(STARTS, Status.PASS, started))
        if context.practice:
            report.verdict, report.summary = Verdict.PASS, started
            return
        examination = Examination(server, _written_words(context, server.launch.command))
        examination.run([script for script in spec.checks if not script.advisory])
        if advisory := [script for script in spec.checks if script.advisory]:
            report.verdict, report.summary = _verdict(list(examination.trials.values()), report.service)
            context.step("Trying what the brief does not require")
            examination.run(advisory)
        _record(report, report.service, examination)
    if report.verdict is not Verdict.PASS:
        excused(context, report, _errors(examination), wrong=True)
    if server.outlasted_sigterm:
        report.notices.append(f"The service outlasted SIGTERM by {spec.stop_seconds:g} s and was killed.")


def _spec(context: Context) -> ServiceSpec:
    assert context.packet.spec.service
    return context.packet.spec.service


def _attempt(context: Context, box: Sandbox, command: Command) -> Started[Server] | Failed:
    server = Server(box, _spec(context), Launch(built(context, box, command.text), context.setup.port))
    try:
        server.start()
    except NotUp as problem:
        log, outcome = server.log(), box.poll()
        box.reset()
        return Failed(str(problem), log, log if outcome and not outcome.ok else "", slow=problem.slow)
    return Started(server, said=f"It opened {_port(server)}.")


def _errors(examination: Examination) -> Iterator[str]:
    """What the service printed or replied where a required check went wrong."""
    for trial in examination.trials.values():
        if not (trial.passing or trial.script.advisory):
            yield trial.log
            yield from (each.actual for each in trial.events if isinstance(each, Exchange) and not each.held)


def _port(server: Server) -> str:
    if server.port == OFFERED_PORT:
        return "the port given in PORT"
    is_chance = server.port >= FIRST_SYSTEM_PORT and not server.launch.port
    return "a port that the system chose" if is_chance else f"port {server.port}"


def _written_words(context: Context, command: str) -> set[str]:
    paths = layout.files(context.folder)
    sources = [layout.read(path) for path in paths if path.stat().st_size < MB]
    return set(re.findall(r"\w+", " ".join([command, *map(context.relative, paths), *sources])))


def _record(report: Report, evidence: ServiceEvidence, examination: Examination) -> None:
    trials = list(examination.trials.values())
    evidence.files, evidence.loss = examination.watch.changes(), examination.loss()
    for trial in trials:
        script = trial.script
        question = script.question if trial.status is Status.FAIL else None
        report.checks.append(
            Check(script.id, trial.status, trial.summary, script.advisory, question=question)
        )
        evidence.timelines.append(
            Timeline(
                script.id,
                script.claim,
                trial.status,
                trial.events,
                script.advisory,
                trial.alone,
                bool(script.restarts),
            )
        )
    if logged := next((trial for trial in trials if trial.log), None):
        report.logs.append(Log(f"The service's output, up to {logged.script.id}", logged.log))
    report.verdict, report.summary = _verdict(
        [trial for trial in trials if not trial.script.advisory], evidence
    )


def _verdict(required: list[Trial], evidence: ServiceEvidence) -> tuple[Verdict, str]:
    failed = [trial.script for trial in required if trial.status is Status.FAIL]
    if broken := [script for script in failed if script.in_one_process]:
        others = f", and {len(failed) - 1} more of the required checks failed" if len(failed) > 1 else ""
        return Verdict.FAIL, f"{broken[0].fault.rstrip('.')}{others}."
    if failed:
        loss = evidence.loss
        is_cause = loss and loss.how not in (Loss.CLEAN_EXIT_ONLY, Loss.WRITTEN_LATE)
        how = f": its state is {loss.title}" if loss and is_cause else ""
        fault = failed[0].fault.rstrip(".")
        return Verdict.PARTIAL, f"It works within one process, but {fault[0].lower()}{fault[1:]}{how}."
    if doubted := next((trial for trial in required if not trial.passing), None):
        return (
            Verdict.NEEDS_READING,
            f"Nothing failed, but {doubted.script.id} could not be judged: read its requests.",
        )
    across = (
        ", within one process and across a restart"
        if any(trial.script.restarts for trial in required)
        else ""
    )
    return Verdict.PASS, f"The contract holds{across}."
