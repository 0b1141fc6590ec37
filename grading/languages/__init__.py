"""The languages that submissions come in. Each subclass of `Language` in this package is one of them."""

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path, PurePath
from pkgutil import iter_modules

from grading.languages.base import Language
from grading.languages.project import Project
from grading.sandbox.contents import Contents, base_contents

for _module in iter_modules(__path__):
    if _module.name != "relay":  # it is no language, and its HTTP client is slow to import
        import_module(f"{__name__}.{_module.name}")

LANGUAGES = {kind.name: kind() for kind in Language.kinds}
COMPILERS = "|".join(language.compiler for language in LANGUAGES.values() if language.compiler)
_BY_SUFFIX = {suffix: language for language in LANGUAGES.values() for suffix in language.suffixes}


def language_of(path: PurePath) -> Language | None:
    return _BY_SUFFIX.get(path.suffix.lower())


def languages_of(paths: Iterable[PurePath]) -> list[Language]:
    return list(dict.fromkeys(filter(None, map(language_of, paths))))


def toolchains(project: Project | None = None) -> Contents:
    """What a project's sandboxes hold before its files are added. Without one, the host's toolchains."""
    project = project or Project(Path(os.devnull), [], [])
    contents = base_contents()
    for language in LANGUAGES.values():
        language.provide(contents, project)
    return contents
