"""Runs a candidate's tests, each time in a sandbox of their own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from grading.code import layout
from grading.code.source import Source
from grading.context import Context
from grading.languages import LANGUAGES, languages_of
from grading.languages.base import RESULTS
from grading.launch.build import built
from grading.report.own_tests import Result
from grading.sandbox.outcome import MB, Ending, Outcome
from grading.stages.own_tests.results import Reported, results_in

NOTHING_RAN = re.compile(
    r"Ran 0 tests|no tests ran|^# tests 0$|No tests? (?:files )?found|NOTESTS|suite failed to run|^0 passing",
    re.MULTILINE,
)
FAILED_A_CHECK = re.compile(
    r"Assertion|(?<!BUILD )\bFAIL(?!.*(?:setup|build) failed)|\b[Ee]xpected\b.*\b(?:got|was)\b"
)
NO_SERVER = re.compile(
    r"ECONNREFUSED|Connection refused|fetch failed|(?:Could not|Couldn't|Failed to) connect"
)
AWAIT_PORT = "for _ in $(seq 400); do grep -qs ' 0A ' /proc/net/tcp /proc/net/tcp6 && break; sleep 0.05; done"


@dataclass(frozen=True)
class SuiteRun:
    outcome: Outcome
    results: dict[str, Reported]
    seconds: float
    mark_left: bool  # the fault left its mark, where it has one

    def having(self, result: Result) -> list[str]:
        return [key for key, reported in self.results.items() if reported.result is result]

    @property
    def red(self) -> bool:
        exited_badly = self.outcome.ended_by is Ending.EXIT and not self.outcome.ok
        return exited_badly or bool(self.having(Result.FAILED))

    @property
    def missed_its_server(self) -> bool:
        """Every failure is a refused connection, as when a fixed wait is too short for a busy worker."""
        messages = [self.results[key].message or self.outcome.log for key in self.having(Result.FAILED)]
        return bool(messages) and all(map(NO_SERVER.search, messages))

    @property
    def green(self) -> bool:
        return self.outcome.ok and not self.red and bool(self.having(Result.PASSED))


@dataclass(frozen=True)
class Suite:
    context: Context
    command: str
    files: list[Source] = field(repr=False)
    seconds: float
    server: str | None = None  # started first, for tests that expect one to be running
    as_written: bool = False  # without the options that make its runner report each test

    def run(self, changes: Mapping[str, bytes] | None = None, mark: str | None = None) -> SuiteRun:
        command = self.command
        for language in () if self.as_written else LANGUAGES.values():
            command = language.with_results(command, self.context.code)
        files = {**self._handout(), **(changes or {})}
        with self.context.sandbox(files=files, test_command=self.command) as box:
            command = built(self.context, box, command)
            if self.server:
                server = built(self.context, box, self.server)
                command = f"({server}\n) >/dev/null 2>&1 &\n{AWAIT_PORT}\n{command}"
            outcome = box.run(command, env=self._environment(box.root), timeout=self.seconds, keep=4 * MB)
            output = b"\n".join((outcome.stdout, outcome.stderr)).decode(errors="replace")
            results = results_in(box.read(RESULTS) or b"", output)
            is_judged = outcome.ok or FAILED_A_CHECK.search(output)  # else its runner may never have started
            if (
                not results
                and is_judged
                and outcome.ended_by is Ending.EXIT
                and not NOTHING_RAN.search(output)
            ):
                results[self.command] = Reported(self.command, Result.PASSED if outcome.ok else Result.FAILED)
            return SuiteRun(outcome, results, box.elapsed(), mark is None or box.read(mark) is not None)

    def with_server(self, run: SuiteRun, command: str | None) -> "Suite | None":
        """This suite beside the running service, if a run shows that it expected that."""
        text = run.outcome.log + " ".join(reported.message for reported in run.results.values())
        return replace(self, server=command) if command and NO_SERVER.search(text) else None

    def _handout(self) -> dict[str, bytes]:
        """The data that they had beside their tests, and need not have sent back."""
        handout = self.context.packet.handout
        data = {
            path.relative_to(handout): path for path in layout.files(handout) if not layout.language(path)
        }
        lacking = (name for name in data if not (self.context.project / name).exists())
        return {name.as_posix(): data[name].read_bytes() for name in lacking}

    def _environment(self, root: str) -> dict[str, str]:
        variables, paths = {"CI": "1", "FLAGPANEL_RESULTS": RESULTS}, [source.file for source in self.files]
        for language in () if self.context.setup.test else languages_of(self.context.code.files):
            variables |= language.test_variables(self.context.code, paths, root)
        return variables
