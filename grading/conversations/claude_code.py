"""Claude Code's session files. Most of their `user` records are not a person's."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from grading.conversations import tools
from grading.conversations.source import Record, at, objects, string, texts
from grading.conversations.turns import Conversation, Role, Turn, moment

FORMAT = "claude-code"

# What the editor or a hook puts around a prompt.
CONTEXT = re.compile(
    r"<(system-reminder|ide_[a-z_]+|[a-z-]+-hook|local-command-caveat)>.*?(?:</\1>|\Z)", re.DOTALL
)
INJECTED = re.compile(
    r"<(?:local-command-|task-notification|bash-(?:std|notif)|teammate-message|cross-session|user-memory)"
    r"|\[Request interrupted|\[Image: (?:source|original)|Caveat: The messages below"
    r"|Base directory for this skill|This session is being continued from|\w+ hook feedback:"
    r"|Unknown (?:slash command|skill): "
    r"|Implement the following plan:\s+#"  # sent by the button that accepts a plan
)
SLASH_COMMAND = re.compile(r"(/[\w:.-]+)(?:\s+(.*))?", re.DOTALL)
# These work the tool and ask the model for nothing. Any other is a skill, or a prompt saved in a file.
OWN_COMMANDS = re.compile(
    r"/(?:add-dir|agents|bashes|bug|clear|color|compact|config|context|copy|cost|diff|doctor|effort|exit|export"
    r"|extra-usage|fast|feedback|help|hooks|ide|login|logout|mcp|memory|model|new|output-style|permissions"
    r"|plugins?|quit|rate-limit-options|release-notes|reload-plugins|remote-control|rename|resume|rewind|sandbox"
    r"|skills|stats|status|tasks|terminal-setup|theme|todos|upgrade|usage|vim|voice)"
)


def recognises(record: Record) -> bool:
    return record.get("type") in ("user", "assistant") and at(record, "message", "content") is not None


def read(records: Iterator[Record]) -> Iterator[Conversation]:
    conversation, seen = Conversation(FORMAT), set[int]()
    calls: dict[str, list[Turn]] = {}
    titles: dict[str, str] = {}
    for record in records:
        titles |= {key: string(record, key) for key in ("customTitle", "aiTitle") if key in record}
        if key := string(record, "attachment", "source_uuid") or string(record, "uuid"):
            if hash(key) in seen:  # a fork or a resumed session repeats records
                continue
            seen.add(hash(key))
        time, content = moment(record.get("timestamp")), at(record, "message", "content")
        if record.get("type") == "assistant":
            _reply(conversation, record, time, calls)
        elif record.get("type") == "user":
            _results(conversation, content, calls)
            _message(conversation, content, time, is_persons=_is_persons(record))
        elif string(record, "attachment", "type") == "queued_command":
            queued = record["attachment"]
            is_persons = _is_persons(record) and _is_persons(queued)
            _message(conversation, queued.get("prompt"), time, is_persons=is_persons)
        elif shown := string(record, "attachment", "snippet") or _attached_file(record):
            conversation.say(Role.SYSTEM, shown, time)  # a file of theirs, or a change that they made by hand
    conversation.given_title = titles.get("customTitle") or titles.get("aiTitle", "")
    yield conversation


def _attached_file(record: Record) -> str:
    return string(record, "attachment", "content", "file", "content")


def _is_persons(record: Record) -> bool:
    flags = ("isMeta", "isSidechain", "isCompactSummary", "isVisibleInTranscriptOnly", "planContent")
    return (
        not any(record.get(flag) for flag in (*flags, "sourceToolUseID"))
        and string(record, "origin", "kind") in ("", "human")
        and string(record, "commandMode") in ("", "prompt")
        and string(record, "promptSource") != "system"
    )


def _reply(conversation: Conversation, record: Record, time: datetime | None, calls: dict[str, Any]) -> None:
    is_ours = string(record, "message", "model") == "<synthetic>"  # an error that the tool words as a reply
    content = at(record, "message", "content")
    conversation.say(Role.SYSTEM if is_ours else Role.ASSISTANT, "\n\n".join(texts(content)), time)
    for block in objects(content):
        if block.get("type") == "tool_use":
            calls[string(block, "id")] = tools.call(
                conversation, string(block, "name"), block.get("input"), time
            )


def _results(conversation: Conversation, content: Any, calls: dict[str, list[Turn]]) -> None:
    for block in objects(content):
        if block.get("type") == "tool_result":
            turns = calls.pop(string(block, "tool_use_id"), [])
            output = "\n".join(texts(block.get("content")))
            tools.answer(conversation, turns, output, bool(block.get("is_error")))


def _message(conversation: Conversation, content: Any, time: datetime | None, *, is_persons: bool) -> None:
    kinds = {string(block, "type") for block in objects(content)}
    text = "\n".join(texts(content)) or ("[A picture or a document]" if kinds & {"image", "document"} else "")
    if is_persons and "tool_result" not in kinds:
        add_user_text(conversation, text, time)
    else:
        conversation.say(Role.SYSTEM, text, time)


def add_user_text(conversation: Conversation, text: str, time: datetime | None) -> None:
    """Adds what Claude Code records as the user's, with the role that each part of it really has."""
    for context in CONTEXT.finditer(text):
        conversation.say(Role.SYSTEM, context[0], time)
    text = CONTEXT.sub("", text).strip()
    if text.startswith("<bash-input>"):
        conversation.add(tools.command(tools.BY_HAND, _tagged(text, "bash-input"), time))
    elif text.startswith("<bash-stdout>") and conversation.turns and conversation.turns[-1].action:
        output = _tagged(text, "bash-stdout") + _tagged(text, "bash-stderr")
        tools.answer(conversation, conversation.turns[-1:], output)
    elif text.startswith(("<command-name>", "<command-message>")):
        arguments = _tagged(text, "command-args")
        typed = f"/{_tagged(text, 'command-name').lstrip('/')} {arguments}".strip()
        # The tool puts the message first for a command that goes to the model.
        is_sent = bool(arguments) or text.startswith("<command-message>")
        conversation.say(role_of(typed) if is_sent else Role.SYSTEM, typed, time)
    else:
        conversation.say(role_of(text), text, time)


def role_of(typed: str) -> Role:
    slash = SLASH_COMMAND.fullmatch(typed)
    is_own = slash and (OWN_COMMANDS.fullmatch(slash[1]) or typed == "/plan")
    return Role.SYSTEM if is_own or INJECTED.match(typed) else Role.CANDIDATE


def _tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
