"""Tells where the sandbox has another version than a project asks for, or shows that it needs."""

from collections.abc import Iterator

from grading.languages import languages_of, needs
from grading.languages.base import Language
from grading.languages.project import Project
from grading.runtimes.versions import satisfies, version_in


def substitutions(project: Project) -> Iterator[str]:
    """A notice for each runtime that is not the version asked for, and for a feature that ours lacks."""
    for language in languages_of(project.sources):
        if unmet := next(_unmet(project, language), None):
            yield f"{_asks(language, *unmet)}, and {language.label(project)} was used in its place."
    if feature := newer_feature(project):
        yield f"{feature}."


def newer_declared(project: Project, language: Language) -> str | None:
    for file, wanted in _unmet(project, language):
        if version_in(wanted) > language.version(project):
            return f"{_asks(language, file, wanted)}, and the sandbox has {language.label(project)}"
    return None


def newer_feature(project: Project, seen_in: str | None = None) -> str | None:
    """Names the first syntax or library call in their source that is newer than the sandbox's runtime.

    With `seen_in`, only one that this output mentions.
    """
    for language in languages_of(project.sources):
        version = language.version(project)
        for name, since, path, found in needs.features(project, language, version) if version else ():
            if name in (seen_in or name):
                return (
                    f"`{found[0].strip(' .')}` at {project.place(path, found.start())} needs "
                    f"{language.runtime_name} {since} or later, and the sandbox has {language.label(project)}"
                )
    return None


def _asks(language: Language, file: str, wanted: str) -> str:
    return f"`{file}` asks for {language.runtime_name} {wanted[:60]}"


def _unmet(project: Project, language: Language) -> Iterator[tuple[str, str]]:
    """Each file that asks for another version than ours, with what it asks for."""
    version = language.version(project)
    for file, wanted in needs.declared(project, language):
        if version and not satisfies(version, wanted):
            yield file, wanted
