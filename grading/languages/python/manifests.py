"""What Python's many manifests ask for, as far as is needed to choose a tool and to say what is missing."""

import re
import tomllib
from collections.abc import Iterator
from os.path import normpath
from pathlib import Path
from typing import Any

from grading.sandbox.contents import BIN
from grading.text import read

INCLUDE = re.compile(r"(?:-r|--requirement|-c|--constraint)[ =]*(.+)")
THE_PROJECT_ITSELF = re.compile(r"(-e|--editable)? *\./?(\[.*\])?")
SCRIPT = f"#!{BIN}/python\nfrom {{}} import {{}} as main\nraise SystemExit(main())\n"
NAME = r"\w[\w.-]{0,80}"
# As Poetry and setuptools name the folder that holds a project's packages.
PACKAGE_FOLDER = r"""(?:\bfrom *=|\bwhere *= *\[?|(?:""|'') *[=:]) *["'](\w[\w/-]*)["']"""
MALFORMED = (ValueError, TypeError, AttributeError, RecursionError)


def table(path: Path, *keys: str) -> dict[str, Any]:
    """A table in a TOML file. Empty if either is missing or malformed."""
    try:
        found = tomllib.loads(read(path))
        for key in keys:
            found = found.get(key, {})
        return dict(found)
    except (OSError, *MALFORMED):
        return {}


def requirements(path: Path, files: list[Path]) -> list[str]:
    """The lines of a requirements file or their like in a TOML file. From Poetry's tables, only the names.

    Raises one of MALFORMED if the file is.
    """
    if path.name not in ("pyproject.toml", "Pipfile"):
        lines = (line for file in with_included(path, files, "-r") for line in _lines(file))
        return [line for line in lines if not (line.startswith("-") or THE_PROJECT_ITSELF.fullmatch(line))]
    return list(_in_toml(tomllib.loads(read(path))))


def with_included(path: Path, files: list[Path], flag: str = "-") -> list[Path]:
    """A requirements file, and those among `files` that it takes in with a flag that holds `flag`."""
    found = [path]
    for file in found:
        for include in filter(None, map(INCLUDE.fullmatch, _lines(file))):
            other = Path(normpath(file.parent / include[1].replace("\\", "/")))
            found += [other] if flag in include[0][:3] and other in files and other not in found else []
    return found


def import_roots(folder: Path) -> list[Path]:
    """Where the packages of the project in a folder lie: as its manifest says, in src/, or in the folder."""
    text = "\n".join(
        read(path) for path in (folder / "pyproject.toml", folder / "setup.py") if path.is_file()
    )
    return [folder / name for name in dict.fromkeys([*re.findall(PACKAGE_FOLDER, text), "src", ""])]


def installed(pyproject: Path, site_packages: str) -> dict[str, str]:
    """The commands and the metadata that installing the project would create, by their paths in a sandbox."""
    about = table(pyproject, "tool", "poetry") | table(pyproject, "project")
    declared = table(pyproject, "project", "scripts") | table(pyproject, "tool", "poetry", "scripts")
    targets = {name: re.fullmatch(r"([\w.]+):(\w+)", str(target)) for name, target in declared.items()}
    files = {
        f"{BIN}/{name}": SCRIPT.format(*target.groups())
        for name, target in targets.items()
        if target and re.fullmatch(NAME, name)
    }
    if re.fullmatch(NAME, name := str(about.get("name", ""))):
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {about.get('version', '0.0.0')}\n"
        files[f"{site_packages}/{re.sub('[-.]', '_', name)}.dist-info/METADATA"] = metadata
    return files


def _lines(path: Path) -> Iterator[str]:
    for raw in read(path).replace("\\\n", " ").splitlines():
        if line := re.split(r"(?:^|\s)#|\s--hash", raw)[0].strip():
            yield line


def _in_toml(whole: dict[str, Any]) -> Iterator[str]:
    project, tools = whole.get("project", {}), whole.get("tool", {})
    lists = [project.get("dependencies", []), tools.get("uv", {}).get("dev-dependencies", [])]
    lists += [
        *project.get("optional-dependencies", {}).values(),
        *whole.get("dependency-groups", {}).values(),
    ]
    poetry = tools.get("poetry", {})
    for section in (poetry, *poetry.get("group", {}).values()):
        lists += section.get("dependencies", {}), section.get("dev-dependencies", {})
    lists += whole.get("packages", {}), whole.get("dev-packages", {})
    itself = f"{project.get('name')}["
    for line in (line for each in lists for line in each):
        if isinstance(line, str) and line != "python" and not line.startswith(itself):
            yield line
