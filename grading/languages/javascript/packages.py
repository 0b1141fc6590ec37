"""Installs Node packages with the project's own manager: npm, pnpm or Yarn."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from shlex import join, quote
from typing import Any, NamedTuple

from grading.languages.base import SKIP_INSTALL
from grading.languages.installation import Installation, Keep, Layer, Step
from grading.languages.project import Project
from grading.languages.registries import ADDRESSES
from grading.runtimes.versions import satisfies, version_in
from grading.sandbox.contents import BIN, Contents

TSX = "/opt/tsx/node_modules"
WELL_KNOWN = "body-parser|chai|dotenv|express|fastify|koa|lodash|sinon|supertest|vitest"
COMMANDS = "jasmine|jest|mocha|nodemon|vitest"
SECTIONS = ("dependencies", "devDependencies", "optionalDependencies")
INPUTS = (
    r"package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|\.npmrc|\.yarnrc\.yml"
    r"|\.pnpmfile\.cjs|(yarn|plugin)-.*\.c?js|.*\.patch"
)
HOOKS = ("preinstall", "install", "postinstall", "prepare")
# No install reads these, so manifests that differ only in them share one.
IDLE_KEYS = {"author", "description", "jest", "keywords", "license", "main", "mocha", "repository", "scripts"}
FROM_REGISTRY = re.compile(
    r"(?!.*\.(tgz|tar))([\dvx*^~<>=][\w.*^~<>=| +-]{0,100}|latest|next|)", re.IGNORECASE
)
# Folders of node_modules that tools write to. Each is made a link to a writable one.
SCRATCH = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest", ".vitest-cache")
MOST_PROJECTS, MOST_ALONE = 5, 100
SETTINGS = {
    **dict.fromkeys(("offline", "audit", "fund", "engine_strict"), "false"),
    "fetch_retries": "0",  # the relay does that
    "replace_registry_host": "always",
}
VARIABLES = {
    **{f"npm_config_{name}": value for name, value in SETTINGS.items()},
    **dict.fromkeys(("CFLAGS", "CXXFLAGS"), "-O0 -w"),  # SQLite compiles several times faster so
    "JOBS": "2",
}
# The headers that node-gyp would download are beside Node.
PRELUDE = 'export npm_config_nodedir="$(dirname "$(dirname "$(readlink -f "$(command -v node)")")")"\n'
# Native parts, for when install scripts are off because some other one fails.
REBUILD = (
    "for gyp in $(find . -path '*/node_modules/*' -name binding.gyp); "
    'do (cd "${gyp%/*}" && npm run --if-present install); done; true'
)
# Later Yarns run no script without the lock file that they installed from.
KEEP_LOCK = "cp yarn.lock node_modules/.yarn.lock 2>/dev/null; true"


class Manager(NamedTuple):
    name: str
    package: str  # that holds it, unless it comes with Node
    locked: str  # installs just what the lock file says
    loose: str
    no_scripts: str = "--ignore-scripts"
    env: dict[str, str] = {}


NPM = Manager("npm", "", "npm ci --force", "npm install --force")
PNPM = Manager(
    "pnpm",
    "pnpm",
    "pnpm install --frozen-lockfile --config.dangerously-allow-all-builds",
    "pnpm install --no-frozen-lockfile --config.dangerously-allow-all-builds",
    env={
        "npm_config_manage_package_manager_versions": "false",
        "pnpm_config_registry": ADDRESSES["npm"],
        "pnpm_config_verify_deps_before_run": "false",
    },
)
YARN_1 = Manager(
    "yarn",
    "yarn",
    "yarn install --frozen-lockfile --ignore-engines",
    "yarn install --ignore-engines",
    env={"YARN_REGISTRY": ADDRESSES["npm"], "YARN_IGNORE_PATH": "1", "YARN_IGNORE_ENGINES": "true"},
)
YARN = Manager(
    "yarn",
    "@yarnpkg/cli-dist",
    "yarn install --immutable",
    "yarn install --no-immutable",
    "--mode=skip-build",
    {
        "YARN_NODE_LINKER": "node-modules",
        "YARN_UNSAFE_HTTP_WHITELIST": "127.0.0.1",
        "YARN_IGNORE_PATH": "1",
        "YARN_ENABLE_TELEMETRY": "0",
        "YARN_ENABLE_SCRIPTS": "1",
        "YARN_INSTALL_STATE_PATH": "/var/cache/yarn-state.gz",
    },
)


def manifest(project: Project, folder: Path, section: str) -> dict[str, str]:
    """One table of a folder's package.json, such as its scripts. Empty if that is missing or malformed."""
    table = _manifest(project, folder).get(section)
    entries = table.items() if isinstance(table, dict) else ()
    return {name: value for name, value in entries if isinstance(value, str)}


def dependencies(project: Project, folder: Path) -> dict[str, str]:
    return {name: asked for section in SECTIONS for name, asked in manifest(project, folder, section).items()}


def name_of(project: Project, folder: Path) -> str:
    return str(_manifest(project, folder).get("name", ""))


