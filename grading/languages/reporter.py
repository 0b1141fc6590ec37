"""Runs in a sandbox, around `go test`, `cargo test` or Maven, and appends each test's result as JUnit XML.

Usage: reporter.py RESULTS go|cargo|maven PROGRAM ARGUMENT...
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

MOST_RESUMPTIONS = 10
# After a test that exits, the next target starts on that test's line.
CARGO_TARGET = (
    r"(?m)(?:^|(?<=\.\.\. )) +"
    r"(?:Running (?:unittests )?(\S+) \(\S*?([\w-]+)-[0-9a-f]{16}\)|(Doc-tests \S+))$"
)
CARGO_TEST = r"(?m)^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. "


class Case(NamedTuple):
    row: str  # "group::function", which the cases of one function share. Empty if a whole group failed
    id: str
    result: str  # pass, fail or skip
    message: str = ""

    def as_xml(self) -> str:
        message = escape(re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", "", self.message.strip()[:4000]))
        body = {"pass": "", "skip": "<skipped/>"}.get(self.result, f"<failure>{message}</failure>")
        leaf = "yes" if self.row else "no"
        name = escape(self.row or self.id)
        return f'<testcase name="{name}" id="{escape(self.id)}" leaf="{leaf}">{body}</testcase>\n'


class Runner:
    def __init__(self, program: str) -> None:
        self.program, self.status = program, 0

    def lines(self, arguments: list[str]) -> Iterator[str]:
        with subprocess.Popen(
            [self.program, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        ) as process:
            yield from process.stdout or ()
        self.status = self.status or process.returncode


def go(runner: Runner, arguments: list[str]) -> Iterator[Case]:
    """A panic ends its package's run, so the tests after it get a new one."""
    done: dict[tuple[str, str], Case] = {}
    skipping: list[str] = []
    for _ in range(MOST_RESUMPTIONS + 1):
        ran = _go_run(runner.lines(["test", "-json", "-count=1", "-p=1", *skipping, *arguments[1:]]))
        new = {key: case for key, case in ran.items() if key not in done}
        yield from (case for key, case in new.items() if key[1] or not skipping)
        done |= new
        if not any(case.row and "\npanic: " in f"\n{case.message}" for case in new.values()):
            return
        # One pattern serves every package, so it leaves out only names that need not run again in any.
        panicked = {package for (package, _), case in done.items() if "panic: " in case.message}
        names = sorted({name for package, name in done if name and package in panicked})
        exact = ("/".join(f"^{re.escape(part)}$" for part in name.split("/")) for name in names)
        skipping = ["-skip=" + "|".join(exact)]


def _go_run(lines: Iterable[str]) -> dict[tuple[str, str], Case]:
    """The leaf tests of one run, by package and name."""
    results: dict[tuple[str, str], str] = {}
    said: dict[tuple[str, str], str] = {}
    for line in lines:
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError):
            event = {"Output": line}
        key = event.get("Package") or event.get("ImportPath", "").partition(" ")[0], event.get("Test", "")
        if not (output := event.get("Output", "")).startswith("=== "):
            print(output, end="", flush=True)
            said[key] = said.get(key, "")[-8000:] + re.sub(r"^ *--- [A-Z]+: .*\n", "", output)
        if event.get("Action") in ("run", "pass", "fail", "skip"):
            results[key] = "fail" if event["Action"] == "run" else event["Action"]  # until it has ended
    cases = {}
    for (package, name), result in results.items():
        inside = [key for key in results if key[0] == package and key[1].startswith(f"{name}/" * bool(name))]
        inside = [key for key in inside if key[1] != name]
        message = said.get((package, name), "")
        if name and not inside:
            row = f"{package}::{name.partition('/')[0]}"
            cases[package, name] = Case(row, f"{package}::{name}", result, message)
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
    text = ""
    for line in runner.lines(
        ["test", "--no-fail-fast", *(each for each in arguments[1:] if each not in noisy)]
    ):
        print(line, end="", flush=True)
        text += line
    parts = re.split(CARGO_TARGET, text)
    for file, binary, docs, output in zip(*(parts[at::4] for at in range(1, 5)), strict=True):
        listing = re.split(r"(?m)^(?:failures:$|test result: )", output)[0]
        tests = re.split(CARGO_TEST, listing)
        for name, rest in zip(tests[1::2], tests[2::2], strict=True):
            said = re.search(rf"(?s)---- {re.escape(name)} stdout ----\n(.*?)\n(?:---- |failures:\n)", output)
            ended_well = not said and re.search(r"(?m)ok$", rest)
            result = "skip" if rest.startswith("ignored") else "pass" if ended_well else "fail"
            message = re.sub(
                r"(?m)^\s*thread '.*panicked at .*\n|^note: run with .*", "", said[1] if said else rest
            )
            group = docs or (file if file.startswith(f"tests/{binary}.") else f"{binary} {file}")
            name = re.sub(r" \(line \d+\)", "", name)
            row = f"{Path(file or docs).stem}::{name.rpartition('::')[2]}"
            yield Case(row, f"{group}::{name}", result, message)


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
            yield Case(row, f"{owner}::{name}", result, message)


def main(results: str, tool: str, program: str, *arguments: str) -> int:
    readers: dict[str, Callable[[Runner, list[str]], Iterator[Case]]] = {
        "go": go,
        "cargo": cargo,
        "maven": maven,
    }
    runner = Runner(program)
    for case in readers[tool](runner, list(arguments)):
        with Path(results).open("a", errors="replace") as file:
            file.write(case.as_xml())
    return runner.status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
