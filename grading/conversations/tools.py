"""Tool calls as turns. Assistants name their tools differently, but give them much the same arguments."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from grading.conversations.source import COLOUR, at, objects, parsed, string
from grading.conversations.turns import Action, Conversation, Role, Turn

BY_HAND = "By hand"  # in place of a tool's name, for a command that the candidate ran
PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file")
OLD_KEYS = ("old_string", "oldString", "old_str")
NEW_KEYS = ("new_string", "newString", "new_str", "new_source", "content", "contents", "file_text")
WRITES = re.compile(r"edit|write|replace|create_?file|artifacts", re.IGNORECASE)
PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
HERE_DOCUMENT = re.compile(
    r"<<-? ?['\"]?(\w{1,40}+)['\"]?([^\n]{0,300}+)\n(.*?)(?:^\1$|\Z)", re.MULTILINE | re.DOTALL
)
WRITTEN_BY_CAT = re.compile(r"\b(?:cat\b[^|;&\n]{0,40}?>>?|tee(?: -a)?) ?['\"]?([^\s'\"<|;&]+)")
QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
RUNS_TESTS = re.compile(
    r"""(?:^|[;&|(]) [ \t]{0,20}
    (?:(?:\w+=\S*|time|timeout\ \S+|npx|bunx|(?:uv|poetry|pipenv)\ run|bundle\ exec)\ +){0,6}
    (?:[\w.~:/\\-]{0,200}[/\\])?
    (?: (?:pytest|py\.test|tox|jest|vitest|mocha|rspec|phpunit|ctest|bats)(?![\w./-])
      | (?:python[\d.]*|py)(?:\.exe)?
        \ (?:-m\ (?:pytest|unittest)|manage\.py\ test|(?:\S*/)?(?:test_\w+|\w+_test)\.py)
      | (?:npm|pnpm|yarn|bun|deno|go|cargo|dotnet|make|mix|swift|rake)\ (?:run\ )?test\b
      | (?:mvnw?|gradlew?)\ (?:\S+\ ){0,6}(?:test|verify)\b
      | (?:node|tsx)\ (?:\S+\ ){0,4}(?:--test\b|\S+\.test\.\w+) )
    (?!\ --(?:version|help))""",
    re.VERBOSE | re.MULTILINE,
)
# A pipe hides a runner's exit code, so its summary is believed first.
SOME_FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|errors?)\b|^ {0,9}(?:FAILED|FAIL)\b|^. fail [1-9]", re.M
)
ALL_PASSED = re.compile(r"\b[1-9]\d* (?:passed|passing)\b|^ {0,9}OK\b|^ok\s|^. fail 0|BUILD SUCCESS", re.M)


def call(conversation: Conversation, tool: str, arguments: Any, time: datetime | None) -> list[Turn]:
    """Adds the call, as one turn for each file that it edits or else as one turn, and returns those."""
    if isinstance(arguments, str) and isinstance(decoded := parsed(arguments), dict):
        arguments = decoded
    return [conversation.add(turn) for turn in _turns(tool, arguments, time)]


def _turns(tool: str, arguments: Any, time: datetime | None) -> list[Turn]:
    line = "" if WRITES.search(tool) else command_line(at(arguments, "command") or at(arguments, "cmd"))
    patch = line or string(arguments) or _first(arguments, ("input", "patch"))
    if "*** Begin Patch" in patch and (edits := list(_patched(tool, patch, time))):
        return edits
    if line:
        return [command(tool, line, time)]
    path = _first(arguments, PATH_KEYS)
    changes = objects(arguments, "edits") or [arguments]
    pairs = [(_first(change, OLD_KEYS), _first(change, NEW_KEYS)) for change in changes]
    if WRITES.search(tool) and any(old or new for old, new in pairs):
        return [edit(tool, path, (line for old, new in pairs for line in diff(old, new)), time)]
    text = string(arguments) or (json.dumps(arguments, ensure_ascii=False, default=str) if arguments else "")
    return [Turn(Role.TOOL, text, time, tool=tool, path=path)]


def _first(arguments: Any, keys: Iterable[str]) -> str:
    return next((found for key in keys if (found := string(arguments, key))), "")


def command_line(value: Any) -> str:
    """From a string, or from a list such as ["bash", "-lc", "pytest"]."""
    if not isinstance(value, list):
        return string(value)
    words = [string(word) for word in value]
    return words[-1] if words[-2:-1] in (["-lc"], ["-c"], ["-Command"]) else " ".join(words)


def command(tool: str, line: str, time: datetime | None) -> Turn:
    outside = HERE_DOCUMENT.sub(r"\2", line)
    is_tests = RUNS_TESTS.search(QUOTED.sub("''", outside)[:4000])
    turn = Turn(Role.TOOL, line, time, tool=tool, action=Action.TESTS if is_tests else Action.COMMAND)
    if (document := HERE_DOCUMENT.search(line)) and (written := WRITTEN_BY_CAT.search(outside[:4000])):
        turn.path, turn.added = written[1], document[3].count("\n")
    return turn


def diff(old: str, new: str) -> Iterator[str]:
    """The lines that go and those that come, with their signs. A line that only moves stays, unsigned."""
    before, after = old.splitlines(), new.splitlines()
    staying = Counter(before) & Counter(after)
    for lines, sign in ((before, "-"), (after, "+")):
        left = staying.copy()
        for line in lines:
            left[line] -= 1
            if left[line] < 0:
                yield sign + line
            elif sign == "+":
                yield " " + line


def edit(tool: str, path: str, signed: Iterable[str], time: datetime | None) -> Turn:
    lines = [line for line in signed if not line.startswith(("@@", "*** ", "--- a/", "+++ b/"))]
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    return Turn(Role.TOOL, "\n".join(lines), time, tool, Action.EDIT, path, added, removed)


def _patched(tool: str, patch: str, time: datetime | None) -> Iterator[Turn]:
    _, *parts = PATCHED_FILE.split(patch.partition("*** End Patch")[0])
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        yield edit(tool, path, body.strip("\n").splitlines(), time)


def answer(conversation: Conversation, turns: list[Turn], output: str, failed: bool | None = None) -> None:
    """Gives a call's turns its result. `failed` is what the log says of it, as by an exit code."""
    for turn in turns:
        turn.failed = _tests_failed(output[-4000:], failed) if turn.action is Action.TESTS else failed
    if turns:
        conversation.attach(turns[-1], output)


def _tests_failed(output: str, failed: bool | None) -> bool | None:
    plain = COLOUR.sub("", output)
    if SOME_FAILED.search(plain):
        return True
    return False if ALL_PASSED.search(plain) else failed or None
