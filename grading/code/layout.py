"""Where things are in a submission. Every list is in a fixed order: shallowest first, then by name."""

import os
import re
from pathlib import Path, PurePath

from grading.languages import LANGUAGES, language_of
from grading.text import read as read

MANIFESTS = {"flagpanel.toml", "Procfile", *(name for each in LANGUAGES.values() for name in each.manifests)}
NOT_THEIRS = {".git", ".venv", "node_modules", "__pycache__", "__MACOSX", ".ipynb_checkpoints"}
TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "specs", "t", "e2e"}
ASIDES = TEST_FOLDERS | {"doc", "docs", "example", "examples"}
PARTS_OF_A_PROJECT = ASIDES | {"src", "lib", "app", "bin", "scripts"}
TEST_NAME = re.compile(r"(?i:(.*[_.-])?(tests?|spec)|tests?[_.-].*|conftest)|[Tt]est[A-Z].*|.*[a-z0-9]Tests?")


def files(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in NOT_THEIRS]
        found += (Path(parent, name) for name in names)
    plain = (path for path in found if path.is_file() and not path.is_symlink())
    return sorted(plain, key=lambda path: (len(path.parts), path.parts))


def folders(folder: Path) -> list[Path]:
    """Empty ones too, where a program may expect to keep its state."""
    found = (Path(parent) for parent, _, _ in os.walk(folder))
    return sorted(path for path in found if NOT_THEIRS.isdisjoint(path.relative_to(folder).parts))


def language(path: PurePath) -> str | None:
    """The name of the language that a file is source code in."""
    found = language_of(path)
    return found.name if found and found.is_source else None


def is_test(relative: PurePath) -> bool:
    """Whether a file is a test or supports tests, as `conftest.py` does."""
    in_test_folder = any(part.lower() in TEST_FOLDERS for part in relative.parts[:-1])
    return in_test_folder or relative.suffix == ".t" or bool(TEST_NAME.fullmatch(relative.stem))


def code_files(folder: Path) -> list[Path]:
    return [path for path in files(folder) if language(path)]


def programs(folder: Path) -> list[Path]:
    """The source files, then those that wrap their code, as notebooks do."""
    found = (path for path in files(folder) if language_of(path) and not is_test(path.relative_to(folder)))
    return sorted(found, key=lambda path: not language(path))


def test_files(folder: Path) -> list[Path]:
    return [path for path in code_files(folder) if is_test(path.relative_to(folder))]


def readmes(folder: Path) -> list[Path]:
    """The files named README, in any case and with any suffix but a program's."""
    named = (path for path in files(folder) if re.match(r"read[ _-]?me", path.name, re.IGNORECASE))
    return [path for path in named if not language(path) and not path.parent.name.endswith("_cache")]


def project_root(folder: Path) -> Path:
    """The folder in which the candidate would type commands: `folder`, or one nested in it."""
    paths = [path.relative_to(folder) for path in files(folder)]
    manifests = [path for path in paths if path.name in MANIFESTS and not _is_aside(path)]
    code = [path for path in paths if language(path) and not _is_aside(path)]
    if any(len(path.parts) == 1 for path in manifests + code):
        return folder
    children = {path.parts[0] for path in manifests or code}
    if len(children) != 1:
        return folder
    child = folder / children.pop()
    is_package = child.name in PARTS_OF_A_PROJECT or (child / "__init__.py").exists()
    tested_from_here = any(path.parts[0] in TEST_FOLDERS for path in paths)
    return project_root(child) if manifests or not (is_package or tested_from_here) else folder


def _is_aside(relative: PurePath) -> bool:
    return relative.parts[0].lower() in ASIDES or relative.parts[0].startswith(".")
