"""Picks the start commands out of a README of any shape, each with the steps that come before it."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from grading.languages import COMPILERS, LANGUAGES
from grading.languages.base import Standing

PROGRAMS = "|".join(language.commands for language in LANGUAGES.values() if language.commands)
START = re.compile(
    rf"(?<![\w./-])(?:[A-Z_]{{1,40}}=\S{{0,200}} ){{0,6}}(?:{PROGRAMS}|make \S*[\w./-]|\./\.?\w[\w./-]*)"
)
NOT_A_START = re.compile(
    r"(?<![a-z])(?:(?:py|unit)?tests?|specs?|install|pip|venv|lint|ruff|mypy|coverage|clean|check|curl)(?![a-z])"
    r"|-m http\.server|--(?:help|version)"
)
SETS_UP = re.compile(r"(?<![a-z_])(?:init|migrat|set_?up|create[_-]?(?:db|tables?|schema)|build)")
FORGETS = re.compile(
    r"(?<![a-z])(?:reset|wipe|clear|fresh|memory|ephemeral|no-persist)(?![a-z])", re.IGNORECASE
)
LEADS_IN = re.compile(r"(?:^|: |(?:uv|poetry|pipenv) run |sudo )$")
INVITES = re.compile(r"\b(?:run|start|launch|serve|usage)\b[^.]*$", re.IGNORECASE)
PROSE = re.compile(r" (?:and|to|then|it|or|which|from|starts|runs|in|on|for)\b| \(|[,.](?: |$)| [-–—] |$")
# In a sentence, only flags, their values and a few verbs can be told from the words that follow a command.
ARGUMENTS = re.compile(
    r"(?: --?\w[\w-]*(?:[= ](?:[\w$~/]*[\d./:$][\w./:$-]*\w|\d))?| \d+| [\w.]+:\w+| \$PORT"
    r"| (?:serve|start|run|runserver)\b)*"
)
MAKES_FOLDER = re.compile(r"(?:sudo )?(?:mkdir(?: -p)?|install -d(?: -\w \S+)*)((?: [\w./~$][\w./$-]*)+)")
AS_TYPED = re.compile(COMPILERS + r"|cp \.env\.\w+ \.env|export \w+=\"?[\w./:~${}-]+\"?")
NOTATION = {
    r"(?i:<\w{0,20}port\w{0,20}>)|(?<= )PORT(?= |$)": "$PORT",
    r"(?i:<host>)|(?<= )HOST(?= |$)": "127.0.0.1",
    r"\.\\": "./",
    **{written: meant for language in LANGUAGES.values() for written, meant in language.notation.items()},
}
IMPORTS = re.compile(r"""\b(?:import|require|from)\b[ (]*["']$""")
MODULE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts")
BLANK = re.compile(r"<(\w[\w.-]*)>|/?path/to/")
MOST_CHARACTERS, MOST_LINES = 500, 2000


class Written(NamedTuple):
    text: str
    standing: Standing


def commands_in(text: str, project: Path) -> list[Written]:
    return sorted(_commands(text, project), key=lambda command: command.standing)


def folders_made_in(text: str) -> list[str]:
    made = (MAKES_FOLDER.fullmatch(part) for _, part in _parts(text))
    return [folder for match in made if match and "path/to" not in match[1] for folder in match[1].split()]


def only_once(command: str, mark: int = 0) -> str:
    """A prefix that runs a set-up step at the first start only: a second `init` might empty the store."""
    return f"{{ test -d /run/set-up-{mark} || {{ {command}; mkdir /run/set-up-{mark}; }}; }} && "


def with_variables(file: str) -> str:
    return f"set -a && . ./{file} && "


def _commands(text: str, project: Path) -> Iterator[Written]:
    before: dict[str, None] = {}
    for lead, part in _parts(text):
        if (step := _preparation(part, project)) is not None:
            before[step] = None
        elif command := _command(part, project):
            filled = BLANK.sub(r"\1", command)
            if SETS_UP.search(command.split(" -")[0]) or command.endswith(("init-db", "migrate")):
                before[only_once(filled, mark=len(before))] = None
            else:
                yield Written("".join([*before, filled]), _standing(command, lead, part))


def _standing(command: str, lead: str, part: str) -> Standing:
    if BLANK.search(command):
        return Standing.GUESS
    if FORGETS.search(command):
        return Standing.FORGETFUL
    words = lead + START.split(part)[0]
    return (
        Standing.MENTION if re.search(r"[a-z]", words) and not INVITES.search(words) else Standing.INSTRUCTION
    )


def _parts(text: str) -> Iterator[tuple[str, str]]:
    """Each thing that may be a command, after the words that lead up to its quotes."""
    for line in text.replace("\\\n", " ").splitlines()[:MOST_LINES]:
        line = line[:MOST_CHARACTERS]
        for lead, piece in re.findall(r"([^`]*+)`+([^`]+)`+", line) or [("", line)]:
            piece = " ".join(re.sub(r"^\s*(?:[$>%*-]|\d\.) |\s#.*|\[[^\]]*\]", "", piece).split())
            yield from ((lead, part) for part in re.split(r" ?(?:&&|;) ", piece))


def _preparation(part: str, project: Path) -> str | None:
    """What an earlier line does for the command, such as changing folder, as a prefix for it."""
    if folder := re.fullmatch(r"cd ([\w./-]+)", part):
        return f"{part} && " if ".." not in folder[1] and (project / folder[1].lstrip("/")).is_dir() else ""
    if folders := MAKES_FOLDER.fullmatch(part):
        return "" if "path/to" in part else f"mkdir -p{folders[1]} && "
    if re.fullmatch(r"(?:source|\.) (?:\./)?\.env", part):
        return with_variables(".env")
    if AS_TYPED.fullmatch(part):
        return "" if "path/to" in part else f"{part} && "
    return None


def _command(part: str, project: Path) -> str | None:
    for written, meant in NOTATION.items():
        part = re.sub(written, meant, part)
    if not (match := START.search(part)) or _is_an_import(part, match, project):
        return None
    rest = PROSE.split(part[match.end() :])[0]
    if not LEADS_IN.search(part[: match.start()]) and (arguments := ARGUMENTS.match(rest)):
        rest = arguments[0]
    command = (re.sub(r"(?<=[^ ])\.+$", "", match[0]) + rest).rstrip(" &")
    return None if NOT_A_START.search(command) or _is_a_sentence(command, project) else command


def _is_an_import(part: str, match: re.Match[str], project: Path) -> bool:
    """Whether `./name` is a module, a folder or a data file that the README speaks of, and no program."""
    if not match[0].startswith("./"):
        return False
    path = project / match[0].rstrip(".")
    if IMPORTS.search(part[: match.start()]) or ".." in match[0]:
        return True
    with suppress(OSError):  # a name too long for a file
        if path.is_file():
            with path.open("rb") as file:
                return path.suffix not in ("", ".sh") and not file.read(8).lstrip(BOM_UTF8).startswith(b"#!")
        return path.is_dir() or any(Path(f"{path}{suffix}").is_file() for suffix in MODULE_SUFFIXES)
    return True


def _is_a_sentence(command: str, project: Path) -> bool:
    """As "node 20 is needed" and "make sure" are."""
    if command.startswith("make "):
        return not (project / "Makefile").is_file()
    runtimes = "|".join(each.interpreter for each in LANGUAGES.values() if each.interpreter)
    word = re.match(rf"(?:{runtimes}|bash|sh) (\w+|\d[\d.]*)(?: |$)", command)
    return word is not None and not any(project.rglob(f"{word[1]}.*")) and not (project / word[1]).exists()
