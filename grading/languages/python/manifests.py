"""Reads Python's many manifests down to registry names with versions."""

import ast
import configparser
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from grading.languages.store import not_from_registry
from grading.sandbox.contents import BIN
from grading.text import read

# The sandbox supplies the first few. The rest play no part in running code, and are slow to install.
NOT_NEEDED = {
    "python",
    "pip",
    "uv",
    "poetry",
    "black",
    "flake8",
    "isort",
    "mypy",
    "pre-commit",
    "pylint",
    "ruff",
}
INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(.+)")
THE_PROJECT_ITSELF = re.compile(r"(-e|--editable)? *\./?(\[.*\])?")
SCRIPT = f"#!{BIN}/python\nfrom {{}} import {{}} as main\nraise SystemExit(main())\n"
MALFORMED = (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, configparser.Error)


def wanted_by(manifests: list[Path], folder: Path, notices: list[str]) -> dict[str, str]:
    """Each package's extras and versions, by its name. The first manifest to name a package decides."""
    wanted: dict[str, str] = {}
    seen: set[Path] = set()
    for path in manifests:
        try:
            lines = list(_lines(path, folder, seen))
        except MALFORMED as error:
            notices.append(f"{path.name} could not be read, so it was not used: {error}")
            continue
        dropped = [line for line in lines if not _add(line, wanted)]
        notices += not_from_registry(path, dropped)
    return wanted


def allows(requirement: str, version: str) -> bool:
    return Requirement(requirement).specifier.contains(version, prereleases=True)


def scripts(pyproject: Path) -> dict[str, str]:
    """The commands that installing the project would create, by their paths in the sandbox."""
    try:
        table = tomllib.loads(read(pyproject))
        declared = _dig(table, "project", "scripts") | _dig(table, "tool", "poetry", "scripts")
        targets = {name: re.fullmatch(r"([\w.]+):(\w+)", str(target)) for name, target in declared.items()}
    except (OSError, *MALFORMED):
        return {}
    return {
        f"{BIN}/{name}": SCRIPT.format(*target.groups())
        for name, target in targets.items()
        if target and re.fullmatch(r"\w[\w.-]{0,80}", name)
    }


def _add(line: str, wanted: dict[str, str]) -> bool:
    try:
        requirement = Requirement(line)
        applies = not requirement.marker or requirement.marker.evaluate()
    except MALFORMED:
        return False
    name = canonicalize_name(requirement.name)
    is_a_file = requirement.name.endswith((".whl", ".zip", ".gz", ".tgz", ".txt"))
    if requirement.url or is_a_file or not re.fullmatch(r"[\w.*+!<>=~,-]*", str(requirement.specifier)):
        return False
    if applies and name not in NOT_NEEDED and name not in sys.stdlib_module_names:
        extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
        wanted.setdefault(name, f"{extras}{requirement.specifier}")
    return True


def _lines(path: Path, folder: Path, seen: set[Path]) -> Iterator[str]:
    readers = {
        "pyproject.toml": _pyproject,
        "Pipfile": _pipfile,
        "setup.cfg": _setup_cfg,
        "setup.py": _setup_py,
    }
    if path.name in readers:
        return readers[path.name](read(path))
    return _requirements(path.resolve(), folder.resolve(), seen)


def _requirements(path: Path, folder: Path, seen: set[Path]) -> Iterator[str]:
    if path in seen:
        return
    seen.add(path)
    for raw in read(path).replace("\\\n", " ").splitlines():
        line = re.split(r"(?:^|\s)#|\s--hash", raw)[0].strip()
        include = INCLUDE.fullmatch(line)
        other = (path.parent / include[1].replace("\\", "/")).resolve() if include else None
        if other and other.is_relative_to(folder) and other.is_file():
            yield from _requirements(other, folder, seen)
        elif line and not THE_PROJECT_ITSELF.fullmatch(line):
            yield line


def _pyproject(text: str) -> Iterator[str]:
    table = tomllib.loads(text)
    project, poetry = _dig(table, "project"), _dig(table, "tool", "poetry")
    groups = [project.get("dependencies", []), _dig(table, "tool", "uv").get("dev-dependencies", [])]
    groups += [*_dig(project, "optional-dependencies").values(), *_dig(table, "dependency-groups").values()]
    itself = f"{project.get('name')}["
    yield from (
        line for group in groups for line in group if isinstance(line, str) and not line.startswith(itself)
    )
    for section in (poetry, *_dig(poetry, "group").values()):
        yield from _table(_dig(section, "dependencies") | _dig(section, "dev-dependencies"))


def _pipfile(text: str) -> Iterator[str]:
    table = tomllib.loads(text)
    return _table(_dig(table, "packages") | _dig(table, "dev-packages"))


def _table(packages: dict[str, Any]) -> Iterator[str]:
    for name, entry in packages.items():
        details = entry if isinstance(entry, dict) else {"version": entry}
        if elsewhere := next(
            (details[key] for key in ("git", "path", "url", "file") if key in details), None
        ):
            yield f"{name} @ {elsewhere}"
        else:
            extras = ",".join(details.get("extras", []))
            yield f"{name}[{extras}]{_specifier(str(details.get('version', '*')))}"


def _specifier(version: str) -> str:
    """Poetry's way to write versions, in the standard one."""
    if match := re.fullmatch(r"([\^~]) ?((\d+)(?:\.(\d+))?[\w.]*)", version):
        sign, lowest, major, minor = match.groups()
        holds_minor = minor is not None and (sign == "~" or major == "0")
        return f">={lowest},=={major}.{minor}.*" if holds_minor else f">={lowest},=={major}.*"
    if version[:1].isdigit():
        return f"=={version}"
    return version if version.startswith(("<", ">", "=", "~", "!")) and "|" not in version else ""


def _setup_cfg(text: str) -> Iterator[str]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    lists = [parser.get("options", "install_requires", fallback="")]
    lists += parser["options.extras_require"].values() if "options.extras_require" in parser else []
    return filter(None, map(str.strip, "\n".join(lists).splitlines()))


def _setup_py(text: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword) and node.arg in (
            "install_requires",
            "tests_require",
            "extras_require",
        ):
            for listed in (part for part in ast.walk(node.value) if isinstance(part, ast.List)):
                yield from (str(item.value) for item in listed.elts if isinstance(item, ast.Constant))


def _dig(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        table = table.get(key, {})
    return table
