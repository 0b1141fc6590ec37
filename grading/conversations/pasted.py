"""Text that was copied from a chat, with a label before each turn, and text in no known format."""

import re
from collections.abc import Iterator

from grading.conversations import limits
from grading.conversations.source import Source
from grading.conversations.turns import Conversation, Role, Turn

FORMAT, UNKNOWN = "pasted", "text"

PERSON = r"you|user|me|human|prompt|candidate"
MODEL = r"assistant|chatgpt|claude|(?:github )?copilot|gemini|cursor|codex|deepseek|grok|ai|model|response"
# "You said:", "User: text", "**Claude:** text", "## Prompt 2" or "[ASSISTANT]"
LABEL = re.compile(
    rf"(?:#{{1,6}} )?(?:[^\w\s>`|\"'-]{{1,6}} ?){{0,2}}"
    rf"(?:(?P<person>{PERSON})|{MODEL})(?: said| asked| \d{{1,3}})?"
    r"(?:[*_\]]{0,3}[:：](?:\*\*|__)? ?(?P<rest>.*)|[^\w`]{0,8})",
    re.IGNORECASE,
)
SIGNATURE = re.compile(rf"^\W{{0,12}}(?:{PERSON}|{MODEL})\b[^\n]{{0,8}}(?::|$)", re.IGNORECASE | re.MULTILINE)
# VS Code's "Copy All" labels prompts with the person's account.
ACCOUNT = re.compile(r"\s*([\w-]{2,39}): ")
BY_LABELS = "Pasted text is split at labels such as “You said:”, so the count of prompts may be off."
NOT_KNOWN = "We do not know this format, so it is kept as plain text, and its prompts are not counted."


def read(source: Source) -> Iterator[Conversation]:
    conversation, in_code = Conversation(FORMAT), False
    account = ACCOUNT.match(source.head) if "\nGitHub Copilot: " in source.head else None

    def label(line: str) -> tuple[Role, str] | None:
        """Whose turn starts at this line, and the first of its text."""
        nonlocal in_code
        in_code ^= line.lstrip().startswith("```")
        if account and line.startswith(f"{account[1]}: "):
            return Role.CANDIDATE, line.partition(": ")[2]
        found = LABEL.fullmatch(line.rstrip())
        # In code, `user: User` is no label. A fence that was left open must not hide the rest, though.
        if not found or line[0].islower() or (in_code and "said" not in line[:30]):
            return None
        in_code = False
        return Role.CANDIDATE if found["person"] else Role.ASSISTANT, found["rest"] or ""

    for opening, lines in source.blocks(label):
        role, first = opening or (Role.SYSTEM, "")
        conversation.say(role, "\n".join([first, *lines]).strip().removesuffix("---"))
    conversation.note(BY_LABELS)
    if any(turn.role is Role.ASSISTANT for turn in conversation.turns):
        yield conversation


def as_text(source: Source) -> Conversation:
    """The text as it stands, in pieces that a page can show."""
    conversation = Conversation(UNKNOWN, "Plain text")
    conversation.note(NOT_KNOWN)
    for piece in source.pieces(limits.MAX_TURN_CHARACTERS // 4):
        if conversation.is_full:
            conversation.note(f"Only its first {limits.MAX_KEPT_CHARACTERS:,} characters are kept.")
            break
        conversation.add(Turn(Role.SYSTEM, piece), most=len(piece))
    return conversation