def install(installation: Installation, contents: Contents, runtime: str, test_command: str) -> None:
    project = installation.project
    folders = sorted({path.parent for path in installation.files if path.name == "package.json"})
    for folder in folders:
        whole = _manifest(project, folder)
        is_readable = whole or project.read(folder / "package.json").strip() == "{}"
        if not is_readable or not all(isinstance(whole.get(section) or {}, dict) for section in SECTIONS):
            installation.note("package.json could not be read, so its dependencies were not installed.")
    for top, members in list(_workspaces(project, folders))[:MOST_PROJECTS]:
        _install_workspace(installation, contents, runtime, top, members)
    if code := installation.text(r".*\.[cm]?[jt]sx?"):
        imported = re.findall(rf"""(?:require\(|from |import[( ])['"]({WELL_KNOWN})['"/]""", code)
        commands = re.findall(rf"\b({COMMANDS})\b", f"{installation.scripts()} {test_command}")
        listed = {name for folder in folders for name in dependencies(project, folder)}
        if unlisted := sorted({*imported, *commands} - listed):
            installation.unlisted(unlisted)
            # At the top, every file's imports find them.
            _add(_fetched(installation, "node", runtime, "/", unlisted), contents)
    is_typescript = any(re.fullmatch(r".*(?<!\.d)\.[cm]?ts", path.name) for path in project.files)
    if is_typescript or re.search(r"\btsx\b", test_command):
        _add(_fetched(installation, "tsx", runtime, TSX.removesuffix("/node_modules"), ["tsx@4"]), contents)


def _manifest(project: Project, folder: Path) -> dict[str, Any]:
    try:
        return {**json.loads(project.read(folder / "package.json"))}
    except (ValueError, TypeError, RecursionError):
        return {}


