"""Reads package.json down to registry names with versions, and installs them with npm, scripts off."""

import json
import re
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from grading.errors import GraderError
from grading.languages import store
from grading.languages.store import Installation, Installed, Wanted
from grading.runtimes.versions import satisfies, version_in
from grading.text import read

LOCKS = ("package-lock.json", "yarn.lock", "pnpm-lock.yaml")
WELL_KNOWN = "body-parser|chai|dotenv|express|fastify|koa|lodash|sinon|supertest|vitest"
COMMANDS = "jest|mocha|nodemon|tsx|vitest"
SECTIONS = ("dependencies", "devDependencies", "optionalDependencies")
NAME = re.compile(r"(@[a-z0-9][\w.-]{0,100}/)?[A-Za-z0-9][\w.-]{0,100}")
# npm takes anything else for a path, a git address or a tarball.
VERSIONS = re.compile(r"(?!.*\.(tgz|tar))([\dvx*^~<>=][\w.*^~<>=| +-]{0,100}|latest|next|)", re.IGNORECASE)
NO_SUCH_PACKAGE = re.compile(r"code (E404|ETARGET|ENOVERSIONS|EALLOW\w+|ENOGIT|EUNSUPPORTEDPROTOCOL)")
NAMED_IN_ERROR = re.compile(r"(?:'|found for |available for )(@?[\w./-]*\w)")
FLAGS = (
    *("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--include=dev"),
    *("--prefix=.", "--cache=scratch/cache", "--fetch-retries=1", "--fetch-retry-mintimeout=1000"),
    "--force",  # past quarrels between peers, as the candidate's own npm may have gone
    # Dependencies of dependencies must come from the registry too. An older npm knows only the first.
    *(
        "--git=false",
        "--allow-git=none",
        "--allow-remote=none",
        "--allow-file=none",
        "--allow-directory=none",
    ),
)
MODULES = "node_modules/"


def _wanted_by(manifests: list[Path], notices: list[str]) -> Wanted:
    wanted: Wanted = {}
    for path in manifests:
        try:
            manifest = json.loads(read(path))
            entries = [entry for section in SECTIONS for entry in (manifest.get(section) or {}).items()]
        except (ValueError, AttributeError, RecursionError) as error:
            notices.append(f"package.json could not be read, so its dependencies were not installed: {error}")
            continue
        usable = {
            name: asked for name, asked in entries if NAME.fullmatch(name) and VERSIONS.fullmatch(str(asked))
        }
        notices += store.not_from_registry(
            path, [f"{name}: {asked}" for name, asked in entries if name not in usable]
        )
        wanted = {name: str(asked) for name, asked in usable.items()} | wanted
    return wanted


def install(installation: Installation) -> Installed:
    notices, pinned = installation.notices, installation.pinned.get("node", [])
    wanted = _wanted_by([path for path in installation.files if path.name == "package.json"], notices)
    if code := installation.text(r".*\.[cm]?[jt]s"):
        imported = re.findall(rf"""(?:require\(|from |import[( ])['"]({WELL_KNOWN})['"/]""", code)
        commands = re.findall(rf"\b({COMMANDS})\b", installation.scripts())
        wanted = installation.with_guesses(wanted, {*imported, *commands})
    if not wanted:
        return None, []
    folder, versions = store.fetch("node", wanted, pinned, partial(_build, wanted, pinned))
    installed = dict(pin.rsplit("@", 1) for pin in versions)
    for name, asked in wanted.items():
        if name in installed and not satisfies(version_in(installed[name]), asked):
            notices.append(f"{name} {asked} is not in the registry, so {installed[name]} was used.")
        if not (folder / name).is_dir():
            notices.append(f"{name} was not installed: the registry does not have it, or all that it needs.")
        elif (folder / name / "binding.gyp").exists() and not (folder / name / "prebuilds").exists():
            notices.append(
                f"{name} needs an install script to build it. Those are never run, so it may not load."
            )
    installation.compare_locks(LOCKS, {name: installed[name] for name in wanted if name in installed})
    return folder, versions


def _build(wanted: Wanted, pinned: list[str], folder: Path) -> tuple[list[str], bool]:
    complete = store.settle(wanted, partial(_attempt, folder, pinned))
    if not (folder / MODULES).is_dir():
        return [], False
    locked = json.loads((folder / "package-lock.json").read_bytes())["packages"]
    pins = [_pin(place, package) for place, package in locked.items() if place and (folder / place).is_dir()]
    (folder / MODULES).rename(folder / "packages")
    return sorted(pins), complete


def _attempt(folder: Path, pinned: list[str], wanted: Wanted) -> str | None:
    npm = shutil.which("npm")
    if not npm:
        raise GraderError("The submission needs npm, which the worker lacks. Install nodejs and npm.")
    tree = _tree(pinned)
    tree[""]["dependencies"] = wanted | tree[""]["dependencies"]
    (folder / "package.json").write_text(json.dumps(tree[""]))
    (folder / "package-lock.json").write_text(json.dumps({"lockfileVersion": 3, "packages": tree}))
    status, output = store.run([npm, "install", *FLAGS], folder)
    if status == 0 and pinned:  # a rebuilt lock file does not list the commands to link
        (folder / MODULES / ".package-lock.json").unlink(missing_ok=True)
        status, output = store.run([npm, "rebuild", *FLAGS], folder)
    if status == 0:
        return None
    errors = [
        line.split(" ", 2)[2] for line in output.splitlines() if line.startswith(("npm error ", "npm ERR! "))
    ]
    if not NO_SUCH_PACKAGE.search(output):
        raise store.registry_down("; ".join(errors[:2]))
    return " ".join(NAMED_IN_ERROR.findall("\n".join(errors)))


def _pin(place: str, package: dict[str, Any]) -> str:
    """Such as `ms@2.0.0`, or `send/node_modules/ms@2.1.3` for a second version under another package."""
    alias = f"npm:{package['name']}@" if "name" in package else ""
    return f"{place.removeprefix(MODULES)}@{alias}{package['version']}"


def _tree(pinned: list[str]) -> dict[str, dict[str, Any]]:
    """A lock file's packages, in which each depends on exactly those nested under it."""
    tree: dict[str, dict[str, Any]] = {"": {"dependencies": {}}}
    for pin in sorted(pinned, key=lambda pin: pin.count(MODULES)):
        place, asked = re.split(r"(?<!/)@", MODULES + pin, maxsplit=1)
        parent, _, name = place.rpartition(MODULES)
        alias, _, version = asked.removeprefix("npm:").rpartition("@")
        tree[place] = {"name": alias or name, "version": version, "dependencies": {}}
        tree[parent.rstrip("/")]["dependencies"][name] = asked
    return tree
