"""Codex's rollout files, which record most things twice: as sent to the model, and as shown on screen."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from grading.conversations import tools
from grading.conversations.source import Record, at, parsed, string, texts
from grading.conversations.turns import Conversation, Role, Turn, moment

FORMAT = "codex"

INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md|Warning: apply_patch was requested|Another language model started to solve"
    r"|<(?:environment_context|user_instructions|INSTRUCTIONS|skill|turn_aborted|user_action|hook_prompt"
    r"|user_shell_command|subagent_notification|recommended_plugins|goal_context|codex_internal_context"
    r"|heartbeat)[ >])"
)
IMAGE_TAG = re.compile(r"</?image\b[^>]{0,500}>")
REQUEST = re.compile(r"^## My request(?: for Codex)?:\s*", re.MULTILINE)  # after the editor's open files
SCRIPTED_COMMAND = re.compile(r"""tools\.\w+\(\s*\{\s*"?(?:cmd|command)"?\s*:\s*("(?:[^"\\]|\\.)*+")""")
EXIT_CODE = re.compile(r'(?:exited with code|Exit code:|"exit_code":) ?(-?\d+)')


def recognises(record: Record) -> bool:
    is_wrapped = record.get("type") in ("session_meta", "response_item", "event_msg") and "payload" in record
    return is_wrapped or record.get("record_type") == "state"  # the oldest files wrap nothing


def read(records: Iterator[Record]) -> Iterator[Conversation]:
    reader = _Reader()
    for record in records:
        payload = record.get("payload", record)
        if isinstance(payload, dict):
            reader.take(string(record, "type"), payload, moment(record.get("timestamp")))
    yield reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.conversation = Conversation(FORMAT)
        self.calls: dict[str, list[Turn]] = {}
        self.called: set[str] = set()
        self.sent: list[Turn] = []  # what went to the model as the user's. Prompts, if no event has those
        self.scripted: set[str] = set()  # commands that a script runs, which an event may repeat
        self.last_reply = ""
        self.has_events = self.is_subagent = False

    def take(self, kind: str, payload: Record, time: datetime | None) -> None:
        match string(payload, "type") or kind:
            case "session_meta":
                self.is_subagent |= at(payload, "source", "subagent") is not None
            case "message" if payload.get("role") == "user":
                self._sent(payload.get("content"), time)
            case "message" if payload.get("role") == "assistant":
                self._reply("\n".join(texts(payload.get("content"))), time)
            case "user_message":
                self._prompt(string(payload, "message"), time)
            case "agent_message":
                self._reply(string(payload, "message"), time)
            case "function_call" | "custom_tool_call" | "local_shell_call":
                self._call(payload, time)
            case "function_call_output" | "custom_tool_call_output":
                self._output(payload)
            case "patch_apply_end" if string(payload, "call_id") not in self.called:
                self._changes(payload, time)
            case "item_completed" if string(payload, "item", "id") not in self.called:
                self._item(payload.get("item"), time)

    def _item(self, item: Any, time: datetime | None) -> None:
        text = "\n".join(texts(at(item, "content") or item))
        match string(item, "type"):
            case "UserMessage":
                self._prompt(text, time)
            case "AgentMessage" | "Plan":
                self._reply(text, time)
            case "FileChange":
                self._changes(item, time)
            case "CommandExecution" if (line := tools.command_line(item.get("command"))) not in self.scripted:
                turn = self.conversation.add(tools.command("exec_command", line, time))
                output = string(item, "aggregated_output")
                tools.answer(self.conversation, [turn], output, bool(item.get("exit_code")))

    def _sent(self, content: Any, time: datetime | None) -> None:
        typed = [IMAGE_TAG.sub("", text) for text in texts(content) if not INJECTED.match(text)]
        if any(typed) and not self.has_events:
            self.sent.append(self.conversation.add(Turn(Role.CANDIDATE, _request("\n".join(typed)), time)))

    def _prompt(self, text: str, time: datetime | None) -> None:
        """The first event shows that this file has them, so what was sent is only their twin."""
        if self.sent and not self.has_events:
            twins = set(map(id, self.sent))
            self.conversation.put_back(
                [turn for turn in self.conversation.take_from(0) if id(turn) not in twins]
            )
        self.has_events, self.last_reply = True, ""
        if (request := _request(text)) != text.strip():
            self.conversation.say(Role.SYSTEM, REQUEST.split(text, 1)[0], time)
        self.conversation.say(
            Role.SYSTEM if INJECTED.match(text) else Role.CANDIDATE, request or "[A picture]", time
        )

    def _reply(self, text: str, time: datetime | None) -> None:
        if text and text != self.last_reply:
            self.conversation.say(Role.ASSISTANT, text, time)
            self.last_reply = text

    def _call(self, payload: Record, time: datetime | None) -> None:
        name, call_id = string(payload, "name") or "shell", string(payload, "call_id")
        arguments = payload.get("arguments") or payload.get("input") or payload.get("action")
        self.called.add(call_id)
        if name != "exec":
            self.calls[call_id] = tools.call(self.conversation, name, arguments, time)
        # A script's edits come as events of their own.
        elif lines := [string(parsed(found)) for found in SCRIPTED_COMMAND.findall(string(arguments))]:
            self.scripted = set(lines)
            self.calls[call_id] = [self.conversation.add(tools.command(name, "\n".join(lines), time))]

    def _output(self, payload: Record) -> None:
        output = "\n".join(texts(payload.get("output")))
        code = EXIT_CODE.search(output[:300]) or EXIT_CODE.search(output[-300:])
        failed = code[1] != "0" if code else ("verification failed" in output[:100] or None)
        output = string(parsed(output), "output") or output if output.startswith("{") else output
        tools.answer(self.conversation, self.calls.pop(string(payload, "call_id"), []), output, failed)

    def _changes(self, event: Record, time: datetime | None) -> None:
        changes = event.get("changes")
        for path, change in changes.items() if isinstance(changes, dict) else ():
            whole = string(change, "content")
            old, new = (whole, "") if string(change, "type") == "delete" else ("", whole)
            lines = string(change, "unified_diff").splitlines() or tools.diff(old, new)
            turn = self.conversation.add(tools.edit("apply_patch", path, lines, time))
            turn.failed = event.get("success") is False or event.get("status") in ("failed", "declined")

    def finish(self) -> Conversation:
        if self.is_subagent:
            self.conversation.disown_prompts()
        return self.conversation


def _request(text: str) -> str:
    return REQUEST.split(text, 1)[-1].strip()
