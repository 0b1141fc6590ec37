"""A driver for quick trials of edits. A question is a test's id, and its answer is passed, failed or crashed.

The tests are collected once. Before each question, their imports and constants are run again, so that they
refer to the modules of the trial in hand.
"""

import ast
import sys
import unittest
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grading.repair.harness.trials import Trials
else:
    from flagpanel_trials import Trials

REPEATED = (ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)


def main() -> None:
    trials = Trials()
    sys.path[:1] = [str(Path.cwd())]
    if trials.settings["pytest"]:
        options = ["-s", "--assert=plain", "--continue-on-collection-errors", "-p", "no:cacheprovider"]
        import_module("pytest").main([*options, *trials.settings["files"]], plugins=[Plugin(trials)])
    else:
        serve(trials, unittest_tests(trials.settings["files"]))


def serve(trials: Trials, tests: dict[str, Callable[[], str]]) -> None:
    files = ((module, getattr(module, "__file__", None) or "") for module in list(sys.modules.values()))
    theirs = [(module, file) for module, file in files if file.startswith("/submission/")]
    of_tests = [(module, file) for module, file in theirs if file not in trials.code and file.endswith(".py")]

    def prepare() -> Callable[[str], str]:
        for module, file in of_tests:
            exec(_repeated(file), vars(module))
        return lambda test_id: tests[test_id]()

    trials.serve(prepare)


@cache
def _repeated(file: str) -> CodeType:
    tree = ast.parse(Path(file).read_bytes())
    tree.body = [node for node in tree.body if isinstance(node, REPEATED)]
    return compile(tree, file, "exec")


class Plugin:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials

    def pytest_runtestloop(self, session: Any) -> None:
        serve(self._trials, {" ".join(item.nodeid.split()): self._runner(item) for item in session.items})

    def _runner(self, item: Any) -> Callable[[], str]:
        protocol = import_module("_pytest.runner").runtestprotocol
        item.repr_failure = lambda error, *_: error.typename  # a whole traceback costs more than the test

        def run() -> str:
            failures = [report for report in protocol(item, log=False) if not report.passed]
            is_assertion = failures and failures[0].longrepr in ("AssertionError", "Failed")
            return "failed" if is_assertion else "crashed" if failures else "passed"

        return run


def unittest_tests(files: list[str]) -> dict[str, Callable[[], str]]:
    tests = {}
    for file in files:
        top = Path(file).resolve().parent
        while (top / "__init__.py").exists() and top != Path.cwd():
            top = top.parent
        sys.path.append(str(top))
        module = import_module(".".join(Path(file).resolve().relative_to(top).with_suffix("").parts))
        for name, owner in vars(module).items():
            if isinstance(owner, type) and issubclass(owner, unittest.TestCase):
                for method in unittest.defaultTestLoader.getTestCaseNames(owner):
                    tests[f"{file}::{name}::{method}"] = _unittest_runner(owner, method)
    return tests


class Quiet(unittest.TestResult):
    def _exc_info_to_string(self, *_: object) -> str:
        return ""


def _unittest_runner(owner: type[unittest.TestCase], method: str) -> Callable[[], str]:
    def run() -> str:
        result = unittest.TestSuite([owner(method)]).run(Quiet())
        return "crashed" if result.errors else "failed" if result.failures or result.skipped else "passed"

    return run


if __name__ == "__main__":
    main()
