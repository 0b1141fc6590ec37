"""Copilot Chat in VS Code: an exported chat, or a stored session, which is a log of patches to one."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from grading.conversations import tools
from grading.conversations.source import Record, at, objects, string
from grading.conversations.turns import Action, Conversation, Role, Turn, moment

FORMAT = "copilot"

SNAPSHOT, SET, PUSH, DELETE = range(4)
# The rest of a request is bulky, so a stored session is replayed without it.
USED = ("message", "timestamp", "response", "confirmation", "isSystemInitiated")
BUTTON = re.compile(r'@\w+ (?:Try Again|(?:Continue|Pause|Accept|Cancel|Enable): ".*")', re.DOTALL)
EMPTY_FENCE = re.compile(r"\s*```\w*\s*")  # stands around each edit


def recognises(record: Record) -> bool:
    return _is_request(record) or (record.get("kind") == SNAPSHOT and at(record, "v", "requests") is not None)


def _is_request(record: Record) -> bool:
    return "response" in record and at(record, "message", "text") is not None


def read(records: Iterator[Record]) -> Iterator[Conversation]:
    conversation, session = Conversation(FORMAT), dict[str, Any]()
    for record in records:
        if "message" in record:
            _add(conversation, record)
        elif "kind" not in record:
            session["customTitle"] = record.get("customTitle")
        elif record["kind"] == SNAPSHOT:
            session = {"customTitle": at(record, "v", "customTitle")}
            session["requests"] = _slim(at(record, "v", "requests"))
        else:
            _patch(session, record)
    for request in objects(session, "requests"):
        _add(conversation, request)
    conversation.given_title = string(session, "customTitle")
    yield conversation


def _slim(requests: Any) -> list[Record]:
    return [{key: request[key] for key in USED if key in request} for request in objects(requests)]


def _patch(session: Record, patch: Record) -> None:
    match patch.get("k"):
        case ["requests"] as path:
            value = _slim(patch.get("v"))
        case ["requests", _, field, *_] as path if field in USED:
            value = patch.get("v")  # type: ignore[assignment]
        case ["customTitle"] | ["requests", _] as path:
            value = patch.get("v")  # type: ignore[assignment]
        case _:
            return
    try:
        parent: Any = session
        for key in path[:-1]:
            parent = parent[key]
        if patch["kind"] == SET:
            parent[path[-1]] = value
        elif patch["kind"] == PUSH:  # from position `i` on, if it has one
            items = parent.setdefault(path[-1], [])
            items[patch.get("i", len(items)) :] = value or []
        elif patch["kind"] == DELETE:
            del parent[path[-1]]
    except (LookupError, TypeError, AttributeError):
        return  # it patches something that an unreadable line had added


def _add(conversation: Conversation, request: Record) -> None:
    time = moment(request.get("timestamp"))
    text = string(request, "message", "text") or string(request, "message")
    is_click = request.get("confirmation") or request.get("isSystemInitiated") or BUTTON.fullmatch(text)
    conversation.say(Role.SYSTEM if is_click else Role.CANDIDATE, text, time)
    prose: list[str] = []
    for part in objects(request, "response"):
        kind = part.get("kind")
        if kind in (None, "markdownContent", "inlineReference"):
            prose.append(_prose(part))
        elif kind in ("toolInvocationSerialized", "textEditGroup"):
            conversation.say(Role.ASSISTANT, "".join(prose), time)
            prose.clear()
            (_edit if kind == "textEditGroup" else _call)(conversation, part, time)
    conversation.say(Role.ASSISTANT, "".join(prose), time)


def _prose(part: Record) -> str:
    if reference := part.get("inlineReference"):
        name = string(part, "name") or string(reference, "name") or string(reference, "path")
        return f"`{name.rpartition('/')[2]}`"
    text = string(part, "value") or string(part, "content", "value")
    return "" if EMPTY_FENCE.fullmatch(text) else text


def _edit(conversation: Conversation, part: Record, time: datetime | None) -> None:
    batches = part.get("edits")
    edits = [edit for batch in batches for edit in objects(batch)] if isinstance(batches, list) else []
    # An edit has its new text only. A streamed file comes a line at a time, each after a line end.
    lines = [line for edit in edits for line in string(edit, "text").removeprefix("\n").splitlines()]
    if edits:
        conversation.add(
            tools.edit("edit", string(part, "uri", "path"), ("+" + line for line in lines), time)
        )
        conversation.note("The log has the text that each edit wrote, but not what it replaced.")


def _call(conversation: Conversation, part: Record, time: datetime | None) -> None:
    tool, terminal = string(part, "toolId"), part.get("toolSpecificData")
    if line := string(terminal, "commandLine", "original") or string(terminal, "command"):
        turn = conversation.add(tools.command(tool, line, time))
        code = at(terminal, "terminalCommandState", "exitCode")
        tools.answer(
            conversation, [turn], string(terminal, "terminalCommandOutput", "text"), bool(code) or None
        )
    elif part.get("presentation") != "hidden":
        said = part.get("pastTenseMessage") or part.get("invocationMessage")
        action = Action.TESTS if tool.endswith("runTests") else None
        conversation.add(Turn(Role.TOOL, string(said) or string(said, "value"), time, tool, action))
