"""Makes a hidden-tests packet from a starter, the hidden files and a solution."""

import re
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

import tomli_w

from grading.code import layout
from grading.context import Context
from grading.errors import OutOfTime, PacketError, Refused
from grading.intake.entries import folder_entries
from grading.intake.entry_filter import INSTALLED, JUNK, EntryFilter, Files, folders_of, write_files
from grading.intake.formats import form_of
from grading.intake.names import unwrap
from grading.intake.packets import READERS
from grading.intake.upload import recoded
from grading.languages import LANGUAGES
from grading.languages.project import Project
from grading.packet import SPEC_FILE, Packet, load
from grading.packet.tables import HIDDEN_TESTS, TEST_LIST
from grading.report.own_tests import Result
from grading.stages.hidden_tests.running import TestRun, commands_for, error_in, runner_for, workspace_of
from grading.stages.hidden_tests.workspace import Composer, Exercise, Placement, is_partial, is_same
from grading.stages.own_tests.results import Reported
from grading.text import decode, shortened

MOST_COMMANDS = 3
BRIEF = PurePosixPath("brief.md")
RULES_OPEN = "## How your work is run"
SUMMARY = "Finish the starter so that it does what the brief asks."


def write_take_home(draft: Path, starter: Path, tests: Path, solution: Path, command: str | None) -> None:
    """Replaces the exercise in `draft`, a copy of the bundled example. Runs the solution, in a sandbox."""
    given = _read(starter, "The starter")
    hidden = _hidden_files(_read(tests, "The hidden tests", keep_wrapper=True), given)
    solved = _whole_solution(_read(solution, "The solution"), given, hidden)
    title = _write_brief(draft, given)
    for name in ("handout", HIDDEN_TESTS, "samples"):
        shutil.rmtree(draft / name)
    write_files({path: data for path, data in given.items() if path != BRIEF}, draft / "handout")
    write_files(hidden, draft / HIDDEN_TESTS)
    write_files(solved, draft / "samples" / "solution")
    # The last of its samples is the example's wrong one.
    text = (draft / SPEC_FILE).read_text(encoding="utf-8").rpartition("\n[[samples]]")[0]
    (draft / SPEC_FILE).write_text(text, encoding="utf-8")
    _set_keys(draft, title=title, summary=SUMMARY)
    try:
        command, ids = _find_tests(load(draft), command and command.strip())
    except OutOfTime as problem:
        raise PacketError(f"The solution's tests take too long. {problem}") from problem
    _set_keys(draft, command=command, protected=_scripts_in(command, load(draft), solved))
    (draft / TEST_LIST).write_text("".join(f"{test_id}\n" for test_id in ids), encoding="utf-8")


def _read(source: Path, title: str, *, keep_wrapper: bool = False) -> Files:
    """A folder or an archive, without history, installed packages or links."""
    try:
        if source.is_dir():
            files = EntryFilter().take(folder_entries(source, unopened=INSTALLED | JUNK)).files
        elif source.is_file() and (reader := READERS.get(form_of(source))):
            files = EntryFilter().take(reader(source)).files
            files = files if keep_wrapper else unwrap(files)[0]
        else:
            raise PacketError(f"{title}: {source.name} is not a folder, a .zip or a .tar.gz.")
    except Refused as refusal:
        raise PacketError(f"{title}: {refusal}") from refusal
    if not files:
        raise PacketError(f"{title}: {source.name} holds no files.")
    return {path: recoded(path, data) for path, data in files.items()}


def _hidden_files(files: Files, starter: Files) -> Files:
    """Without a folder that only wraps them, as a zip has. A folder of the repository stays."""
    known = folders_of(starter)
    while len(tops := {path.parts[0] for path in files}) == 1 and all(path.parent.parts for path in files):
        top = PurePosixPath(tops.pop())
        inner = {path.relative_to(top): data for path, data in files.items()}
        nested = {path.parts[0] for path in inner if len(path.parts) > 1}
        fits = any(PurePosixPath(name) in known or name in layout.TEST_FOLDERS for name in nested)
        if top in known or not fits or (top.name in layout.PARTS_OF_A_PROJECT and top.name not in nested):
            break
        files = inner
    return files


def _whole_solution(files: Files, starter: Files, hidden: Files) -> Files:
    """One that holds only the changed files gets the rest. Copies of the hidden files are taken out."""
    files = Placement.of(files, starter).placed(files)
    is_only_changes = is_partial(files, starter)
    files = {path: data for path, data in files.items() if path not in hidden}
    whole = {path: data for path, data in starter.items() if is_only_changes or path in hidden} | files
    if whole.keys() == starter.keys() and all(is_same(whole[path], starter[path]) for path in whole):
        raise PacketError("The solution is the same as the starter. Give the finished work as the solution.")
    return whole


