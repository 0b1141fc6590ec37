"""Turns a manager's plan and files into an ordinary packet, and proves it."""

import json
import re
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import tomli_w

from grading.authoring.generating import SOLUTION
from grading.authoring.parts import Paths, files_of, paths_of, places
from grading.authoring.plan import Plan, Role
from grading.authoring.starting import STARTERS, new
from grading.authoring.verify import verify
from grading.errors import PacketError
from grading.intake.entry_filter import Files, write_files
from grading.packet import SPEC_FILE, Packet, load
from grading.packet.spec import Sample
from grading.packet.tables import PUBLISHED_CASES, SEALED_CASES
from grading.report import Report
from grading.report.checks import Check, Status
from grading.text import shortened

BRIEF = PurePosixPath("brief.md")
MOST_DETAILS, DETAIL_WIDTH = 8, 400
HOW_IT_IS_RUN = re.compile(r"^## How your .*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
HOW_A_SERVICE_IS_RUN = """## How your service is run

We start it with no network and no other service, and send it requests. Listen on the port in `PORT`.
If the start command is not obvious, add a file `flagpanel.toml` with `run = "YOUR COMMAND"`."""
NO_GUIDE = "# Staff guide\n\nPilot the exercise on one colleague before you use it.\n"
MISSING = {
    Role.STARTER: "There is no starter. Drop what candidates begin with, or pick its folder.",
    Role.TESTS: "There are no hidden tests. Drop them, or pick their folder.",
    Role.SOLUTION: "There is no solution. Drop one that passes the hidden tests, or pick its folder.",
    Role.CASES: "There is no file of cases. Drop one, or a generator and a solution to make them.",
}
NO_REFERENCE = "The generator needs a solution, which says what each of its inputs should get. Drop one."


def gaps(plan: Plan, paths: Paths) -> Iterator[tuple[str, str]]:
    """What must be given before a packet can be made: which part of the plan lacks it, and a sentence."""
    at = places(plan, paths)
    needed = [role for role, is_needed in plan.recipe.roles.items() if is_needed]
    if at.get(Role.GENERATOR):
        yield from [] if at[Role.SOLUTION] else [("files", NO_REFERENCE)]
    else:
        yield from (("files", MISSING[role]) for role in needed if not at[role])
    if any(at[Role.STARTER] == place != "" for role, place in at.items() if role is not Role.STARTER):
        yield (
            "files",
            "Candidates would receive the answers, as the starter is also picked for something else.",
        )
    elif at[Role.STARTER] and not paths_of(Role.STARTER, at, paths):
        yield "files", "The starter holds no files of its own. Pick another folder."
    if plan.kind == "function" and not plan.call:
        yield "files", "The function has no name yet."
    if not (plan.title and plan.brief):
        yield "brief", "The exercise needs a title and a brief."
    if plan.kind == "service" and not plan.service():
        yield "checks", "There is no check that decides the verdict. Add one."


def assemble(plan: Plan, tree: Files, folder: Path, name: str) -> Packet:
    """Raises PacketError or GraderError. For hidden tests it runs the solution, in a sandbox."""
    files = files_of(plan, tree)
    files[Role.STARTER].pop(BRIEF, None)  # the plan's takes its place
    if plan.kind == "hidden-tests":
        _start_from_tests(plan, files, folder)
    else:
        _start_from_starter(plan, files, folder)
    table = tomllib.loads((folder / SPEC_FILE).read_text(encoding="utf-8"))
    if plan.kind != "hidden-tests":
        verdict = "needs-reading" if plan.kind in ("project", "review") else "pass"
        sample = {"name": SOLUTION, "title": "Our solution", "verdict": verdict}
        table["samples"] = [sample] if files[Role.SOLUTION] else []
    for sample in table["samples"]:
        sample.pop("key", None)  # points on the starter's rubric
    table |= {"name": name, "title": plan.title, "summary": plan.summary or plan.title}
    table |= {"minutes": plan.minutes, "rules": plan.rules, "rubric": plan.rubric, **_checks(plan)}
    for file, text in {
        SPEC_FILE: _as_toml(table),
        "brief.md": f"{plan.brief.strip()}\n\n{closing_of(plan)}",
        "private/guide.md": plan.guide or NO_GUIDE,
    }.items():
        (folder / file).write_text(text, encoding="utf-8")
    return load(folder)


def _start_from_tests(plan: Plan, files: dict[Role, Files], folder: Path) -> None:
    if not files[Role.TESTS]:
        raise PacketError(f"{MISSING[Role.TESTS]} The solution has no test file that the starter lacks.")
    with TemporaryDirectory(prefix="flagpanel-packet-") as scratch:
        starter, tests, solution = (Path(scratch, role) for role in plan.recipe.roles)
        for path in (starter, tests, solution):
            _write(files[Role(path.name)], path)
        new(folder, starter=starter, tests=tests, solution=solution, command=plan.command or None)


def _start_from_starter(plan: Plan, files: dict[Role, Files], folder: Path) -> None:
    if has_cases := Role.CASES in plan.recipe.roles:
        _start_from_cases(plan, files, folder)
    else:
        new(folder, source=STARTERS / plan.recipe.starter)
    shutil.rmtree(folder / "samples", ignore_errors=True)
    if files[Role.STARTER] or not has_cases:
        shutil.rmtree(folder / "handout")
        _write(files[Role.STARTER], folder / "handout")
    if files[Role.SOLUTION]:
        _write(files[Role.SOLUTION], folder / "samples" / SOLUTION)
    if has_cases and not (folder / PUBLISHED_CASES).exists():
        _publish(plan.examples, folder)


def _start_from_cases(plan: Plan, files: dict[Role, Files], folder: Path) -> None:
    """A solution becomes the reference. Without a file of cases, it and the generator make them."""
    with TemporaryDirectory(prefix="flagpanel-packet-") as scratch:
        given = {
            role: Path(scratch, role) for role in (Role.CASES, Role.SOLUTION, Role.GENERATOR) if files[role]
        }
        for role, path in given.items():
            _write(files[role], path)
        new(
            folder,
            cases=next((given[Role.CASES] / name for name in files[Role.CASES]), None),
            reference=given.get(Role.SOLUTION),
            generator=given.get(Role.GENERATOR),
            call=plan.call or None,
            command_line=plan.kind == "command-line",
        )


def _write(files: Files, into: Path) -> None:
    try:
        write_files(files, into)
    except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        name = Path(error.filename).name
        raise PacketError(f"{name} would be both a file and a folder. Rename one of them.") from error


def _publish(count: int, folder: Path) -> None:
    """Moves the first cases to the handout, but never more than half."""
    lines = (folder / SEALED_CASES).read_bytes().splitlines(keepends=True)
    if count := min(count, len(lines) // 2):
        (folder / PUBLISHED_CASES).write_bytes(b"".join(lines[:count]))
        (folder / SEALED_CASES).write_bytes(b"".join(lines[count:]))


def _checks(plan: Plan) -> dict[str, object]:
    """The table that takes the place of the starter's own."""
    match plan.kind:
        case "service":
            return {"service": plan.service()}
        case "review":
            cap = {"word_cap": plan.word_cap} if plan.word_cap else {}
            cited = [{"name": name, "required": True} for name in plan.cited]
            return {"writing": {**cap, "files": cited, "topics": plan.topics}}
        case "project":
            return {"project": {}}
    return {}


def _as_toml(table: dict[str, Any]) -> str:
    return tomli_w.dumps(msgspec.to_builtins(table))


def closing_of(plan: Plan) -> str:
    """What every brief ends with: how the work is run, and its points. A brief may give either itself."""
    starter = (STARTERS / plan.recipe.starter / "brief.md").read_text(encoding="utf-8")
    run = [HOW_A_SERVICE_IS_RUN] if plan.kind == "service" else HOW_IT_IS_RUN.findall(starter)
    rows = "".join(f"| {row.title.replace('|', '/')} | {row.points} |\n" for row in plan.rubric.rows)
    sections = [*run, f"## How it is scored\n\n| Row | Points |\n|---|---|\n{rows}"]
    added = (each.strip() for each in sections if each.splitlines()[0] not in plan.brief)
    return "\n\n".join(added).replace("FUNCTION", plan.call or "FUNCTION") + "\n"


def explained(packet: Packet) -> list[Check]:
    """The checks of `verify`. Where the solution fails, they go on to what it got wrong."""
    details: list[str] = []

    def keep(sample: Sample, report: Report) -> None:
        if sample.name == SOLUTION and report.verdict != sample.verdict:
            details.extend(_wrong_in(report))

    checks = verify(packet, keep)
    shown = (shortened(detail, DETAIL_WIDTH) for detail in details[:MOST_DETAILS])
    return [*checks, *(Check(SOLUTION, Status.FAIL, detail) for detail in shown)]


def _wrong_in(report: Report) -> Iterator[str]:
    if report.oracle:
        for case in (example for cluster in report.oracle.clusters for example in cluster.examples):
            got = case.error or ("no answer" if case.actual is msgspec.UNSET else _json(case.actual))
            yield f"The case {case.id} expects `{_json(case.expected)}`, and the solution gives `{got}`."
    elif report.suite:
        yield from (f"`{test.id}`: {test.message}" for test in report.suite.tests if test.status != "pass")
    else:
        yield from (
            check.summary for check in report.checks if check.status is not Status.PASS and not check.advisory
        )


def _json(value: object) -> str:
    return shortened(json.dumps(value, ensure_ascii=False), 120)
