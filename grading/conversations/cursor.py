"""Cursor's exported chats, and the transcripts that its agent keeps."""

import re
from collections.abc import Iterator
from datetime import datetime

from grading.conversations import tools
from grading.conversations.source import Record, Source, at, objects, string, texts
from grading.conversations.turns import Conversation, Role

FORMAT = "cursor"
SIGNATURE = re.compile(r"^_Exported on .{0,80} from Cursor|^---\s{1,4}\*\*Cursor\*\* *$", re.MULTILINE)

SPEAKER = re.compile(r"\*\*(User|Cursor)\*\*\s*")
# What buttons and background tasks send in the user's name.
INJECTED = re.compile(
    r"^Implement the plan as specified, it is attached for your reference\. Do NOT edit the plan file"
    r"|\A\s*(?:<system_notification>|Briefly inform the user about the task result)",
    re.MULTILINE,
)


def read(source: Source) -> Iterator[Conversation]:
    conversation, previous = Conversation(FORMAT), "---"

    def speaker(line: str) -> re.Match[str] | None:
        """Only under a rule, as a reply may have either one by itself."""
        nonlocal previous
        found = SPEAKER.fullmatch(line) if previous == "---" else None
        previous = line.strip() or previous
        return found

    for header, lines in source.blocks(speaker):
        text = "\n".join(lines).strip().removesuffix("---").strip()
        if not header:
            conversation.given_title = text.partition("\n")[0].lstrip("# ") if text.startswith("#") else ""
        elif header[1] == "User":
            add_user_text(conversation, text, None)
        else:
            conversation.say(Role.ASSISTANT, text)
    yield conversation


def add_user_text(conversation: Conversation, text: str, time: datetime | None) -> None:
    before, tag, query = text.partition("<user_query>")
    if tag:
        conversation.say(Role.SYSTEM, before, time)
        text = query.rpartition("</user_query>")[0] or query
    conversation.say(Role.SYSTEM if INJECTED.search(text) else Role.CANDIDATE, text, time)


def recognises(record: Record) -> bool:
    return "type" not in record and "role" in record and at(record, "message", "content") is not None


def read_records(records: Iterator[Record]) -> Iterator[Conversation]:
    conversation = Conversation(FORMAT)
    for record in records:
        content = at(record, "message", "content")
        text = "\n".join(texts(content))
        if record.get("role") == "user":
            add_user_text(conversation, text, None)
        else:
            conversation.say(Role.ASSISTANT, text.removesuffix("[REDACTED]"))
        for block in objects(content):
            if block.get("type") == "tool_use":
                tools.call(conversation, string(block, "name"), block.get("input"), None)
    yield conversation