def _write_brief(draft: Path, starter: Files) -> str:
    """From the starter's brief or README, followed by the example's rules. Returns the title."""
    readmes = [path for path in starter if len(path.parts) == 1 and path.stem.lower() == "readme"]
    source = BRIEF if BRIEF in starter else next(iter(readmes), None)
    text = (decode(starter[source]) or "").replace("\r\n", "\n").strip() if source else ""
    heading = re.match(r"# +(\S.*)", text)
    title = shortened(heading[1].strip(), 200) if heading else "Take-home exercise"
    opening = text if heading else f"# {title}\n\n{text or SUMMARY}"
    rules = (draft / BRIEF).read_text(encoding="utf-8").partition(RULES_OPEN)[2]
    (draft / BRIEF).write_text(f"{opening}\n\n{RULES_OPEN}{rules}", encoding="utf-8")
    return title


def _set_keys(draft: Path, **values: object) -> None:
    """Edits the first line with each key, since writing the TOML afresh would lose its comments."""
    lines = (draft / SPEC_FILE).read_text(encoding="utf-8").split("\n")
    for key, value in values.items():
        at = next(at for at, line in enumerate(lines) if line.startswith(f"{key} = "))
        lines[at] = tomli_w.dumps({key: value}).strip()
    (draft / SPEC_FILE).write_text("\n".join(lines), encoding="utf-8")


def _find_tests(packet: Packet, given: str | None) -> tuple[str, list[str]]:
    """The first command under which the hidden files' tests run, and those tests."""
    exercise, context = Exercise.of(packet), Context(packet, packet.handout)
    commands = [given] if given else commands_for(context, exercise)[:MOST_COMMANDS]
    if not commands:
        raise PacketError("No way to run the hidden tests was found. Give the test command.")
    solution, problems = packet.sample_folder(exercise.spec.solution), []
    for command in commands:
        with runner_for(context, exercise, workspace_of(solution, exercise)) as runner:
            run = runner.run(command)
        hidden = _hidden_among(context, exercise, command, run) if run.tests and not run.unloaded else []
        if ids := [test.id for test in hidden if test.result is not Result.SKIPPED]:
            return command, ids
        problems.append(f"On the solution, `{command}` {_problem(run, hidden)}")
    raise PacketError(" ".join([problems[0], *dict.fromkeys(context.notices)]))


def _hidden_among(context: Context, exercise: Exercise, command: str, run: TestRun) -> list[Reported]:
    """The tests that the hidden files hold. Where a runner names no files, a run without them tells."""
    tests = list(run.tests.values())
    paths = exercise.starter.keys() | exercise.hidden.keys()
    files = {group: _file_of(group, paths) for group in {test.id.partition("::")[0] for test in tests}}
    if all(files.values()):
        return [test for test in tests if files[test.id.partition("::")[0]] in exercise.hidden]
    bare = replace(exercise, hidden={})
    with runner_for(context, bare, workspace_of(context.packet.sample_folder("solution"), bare)) as runner:
        visible = runner.run(command).tests
    replacing = b"\n".join(data for path, data in exercise.hidden.items() if path in exercise.starter)
    text = replacing.decode(errors="replace")
    return [test for test in tests if test.id not in visible or _is_written_in(text, test)]


def _file_of(group: str, paths: Iterable[PurePosixPath]) -> PurePosixPath | None:
    """The one file that a runner means by a path from some folder, or by the full name of a Java class."""
    endings = f"/{group}", f"/{group.partition('$')[0].replace('.', '/')}.java"
    found = [path for path in paths if f"/{path}".endswith(endings)]
    return found[0] if len(found) == 1 else None


def _is_written_in(text: str, test: Reported) -> bool:
    """Goes by its title, or by the name of its function without any module, subtest or parameter."""
    function = re.match(r"(?:\w+::)*(\w+)(?:$|[/\[(])", test.key)
    return bool(re.search(rf"(?<!\w){re.escape(function[1] if function else test.key)}(?!\w)", text))


def _problem(run: TestRun, hidden: list[Reported]) -> str:
    if run.unloaded:
        place, error = next(iter(run.unloaded.items()))
        return f"cannot load {place}: `{error_in(run.outcome.log, error)}`. Mend that first."
    if hidden:
        return "skips every hidden test. Take the marks that skip them out of the hidden files."
    if run.tests:
        return (
            "runs none of the hidden tests. Check that each hidden file is at its path in the repository, "
            "or give the test command."
        )
    if run.outcome.ok:
        return "reports no single tests. Give a test command that calls the test runner itself."
    return f"{run.outcome.ending} before any test ran: `{error_in(run.outcome.log)}`."


def _scripts_in(command: str, packet: Packet, solution: Files) -> list[str]:
    """The starter's files that the command names and the solution leaves alone, such as run-tests.sh."""
    exercise = Exercise.of(packet)
    project = Project(packet.handout / exercise.root, layout.files(packet.handout), [])
    for language in LANGUAGES.values():
        command = language.with_results(command, project)
    words = re.findall(r"[\w./-]+", re.sub(r"\bmake\b", "Makefile", command))
    named = sorted({exercise.root / word for word in words} & exercise.starter.keys() & solution.keys())
    composer = Composer(exercise, {}, Placement())
    scripts = (path for path in named if not composer.is_test(path) and path.name not in layout.MANIFESTS)
    return [str(path) for path in scripts if is_same(exercise.starter[path], solution[path])]
