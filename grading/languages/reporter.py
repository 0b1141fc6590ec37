"""Runs in a sandbox, around `go test`, `cargo test` or Maven, and appends each test's result as JUnit XML.

Usage: reporter.py RESULTS go|cargo|maven PROGRAM ARGUMENT...
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

MOST_RESUMPTIONS = 10
EXITED = "The program ended during this test."
GO_CUT = rf"(?m)^panic: |^{EXITED}"
# After a test that exits, the next target starts on that test's line.
CARGO_TARGET = (
    r"(?m)(?:^|(?<=\.\.\. )) +"
    r"(?:Running (?:unittests )?(\S+) \(\S*?([\w-]+)-[0-9a-f]{16}\)|(Doc-tests \S+))$"
)
CARGO_TEST = r"(?m)^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. "

ByTest = dict[tuple[str, str], str]  # by package and name


class Case(NamedTuple):
    row: str  # "group::function", which the cases of one function share. Empty if a whole group failed
    id: str
    result: str  # pass, fail or skip
    message: str = ""
    trace: str = ""  # where the message does not say where it failed

    def as_xml(self) -> str:
        message, trace = (
            escape(re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", "", text.strip()[:4000]))
            for text in (self.message, self.trace)
        )
        failure = f"<failure>{message}</failure><system-err>{trace}</system-err>"
        body = {"pass": "", "skip": "<skipped/>"}.get(self.result, failure)
        leaf = "yes" if self.row else "no"
        name = escape(self.row or self.id)
        return f'<testcase name="{name}" id="{escape(self.id)}" leaf="{leaf}">{body}</testcase>\n'


class Runner:
    def __init__(self, program: str, results: Path) -> None:
        self.program, self.results, self.status = program, results, 0
        self._noted: set[Case] = set()

    def note(self, case: Case) -> None:
        """A pass is noted as soon as it is seen, since a later test may hang."""
        if case.result == "pass":
            case = Case(case.row, case.id, case.result)
        if case not in self._noted:
            self._noted.add(case)
            with self.results.open("a", errors="replace") as file:
                file.write(case.as_xml())

    def lines(self, arguments: list[str]) -> Iterator[str]:
        with subprocess.Popen(
            [self.program, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        ) as process:
            yield from process.stdout or ()
        self.status = self.status or process.returncode


def go(runner: Runner, arguments: list[str]) -> Iterator[Case]:
    """A panic or an exit ends its package's run, so the tests after it get a new one."""
    done: dict[tuple[str, str], Case] = {}
    parents: set[tuple[str, str]] = set()
    skipping: list[str] = []
    for _ in range(MOST_RESUMPTIONS + 1):
        options = ["-json", "-count=1", "-p=1", "-parallel=1", *skipping]
        ran = _go_cases(*_go_events(runner, ["test", *options, *arguments[1:]], parents))
        new = {key: case for key, case in ran.items() if key not in done and key not in parents}
        yield from (case for key, case in new.items() if key[1] or not skipping)
        done |= new
        if not (cut := {key[0] for key, case in new.items() if key[1] and re.search(GO_CUT, case.message)}):
            return
        # One pattern serves every package, so it leaves out only names that need not run again in any.
        names = sorted({name for package, name in done if name and package in cut})
        exact = ("/".join(f"^{re.escape(part)}$" for part in name.split("/")) for name in names)
        skipping = ["-skip=" + "|".join(exact)]


def _go_events(runner: Runner, arguments: list[str], parents: set[tuple[str, str]]) -> tuple[ByTest, ByTest]:
    """The result and the output of each test in one run. Adds those that have subtests to `parents`."""
    results: ByTest = {}
    said: ByTest = {}
    for line in runner.lines(arguments):
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError):
            event = {"Output": line}
        package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
        name, action = event.get("Test", ""), event.get("Action")
        key = package, name
        if not (output := event.get("Output", "")).startswith("=== "):
            print(output, end="", flush=True)
            said[key] = said.get(key, "")[-8000:] + re.sub(r"^ *--- [A-Z]+: .*\n", "", output)
        if action in ("run", "cont", "pass", "fail", "skip"):
            results[key] = action
        if action == "run":
            above = ((package, name[:at]) for at, mark in enumerate(name) if mark == "/")
            parents.update(each for each in above if results.get(each) in ("run", "cont"))
        elif action == "pause":  # it waits for its turn, and is not to blame for what comes first
            results.pop(key, None)
        elif action == "pass" and name and key not in parents:
            runner.note(_go_case(package, name, "pass"))
    for key in [key for key, result in results.items() if result in ("run", "cont")]:
        if key in parents:
            del results[key]
        else:
            results[key], said[key] = "fail", f"{EXITED}\n{said.get(key, '')}"
    return results, said


