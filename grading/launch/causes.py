"""The one rule on blame.

A failure is the candidate's only if their logic ran and was wrong, or if the code is broken on any version.
Everything else is put down to the sandbox or left open, and told by its real cause.
"""

import re
from collections.abc import Iterable
from enum import IntEnum, auto
from pathlib import Path, PurePath
from typing import NamedTuple

from grading.languages import LANGUAGES, language_of, languages_of
from grading.languages.base import Language
from grading.languages.project import Project
from grading.launch import versions
from grading.text import shortened

NOT_FOUND = r"(?m)(?:\d|sh): ([\w.+-]+): (?:command )?not found$|(?:env|make): \W?([\w.+-]+)\W?: No such file"
# These hold at any time, in any language.
OBSTACLES = {
    r"Network is unreachable|failure in name resolution|Name or service not known|EAI_AGAIN|ENOTFOUND"
    r"|ENETUNREACH|UnknownHostException": "It needs the network, which the sandbox lacks",
    r"ECONNREFUSED|Connection refused": "It connects to a server that is not running in the sandbox",
    r"Read-only file system|EROFS": "It writes to a folder that is read-only in the sandbox",
    r"listen EACCES|bind\(.*\n(?:.*\n)?PermissionError": "The sandbox forbids ports below 1024",
    r"/dev/tty|Inappropriate ioctl|no display name": "The sandbox has no terminal and no screen",
}
MISSING_FILE = r"No such file|ENOENT|FileNotFound|NoSuchFile|Cannot find module|unable to open database"
WRONG_PLACE = (
    r"can't open file|relative import (?:with no known|beyond top)|can't cd to|Is a directory|Missing script"
    r"|Could not find or load main class|requireStack: \[\]|sh: \d+: \./?: Permission denied"
)
READS_SETTINGS = r"\bargv\b|\bargs\[|\bos\.Args|\benviron\b|(?i:getenv)|process\.(?:env|version)|version_info"
MISSING_MODULE = r"No module named '([\w.]+)'|package ([\w./-]+)(?: does not exist|;| is not in std)"
# Their code ended the runner's own process.
LEFT_THE_RUNNER = r"System\.exit called|Test Executor \d+' finished with non-zero exit"
INTERPRETER_REJECTS = r"SyntaxError(?!: (?:\[vite\] )?(?:The requested module|Named export))"
# Go's tests share their names with the package, and nobody can avoid a name that they have not seen.
NAME_CLASH = r"_test\.go:\S+\s+(?:(\w+) redeclared|other declaration of (\w+))"
MOST_ERRORS = 50  # kinds of error that are looked into
CRASH = r"(?:Error|Exception)\b|panic:|panicked at"
LINE = r'(?:"?, line |:)\d'
PROMPT = r"""[(,]\s*f?["'`](?:\\n)?([^"'`{$\\\n]{1,80}[:?>] ?)["'`]|\binput\(\s*f?["']([^"'{\\\n]{3,80})"""
ENDLESSLY = 100  # times in a log
# The first pattern that matches picks the line: a compiler's first complaint, or the last exception.
ERROR_LINES = (
    (r"^\S+\.go:\d+:\d+: .*|^error\[E\d+\]: .*|^error: .*(?=\n *--> )|^\[ERROR\] \S+\.java:\[.*", 0),
    (r"^\S+:\d+(?::\d+)?: (?:(?:fatal )?error|ERROR:).*|^\S+\(\d+,\d+\): error.*", 0),
    (r"^\[ERROR\] (?:Failed to execute|Plugin |Non-resolvable).*|(?<=What went wrong:\n).*", 0),
    (r'^(?:E +|# |Uncaught |Exception in thread "\w+" )?([\w.$]{0,200}(?:Error|Exception)\b.*)', -1),
    (r"^\S.*(?:(?i:error|exception|panic)\b| line \d+|not found|No such file).*", -1),
    (r"^(?!Picked up JAVA_TOOL_OPTIONS)\S.*", -1),
)


class Blame(IntEnum):
    CODE = auto()  # proven to be the candidate's
    SANDBOX = auto()  # something that the sandbox lacks
    UNKNOWN = auto()
    COMMAND = auto()  # ours, for starting it in the wrong way or the wrong folder


