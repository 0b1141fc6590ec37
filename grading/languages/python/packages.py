"""Installs Python packages with uv. Poetry, Pipenv and PDM are asked what their own files mean."""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from shlex import join, quote

from grading.languages import notebooks
from grading.languages.installation import Installation, Keep, Layer, Step
from grading.languages.registries import ADDRESSES
from grading.sandbox.contents import BIN, Contents

PACKAGES, UNLISTED, PYTEST = "/opt/packages", "/opt/unlisted", "/opt/pytest"
UV = "/opt/installer/uv"
VARIABLES = {
    "UV_PYTHON": f"{BIN}/python",
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_NO_CONFIG": "1",  # an index of their own is out of reach
    "UV_HTTP_RETRIES": "0",  # the relay does that
    "UV_HTTP_TIMEOUT": "600",
    "UV_COMPILE_BYTECODE": "1",  # since the run sees the folder read-only
    "POETRY_VIRTUALENVS_CREATE": "false",
    "POETRY_KEYRING_ENABLED": "false",
}
REQUIREMENTS = r"(?i:(.*[-_.])?requirements?([-_.].*)?\.(txt|in))"
PROJECT_FILES = r"pyproject\.toml|Pipfile(\.lock)?|setup\.(cfg|py)|(uv|poetry|pdm)\.lock"
# Signs that a manifest cannot be understood without the source.
NEEDS_SOURCE = r"""(?m)^(?:-e|--editable|\.)|@ *(?:file:)?\.|\b(?:path|workspace|members) *=|_requires?\b"""
DYNAMIC = r"dynamic *= *\[[^\]]*dependencies"
POETRY = f"{UV} tool run -q --with poetry-plugin-export --from 'poetry>=2,<3' poetry --no-interaction"
POETRY_EXPORT = f"{POETRY} export --all-extras --all-groups --without-hashes --without-urls"
PIPENV = f"{UV} tool run -q pipenv"
# Each prints the project's exact packages as a requirements file.
EXPORTS = {
    "uv": f"{UV} export -q --frozen --all-extras --all-groups --all-packages --no-emit-workspace --no-hashes",
    "pdm": f"{UV} tool run -q pdm export --without-hashes",
    # With no lock file or a stale one, Poetry must first make one, and takes a mirror only as a source.
    "poetry": f"{{ test -f poetry.lock && {POETRY_EXPORT}; }} || "
    f"{{ {POETRY} source add relay {ADDRESSES['pypi']}/simple >&2 && "
    f"{POETRY} lock >&2 && {POETRY_EXPORT}; }}",
    "pipenv": f"{{ test -f Pipfile.lock || {PIPENV} lock --dev >&2; }} && {PIPENV} requirements --dev",
}
MOST_ALONE = 300  # a `pip freeze` of a whole laptop names dozens that no registry has
WELL_KNOWN = {"dotenv": "python-dotenv", "sklearn": "scikit-learn", "yaml": "pyyaml"} | {
    name: name.replace("_", "-")
    for name in re.findall(
        r"\w+",
        """aiofiles aiohttp aiosqlite bottle cherrypy click diskcache django falcon fastapi filelock flask
        flask_cors flask_sqlalchemy freezegun httpx hypothesis numpy orjson pandas portalocker pydantic
        pydantic_settings pytest_asyncio quart requests rich sanic sqlalchemy sqlitedict sqlmodel
        starlette tabulate tinydb tornado tqdm typer typing_extensions uvicorn waitress
        matplotlib scipy seaborn""",
    )
}
HINTS = {
    r"^from (fastapi|starlette)\b|^import (fastapi|starlette)\b": "uvicorn",
    r"(fastapi|starlette)\.testclient": "httpx",
    r"mark\.asyncio": "pytest-asyncio",
    r"def test\w*\([^()]{0,200}\bmocker\b": "pytest-mock",
}
COMMANDS = ("coverage", "flask", "gunicorn", "hypercorn", "uvicorn", "waitress")
SERVER_COMMAND = r"\b(gunicorn|hypercorn|uvicorn|waitress)\b.{0,120}?\w:[a-z]"
IMPORT = r"(?m)^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., ]+))"


