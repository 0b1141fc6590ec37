"""The commands that might start a submission or run its tests, likeliest first.

A command that a person gave is the only one. No command is chosen for its answers.
"""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from shlex import quote

from grading.code import layout
from grading.context import Context
from grading.errors import NeedsSetup
from grading.languages import COMPILERS, LANGUAGES, language_of, languages_of
from grading.languages.base import SERVER_SCRIPTS, Standing
from grading.languages.project import Project
from grading.launch import readme
from grading.launch.attempts import Command
from grading.launch.ranking import Ranking

SHELL_SCRIPT = r"(?:run|start|serve|launch|entrypoint|boot|up)[\w-]*(?:\.sh)?|(?:server|service)\.sh"
SERVER_NAMES = r"(?i)server?|app|main|__main__|index|run|service|api|[wa]sgi"
READS_ARGUMENTS = (
    r"\bargv\b|\bARGV\b|\bos\.Args|flag\.Parse|env::args|void main\(|__main__"
    r"|\b(?:argparse|click|typer|commander|yargs|parseArgs|cobra|clap)\b"
)
VARIABLE_FILES = (".env", ".env.example", ".env.sample")
MOST_READMES, MOST_FILES = 2, 200


def given(context: Context) -> list[Command]:
    return (
        [Command(context.setup.run, "staff" if context.entered.run else "flagpanel.toml")]
        if context.setup.run
        else []
    )


def entry_file(context: Context) -> Path:
    """The file that staff named as the entry point. Raises NeedsSetup if it cannot be run."""
    name = str(context.setup.entry).strip().replace("\\", "/").partition(":")[0]
    paths = (Path(posixpath.normpath(base / name)) for base in (context.folder, context.project))
    if not (path := next((path for path in paths if path in layout.files(context.folder)), None)):
        raise NeedsSetup(f"The entry point is given as “{name}”, but the submission has no such file.")
    if not running(context.code, path):
        raise NeedsSetup(f"No command is known that runs “{name}”. Give one instead of an entry point.")
    return path


def running(project: Project, path: Path) -> list[str]:
    """The commands that run a file as a program, if it can be one."""
    language = language_of(path)
    return list(language.run_file(project, path)) if language else []


def for_a_filter(context: Context, *, has_arguments: bool = False) -> Iterator[Command]:
    """For a program that reads standard input or, with `has_arguments`, its command line."""
    if context.setup.run or context.setup.entry:
        yield from given(context) or (
            Command(text, "staff") for text in running(context.code, entry_file(context))
        )
        return
    ranking = Ranking(context)
    readers = [
        path
        for path in context.code.sources[:MOST_FILES]
        if _shows(context.code, path, "reads_input")
        or (has_arguments and re.search(READS_ARGUMENTS, context.code.read(path)))
    ]
    # An untouched starter may be the program that calls their code.
    has_own = not all(map(ranking.set_aside, readers))
    others = [path for path in context.code.sources[:MOST_FILES] if path not in readers]
    for path in sorted(
        [*ranking.sort(dict.fromkeys(readers, 0)), *ranking.sort(dict.fromkeys(others, 0))],
        key=lambda path: has_own and ranking.set_aside(path),
    ):
        for text in running(context.code, path):
            yield Command(text, "the source", set_aside=has_own and ranking.set_aside(path))


def for_a_server(context: Context) -> Iterator[Command]:
    """Lazy, since the first is nearly always right."""
    if context.setup.run:
        yield from given(context)
        return
    readmes = {path.name: context.code.read(path) for path in layout.readmes(context.folder)[:MOST_READMES]}
    folders = " ".join(folder for text in readmes.values() for folder in readme.folders_made_in(text))
    seen = set()
    for command in _server_commands(context, readmes):
        text = command.text
        for language in LANGUAGES.values():
            text = language.simplified(text, context.code)
        if folders and command.source not in readmes:
            text = f"mkdir -p {folders} && {text}"
        if (plain := text.replace("python3 ", "python ").replace(" ./", " ")) not in seen:
            seen.add(plain)
            yield command._replace(text=text)


def for_tests(context: Context, files: list[Path]) -> list[Command]:
    """`files` are those that hold tests."""
    if context.setup.test:
        return [Command(context.setup.test)]
    declared = [language.declared_tests(context.code) for language in LANGUAGES.values()]
    found = [
        text
        for language in sorted(languages_of(files), key=lambda language: language.name == "shell")
        for text in language.test_commands(
            context.code, [file for file in files if language_of(file) is language]
        )
    ]
    if files and re.search(r"^test:", context.code.read("Makefile"), re.MULTILINE):
        found.append("make test")
    return [Command(text) for text in dict.fromkeys([*declared, *found]) if text]