class Reached(IntEnum):
    """How far a program had come when it stopped."""

    START = auto()
    INPUT = auto()  # it was run with its input at hand
    CALL = auto()  # we called one of its functions


class Cause(NamedTuple):
    blame: Blame
    reason: str = ""  # a clause that can open a sentence, where the error does not speak for itself

    def told(self, happened: str) -> str:
        """One sentence, with the real cause first."""
        return f"{self.reason}: {happened}." if self.reason else f"{happened}."


def error_line(output: str) -> str:
    """The line that says most about why a program stopped, or nothing if it printed none."""
    text = "\n".join(line[:400] for line in output[-20_000:].replace("\0", "").splitlines())
    found = (lines[at] for pattern, at in ERROR_LINES if (lines := re.findall(pattern, text, re.MULTILINE)))
    return shortened(re.sub(r"^/bin/sh: \d+: ", "", next(found, "")).strip(), 200)


def cause_of(project: Project, output: str, reached: Reached = Reached.START) -> Cause:
    """Whose fault it is that a program stopped with this output."""
    if _is_our_command(project, output):
        return Cause(Blame.COMMAND)
    if reason := obstacle(project, output) or versions.newer_feature(project):
        return Cause(Blame.SANDBOX, reason)
    if re.search(MISSING_FILE, output):
        return Cause(Blame.UNKNOWN)
    named = [path for path in project.files if language_of(path) and _names(output, path)]
    for language in languages_of(project.files):
        if cause := _in_source(project, language, output, named):
            return cause
    # A program that reads arguments, variables or the keyboard may only lack what we did not give it.
    is_plain = named and not any(
        _is_asking(project, path) or re.search(READS_SETTINGS, project.read(path)) for path in named
    )
    crashed = reached is Reached.INPUT and is_plain and re.search(CRASH, output)
    return Cause(Blame.CODE if crashed or reached is Reached.CALL else Blame.UNKNOWN)


def obstacle(project: Project, output: str) -> str | None:
    """What the sandbox lacks, if this output shows that it lacks something."""
    text = "\n".join(line[:1000] for line in output.splitlines())
    if not text:
        return None
    if missing := re.search(NOT_FOUND, text):
        command = missing[1] or missing[2]
        titles = (language.tools[command] for language in LANGUAGES.values() if command in language.tools)
        return f"{next(titles, f'`{command}`')} is not installed in the sandbox"
    reasons = (language.obstacle(text, project) for language in languages_of(project.files))
    general = (reason for pattern, reason in OBSTACLES.items() if re.search(pattern, text))
    reason = next(filter(None, reasons), None) or next(general, None)
    return reason and (versions.newer_feature(project, seen_in=text) or reason)


def unfair(project: Project, errors: Iterable[str], *, wrong: bool) -> str | None:
    """Why a program that started must not be judged, as a sentence, if there is a reason.

    `errors` came in place of answers. Code may also swallow the error of a call that is too new, so any
    `wrong` answer counts for nothing where the source holds such a call.
    """
    kinds = {re.sub(r"\d+", "", error): error for error in errors}
    for error in list(kinds.values())[:MOST_ERRORS]:
        if reason := obstacle(project, error):
            return f"{reason}: it stops with `{error_line(error)}`."
    reason = versions.newer_feature(project) if wrong else None
    return reason and f"{reason}."


