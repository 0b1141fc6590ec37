"""Finds the submission's own lines in a traceback, a panic or a failed test's output."""

import posixpath
import re
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from grading.report.checks import Location
from grading.sandbox.contents import SUBMISSION

LONGEST = 100_000  # characters; the end of a log holds its error
# Runtimes differ only in what stands between a path and its line, so no language needs a pattern of its own.
FRAME = re.compile(
    r"""
    (?: \bat\ (?:[\w.@-]{1,100}/{1,2}){0,2}
        (?P<package>(?:[\w$]{1,100}\.){0,20}) [\w$]{1,200}\.[\w$<>-]{1,200}\(
      | (?<![\w./@%+-]) (?:file://)? )
    (?P<path> (?<=File\ ")[^"\n]{1,300}(?=") | [\w./@%+-]{1,300}\.[A-Za-z]{1,5} )
    (?: :(?:line\ )? | ",\ line\ | :?\ (?:on\ )?line\ | \( )
    (?P<line>[1-9]\d{0,6})\b
    """,
    re.VERBOSE,
)
# Each begins a traceback that says more than the one before it.
DEEPER = re.compile(r"^\s*Caused by: ", re.MULTILINE)
OUTERMOST_FIRST = (".py",)


def lines_in(text: str, paths: Collection[str]) -> list[Location]:
    """The frames that lie in these files, innermost first and with repeats. Paths are from the root."""
    found: list[Location] = []
    for part in reversed(DEEPER.split(text[-LONGEST:])):
        frames = list(_frames(part, paths))
        found += reversed([frame for frame in frames if frame.path.endswith(OUTERMOST_FIRST)])
        found += (frame for frame in frames if not frame.path.endswith(OUTERMOST_FIRST))
    return found


def _frames(text: str, paths: Collection[str]) -> Iterator[Location]:
    for frame in FRAME.finditer(text):
        printed = posixpath.normpath(unquote(frame["path"]))
        if package := (frame["package"] or "").replace(".", "/"):  # the JVM prints only a file's name
            named = _ending_with(package + printed, paths)
            if not named and not package.startswith(("java/", "javax/", "jdk/", "sun/", "org/junit/")):
                named = _ending_with(printed, paths)  # its folder need not match its package
        elif printed.startswith("/"):
            named = [path for path in paths if printed == f"{SUBMISSION}/{path}"]
        else:
            named = [printed] if printed in paths else _ending_with(printed, paths)
        if len(named) == 1:
            yield Location(named[0], int(frame["line"]))


def _ending_with(tail: str, paths: Collection[str]) -> list[str]:
    return [path for path in paths if f"/{path}".endswith(f"/{tail}")]
