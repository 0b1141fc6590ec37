"""The versions of a language that a project asks for, or shows that it needs."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Protocol

from grading.languages.project import FileType, Project
from grading.runtimes.versions import Version, version_in

MOST_FILES = 200
COMMENT = re.compile(r"^\s*(?:\*|/\*)|(?:^|\s)(?:#|//)")
# Code that tests for a feature, or supplies it, runs without it.
FALLBACK = (
    r"typeof [\w.]*{name}\b|\.{name}\s*(?:\?\?|\|\||\?|&&|=(?!=))|if \(!?[\w.]*{name}\)|attr\(\w+, .{name}\b"
    r"|\b(?:def|function) {name}\b|^[ \t]*{name}\([^()]*\) *\{{|except \(?(?:Import|ModuleNotFound)Error"
)


class Versioned(FileType, Protocol):
    """The members of `Language` that tell its versions apart."""

    version_files: dict[str, str]
    additions: dict[str, str]

    @property
    def runtime_name(self) -> str: ...


def declared(project: Project, language: Versioned) -> Iterator[tuple[str, str]]:
    """Each file that asks for versions, with their range. The most binding comes first."""
    for file, pattern in language.version_files.items():
        if found := re.search(pattern, project.read(file), re.MULTILINE):
            yield file, f"{'>=' if found.lastgroup == 'least' else ''}{found[found.lastindex or 0].strip()}"
    in_prose = rf"(?i)\b{re.escape(language.runtime_name)}(?:\.?js)? ?(?:>= ?|v)?([1-3]\.\d+|[1-3]\d)\b"
    for path in project.files if language.version_files else ():
        if path.stem.lower() == "readme" and (named := re.findall(in_prose, project.read(path))):
            yield project.relative(path), f">={min(named, key=version_in)}"


def features(
    project: Project, language: Versioned, after: Version
) -> Iterator[tuple[str, str, Path, re.Match[str]]]:
    """The syntax and library calls in their source that came after a version, and have no fallback.

    Each is given as its name, the version that brought it, its file and its place there.
    """
    paths = [path for path in project.sources[:MOST_FILES] if path.suffix.lower() in language.suffixes]
    additions = [(since, text) for since, text in language.additions.items() if version_in(since) > after]
    seen = set()
    for path, (since, pattern) in product(paths, additions):
        for found in re.finditer(pattern, text := project.read(path), re.MULTILINE):
            name = (re.findall(r"\w+", found[0]) or [""])[-1]
            before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()][-200:]
            if name in seen or COMMENT.search(before):
                continue
            seen.add(name)
            if not re.search(FALLBACK.format(name=name), project.code(language), re.MULTILINE):
                yield name, since, path, found
