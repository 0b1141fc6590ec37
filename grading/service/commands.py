"""The ways in which a submission might be started, likeliest first."""

import re
from collections.abc import Iterator
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from grading import layout
from grading.job import Job
from grading.launch.attempts import Command
from grading.service.entry_files import LISTENS, entry_commands
from grading.service.readme_commands import Standing, commands_in, folders_made_in, only_once, with_variables

SCRIPT_NAMES = ("start", "serve", "server", "run", "dev")
SHELL_SCRIPT = re.compile(
    r"(?:run|start|serve|launch|entrypoint|boot|up)[\w-]*(?:\.sh)?|(?:server|service)\.sh"
)
NPM = re.compile(r"(?:npm|yarn|pnpm) (?:run )?([\w:-]+)")
PLAIN_SCRIPT = re.compile(r"(?:\w+=\S+ )*node [^&;|]*$")
# It restarts the service at every write of a JSON file, and so at every retry.
NODEMON = re.compile(r"(?:npx )?\bnodemon(?= [\w./][\w./-]*\.[cm]?js$)")
VARIABLE_FILES = (".env", ".env.example", ".env.sample")
MOST_READMES = 2


class Way(NamedTuple):
    source: str
    command: str


def ways_to_start(job: Job) -> Iterator[Command]:
    """Lazy, since the first is nearly always right. A command that a person gave is the only one."""
    if job.setup.run:
        yield Command(job.setup.run, "staff" if job.entered.run else "flagpanel.toml")
        return
    readmes = {path.name: layout.read(path) for path in layout.readmes(job.folder)[:MOST_READMES]}
    folders = " ".join(folder for text in readmes.values() for folder in folders_made_in(text))
    seen = set()
    for source, command in _detected(job):
        command = NODEMON.sub("node", _without_npm(command, job.project))
        if folders and source not in readmes:
            command = f"mkdir -p {folders} && {command}"
        if (plain := command.replace("python3 ", "python ").replace(" ./", " ")) not in seen:
            seen.add(plain)
            yield Command(command, source)


def _detected(job: Job) -> Iterator[Way]:
    project = job.project
    if job.setup.entry:
        yield from (Way("staff", command) for command in entry_commands(project, only=job.setup.entry))
    yield from _procfile(project)
    scripts = layout.npm_scripts(project)
    if "start" in scripts:
        yield Way("package.json", "npm start")
    written = [
        (Way(readme.name, command.text), command.standing is Standing.GUESS)
        for readme in layout.readmes(job.folder)[:MOST_READMES]
        for command in commands_in(layout.read(readme), project)
    ]
    yield from (way for way, is_guess in written if not is_guess)
    if scripts.keys() >= {"build", "start"}:
        yield Way("package.json", f"{only_once('npm run build')}npm start")
    yield from (Way("package.json", f"npm run {name}") for name in SCRIPT_NAMES if name in scripts)
    yield from _wrappers(project)
    yield from (Way("the source", command) for command in entry_commands(project))
    yield from (way for way, is_guess in written if is_guess)
    yield from _last_resorts(project)


def _procfile(project: Path) -> Iterator[Way]:
    lines = dict(re.findall(r"^([\w-]+): *(.*\S)", _read(project / "Procfile"), re.MULTILINE))
    release = only_once(lines.pop("release")) if "release" in lines else ""
    if command := lines.get("web") or next(iter(lines.values()), None):
        yield Way("Procfile", f"{release}{command}")


def _wrappers(project: Path) -> Iterator[Way]:
    for path in _near_the_top(project):
        if SHELL_SCRIPT.fullmatch(path.name):
            runner = "./" if _read(project / path).startswith("#!") else "bash "
            yield Way("a shell script", f"{runner}{quote(str(path))}")
    if target := re.search(rf"^({'|'.join(SCRIPT_NAMES)}):", _read(project / "Makefile"), re.MULTILINE):
        yield Way("Makefile", f"make {target[1]}")
    if found := re.search(r"^(?:CMD|ENTRYPOINT) +(.+)", _read(project / "Dockerfile"), re.MULTILINE):
        yield Way(
            "Dockerfile", " ".join(re.findall(r'"([^"]*)"', found[1])) if found[1][0] == "[" else found[1]
        )


def _last_resorts(project: Path) -> Iterator[Way]:
    """What runs only once it is installed or configured, or is a program in all but its name."""
    if script := re.search(
        r'^\[.+\.scripts\]\s+"?(\w[\w-]*)', _read(project / "pyproject.toml"), re.MULTILINE
    ):
        yield Way("pyproject.toml", script[1])
    entry = next(entry_commands(project), None)
    if entry and re.search(r'"main" ?:', _read(project / "package.json")):
        yield Way("package.json", "node .")
    for path in _near_the_top(project):
        if not path.suffix and (text := _read(project / path)).startswith("#!") and LISTENS.search(text):
            yield Way("the source", f"./{quote(str(path))}")
    if entry and (name := next((name for name in VARIABLE_FILES if (project / name).is_file()), None)):
        yield Way(name, f"{with_variables(name)}{entry}")


def _near_the_top(project: Path) -> list[Path]:
    paths = (path.relative_to(project) for path in layout.files(project))
    return [path for path in paths if len(path.parts) <= 2 and not layout.is_test(path)]


def _without_npm(command: str, project: Path) -> str:
    """The script itself. npm is slow to start, and passes on a SIGTERM that its child has already had."""
    scripts = layout.npm_scripts(project)
    match = NPM.fullmatch(command)
    if not match or f"pre{match[1]}" in scripts:
        return command
    script = NODEMON.sub("node", scripts.get(match[1], ""))
    return script if PLAIN_SCRIPT.match(script) and "npm_" not in script else command


def _read(path: Path) -> str:
    return layout.read(path) if path.is_file() else ""