def install(installation: Installation, runtime: str) -> list[Layer]:
    """What the manifests ask for, then the well-known packages that the code needs and they do not name."""
    layers = list(_listed(installation, runtime))
    versions = [version for layer in layers for version in layer.versions]
    if unlisted := sorted(_guesses(installation) - {version.partition("==")[0] for version in versions}):
        installation.unlisted(unlisted)
        files = {"/tmp/listed.txt": "\n".join(versions).encode()}
        alone = (f"{_installer(UNLISTED)} -c /tmp/listed.txt {name} || status=1" for name in unlisted)
        command = "\n".join([*alone, "exit $status"])
        layers.append(_run(installation, runtime, command, UNLISTED, files))
        if not layers[-1].ok:
            installation.failed("uv pip install", layers[-1])
    return layers


def install_pytest(installation: Installation, runtime: str) -> Layer:
    """Apart from the rest, so that a verdict never waits on the registry for a tool of the tests."""
    return _run(installation, runtime, f"{_installer(PYTEST)} pytest", PYTEST, {}, kind="pytest")


def add(layer: Layer, contents: Contents) -> None:
    """Mounts a layer's packages, and puts their commands on the PATH, but for those that we stand in for."""
    layer.add_to(contents)
    for place, (folder, _) in layer.folders.items():
        has_commands = not (folder / "bin").is_symlink() and (folder / "bin").is_dir()
        for path in (folder / "bin").iterdir() if has_commands else ():
            if f"{BIN}/{path.name}" not in contents.files:
                contents.links.setdefault(f"{BIN}/{path.name}", f"{place}/bin/{path.name}")


def _listed(installation: Installation, runtime: str) -> Iterator[Layer]:
    files = installation.files
    lists = [
        path for path in files if re.fullmatch(REQUIREMENTS, path.name) or path.match("requirements/*.txt")
    ]
    projects = [path for path in files if re.fullmatch(PROJECT_FILES, path.name)]
    if not lists and not projects:
        return
    from grading.languages.python import manifests  # on use: most submissions have none

    # What pip-compile made of a file stands for it.
    lists = [path for path in lists if path.suffix == ".txt" or path.with_suffix(".txt") not in lists]
    home = min((path.parent for path in (*projects, *lists)), key=lambda folder: len(folder.parts))
    home = home.parent if home.name == "requirements" and home != installation.folder else home
    tables = [path for path in (home / "pyproject.toml", home / "Pipfile") if path in files]
    wanted = []
    for path in (*lists, *tables):
        try:
            wanted += manifests.requirements(path, files)
        except manifests.MALFORMED as error:
            installation.note(f"{path.name} could not be read, so it was not used: {error}")
            projects.remove(path)
    given = [*projects, *(other for path in lists for other in manifests.with_included(path, files))]
    text = "\n".join(installation.project.read(path) for path in given if path.suffix != ".lock")
    needs_source = re.search(f"{NEEDS_SOURCE}|{DYNAMIC}", text)
    command = _command(installation, home, lists)
    if not command or not (wanted or needs_source):
        return
    inputs = {installation.place(path): path.read_bytes() for path in (files if needs_source else given)}
    command = f"cd {quote(installation.place(home))} && {command}"
    layer = _run(installation, runtime, command, PACKAGES, inputs)
    if not layer.ok:
        installation.failed("uv pip install", layer, then="its packages were installed one by one")
        layer = _one_by_one(installation, runtime, list(dict.fromkeys(wanted)))
    yield layer


