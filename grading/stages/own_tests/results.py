"""Reads each test's result from JUnit XML or, where a runner wrote none, from the TAP that it printed."""

import re
from collections import Counter
from collections.abc import Iterator

import msgspec

from grading.report.own_tests import Result
from grading.stages.service.labels import steady

MOST_TESTS = 500
TAP = re.compile(
    r"^ *(not )?ok (\d+)(?: -)?(.*)((?:\n(?! *(?:not )?ok \d| *# Subtest).*){0,40})", re.MULTILINE
)
TAP_DIRECTIVE = re.compile(r"(?<!\\)# *(?:(skip|todo)|time=).*", re.IGNORECASE)
TAP_MESSAGE = re.compile(
    r"^ *(?:error|message): *(?:\|-?\n)?(.+(?:\n(?! *\w+:).*){0,6})|^#( +got:.*\n#.*)", re.MULTILINE
)
BY_CHANCE = re.compile(
    r"(?<=/tmp/)[^\s'\"]+|(?<=:)[3-6]\d{4}\b|(?<=port=)\d+"
    r"|(?<= in )[\d.]+s\b.*|(?<=duration_ms)\W+[\d.]+|\d+ wallclock secs.*|(?:(?<=^Time:)|(?<=Duration)) .*",
    re.MULTILINE,
)


class Reported(msgspec.Struct):
    key: str
    result: Result
    message: str = ""
    id: str = ""  # with its file or class, its parents and its parameters, so that no other test has it
    is_leaf: bool = True  # false for a whole file, or a test that holds others
    trace: str = ""  # all that came with a failure, which may name files and lines


def cases_in(junit: bytes, output: str) -> list[Reported]:
    """Every result, in order."""
    cases = list(_junit(junit)) or list(_tap(output))
    # Go reports a test that has subtests as well as each of them.
    subtests = (case.id for case in cases if re.match(r"Test\w*/", case.key))
    parents = {each[:at] for each in subtests for at, mark in enumerate(each) if mark == "/"}
    return [case for case in cases if case.id not in parents]


def results_in(junit: bytes, output: str) -> dict[str, Reported]:
    """By key. A title that comes again is numbered, as `key_for` numbers the tests in the source.

    A function, named `file::name`, has one result however many parameters it has: failed if any did.
    """
    found: dict[str, Reported] = {}
    seen: Counter[str] = Counter()
    weight = [Result.SKIPPED, Result.PASSED, Result.FAILED].index
    for reported in cases_in(junit, output):
        key = reported.key if "::" in reported.key else key_for(reported.key, seen)
        if weight(reported.result) > weight(found.setdefault(key, reported).result):
            found[key] = reported
    for reported in found.values():
        is_failure = reported.result is Result.FAILED
        reported.message = repeatable(" ".join(reported.message.split()))[:300] if is_failure else ""
    return dict(list(found.items())[:MOST_TESTS])


def repeatable(text: str) -> str:
    """Without the times, ports and made-up names that would make two reports of one submission differ."""
    return steady(re.sub(r"={4,}", "====", BY_CHANCE.sub("…", text)))


def key_for(title: str, seen: Counter[str]) -> str:
    seen[title] += 1
    return title if seen[title] == 1 else f"{title}\n{seen[title]}"


def _junit(data: bytes) -> Iterator[Reported]:
    """Reads a whole report, or test cases appended one by one."""
    from junitparser import Skipped, TestSuite  # on use: most evaluators come with no tests

    # Inside an element of ours, the document can declare no entities.
    text = re.sub(r"<\?xml.*?>|</?testsuites\b[^>]*>", "", data.decode(errors="replace"))
    try:
        cases = list(TestSuite.fromstring(f"<testsuite>{text}</testsuite>"))
    except (SyntaxError, RecursionError):  # as both of the library's parsers say "malformed"
        return
    seen: Counter[str] = Counter()
    for case in cases:
        failures = [each for each in case.result if not isinstance(each, Skipped)]
        result = Result.FAILED if failures else Result.SKIPPED if case.is_skipped else Result.PASSED
        message = "".join(
            each.message or (each.text or "").partition("\n    at ")[0] for each in failures[:1]
        )
        trace = "\n".join([*(each.text or "" for each in failures), case.system_err or ""])
        name, owner = case.name or "", (case.classname or "").removeprefix("/submission/")
        if own_id := case._elem.get("id"):  # from a reporter of ours
            is_leaf = case._elem.get("leaf") != "no"
            yield Reported(name, result, message, " ".join(own_id.split()), is_leaf, trace)
        elif name == owner and result is Result.FAILED:  # a file or package that did not load
            yield Reported(name, result, message, name, is_leaf=False, trace=trace)
        else:
            yield Reported(name, result, message, _numbered(f"{owner}::{name}", seen), trace=trace)


def _numbered(test_id: str, seen: Counter[str]) -> str:
    return key_for(" ".join(test_id.split()), seen).replace("\n", " #")


def _tap(output: str) -> Iterator[Reported]:
    seen: Counter[str] = Counter()
    for failed, number, description, details in TAP.findall(output):
        if "type: 'suite'" in details or description.endswith("{"):
            continue
        directive = TAP_DIRECTIVE.search(description)
        title = re.sub(r"\\(.)", r"\1", TAP_DIRECTIVE.sub("", description)).strip() or f"test {number}"
        result = Result.SKIPPED if directive and directive[1] else Result.FAILED if failed else Result.PASSED
        message = TAP_MESSAGE.search(details)
        title = title.removeprefix("/submission/")
        said = (message[1] or message[2]) if message else ""
        if said == "''":  # AVA's, which tells the difference under other keys
            said = " ".join(details.partition("message:")[0].replace("---", "").split())
        yield Reported(title, result, said, _numbered(title, seen), trace=details)