def _go_case(package: str, name: str, result: str, message: str = "") -> Case:
    return Case(f"{package}::{name.partition('/')[0]}", f"{package}::{name}", result, message)


def _go_cases(results: ByTest, said: ByTest) -> dict[tuple[str, str], Case]:
    """The leaf tests, and the packages that failed without any."""
    cases = {}
    for (package, name), result in results.items():
        inside = [key for key in results if key[0] == package and key[1].startswith(f"{name}/" * bool(name))]
        inside = [key for key in inside if key[1] != name]
        message = said.get((package, name), "")
        if name and not inside:
            cases[package, name] = _go_case(package, name, result, message)
        elif not inside and result == "fail":
            cases[package, name] = Case("", package, result, message or said.get(("", ""), ""))
    for (package, name), result in results.items():
        # A test that fails outside its subtests takes them with it. Go also tells it of their panics.
        inside = [key for key in cases if key[0] == package and key[1].startswith(f"{name}/")]
        failed = [key for key in inside if cases[key].result == "fail"]
        for key in (failed[-1:] or inside) if name and result == "fail" else ():
            message = cases[key].message + said.get((package, name), "")
            cases[key] = cases[key]._replace(result="fail", message=message)
    return cases


def cargo(runner: Runner, arguments: list[str]) -> Iterator[Case]:
    """Reads what the test harness prints, as it has no other stable format."""
    noisy = ("-q", "--quiet", "--nocapture", "--no-capture", "--show-output", "--no-fail-fast")
    os.environ["RUST_TEST_THREADS"] = "1"
    text = heading = ""
    for line in runner.lines(
        ["test", "--no-fail-fast", *(each for each in arguments[1:] if each not in noisy)]
    ):
        print(line, end="", flush=True)
        text += line
        if re.search(CARGO_TARGET, line):
            heading = line.rpartition("... ")[2]
        elif line.endswith(" ... ok\n"):
            yield from _cargo_cases(heading + line)
    yield from _cargo_cases(text)


def _cargo_cases(text: str) -> Iterator[Case]:
    parts = re.split(CARGO_TARGET, text)
    for file, binary, docs, output in zip(*(parts[at::4] for at in range(1, 5)), strict=True):
        listing = re.split(r"(?m)^(?:failures:$|test result: )", output)[0]
        tests = re.split(CARGO_TEST, listing)
        for name, rest in zip(tests[1::2], tests[2::2], strict=True):
            said = re.search(rf"(?s)---- {re.escape(name)} stdout ----\n(.*?)\n(?:---- |failures:\n)", output)
            ended_well = not said and re.search(r"(?m)ok$", rest)
            result = "skip" if rest.startswith("ignored") else "pass" if ended_well else "fail"
            trace = said[1] if said else rest.strip() or EXITED
            message = re.sub(r"(?m)^\s*thread '.*panicked at .*\n|^note: run with .*", "", trace)
            is_own = file and file.replace("-", "_").startswith(f"tests/{binary}.")
            group = docs or (file if is_own else f"{binary} {file}")
            name = re.sub(r" \(line \d+\)", "", name)
            row = f"{Path(file or docs).stem}::{name.rpartition('::')[2]}"
            yield Case(row, f"{group}::{name}", result, message, trace)


def maven(runner: Runner, arguments: list[str]) -> Iterator[Case]:
    from xml.etree import ElementTree

    def reports() -> list[Path]:
        return sorted(Path().glob("**/*-reports/TEST-*.xml"))

    for stale in reports():
        stale.unlink()
    # The flag lets later modules run. What it hides from the exit status is put back below.
    runner.status = subprocess.call([runner.program, "-Dmaven.test.failure.ignore", *arguments])
    for case in (case for report in reports() for case in ElementTree.parse(report).iter("testcase")):
        owner, name = case.get("classname", ""), case.get("name", "")
        failure = next((each for each in case if each.tag in ("failure", "error")), None)
        result, message = "pass" if case.find("skipped") is None else "skip", ""
        if failure is not None:
            result, runner.status = "fail", runner.status or 1
            message = f"{failure.get('type', '').rpartition('.')[2]}: {failure.get('message', '')}"
        if name in ("", owner):
            yield Case("", owner, result, message)
        else:
            row = f"{re.split('[.$]', owner)[-1]}::{re.split(r'[({[]', name)[0]}"
            yield Case(row, f"{owner}::{name}", result, message, case.findtext("error") or "")


def main(results: str, tool: str, program: str, *arguments: str) -> int:
    readers: dict[str, Callable[[Runner, list[str]], Iterator[Case]]] = {
        "go": go,
        "cargo": cargo,
        "maven": maven,
    }
    runner = Runner(program, Path(results))
    for case in readers[tool](runner, list(arguments)):
        runner.note(case)
    return runner.status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
