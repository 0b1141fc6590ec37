"""Runs a candidate's tests, each time in a sandbox of their own."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from grading import layout
from grading.job import Job
from grading.own_tests import tools
from grading.own_tests.commands import Way
from grading.own_tests.evidence import Result
from grading.own_tests.results import Reported, results_in
from grading.own_tests.source import Source
from grading.sandbox.outcome import MB, Ending, Outcome
from grading.sandbox.runtimes import SITE_PACKAGES, SUBMISSION, VENV

RESULTS = f"{VENV}/results"
# Runs as Python starts. Only a test run pays for importing unittest, and not the servers that it starts.
WATCH_UNITTEST = (
    b"import os, sys; 'FLAGPANEL_RESULTS' in os.environ "
    b"and 'test' in str(sys.orig_argv).lower().replace('pytest', '') "
    b"and __import__('flagpanel_reporter').watch_unittest()\n"
)
NOTHING_RAN = re.compile(
    r"Ran 0 tests|no tests ran|^# tests 0$|No tests? (?:files )?found|NOTESTS|^0 passing", re.MULTILINE
)
FAILED_A_CHECK = re.compile(r"Assertion|\bFAIL(?!.*(?:setup|build) failed)|\b[Ee]xpected\b.*\b(?:got|was)\b")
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
    job: Job
    way: Way
    files: list[Source] = field(repr=False)
    seconds: float
    server: str | None = None  # started first, for tests that expect one to be running

    def run(self, changes: Mapping[str, bytes] | None = None, mark: str | None = None) -> SuiteRun:
        reporting = {
            f"{SITE_PACKAGES}/flagpanel_reporter.py": tools.read("reporter.py"),
            f"{SITE_PACKAGES}/flagpanel_reporter.pth": WATCH_UNITTEST,
        }
        command = self.way.command
        if self.server:
            command = f"({self.server}\n) >/dev/null 2>&1 &\n{AWAIT_PORT}\n{command}"
        files = {**self._handout(), **reporting, **(changes or {})}
        with self.job.sandbox(files=files, pytest=self.way.needs_pytest) as box:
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
                results[self.way.shown] = Reported(
                    self.way.shown, Result.PASSED if outcome.ok else Result.FAILED
                )
            return SuiteRun(outcome, results, box.elapsed(), mark is None or box.read(mark) is not None)

    def with_server(self, run: SuiteRun, command: str | None) -> "Suite | None":
        """This suite beside the running service, if a run shows that it expected that."""
        text = run.outcome.log + " ".join(reported.message for reported in run.results.values())
        return replace(self, server=command) if command and NO_SERVER.search(text) else None

    def _handout(self) -> dict[str, bytes]:
        """The data that they had beside their tests, and need not have sent back."""
        handout = self.job.packet.handout
        data = {
            path.relative_to(handout): path for path in layout.files(handout) if not layout.language(path)
        }
        lacking = (name for name in data if not (self.job.project / name).exists())
        return {name.as_posix(): data[name].read_bytes() for name in lacking}

    def _environment(self, root: str) -> dict[str, str]:
        variables = {
            "CI": "1",
            "FLAGPANEL_RESULTS": RESULTS,
            "PYTEST_PLUGINS": "flagpanel_reporter",
            "PYTEST_ADDOPTS": "-p no:cacheprovider --tb=short",
        }
        if not self.job.setup.test:  # we chose the command, so we allow for whichever folder they ran it from
            folders = (posixpath.dirname(f"{SUBMISSION}/{file.path}") for file in self.files)
            plain = [
                folder for folder, file in zip(folders, self.files, strict=True) if not _in_package(file)
            ]
            variables["PYTHONPATH"] = ":".join(dict.fromkeys((root, f"{root}/src", *plain)))
        return variables


def _in_package(file: Source) -> bool:
    return file.file.with_name("__init__.py").exists()