def _command(installation: Installation, home: Path, lists: list[Path]) -> str | None:
    """Installs all that the manifests in `home` and the requirements files ask for, together."""
    from grading.languages.python.manifests import table

    read, pyproject = installation.project.read, table(home / "pyproject.toml")
    uses = {
        "uv": read(home / "uv.lock") and pyproject,
        "pdm": read(home / "pdm.lock") and pyproject,
        "poetry": read(home / "poetry.lock") or table(home / "pyproject.toml", "tool", "poetry"),
        "pipenv": read(home / "Pipfile"),
    }
    tool = next((name for name, is_used in uses.items() if is_used), None)
    is_locked = any(path.suffix == ".lock" and path.parent == home for path in installation.files)
    # Beside a lock file, a list is usually an export of it, and may be stale.
    arguments = [
        f"--requirement={installation.place(path)}"
        for path in lists
        if not (tool and is_locked and path.parent == home)
    ]
    if "project" in pyproject and tool != "poetry":
        arguments += "--requirement=pyproject.toml", "--all-extras"
    elif re.search(r"_requires?\b", read(home / "setup.py") + read(home / "setup.cfg")):
        arguments += f"--requirement={'setup.py' if read(home / 'setup.py') else 'setup.cfg'}", "--all-extras"
    if not tool:
        groups = {*table(home / "pyproject.toml", "dependency-groups")}
        groups |= {"dev"} if "dev-dependencies" in table(home / "pyproject.toml", "tool", "uv") else set()
        arguments += (f"--group={group}" for group in sorted(groups))
        return f"{_installer(PACKAGES)} {join(arguments)}" if arguments else None
    return (
        f"({EXPORTS[tool]}) >/tmp/locked.txt && {_installer(PACKAGES)} -r /tmp/locked.txt {join(arguments)}"
    )


def _one_by_one(installation: Installation, runtime: str, lines: list[str]) -> Layer:
    """As much as can be had: each package as it was asked for, else at any version, else not at all."""
    from packaging.requirements import InvalidRequirement, Requirement

    wanted = []
    for line in lines[:MOST_ALONE]:
        try:
            asked = Requirement(line)
        except InvalidRequirement:
            installation.note(f"“{line[:80]}” was not installed: it names no package in the registry.")
        else:
            wanted += [] if asked.name in sys.stdlib_module_names else [asked]
    uv = _installer(PACKAGES)
    # A package from an address is not replaced by the registry's of that name, which may be a stranger's.
    attempts = (
        f"{uv} {quote(str(asked))} || {uv} {asked.name}"
        for asked in wanted
        if not asked.url or re.match(r"file://(?!/submission).*/(?:work|dist)\b", asked.url)  # conda's freeze
    )
    layer = _run(installation, runtime, "\n".join([*attempts, "true"]), PACKAGES, {})
    installed = dict(version.split("==", 1) for version in layer.versions)
    for asked in wanted:
        what, version = f"{asked.name}{asked.specifier}", installed.get(_canonical(asked.name))
        if not version and not asked.marker:
            installation.note(f"{what} was not installed: the registry has none that works with {runtime}.")
        elif version and not asked.specifier.contains(version, prereleases=True):
            installation.note(f"{what} could not be had with {runtime} and the rest, so {version} was used.")
    return layer


def _installer(target: str) -> str:
    return f"{UV} pip install --quiet --target {target}"


def _run(
    installation: Installation,
    runtime: str,
    command: str,
    target: str,
    files: Mapping[str, bytes],
    kind: str = "python",
) -> Layer:
    from uv import find_uv_bin

    keep, mounts = {target: Keep.MOUNT}, {UV: Path(find_uv_bin())}
    return installation.run(
        Step(kind, runtime, command, keep, files, VARIABLES, "/tmp", (), mounts, _versions)
    )


def _versions(folders: list[Path]) -> list[str]:
    stems = (path.stem.rpartition("-") for path in folders[0].iterdir() if path.suffix == ".dist-info")
    return [f"{_canonical(name)}=={version}" for name, _, version in stems]


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _guesses(installation: Installation) -> set[str]:
    if not any(path.suffix in (".py", notebooks.SUFFIX) for path in installation.files):
        return set()
    code = installation.text(r".*\.(?:py|ipynb)")
    own = {
        name for path in installation.files if path.suffix == ".py" for name in (path.stem, path.parent.name)
    }
    listed = (part for match in re.findall(IMPORT, code) for part in "".join(match).split(","))
    imported = {re.split(r"[. ]", part.strip())[0] for part in listed} - own
    names = {WELL_KNOWN[name] for name in imported & WELL_KNOWN.keys()}
    names |= notebooks.packages_named(code)
    if names or "pytest" in code:
        names |= {name for hint, name in HINTS.items() if re.search(hint, code, re.MULTILINE)}
    names |= set(re.findall(SERVER_COMMAND, installation.text(r"(?i)(readme|makefile|dockerfile).*")))
    return names | set(re.findall(r"\w+", installation.scripts())).intersection(COMMANDS)
