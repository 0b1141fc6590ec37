"""claude.ai's export of a whole account."""

from collections.abc import Iterator

from grading.conversations import tools
from grading.conversations.source import Record, objects, string, texts
from grading.conversations.turns import BRANCHED, Conversation, Role, Turn, branch, moment

FORMAT = "claude-ai"


def recognises(record: Record) -> bool:
    return isinstance(record.get("chat_messages"), list)


def read(records: Iterator[Record]) -> Iterator[Conversation]:
    for record in filter(recognises, records):
        conversation = Conversation(FORMAT, string(record, "name"))
        messages = objects(record, "chat_messages")
        shown = _shown(messages, string(record, "current_leaf_message_uuid"))
        for message in shown:
            (_prompt if message.get("sender") == "human" else _reply)(conversation, message)
        if sum(message.get("sender") == "human" for message in messages) > sum(
            message.get("sender") == "human" for message in shown
        ):
            conversation.note(BRANCHED)
        yield conversation


def _shown(messages: list[Record], leaf: str) -> list[Record]:
    """The latest branch. Older exports do not record branches."""
    by_id = {string(message, "uuid"): message for message in messages}
    parents = {key: string(message, "parent_message_uuid") for key, message in by_id.items()}
    if not all(parent for parent in list(parents.values())[1:]) or parents.keys().isdisjoint(
        parents.values()
    ):
        return messages
    return [by_id[key] for key in branch(parents, leaf)]


def _prompt(conversation: Conversation, message: Record) -> None:
    time, attachments = moment(message.get("created_at")), objects(message, "attachments")
    text = "\n".join(texts(message.get("content"))).strip() or string(message, "text").strip()
    has_file = attachments or message.get("files")
    conversation.say(Role.CANDIDATE, text or ("[A picture or a file]" if has_file else ""), time)
    for attachment in attachments:
        conversation.say(Role.SYSTEM, string(attachment, "extracted_content"), time)


def _reply(conversation: Conversation, message: Record) -> None:
    time, blocks = moment(message.get("created_at")), objects(message, "content")
    called: list[Turn] = []
    for block in blocks or [{"type": "text", "text": message.get("text")}]:
        match block.get("type"):
            case "text":
                conversation.say(Role.ASSISTANT, string(block, "text"), time)
            case "tool_use":
                called = tools.call(conversation, string(block, "name"), block.get("input"), time)
            case "tool_result":
                tools.answer(
                    conversation, called, "\n".join(texts(block.get("content"))), bool(block.get("is_error"))
                )
