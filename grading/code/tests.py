"""Finds the tests in a submission's source, before anything runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from grading.code import layout
from grading.code.source import Node, Source

JS_TEST = re.compile(r"(?:t\.)?(?:test|it)(?:\.(?:only|skip|todo|concurrent))?")
# Any word with which a test can fail, in any language.
CAN_FAIL = re.compile(
    r"(?i)assert|\bexpect\w*\(|\braises\(|\.fail\(|\bthrow\b|\braise\b|\bshould\b|\bt\.(?:equal|ok|is|deep|same|err|fat)"
    r"|Test::|Test2::|\bexit\(? ?1|\bdie\b"
    r"|\b(?:t|tb)\.fail|\brequire\.|\bfail\(|\bverify\(|andExpect|expected *=|panic|\.unwrap|\)\?[;.]"
)
INLINE_TESTS = re.compile(rb"\bTestCase\)|^def test_\w+\(\)|node:test|#\[(?:\w+::)?test\b", re.MULTILINE)


@dataclass(frozen=True)
class WrittenTest:
    """One test as its source has it."""

    node: Node
    name: str
    key: str  # as a runner reports it

    @property
    def source(self) -> Source:
        return self.node.source

    @property
    def line(self) -> int:
        return self.source.line_at(self.node.start)

    @property
    def last_line(self) -> int:
        return self.source.line_at(self.node.start + len(self.node.uncommented.rstrip()))


def tests_in(sources: list[Source]) -> list[WrittenTest]:
    finders = {"python": _python, "javascript": _javascript, "go": _go, "java": _java, "rust": _rust}
    holders = (
        source for source in sources if source.is_test or INLINE_TESTS.search(source.file.read_bytes())
    )
    return [
        test
        for source in sorted(holders, key=lambda source: source.path)
        if source.language in finders
        for test in finders[source.language](source)
    ]


def files_to_run(sources: list[Source], tests: list[WrittenTest]) -> list[Source]:
    """The files that hold tests, and test files that assert as plain scripts."""
    named = {test.source for test in tests}
    languages = {source.language for source in named}
    others = {
        source
        for source in sources
        if source.is_test and source.file.stem != "conftest" and CAN_FAIL.search(source.uncommented)
        if source.language not in languages or layout.is_test(PurePath(source.file.name))
    }
    return sorted(named | others, key=lambda source: source.path)


def _python(source: Source) -> Iterator[WrittenTest]:
    for function in source.find("function"):
        whole, owner = function.with_decorators, function.owner
        is_collected = not owner or (owner.role == "class" and not owner.owner)
        is_fixture = "fixture" in source.code[whole.start : function.start]
        if function.name.startswith("test") and function.target and is_collected and not is_fixture:
            key = f"{source.file.name}::{f'{owner.name}.' if owner else ''}{function.name}"
            yield WrittenTest(whole, function.name, key)


def _javascript(source: Source) -> Iterator[WrittenTest]:
    for call in source.find("call"):
        title = next(iter(call.arguments), None)
        if call.target and JS_TEST.fullmatch(call.target.text) and title and title.role == "string":
            name = re.sub(r"\\(.)", r"\1", title.text[1:-1])
            if not any(part.type == "template_substitution" for part in title.children):  # made as it runs
                yield WrittenTest(call, name, name)


def _go(source: Source) -> Iterator[WrittenTest]:
    for function in source.find("function"):
        if re.match(r"func Test(?!Main\b|[a-z])\w*\(", function.code):
            yield WrittenTest(function, function.name, f"::{function.name}")


def _java(source: Source) -> Iterator[WrittenTest]:
    for method in source.find("function"):
        marks = "".join(child.code for child in method.children if child.type == "modifiers")
        if method.owner and re.search(r"@[\w.]*(?:Test|TestFactory)\b", marks):
            yield WrittenTest(method, method.name, f"{method.owner.name}::{method.name}")


def _rust(source: Source) -> Iterator[WrittenTest]:
    for function in source.find("function"):
        marks = re.split(r"[{};]", source.code[max(function.start - 400, 0) : function.start])[-1]
        if re.search(r"#\[(?:\w+::)?test\b", marks):
            yield WrittenTest(function, function.name, f"::{function.name}")