def _server_commands(context: Context, readmes: dict[str, str]) -> Iterator[Command]:
    project = context.code
    if context.setup.entry:
        yield from (
            Command(text, "staff") for text in _serving(project, entry_file(context), is_program=True)
        )
    lines = dict(re.findall(r"^([\w-]+): *(.*\S)", project.read("Procfile"), re.MULTILINE))
    release = readme.only_once(lines.pop("release")) if "release" in lines else ""
    if web := lines.get("web") or next(iter(lines.values()), None):
        yield Command(f"{release}{web}", "Procfile")
    written = [
        (standing, name, command)
        for name, text in readmes.items()
        for command, standing in readme.commands_in(text, project.root)
    ]
    written += (found for language in LANGUAGES.values() for found in language.start_commands(project))
    written.sort(key=lambda found: found[0])
    yield from (Command(text, source) for standing, source, text in written if standing < Standing.GUESS)
    paths = (path.relative_to(project.root) for path in project.files)
    near_the_top = [path for path in paths if len(path.parts) <= 2 and not layout.is_test(path)]
    yield from _wrappers(project, near_the_top)
    from_source = list(_from_source(context))
    yield from (command for command in from_source if not command.set_aside)
    yield from (Command(text, source) for standing, source, text in written if standing == Standing.GUESS)
    serves = "|".join(language.serves for language in LANGUAGES.values())
    for path in near_the_top:
        if not path.suffix and project.read(path).startswith("#!") and re.search(serves, project.read(path)):
            yield Command(f"./{quote(str(path))}", "the source")
    if from_source and (name := next(filter(project.read, VARIABLE_FILES), None)):
        yield Command(f"{readme.with_variables(name)}{from_source[0].text}", name)
    yield from (command for command in from_source if command.set_aside)


def _wrappers(project: Project, paths: list[Path]) -> Iterator[Command]:
    for path in paths:
        if re.fullmatch(SHELL_SCRIPT, path.name):
            runner = "./" if project.read(path).startswith("#!") else "bash "
            yield Command(f"{runner}{quote(str(path))}", "a shell script")
    if target := re.search(rf"^({'|'.join(SERVER_SCRIPTS)}):", project.read("Makefile"), re.MULTILINE):
        yield Command(f"make {target[1]}", "Makefile")
    if command := _from_dockerfile(project.read("Dockerfile").replace("\\\n", " ")):
        yield Command(command, "Dockerfile")


def _from_dockerfile(text: str) -> str | None:
    """What its image would run, after the steps that build it, with paths from the project's root."""
    said = dict(re.findall(r"(?m)^(CMD|ENTRYPOINT|WORKDIR) +(.*\S)", text))
    parts = [said[name] for name in ("ENTRYPOINT", "CMD") if name in said]
    if not parts:
        return None
    words = (map(quote, re.findall(r'"([^"]*)"', part)) if part[0] == "[" else [part] for part in parts)
    steps = (step.strip() for line in re.findall(r"(?m)^RUN +(.+)", text) for step in line.split("&&"))
    builds = [step for step in steps if re.fullmatch(COMPILERS, step)]
    command = " && ".join([*builds, " ".join(word for part in words for word in part)])
    folder = said.get("WORKDIR", "").rstrip("/")
    return re.sub(rf"(?<![\w./]){re.escape(folder)}/", "./", command) if folder.startswith("/") else command


def _from_source(context: Context) -> Iterator[Command]:
    project, ranking = context.code, Ranking(context)
    paths = project.sources[:MOST_FILES]
    servers = {path for path in paths if _shows(project, path, "serves")}
    # A name such as `v1/` sets a file aside only where there is another to start.
    has_own = not all(map(ranking.set_aside, servers))

    def likelihood(path: Path) -> int:
        language = language_of(path)
        assert language
        return 2 * ((path in servers) + language.signs_of_a_program(project, path)) + is_named(path)

    def is_named(path: Path) -> bool:
        return bool(re.fullmatch(SERVER_NAMES, path.stem))

    for path in sorted(paths, key=likelihood, reverse=True):
        may_start_one = bool(servers) and (is_named(path) or "__main__" in project.read(path))
        for text in _serving(project, path, is_program=path in servers or may_start_one):
            yield Command(text, "the source", set_aside=has_own and ranking.set_aside(path))


def _serving(project: Project, path: Path, *, is_program: bool) -> list[str]:
    language = language_of(path)
    assert language
    return [*(running(project, path) if is_program else []), *language.framework_commands(project, path)]


def _shows(project: Project, path: Path, sign: str) -> bool:
    return bool(re.search(getattr(language_of(path), sign), project.read(path)))
