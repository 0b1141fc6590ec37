"""Finds the command that speaks the line protocol."""

import re
import shlex
from pathlib import Path

from grading import layout
from grading.errors import NeedsSetup
from grading.job import Job
from grading.launch import causes
from grading.launch.attempts import Command, Failed, Started, start
from grading.launch.build import built
from grading.oracle.cases import Case
from grading.oracle.program import Program, Start
from grading.report import Report
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import Ending

MAX_ATTEMPTS = 5
RUNTIMES = {"python": "python", "javascript": "node"}
READS_INPUT = re.compile(r"stdin|\binput\(|fileinput|readFileSync\(\s*0|\bopen\(0")
USUAL_NAMES = ("main", "__main__", "solution", "index", "app", "cli")
LEFT_BEHIND = re.compile(
    r"(?<![a-z])(old|attempt|draft|backup|bak|copy|scratch|tmp|v1|unused)(?![a-z])", re.I
)
HOW = 'Give the command, or put it in flagpanel.toml as run = "COMMAND".'


def find_program(job: Job, box: Sandbox, cases: list[Case], report: Report) -> tuple[Program, Start] | None:
    """The first command that answers, with its start on these cases. If none does, the report says why."""
    assert job.packet.spec.oracle
    seconds = job.packet.spec.oracle.seconds

    def attempt(command: Command) -> Started[tuple[Program, Start]] | Failed:
        program = Program(box, built(job, box, command.text), seconds)
        first = program.start(cases)
        if failed := _failure(job, program, first, cases):
            box.reset()
            return failed
        return Started((program, first), first.log, "It starts.")

    commands = map(Command, _commands(job))
    return start(job, report, commands, attempt, f"No Python or JavaScript program was found. {HOW}")


def _failure(job: Job, program: Program, first: Start, cases: list[Case]) -> Failed | None:
    if first.answers or (first.outcome.ok and not cases):
        return None
    if first.outcome.ok:
        return Failed('ends without printing a line of the form `{"id": ..., "output": ...}`', first.log)
    if causes.hindrance(job.code, first.log):
        return Failed.of(first.outcome)
    if first.outcome.ended_by is not Ending.EXIT:
        return None
    # One that fails alike with no input never got as far as a case.
    idle = program.start([]) if cases else first
    return Failed.of(first.outcome) if not idle.outcome.ok and idle.error == first.error else None


def _commands(job: Job) -> list[str]:
    if job.setup.run:
        return [job.setup.run]
    files = [path for path in layout.source_files(job.project) if layout.language(path) in RUNTIMES]
    if job.setup.entry:
        named = {job.project / job.setup.entry, job.folder / job.setup.entry}
        files = [path for path in layout.code_files(job.project) if path in named]
        if not files or layout.language(files[0]) not in RUNTIMES:
            raise NeedsSetup(
                f"The entry point {job.setup.entry} is not a Python or JavaScript file here. {HOW}"
            )
    return [_command(path, job.project) for path in _likeliest(files, job)[:MAX_ATTEMPTS]]


def _likeliest(files: list[Path], job: Job) -> list[Path]:
    """If their program is broken, the starter or an old attempt must not be graded in its place."""
    readers = {path for path in files if READS_INPUT.search(layout.read(path))}
    current = [path for path in files if not _is_set_aside(path, job)]
    told = "\n".join(map(layout.read, [*layout.readmes(job.project), *job.project.glob("package.json")]))
    return sorted(
        current if readers.intersection(current) else files,
        key=lambda path: (
            path not in readers,
            path not in current,
            not re.search(rf"(python3?|node) (\S{{0,200}}/)?{re.escape(path.name)}", told),
            path.stem not in USUAL_NAMES,
        ),
    )


def _is_set_aside(path: Path, job: Job) -> bool:
    relative = path.relative_to(job.project)
    given = job.packet.handout / relative
    untouched = given.is_file() and layout.read(given) == layout.read(path)
    return untouched or bool(LEFT_BEHIND.search(str(relative)))


def _command(path: Path, project: Path) -> str:
    root = path.parent
    while path.suffix == ".py" and root != project and (root / "__init__.py").is_file():
        root = root.parent
    if root == path.parent:
        script = str(path.relative_to(project))
        return shlex.join(
            [RUNTIMES[layout.language(path) or ""], f"./{script}" if script[0] == "-" else script]
        )
    module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__main__")
    search = "" if root == project else f"PYTHONPATH={shlex.quote(str(root.relative_to(project)))} "
    return search + shlex.join(["python", "-m", module])
