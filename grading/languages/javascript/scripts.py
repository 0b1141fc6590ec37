"""Commands made from the scripts of a project's package.json files, in workspaces too."""

import re
from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from os.path import normpath
from pathlib import Path

from grading.languages.base import RESULTS, SERVER_SCRIPTS, Standing
from grading.languages.javascript.packages import dependencies, manifest, name_of
from grading.languages.project import Project

NPM = r"(?:npm|yarn|pnpm) (?:run )?"
COMPILER = (
    r"(?:npx )?(?:tsc|tsup|esbuild|(?:nest|vite|next) build|rimraf (?:\./)?dist/?)"
    r"(?: (?!.*(?:-w\b|--watch)).*)?"
    rf"|{NPM}(?:build|compile|postinstall)(?: --prefix \S+| --workspaces.*)?|pnpm -r (?:run )?build"
)
BUILDS = ("build", "compile", "postinstall")
USES_A_BUILD = r"(?<![\w.-])(?:dist|build|out|lib|\.output)\b(?:/|$)|\b(?:next start|vite preview)\b"
# A script that only hands over to the packages of a workspace: all, or those that it names.
HANDS_OVER = re.compile(
    r"(?:npm|pnpm|yarn|(?:npx )?(?:turbo|lerna))\b(?=[^&;|]*\btest\b)"
    r"(?:(?<=turbo)|(?<=lerna)"
    r"|(?=.* (?:-r|--recursive|-ws?|--workspaces?|workspaces?|--filter|-F|--prefix|-C)\b))"
    r"[^&;|]*"
)
NAMED = (
    r"(?<!\S)(?:-w|--workspace|workspace|--filter|-F|--prefix|-C)[ =]['\"]?(?:\./)?([\w@/.-]+)['\"]?(?!\S)"
)
FRONT_END = r"\b(?:vite|react-scripts|ng serve|webpack|parcel)\b"
MOST_NESTED = 4


def of(project: Project, folder: Path | None = None) -> dict[str, str]:
    folder = Path(normpath(folder or project.root))  # a script's `cd` may lead out of the submission
    return manifest(project, folder, "scripts") if folder.is_relative_to(project.root) else {}


def inlined(project: Project, command: str, folder: Path | None = None, depth: int = MOST_NESTED) -> str:
    """A command with each script that it runs written out, but for builds, which are run once anyway."""
    if moved := re.match(r"(.*?\bcd ([\w./-]+) && )(.*)", command):
        return moved[1] + inlined(project, moved[3], (folder or project.root) / moved[2], depth)
    scripts = of(project, folder)

    def script(found: re.Match[str]) -> str:
        name = "test" if found[1] == "t" else found[1]
        text = " && ".join(scripts[each] for each in (f"pre{name}", name) if each in scripts)
        if name not in scripts or name in BUILDS or "npm_" in text or not depth:
            return found[0]
        return inlined(project, text, folder, depth - 1) + (found[2] or "")

    return re.sub(rf"(?:^|(?<=&& )){NPM}([\w:-]+)(?: --( [^&;|]*[^&;| ]))?(?=$| &&)", script, command)


def start_commands(project: Project) -> Iterator[tuple[Standing, str]]:
    """The root's, then those of the packages below it, servers before front ends."""
    members = sorted(_members(project), key=lambda each: bool(re.search(FRONT_END, str(of(project, each)))))
    for folder in (project.root, *members):
        scripts, is_root = of(project, folder), folder == project.root
        build = _build(project, folder)
        for name in filter(scripts.__contains__, SERVER_SCRIPTS):
            standing = Standing.DECLARED if is_root and name == "start" else Standing.USUAL
            command = _in(project, folder, "npm start" if name == "start" else f"npm run {name}")
            # What they sent of an earlier build may be stale.
            if build and _needs_a_build(project, folder, name):
                yield standing, build + command
            yield standing, command
            if build and name == "start":
                yield Standing.USUAL, build + command


def test_command(project: Project) -> str | None:
    """For the root's tests or, if it names none, for those of the packages below it."""
    if not (folders := [project.root] if _has_tests(project, project.root) else _tested(project)):
        return None
    if len(folders) > 1:
        return "npm test --workspaces --if-present"
    build = _build(project, folders[0]) if _needs_a_build(project, folders[0], "test") else ""
    return build + _in(project, folders[0], "npm test")


def spread(project: Project, command: str) -> str:
    """A command that hands its tests over to a workspace's packages, as one that runs each one's script."""
    if not HANDS_OVER.fullmatch(command):
        return command
    named = set(re.findall(NAMED, command))
    folders = [
        folder
        for folder in _tested(project)
        if not named or named & {name_of(project, folder), project.relative(folder), folder.name}
    ]
    if not folders:
        return command
    needed = [each for each in folders if _needs_a_build(project, each, "test")]
    build = "".join(dict.fromkeys(_build(project, each) for each in needed))
    # Some runners write their results afresh.
    runs = "".join(
        f"({inlined(project, _in(project, folder, 'npm test'))}\n) || failed=1; "
        f"cat {RESULTS} >>{RESULTS}.all 2>/dev/null; rm -f {RESULTS}; "
        for folder in folders
    )
    return f"{build}{{ failed=0; {runs}mv {RESULTS}.all {RESULTS}; exit $failed; }}"


def _members(project: Project) -> list[Path]:
    return [
        path.parent for path in project.files if path.name == "package.json" and path.parent != project.root
    ]


def _tested(project: Project) -> list[Path]:
    return [folder for folder in _members(project) if _has_tests(project, folder)]


def _has_tests(project: Project, folder: Path) -> bool:
    script = of(project, folder).get("test")
    return bool(script and "no test specified" not in script)


def _in(project: Project, folder: Path, command: str) -> str:
    return command if folder == project.root else f"cd {project.argument(folder)} && {command}"


def _needs_a_build(project: Project, folder: Path, name: str) -> bool:
    script = inlined(project, f"npm run {name}", folder)
    uses = re.search(USES_A_BUILD, script)
    builds_itself = any(re.fullmatch(COMPILER, step) for step in script.split(" && "))
    return bool(uses and not builds_itself) or len(_in_order(project, folder)) > 1


def _build(project: Project, folder: Path) -> str:
    """The steps that build a package and those of the workspace that it uses, as a prefix for a command."""
    steps = ""
    for each in _in_order(project, folder):
        if name := next(filter(of(project, each).__contains__, BUILDS), None):
            place = "" if each == project.root else f" --prefix {project.argument(each)}"
            steps += f"npm run {name}{place} && "
    return steps


def _in_order(project: Project, folder: Path) -> list[Path]:
    """A package, after the project's own packages that it depends on."""
    by_name = {name_of(project, each): each for each in _members(project)}
    uses: dict[Path, list[Path]] = {}
    pending = [folder]
    while pending:
        if (each := pending.pop()) not in uses:
            uses[each] = [by_name[name] for name in dependencies(project, each) if name in by_name]
            pending += uses[each]
    with suppress(CycleError):
        return list(TopologicalSorter(uses).static_order())
    return list(uses)[::-1]