def cause_in_tests(
    project: Project, errors: list[str], output: str, expected: list[PurePath], *, is_reached: bool
) -> Cause:
    """Whose fault it is that tests of ours did not pass, given that they pass here on a right solution.

    `errors` are those of the tests that failed, and `output` is the runner's if some never ran. `expected`
    are the files of that solution and of the tests: a module among them is the candidate's to write.
    `is_reached` says that the runner is known to have come as far as their code.
    """
    paths = [*expected, *(PurePath(project.relative(path)) for path in project.files)]
    own = {name for path in paths if language_of(path) for name in (path.stem, *path.parts[:-1])}

    def unless_own(missing: re.Match[str]) -> str:
        name = missing[1].partition(".")[0] if missing[1] else re.split(r"[./]", missing[2])[-1]
        return "" if name in own else missing[0]

    kinds = list({re.sub(r"\d+", "", error): error for error in errors}.values())[:MOST_ERRORS]
    texts = [re.sub(MISSING_MODULE, unless_own, text) for text in (output, *kinds)]
    reasons = (obstacle(project, text) for text in texts)
    if reason := next(filter(None, reasons), None) or versions.newer_feature(project):
        return Cause(Blame.SANDBOX, reason)
    if clash := re.search(NAME_CLASH, output):
        return Cause(Blame.UNKNOWN, f"Their code and the tests both declare `{clash[1] or clash[2]}`")
    for language in languages_of(project.files) if output else ():
        if newer := versions.newer_declared(project, language):
            return Cause(Blame.SANDBOX, newer)
    # Only an interpreter's complaint may be about newer syntax. A compiler's is as often about a type.
    if re.search(INTERPRETER_REJECTS, output) and "JSON" not in error_line(output):
        return _of_rejected_syntax(project, output, expected)
    is_named = any(language_of(path) and path.name in output for path in paths)
    is_theirs = is_reached or is_named or re.search(LEFT_THE_RUNNER, output)
    return Cause(Blame.CODE if is_theirs else Blame.UNKNOWN)


def _of_rejected_syntax(project: Project, output: str, expected: list[PurePath]) -> Cause:
    """Some runners name only the test that imported a broken file, so the expected files are suspects too."""
    names = {path.name for path in expected}
    suspects = [path for path in project.sources if path.name in output or path.name in names]
    for path in suspects:
        language = language_of(path)
        if language and language.rejects(project.read(path), output):
            return Cause(Blame.CODE)
    labels = (language.label(project) for language in languages_of(suspects))
    return Cause(Blame.SANDBOX, f"{next(labels, 'The runtime')} rejects code that another version may accept")


def endless_prompt(project: Project, output: str) -> str | None:
    """Why a program ran out of time, if it kept asking a question that nobody could answer."""
    for path in (path for path in project.sources if _is_asking(project, path)):
        for prompt in re.finditer(PROMPT, project.read(path)):
            if output.count(prompt[1] or prompt[2]) > ENDLESSLY:
                return f"It keeps asking for input at {project.place(path, prompt.start())}, in vain"
    return None


def unsupported(project: Project) -> str | None:
    """Why a project cannot start here, going by the language that most of it is in."""
    main = max(languages_of(project.files), key=lambda language: _size(project, language), default=None)
    return main.unsupported(project) if main else None


def _is_asking(project: Project, path: Path) -> bool:
    language = language_of(path)
    return bool(language and re.search(language.reads_input, project.read(path)))


def _size(project: Project, language: Language) -> int:
    return sum(path.stat().st_size for path in project.written_in(language))


def _is_our_command(project: Project, output: str) -> bool:
    """A module of their own that cannot be imported was looked for from the wrong folder."""
    module = re.search(r"No module named '?([\w.]*\w)", output)
    places = [f"/{project.relative(path.with_suffix(''))}/" for path in project.files]
    is_theirs = module and any(f"/{module[1].replace('.', '/')}/" in place for place in places)
    return bool(is_theirs or re.search(WRONG_PLACE, output))


def _names(output: str, path: Path) -> bool:
    return path.name in output and bool(re.search(rf"(?<![\w.-]){re.escape(path.name)}{LINE}", output))


def _in_source(project: Project, language: Language, output: str, named: list[Path]) -> Cause | None:
    """The verdict on a syntax error or an undefined name, which need no input to be wrong."""
    if (
        language.syntax_error
        and re.search(language.syntax_error, output)
        and "JSON" not in error_line(output)
    ):
        files = project.written_in(language)
        suspects = [path for path in files if path in named] or files
        if newer := versions.newer_declared(project, language):
            return Cause(Blame.SANDBOX, newer)
        if any(language.rejects(project.read(path), output) for path in suspects):
            return Cause(Blame.CODE)
        return Cause(Blame.SANDBOX, f"{language.label(project)} rejects code that another version may accept")
    if language.undefined_name and (found := re.search(language.undefined_name, output)):
        name = re.escape(found[1])
        defined = re.search(rf"\b(?:class|def|function|as) {name}\b|\b{name} *=(?!=)", project.code(language))
        return Cause(Blame.UNKNOWN if defined or versions.newer_declared(project, language) else Blame.CODE)
    return None
