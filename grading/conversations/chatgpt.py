"""ChatGPT's export of a whole account. Each conversation is a tree, of which one branch was on screen."""

from collections.abc import Iterator
from typing import Any

from grading.conversations import tools
from grading.conversations.source import Record, at, string, texts
from grading.conversations.turns import BRANCHED, Conversation, Role, Turn, branch, moment

FORMAT = "chatgpt"

# The account's memory and instructions, and the model's reasoning, were never part of what was said.
UNSAID = ("user_editable_context", "model_editable_context", "thoughts", "reasoning_recap")


def recognises(record: Record) -> bool:
    return isinstance(record.get("mapping"), dict)


def read(records: Iterator[Record]) -> Iterator[Conversation]:
    for record in filter(recognises, records):
        conversation, nodes = Conversation(FORMAT, string(record, "title")), record["mapping"]
        parents = {key: string(node, "parent") for key, node in nodes.items()}
        shown = branch(parents, string(record, "current_node"))
        for key in shown:
            _add(conversation, at(nodes[key], "message"))
        if any(string(nodes[key], "message", "author", "role") == "user" for key in nodes.keys() - shown):
            conversation.note(BRANCHED)
        yield conversation


def _add(conversation: Conversation, message: Any) -> None:
    content, time = at(message, "content"), moment(at(message, "create_time"))
    is_hidden = any(
        at(message, "metadata", flag)
        for flag in ("is_visually_hidden_from_conversation", "is_user_system_message")
    )
    if is_hidden or string(content, "content_type") in UNSAID:
        return
    text = "\n".join(texts(at(content, "parts"))) or string(content, "text") or string(content, "result")
    recipient = string(message, "recipient")
    match string(message, "author", "role"):
        case "user":
            has_file = at(message, "metadata", "attachments") or string(content, "content_type") != "text"
            conversation.say(
                Role.CANDIDATE, text.strip() or ("[A picture or a file]" if has_file else ""), time
            )
        case "assistant" if recipient in ("", "all"):
            conversation.say(Role.ASSISTANT, text, time)
        case "assistant" if recipient != "bio":  # which writes to the account's memory
            tools.call(conversation, recipient, text, time)
        case "tool" if text and string(message, "author", "name") != "bio":
            last = conversation.turns[-1] if conversation.turns else None
            if not last or last.role is not Role.TOOL or last.output:
                last = conversation.add(Turn(Role.TOOL, "", time, tool=string(message, "author", "name")))
            conversation.attach(last, text)