def _workspaces(project: Project, folders: list[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder in which to install, with the packages that this serves."""
    taken: set[Path] = set()
    for top in folders:
        if top in taken:
            continue
        declared = _manifest(project, top).get("workspaces")
        globs = re.findall(r"(?m)^\s*- *[\"']?([^\"'\s#]+)", project.read(top / "pnpm-workspace.yaml"))
        globs += re.findall(r'"([^"]+)"', json.dumps(declared))
        below = [folder for folder in folders if top in folder.parents]
        members = [top, *(each for each in below if any(_matches(each.relative_to(top), it) for it in globs))]
        taken.update(members)
        if len(members) > 1 or dependencies(project, top):
            yield top, members


def _matches(folder: Path, glob: str) -> bool:
    return fnmatch(folder.as_posix(), glob.removeprefix("./").rstrip("/"))


def _manager(project: Project, top: Path) -> tuple[Manager, str, str]:
    """The manager, its version, and the name of its lock file if there is one."""
    declared = re.match(
        r"(npm|pnpm|yarn)@(\d+\.\d+\.\d+)", str(_manifest(project, top).get("packageManager"))
    )
    name, version = declared.groups() if declared else ("", "")
    pnpm_lock, yarn_lock = project.read(top / "pnpm-lock.yaml"), project.read(top / "yarn.lock")
    npm_lock = next(
        (each for each in ("npm-shrinkwrap.json", "package-lock.json") if project.read(top / each)), ""
    )
    is_pnpms = pnpm_lock or (project.read(top / "pnpm-workspace.yaml") and not (yarn_lock or npm_lock))
    if name == "pnpm" or (not name and is_pnpms):
        by_lock = {5: "7", 6: "8"}.get((*version_in(pnpm_lock), 0)[0], "10")
        return PNPM, version or by_lock, "pnpm-lock.yaml" if pnpm_lock else ""
    if name == "yarn" or (not name and yarn_lock and not npm_lock):
        berry = re.search(r"__metadata:\s+version: (\d+)", yarn_lock)
        version = version or ("1" if not berry else "3" if int(berry[1]) < 7 else "4")
        return YARN_1 if version_in(version) < (2,) else YARN, version, "yarn.lock" if yarn_lock else ""
    return NPM, "", npm_lock


def _install_workspace(
    installation: Installation, contents: Contents, runtime: str, top: Path, members: list[Path]
) -> None:
    project = installation.project
    manager, version, lock = _manager(project, top)
    tools: tuple[Layer, ...] = ()
    prelude = PRELUDE
    if manager.package:
        home = f"/opt/managers/{manager.name}-{version}"
        tools = (_fetched(installation, manager.name, runtime, home, [f"{manager.package}@{version}"]),)
        tools[0].add_to(contents)
        prelude += f'PATH="{home}/node_modules/.bin:$PATH"\n'
        variables = join(f"{name}={value}" for name, value in manager.env.items())
        run = f'exec env {variables} {home}/node_modules/.bin/{manager.name} "$@"'
        contents.add_text(
            f"{BIN}/{manager.name}", f"#!/bin/sh\n[ $# = 0 ] && set install\n{SKIP_INSTALL}{run}\n"
        )
    places = [f"{installation.place(member)}/node_modules" for member in members]
    keep, files = dict.fromkeys(places, Keep.MOUNT), _inputs(installation, top, members, manager)
    step = Step("node", runtime, "", keep, files, VARIABLES | manager.env, installation.place(top), tools)

    def attempt(command: str) -> Layer:
        return installation.run(
            replace(step, command=f"{prelude}({command}) || exit\n{_scratch(places)}\n{KEEP_LOCK}")
        )

    asked = manager.locked if lock else manager.loose
    first = layer = attempt(asked)
    then = ""
    if not layer.ok and lock:
        layer, then = attempt(manager.loose), f"{lock} was brought up to date"
    if not layer.ok:
        layer, then = (
            attempt(f"{manager.loose} {manager.no_scripts} && {{ {REBUILD}; }}"),
            "scripts were left out",
        )
    if layer.ok and manager is YARN:
        contents.links[f"{installation.place(top)}/yarn.lock"] = "node_modules/.yarn.lock"
    if not first.ok:
        installation.failed(
            asked.partition(" -")[0], first, then if layer.ok else "its packages were installed one by one"
        )
    if not layer.ok:
        wanted = {
            name: asked for each in reversed(members) for name, asked in dependencies(project, each).items()
        }
        layer = _one_by_one(installation, runtime, installation.place(top), wanted)
    _add(layer, contents)


def _inputs(installation: Installation, top: Path, members: list[Path], manager: Manager) -> dict[str, bytes]:
    """The manifests alone, which others may share, unless a script or a path needs the source."""
    project = installation.project
    has_hooks = any(manifest(project, each, "scripts").keys() & HOOKS for each in members)
    asked = [asked for each in members for asked in dependencies(project, each).values()]
    has_paths = any(re.match(r"file:|link:|portal:|\.|/", each) for each in asked)
    has_commands = any("bin" in _manifest(project, each) for each in members[1:])  # linked only if they exist
    needs_source = has_hooks or has_paths or has_commands
    files = installation.named(".*" if needs_source else INPUTS)
    # Workspaces and Yarn's lock file go by a package's name.
    idle = IDLE_KEYS | ({"name", "version"} if members == [top] and manager is not YARN else set())
    for member in () if needs_source else members:
        if whole := _manifest(project, member):
            kept = {key: value for key, value in whole.items() if key not in idle}
            files[f"{installation.place(member)}/package.json"] = json.dumps(kept).encode()
    if lock := files.get(place := f"{installation.place(top)}/yarn.lock"):
        # Yarn 1 asks whichever host its lock file names.
        files[place] = re.sub(rb'(?<=resolved ")https?://[^/]+(?=\S*/-/)', ADDRESSES["npm"].encode(), lock)
    return files


def _one_by_one(installation: Installation, runtime: str, folder: str, wanted: dict[str, str]) -> Layer:
    """As much as can be had: each package as it was asked for, else at any version, else not at all."""
    named = [(name, asked) for name, asked in wanted.items() if FROM_REGISTRY.fullmatch(asked)][:MOST_ALONE]
    npm = f"{NPM.loose} --ignore-scripts --prefix . --"
    lines = (f"{npm} {quote(f'{name}@{asked}')} || {npm} {quote(name)}" for name, asked in named)
    place = f"{folder}/node_modules"
    command = "\n".join([PRELUDE, *lines, REBUILD, _scratch([place])])
    layer = installation.run(Step("node", runtime, command, {place: Keep.MOUNT}, env=VARIABLES, cwd=folder))
    installed = [version.rpartition("@")[::2] for version in layer.versions]
    for name, asked in wanted.items():
        versions = [version for each, version in installed if each == name]
        if not versions:
            installation.note(
                f"{name} was not installed: the registry does not have it, or all that it needs."
            )
        elif not any(satisfies(version_in(version), asked) for version in versions):
            installation.note(f"{name} {asked} is not in the registry, so {versions[-1]} was used.")
    return layer


def _fetched(installation: Installation, kind: str, runtime: str, folder: str, names: list[str]) -> Layer:
    """Packages of our choosing, which all submissions share."""
    place = f"{folder.rstrip('/')}/node_modules"
    fetch = f"{NPM.loose} --ignore-scripts --prefix /tmp {join(names)}"  # npm cannot work in the top folder
    command = f"{fetch} && mv /tmp/node_modules {place} && {_scratch([place])}"
    layer = installation.run(Step(kind, runtime, command, {place: Keep.MOUNT}, env=VARIABLES, cwd=folder))
    if not layer.ok:
        installation.failed(f"npm install {' '.join(names)}", layer)
    return layer


def _scratch(places: list[str]) -> str:
    return (
        f'for place in {join(places)}; do mkdir -p "$place"; for name in {" ".join(SCRATCH)}; do '
        'rm -rf "$place/$name"; ln -s "/var/cache$place/$name" "$place/$name"; done; done'
    )


def _add(layer: Layer, contents: Contents) -> None:
    layer.add_to(contents)
    contents.path += (f"{place}/.bin" for place in layer.folders)
    contents.folders += (f"/var/cache{place}/{name}" for place in layer.folders for name in SCRATCH)
