"""The ways in which a submission might be started, likeliest first. No way is chosen for its score."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from grading import layout
from grading.errors import NeedsSetup
from grading.flags.model import FLAGS_FILE
from grading.flags.running.ranking import Ranking
from grading.job import Job
from grading.launch.attempts import Command

INTERPRETERS = {"python": "python", "javascript": "node"}
SCOPES = ("all_?users", "all_?flags", "flag")  # the outermost first
DEFINITIONS = {
    "python": r"(?:\bdef|\bas) +{name}\b|^{name} *[:=]",
    "javascript": r"\b(?:function|as) +{name}\b|\b{name}['\"\]]{{0,2}} *(?:[:=]|\([^()\n]{{0,200}}\) *\{{)",
}
DEFAULT_EXPORT = re.compile(
    r"(?:export default|module\.exports *=) *(?:async +)?(?:function[ \w]{0,60})?\( *users?\b"
)
ENTRY_NAME = re.compile(rf"\bevaluate_?({'|'.join(SCOPES)})\b", re.IGNORECASE)
MOST_RANKED = 40  # of each kind, the shallowest first: ranking reads every file for each


def find_ways(job: Job) -> list[Command]:
    if job.setup.run:
        return [Command(job.setup.run)]
    if job.setup.entry:
        return _entered(job, job.setup.entry)
    return sorted(_detected(job), key=lambda way: way.set_aside)


def _detected(job: Job) -> Iterator[Command]:
    texts = {path: layout.read(path) for path in layout.code_files(job.project) if _runnable(path)}
    # A solution may be named `coding_test.py`.
    sources = [path for path in texts if not layout.is_test(path.relative_to(job.project))]
    scopes = _scopes(sources, texts) or _scopes(texts, texts)
    # Functions can also come from a factory or a star import, where no definition shows.
    scopes = scopes or {path: 0 for path in sources if ENTRY_NAME.search(texts[path])}
    scripts = {path: 0 for path in sources if FLAGS_FILE in texts[path]}
    ranking = Ranking(job, texts)
    for way, found in ((_module, scopes), (_script, scripts)):
        for path in ranking.sort(dict(islice(found.items(), MOST_RANKED))):
            again = way is _script and path in scopes
            yield way(job, path)._replace(set_aside=ranking.set_aside(path), second_chance=again)


def _entered(job: Job, entry: str) -> list[Command]:
    name, _, function = entry.strip().replace("\\", "/").partition(":")
    files = {
        posixpath.relpath(path, base): path
        for base in (job.project, job.folder)
        for path in layout.files(job.folder)
    }
    path = files.get(posixpath.normpath(name))
    if not path:
        raise NeedsSetup(f"The entry point is given as “{name}”, but the submission has no such file.")
    if not _runnable(path):
        raise NeedsSetup(f"“{name}” is neither Python nor JavaScript. Give a command that runs it instead.")
    module = _module(job, path)._replace(function=function or None)
    return [module] if function else [module, _script(job, path)._replace(second_chance=True)]


def _module(job: Job, path: Path) -> Command:
    return Command(job.relative(path), module=path)


def _script(job: Job, path: Path) -> Command:
    script = shlex.quote(posixpath.relpath(path, job.project))
    command = f"{INTERPRETERS[str(layout.language(path))]} {script}"
    return Command(command)


def _runnable(path: Path) -> bool:
    return layout.language(path) in INTERPRETERS


def _scopes(paths: Iterable[Path], texts: dict[Path, str]) -> dict[Path, int]:
    return {path: scope for path in paths if (scope := _scope(path, texts[path])) is not None}


def _scope(path: Path, text: str) -> int | None:
    """How much the file's outermost entry function decides, as a place in SCOPES."""
    definition = DEFINITIONS[str(layout.language(path))]
    for place, scope in enumerate(SCOPES):
        if re.search(definition.format(name=f"evaluate_?{scope}"), text, re.IGNORECASE | re.MULTILINE):
            return place
    return len(SCOPES) if DEFAULT_EXPORT.search(text) else None
