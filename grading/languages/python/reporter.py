"""Appends each result to a JUnit file as it comes, whatever command started pytest or unittest.

It runs in the sandbox. unittest writes no JUnit, and pytest's is lost if a test hangs. PYTEST_DONT_REWRITE
"""

import os
import re
import sys
from collections.abc import Callable
from html import escape
from typing import Any

# Opened now, since a test may replace `open` or leave the folder.
_results = os.open(os.environ["FLAGPANEL_RESULTS"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
_write = os.write
_root = os.getcwd()  # noqa: PTH109


def note(test_id: str, result: str, message: str = "") -> None:
    """`test_id` is as pytest writes it, or else names a file that did not load."""
    file, _, name = test_id.partition("[")[0].partition("::")
    key = f"{file.rpartition('/')[2]}::{name.replace('::', '.')}" if name else file
    names = f'name="{escape(key)}" id="{escape(test_id)}" leaf="{"yes" if name else "no"}"'
    inside = {"passed": "", "skipped": "<skipped/>"}.get(
        result, f'<failure message="{escape(message[:1000])}"/>'
    )
    case = re.sub(r"[\0-\x1f]", " ", f"<testcase {names}>{inside}</testcase>".replace("\n", "&#10;"))
    _write(_results, f"{case}\n".encode(errors="replace"))


def pytest_configure(config: Any) -> None:
    if "FLAGPANEL_EVERY_TEST" in os.environ:
        config.option.continue_on_collection_errors, config.option.maxfail = True, 0


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "call" or not report.passed:
        crash = getattr(report.longrepr, "reprcrash", None)
        note(report.nodeid, report.outcome, crash.message if crash else _last_line(report))


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        note(report.nodeid, "failed", _last_line(report))


def _last_line(report: Any) -> str:
    errors = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
    return str(errors[-1]) if errors else ""


def watch_unittest() -> None:
    from unittest import TextTestResult

    for method, result in {
        "addSuccess": "passed",
        "addFailure": "failed",
        "addError": "failed",
        "addSubTest": "failed",
        "addUnexpectedSuccess": "failed",
        "addSkip": "skipped",
        "addExpectedFailure": "skipped",
    }.items():
        setattr(TextTestResult, method, _noting(getattr(TextTestResult, method), result))


def _noting(original: Callable[..., None], result: str) -> Callable[..., None]:
    def method(self: Any, test: Any, *details: Any) -> None:
        original(self, test, *details)
        if details and details[-1] is None:  # a subtest that passed
            return
        error = details[-1][1] if details and isinstance(details[-1], tuple) else None
        message = f"{type(error).__name__}: {error}" if error else ""
        if type(test).__module__.startswith("unittest."):  # stands for a module or a set-up that failed
            note(test.id().rpartition("_FailedTest.")[2], result, message.strip().rpartition("\n")[2])
        else:
            file = getattr(sys.modules.get(type(test).__module__), "__file__", None) or ""
            note("::".join([file.removeprefix(f"{_root}/"), *test.id().split(".")[-2:]]), result, message)

    return method
