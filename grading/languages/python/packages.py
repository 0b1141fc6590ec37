"""Installs Python packages with uv, from wheels only: building any other kind would run its code."""

import re
import sys
from functools import partial
from pathlib import Path

from grading.languages import store
from grading.languages.store import Installation, Installed, Wanted
from grading.sandbox.contents import BIN, interpreter

PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
MANIFEST = r"(?i:(.*[-_.])?requirements?([-_.].*)?\.(txt|in))|pyproject\.toml|Pipfile|setup\.(cfg|py)"
LOCKS = ("uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock")
WELL_KNOWN = {"dotenv": "python-dotenv", "yaml": "pyyaml"} | {
    name: name.replace("_", "-")
    for name in re.findall(
        r"\w+",
        """aiofiles aiohttp aiosqlite bottle cherrypy click diskcache django falcon fastapi filelock flask
        flask_cors flask_sqlalchemy freezegun httpx hypothesis numpy orjson pandas portalocker pydantic
        pydantic_settings pytest_asyncio quart requests rich sanic sqlalchemy sqlitedict sqlmodel
        starlette tabulate tinydb tornado tqdm typer typing_extensions uvicorn waitress""",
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
NO_SUCH_PACKAGE = re.compile(r"No solution found|included as a URL dependency")
REFUSED_BY_REGISTRY = re.compile(r"401 Unauthorized|403 Forbidden|network was disabled")


def install(installation: Installation) -> Installed:
    files, notices = installation.files, installation.notices
    paths = [path for path in files if re.fullmatch(MANIFEST, path.name) or path.match("requirements/*.txt")]
    guessed = _guesses(installation)
    if not paths and not guessed:
        return None, []
    from grading.languages.python import manifests  # on use: most submissions have no dependencies

    wanted = installation.with_guesses(manifests.wanted_by(paths, installation.folder, notices), guessed)
    folder, versions = _fetch(wanted, installation.pinned.get("python", []))
    installed = dict(version.split("==") for version in versions)
    for name, asked in wanted.items():
        if name not in installed:
            reason = f"the registry has no wheel of that name for Python {PYTHON_VERSION}"
            notices.append(f"{name}{asked} was not installed: {reason}.")
        elif not manifests.allows(name + asked, installed[name]):
            lacks = f"has no wheel that fits Python {PYTHON_VERSION} and the rest"
            notices.append(f"{name}{asked} {lacks}, so {installed[name]} was used.")
    installation.compare_locks(LOCKS, {name: installed[name] for name in wanted if name in installed})
    return folder, versions


def install_pytest(installation: Installation) -> Installed:
    """Apart from the rest, so that a verdict never waits on the registry for a tool of the tests."""
    return _fetch({"pytest": ""}, installation.pinned.get("pytest", []))


def _fetch(wanted: Wanted, pinned: list[str]) -> Installed:
    build = partial(_build, wanted, pinned)
    return store.fetch(f"python{PYTHON_VERSION}", wanted, pinned, build) if wanted else (None, [])


def _guesses(installation: Installation) -> set[str]:
    if not any(path.suffix == ".py" for path in installation.files):
        return set()
    code = installation.text(r".*\.py")
    own = {
        name for path in installation.files if path.suffix == ".py" for name in (path.stem, path.parent.name)
    }
    listed = (part for match in re.findall(IMPORT, code) for part in "".join(match).split(","))
    imported = {re.split(r"[. ]", part.strip())[0] for part in listed} - own
    names = {WELL_KNOWN[name] for name in imported & WELL_KNOWN.keys()}
    if names or "pytest" in code:
        names |= {name for hint, name in HINTS.items() if re.search(hint, code, re.MULTILINE)}
    names |= set(re.findall(SERVER_COMMAND, installation.text(r"(?i)(readme|makefile|dockerfile).*")))
    return names | set(re.findall(r"\w+", installation.scripts())).intersection(COMMANDS)


def _build(wanted: Wanted, pinned: list[str], folder: Path) -> tuple[list[str], bool]:
    from packaging.utils import canonicalize_name

    (folder / "pinned.txt").write_text("\n".join(pinned))
    complete = store.settle(wanted, partial(_attempt, folder))
    packages = folder / "packages"
    for script in packages.glob("bin/*"):
        if script.is_file() and (text := script.read_bytes()).startswith(b"#!"):
            script.write_bytes(text.replace(bytes(interpreter()), f"{BIN}/python".encode(), 1))
    stems = (path.stem.rpartition("-") for path in packages.glob("*.dist-info"))
    return sorted(f"{canonicalize_name(name)}=={version}" for name, _, version in stems), complete


def _attempt(folder: Path, wanted: Wanted) -> str | None:
    from uv import find_uv_bin  # on use: the cache usually answers

    (folder / "wanted.txt").write_text("\n".join(name + asked for name, asked in wanted.items()))
    argv = [find_uv_bin(), "pip", "install", "--python", str(interpreter()), "--target", "packages"]
    argv += ["--requirements", "wanted.txt", "--constraints", "pinned.txt", "--only-binary", ":all:"]
    # Compiled now, because the sandbox sees the folder read-only.
    status, output = store.run([*argv, "--no-cache", "--compile-bytecode"], folder)
    if status == 0:
        return None
    if not NO_SUCH_PACKAGE.search(output) or REFUSED_BY_REGISTRY.search(output):
        raise store.registry_down(output.strip().rpartition("\n")[2])
    _, named, requirements = " ".join(output.split()).rpartition("you require")
    return requirements if named else ""
