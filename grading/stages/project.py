"""Work that only people judge. It says what was sent, and leaves the verdict at `needs-reading`."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from grading.code import layout
from grading.context import Context
from grading.packet import Packet
from grading.report import Report
from grading.report.checks import Check, Location, Status
from grading.text import counted, listed

HAS_FILES = "has-files"


def examine(context: Context, report: Report) -> None:
    spec = context.packet.spec
    assert spec.project
    paths = [PurePosixPath(context.relative(path)) for path in layout.files(context.folder)]
    report.summary = f"{counted(len(paths), 'file')}, for a person to read."
    if spec.project.expects:
        report.checks.append(_has_files(spec.project.expects, paths))
    if context.practice and spec.own_tests:  # they are all that will be run, and hold nothing sealed
        from grading.stages.own_tests import stage

        stage.examine(context, report)


def prove(packet: Packet) -> Iterator[Check]:
    """No check may decide a project, as a row's `needs` would let it."""
    if rows := [row.id for row in packet.spec.rubric.rows if row.needs]:
        fix = "Move those ids to `checks`, which shows them to the scorer."
        summary = f"A check could fail a project unread, through `needs` on the row {listed(rows)}. {fix}"
        yield Check("people-decide", Status.FAIL, summary)
    else:
        yield Check("people-decide", Status.PASS, "Only the scorers' points decide the outcome.")


def _has_files(patterns: list[str], paths: list[PurePosixPath]) -> Check:
    """A pattern matches in any folder and in any case."""
    found = {
        pattern: next(
            (path for path in paths if fnmatchcase(f"/{path}".lower(), f"*/{pattern}".lower())), None
        )
        for pattern in patterns
    }
    if missing := [f"`{pattern}`" for pattern, path in found.items() if not path]:
        summary = f"The brief asks for {listed(missing)}, and no file has such a name."
        return Check(HAS_FILES, Status.FAIL, summary, advisory=True)
    locations = [Location(str(path)) for path in dict.fromkeys(found.values())]
    summary = "Every file that the brief asks for is there."
    return Check(HAS_FILES, Status.PASS, summary, advisory=True, locations=locations)
