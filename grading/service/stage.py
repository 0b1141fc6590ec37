"""Starts the service, plays the packet's scripts against it, and gives the verdict."""

import re
from itertools import islice

from grading import layout
from grading.checks import Check, Status
from grading.errors import NeedsSetup
from grading.job import Job
from grading.report import Attempt, Log, Report, Verdict
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import MB
from grading.service.commands import ways_to_start
from grading.service.evidence import Loss, ServiceEvidence, Timeline
from grading.service.examination import Examination
from grading.service.server import OFFERED_PORT, Launch, NotUp, Server
from grading.service.spec import STARTS, ServiceSpec
from grading.service.trial import Trial

MOST_ATTEMPTS, MOST_SLOW_ATTEMPTS = 8, 2
FIRST_SYSTEM_PORT = 32768
NOTHING_FOUND = {
    "flagpanel.toml, Procfile, package.json": "None is there with a start command.",
    "README, *.sh, Makefile, Dockerfile": "None is there with a command that starts a server.",
    "Source files": "None opens a port or defines a Flask or FastAPI app.",
}


def examine(job: Job, report: Report) -> None:
    spec = _spec(job)
    with job.sandbox() as box:
        server = _start(job, box, report)
        report.service = ServiceEvidence(server.launch.command, _port(server))
        started = f"Started with `{server.launch.command}` and opened {report.service.port}."
        report.checks.append(Check(STARTS, Status.PASS, started))
        if job.practice:
            report.verdict, report.summary = Verdict.PASS, started
            return
        examination = Examination(server, _written_words(job, server.launch.command))
        for advisory in (False, True):
            examination.run([script for script in spec.checks if script.advisory is advisory])
        _record(report, report.service, examination)
    if server.outlasted_sigterm:
        report.notices.append(f"The service outlasted SIGTERM by {spec.stop_seconds:g} s and was killed.")


def _spec(job: Job) -> ServiceSpec:
    assert job.packet.spec.service
    return job.packet.spec.service


def _start(job: Job, box: Sandbox, report: Report) -> Server:
    slow_attempts = 0
    for source, command in islice(ways_to_start(job), MOST_ATTEMPTS):
        server = Server(box, _spec(job), Launch(command, job.setup.port))
        try:
            server.start()
        except NotUp as problem:
            report.attempts.append(Attempt(command, f"It {problem}.", source=source))
            report.logs.append(Log(f"Output of {command}", server.log()))
            slow_attempts += problem.slow
            if slow_attempts == MOST_SLOW_ATTEMPTS:
                break
            box.reset()
        else:
            report.attempts.append(
                Attempt(command, f"It opened {_port(server)}.", chosen=True, source=source)
            )
            return server
    raise _no_server(report)


def _no_server(report: Report) -> NeedsSetup:
    if report.attempts:
        first = report.attempts[0]
        summary = f"No server came up: `{first.what}` {first.outcome.removeprefix('It ')}"
    else:
        report.attempts += [Attempt(place, outcome) for place, outcome in NOTHING_FOUND.items()]
        summary = "No start command was found, and no source file looks like a server."
    report.checks.append(Check(STARTS, Status.FAIL, summary))
    return NeedsSetup(summary)


def _port(server: Server) -> str:
    if server.port == OFFERED_PORT:
        return "the port given in PORT"
    is_chance = server.port >= FIRST_SYSTEM_PORT and not server.launch.port
    return "a port that the system chose" if is_chance else f"port {server.port}"


def _written_words(job: Job, command: str) -> set[str]:
    paths = layout.files(job.folder)
    sources = [layout.read(path) for path in paths if path.stat().st_size < MB]
    return set(re.findall(r"\w+", " ".join([command, *map(job.relative, paths), *sources])))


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
