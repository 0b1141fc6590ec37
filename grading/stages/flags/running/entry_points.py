"""Where a flag evaluator might be: functions to call and scripts to run, likeliest first."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from grading.context import Context
from grading.launch import commands, functions
from grading.launch.attempts import Command
from grading.launch.ranking import Ranking
from grading.stages.flags.model import FLAGS_FILE

SCOPES = ("all_?users", "all_?flags", "flag")  # the outermost first
DEFAULT_EXPORT = re.compile(
    r"(?:export default|module\.exports *=) *(?:async +)?(?:function[ \w]{0,60})?\( *users?\b"
)
ENTRY_NAME = re.compile(rf"\bevaluate_?({'|'.join(SCOPES)})\b", re.IGNORECASE)


def entry_points(context: Context) -> list[Command]:
    if context.setup.run:
        return commands.given(context)
    if not context.setup.entry:
        return sorted(_detected(context), key=lambda command: command.set_aside)
    path, function = commands.entry_file(context), context.setup.entry.partition(":")[2].strip()
    if not functions.can_be_called(path):
        return [Command(text) for text in commands.running(context.code, path)]
    scripts = [] if function else commands.running(context.code, path)
    module = Command(context.relative(path), module=path, function=function or None)
    return [module, *(Command(text, second_chance=True) for text in scripts)]


def _detected(context: Context) -> Iterator[Command]:
    project, ranking = context.code, Ranking(context)
    texts = {path: project.read(path) for path in project.files if functions.can_be_called(path)}
    sources = [path for path in project.sources if path in texts]
    # A solution may be named `coding_test.py`.
    scopes = _scopes(sources, texts) or _scopes(texts, texts)
    # Functions can also come from a factory or a star import, where no definition shows.
    scopes = scopes or {path: 0 for path in sources if ENTRY_NAME.search(texts[path])}
    for path in ranking.sort(scopes):
        yield Command(context.relative(path), module=path, set_aside=ranking.set_aside(path))
    readers = {path: 0 for path in project.sources if FLAGS_FILE in project.read(path)}
    programs = {path: 0 for path in readers if commands.running(project, path)}
    if readers and not programs:  # their `main` leaves the reading to another file
        programs = {path: 0 for path in project.sources if commands.running(project, path)}
    for path in ranking.sort(programs):
        for text in commands.running(project, path):
            yield Command(text, set_aside=ranking.set_aside(path), second_chance=path in scopes)


def _scopes(paths: Iterable[Path], texts: dict[Path, str]) -> dict[Path, int]:
    return {path: scope for path in paths if (scope := _scope(path, texts[path])) is not None}


def _scope(path: Path, text: str) -> int | None:
    """How much the file's outermost entry function decides, as a place in SCOPES."""
    for place, scope in enumerate(SCOPES):
        if functions.defines(path, text, f"evaluate_?{scope}"):
            return place
    return len(SCOPES) if DEFAULT_EXPORT.search(text) else None
