"""Gemini CLI's session files, old and new, and what `/chat share` writes."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from grading.conversations import tools
from grading.conversations.source import Record, at, objects, string, texts
from grading.conversations.turns import Conversation, Role, Turn, moment

FORMAT = "gemini"

INJECTED = re.compile(
    r"\s*(?:<(?:session_context|hook_context|state_snapshot)>|System: "
    r"|This is the Gemini CLI\. We are setting up"
    r"|Here is (?:the user's editor context|a summary of changes in the user's editor context))"
)
REFERENCED = "--- Content from referenced files ---"
BY_HAND = re.compile(r"I ran the following shell command:\s*```sh\n(.*?)\n```(.*)", re.DOTALL)
LOOK_BACK = 100  # messages. An older one is written again only to shorten it, and finding it would be slow
EXIT_CODE = re.compile(r"^Exit Code: [1-9]", re.MULTILINE)


def recognises(record: Record) -> bool:
    is_message = record.get("type") in ("user", "gemini") and {"id", "content"} <= record.keys()
    is_shared = record.get("role") in ("user", "model") and "parts" in record
    return is_message or is_shared or {"sessionId", "projectHash"} <= record.keys()


def read(records: Iterator[Record]) -> Iterator[Conversation]:
    reader, is_subagent = _Reader(), False
    conversation = reader.conversation
    for record in records:
        about = record.get("$set", record)
        is_subagent |= string(about, "kind") == "subagent"
        conversation.given_title = string(about, "summary") or conversation.given_title
        if "$rewindTo" in record:
            reader.rewind(string(record, "$rewindTo"))
        elif at(about, "messages") is not None:
            reader.replace_all(objects(about, "messages"))
        elif "content" in record or "parts" in record:
            reader.take(record)
    if is_subagent:
        conversation.disown_prompts()
    yield conversation


class _Reader:
    def __init__(self) -> None:
        self.conversation = Conversation(FORMAT)
        self.sizes: dict[str, int] = {}  # how many turns each message made, by its id, in order
        self.waiting: list[list[Turn]] = []  # calls whose results come in the next message

    def take(self, message: Record) -> None:
        """A message is written again whenever it gains something, and then replaces itself."""
        key, turns = string(message, "id") or f"#{len(self.sizes)}", self.conversation.turns
        later = []
        if key in self.sizes:
            if key not in islice(reversed(self.sizes), LOOK_BACK):
                return
            later = self.conversation.take_from(self._start_of(key))[self.sizes[key] :]
        start = len(turns)
        self._add(message, moment(message.get("timestamp")))
        self.sizes[key] = len(turns) - start
        self.conversation.put_back(later)

    def _start_of(self, key: str) -> int:
        start = len(self.conversation.turns)
        for each in reversed(self.sizes):
            start -= self.sizes[each]
            if each == key:
                break
        return start

    def rewind(self, key: str) -> None:
        if key in self.sizes:
            self.conversation.take_from(self._start_of(key))
            while self.sizes.popitem()[0] != key:
                pass
            self.conversation.note("Some turns were taken back in the tool, and are left out.")

    def replace_all(self, messages: list[Record]) -> None:
        self.conversation.take_from(0)
        self.sizes.clear()
        for message in messages:
            self.take(message)

    def _add(self, message: Record, time: datetime | None) -> None:
        content = message.get("content", message.get("parts"))
        speaker = string(message, "type") or string(message, "role")
        if speaker == "user":
            self._user(content, message.get("displayContent"), time)
            return
        said = [part for part in objects(content) if not part.get("thought")] or string(content)
        role = Role.ASSISTANT if speaker in ("gemini", "model") else Role.SYSTEM
        self.conversation.say(role, "".join(texts(said)), time)
        for call in objects(message, "toolCalls"):
            turns = self._call(call, moment(call.get("timestamp")) or time)
            self._answer(turns, objects(call, "result"), call.get("status") in ("error", "cancelled"))
        if "toolCalls" not in message:
            calls = [part["functionCall"] for part in objects(content) if "functionCall" in part]
            self.waiting = [self._call(call, time) for call in calls]

    def _call(self, call: Any, time: datetime | None) -> list[Turn]:
        return tools.call(self.conversation, string(call, "name"), at(call, "args"), time)

    def _answer(self, turns: list[Turn], parts: list[Record], failed: bool) -> None:
        responses = [at(part, "functionResponse", "response") for part in parts]
        output = "\n".join(string(each, "output") or string(each, "error") for each in responses)
        failed = failed or any(at(each, "error") for each in responses) or bool(EXIT_CODE.search(output))
        tools.answer(self.conversation, turns, output, failed)

    def _user(self, content: Any, as_typed: Any, time: datetime | None) -> None:
        if results := [part for part in objects(content) if "functionResponse" in part]:
            for turns, part in zip(self.waiting, results, strict=False):
                self._answer(turns, [part], failed=False)
            self.waiting = []
            return
        parts = texts(content)
        text, _, files = "".join(part for part in parts if not INJECTED.match(part)).partition(REFERENCED)
        self.conversation.say(Role.SYSTEM, "\n".join([*filter(INJECTED.match, parts), files]), time)
        if shell := BY_HAND.match(text):
            turn = self.conversation.add(tools.command(tools.BY_HAND, shell[1], time))
            tools.answer(self.conversation, [turn], shell[2])
        else:
            self.conversation.say(Role.CANDIDATE, "".join(texts(as_typed)) or text, time)
