"""Runs the candidate's tests unchanged, then over each of the packet's faults."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from grading.code import layout
from grading.code.source import Source, sources_in
from grading.code.tests import files_to_run, tests_in
from grading.context import Context
from grading.errors import OutOfTime
from grading.launch.attempts import Command, Failed, Started, try_commands
from grading.launch.commands import for_tests
from grading.packet.tables import OwnTestsSpec
from grading.report import Log, Report
from grading.report.own_tests import Fault, Finding, OwnTestsEvidence
from grading.sandbox import memory
from grading.sandbox.outcome import Ending
from grading.stages.own_tests import checks
from grading.stages.own_tests.faults import KINDS, FaultKind
from grading.stages.own_tests.results import repeatable
from grading.stages.own_tests.suite import Suite, SuiteRun
from grading.stages.own_tests.weaknesses import Weaknesses

MOST_COMMANDS = 3
SETTINGS = (".json", ".toml", ".ini", ".cfg", ".yaml", ".yml", ".env", ".properties", ".sql")
NOT_SETTINGS = ("package.json", "package-lock.json", "pyproject.toml", "flagpanel.toml", "tsconfig.json")


class AsSent(NamedTuple):
    """The tests on the unchanged code."""

    suite: Suite
    run: SuiteRun
    is_flaky: bool = False


def examine(context: Context, report: Report) -> None:
    spec = context.packet.spec.own_tests
    assert spec
    kinds = [KINDS[fault] for fault in dict.fromkeys(spec.faults)]
    sources = sources_in(context.project, context.folder)
    written = tests_in(sources)
    files = files_to_run(sources, written)
    commands = for_tests(context, [source.file for source in files])[:MOST_COMMANDS]
    if not files and not commands:
        report.own_tests = OwnTestsEvidence()
        report.checks += checks.absent(kinds)
        return
    server = report.service.command if report.service else None
    plain = _run_plain(context, spec, commands, files, server)
    faults, faulty = _try_faults(context, spec, kinds, plain, sources, server)
    run, command = (plain.run, plain.suite.command) if plain else (None, None)
    weaknesses = Weaknesses(sources, written)
    tests = checks.rows(written, files, weaknesses, run, faulty)
    report.own_tests = OwnTestsEvidence(command, tests, faults)
    report.checks += [
        checks.present(tests, files),
        checks.passing(context.code, command, run, tests, is_flaky=bool(plain and plain.is_flaky)),
        checks.real_code(
            tests,
            faults,
            reach_it=not files or weaknesses.reaches_their_code(),
            all_replace_some=bool(written) and all(map(weaknesses.replaces_own_code, written)),
        ),
        *(checks.catching(kind, fault, tests) for kind, fault in zip(kinds, faults, strict=True)),
    ]
    if run and not run.green and run.outcome.log:
        report.logs.append(Log(f"Their tests: {command}", repeatable(run.outcome.log)))


def _run_plain(
    context: Context, spec: OwnTestsSpec, commands: list[Command], files: list[Source], server: str | None
) -> AsSent | None:
    """The first command under which the tests are green or, if there is none, the likeliest that ran any."""
    reds: list[AsSent] = []

    def attempt(command: Command) -> Started[AsSent] | Failed:
        suite = Suite(context, command.text, files, spec.seconds)
        run = suite.run()
        if run.red and not run.results:  # our options may clash with theirs
            suite = replace(suite, as_written=True)
            run = suite.run()
        if not run.green and (beside_server := suite.with_server(run, server)):
            suite, run = beside_server, beside_server.run()
        if run.green or run.outcome.ended_by is Ending.TIMEOUT:
            return Started(AsSent(suite, run))
        reds.append(AsSent(suite, run))
        return Failed.of(run.outcome)

    if started := try_commands(context, commands, attempt).started:
        return started[1].program
    # A test that waits a fixed time can fail on a busy worker, so red counts only if it comes twice.
    telling = min(reds, key=lambda plain: not plain.run.results, default=None)
    return telling and telling._replace(is_flaky=telling.suite.run().green)


def _try_faults(
    context: Context,
    spec: OwnTestsSpec,
    kinds: list[FaultKind],
    plain: AsSent | None,
    sources: list[Source],
    server: str | None,
) -> tuple[list[Fault], dict[str, SuiteRun]]:
    if not kinds or not plain or not plain.run.green:
        return _untried(kinds, "a fault proves nothing unless the tests are green without it"), {}
    from grading.stages.own_tests.trial import injector_for  # on use: it brings in the whole service stage

    context.step("Seeing whether their tests catch faults")
    theirs = [source for source in sources if not source.is_test] + _settings(context)
    attempts = {}
    with suppress(OutOfTime), ThreadPoolExecutor(memory.most_sandboxes()) as pool:
        injector = injector_for(plain.suite, plain.run, spec, theirs, server)
        for kind, tried in zip(kinds, pool.map(injector.attempt, kinds), strict=True):
            attempts[kind] = tried
    faults = [tried.as_evidence(kind) for kind, tried in attempts.items()]
    faults += _untried(kinds[len(faults) :], "the run's budget of time was spent first")
    return faults, {kind.id: tried.run for kind, tried in attempts.items() if tried.run}


def _untried(kinds: list[FaultKind], reason: str) -> list[Fault]:
    summary = f"Not tried: {reason}."
    return [Fault(kind.id, kind.title, Finding.INCONCLUSIVE, summary, kind.check) for kind in kinds]


def _settings(context: Context) -> list[Source]:
    """Files that are not code, but may hold the limit."""
    paths = (path for path in layout.files(context.project) if path.name.endswith(SETTINGS))
    return [Source(path, context.relative(path)) for path in paths if path.name not in NOT_SETTINGS]
