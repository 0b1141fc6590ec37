"""Compares the versions that a project asks for, or shows that it needs, with those that the sandbox has."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from grading.languages import language_of, languages_of
from grading.languages.base import Language, Project, satisfies, version_in

MOST_FILES = 200
COMMENT = re.compile(r"^\s*(?:\*|/\*)|(?:^|\s)(?:#|//)")
# Code that tests for a feature, or supplies it, runs without it.
FALLBACK = (
    r"typeof [\w.]*{name}\b|\.{name}\s*(?:\?\?|\|\||\?|&&|=(?!=))|if \(!?[\w.]*{name}\)|attr\(\w+, .{name}\b"
    r"|\b(?:def|function) {name}\b|^[ \t]*{name}\([^()]*\) *\{{|except \(?(?:Import|ModuleNotFound)Error"
)


def substitutions(project: Project) -> Iterator[str]:
    """A notice for each runtime that is not the version asked for, and for a feature that ours lacks."""
    for language in languages_of(project.sources):
        if unmet := next(_unmet(project, language), None):
            yield f"{_asks(language, *unmet)}, and {language.runtime} was used in its place."
    if feature := newer_feature(project):
        yield f"{feature}."


def newer_declared(project: Project, language: Language) -> str | None:
    for file, wanted in _unmet(project, language):
        if version_in(wanted) > language.version:
            return f"{_asks(language, file, wanted)}, and the sandbox has {language.runtime}"
    return None


def newer_feature(project: Project, seen_in: str | None = None) -> str | None:
    """Names the first syntax or library call in their source that is newer than the sandbox's runtime.

    With `seen_in`, only one that this output mentions.
    """
    supplied = set()
    for language, since, path, found in _additions(project):
        name, text = (re.findall(r"\w+", found[0]) or [""])[-1], found.string
        before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()][-200:]
        if name in supplied or name not in (seen_in or name) or COMMENT.search(before):
            continue
        if not re.search(FALLBACK.format(name=name), project.code(language), re.MULTILINE):
            return (
                f"`{found[0].strip(' .')}` at {project.place(path, found.start())} needs "
                f"{language.runtime_name} {since} or later, and the sandbox has {language.runtime}"
            )
        supplied.add(name)
    return None


def _additions(project: Project) -> Iterator[tuple[Language, str, Path, re.Match[str]]]:
    for language in languages_of(project.sources):
        paths = [path for path in project.sources[:MOST_FILES] if language_of(path) is language]
        for path, (since, pattern) in product(paths, language.additions.items()):
            for found in re.finditer(pattern, project.read(path), re.MULTILINE):
                if () < language.version < version_in(since):
                    yield language, since, path, found


def _asks(language: Language, file: str, wanted: str) -> str:
    return f"`{file}` asks for {language.runtime_name} {wanted[:60]}"


def _unmet(project: Project, language: Language) -> Iterator[tuple[str, str]]:
    """Each file that asks for another version than ours, with what it asks for."""
    for file, wanted in _declared(project, language):
        if language.version and not satisfies(language.version, wanted):
            yield file, wanted


def _declared(project: Project, language: Language) -> Iterator[tuple[str, str]]:
    for file, pattern in language.version_files.items():
        if found := re.search(pattern, project.read(file), re.MULTILINE):
            yield file, found[1].strip()
    in_prose = rf"(?i)\b{re.escape(language.runtime_name)}(?:\.?js)? ?(?:>= ?|v)?([1-3]\.\d+|[1-3]\d)\b"
    for path in project.files if language.version_files else ():
        if path.stem.lower() == "readme" and (named := re.findall(in_prose, project.read(path))):
            yield project.relative(path), f">={min(named, key=version_in)}"
