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
    rf"(?P<who>(?P<person>{PERSON})|{MODEL})(?:(?P<said> said)| asked| \d{{1,3}})?"
    r"(?:[*_\]]{0,3}[:：](?:\*\*|__)? ?(?P<rest>.*)|[^\w`]{0,8})",
    re.IGNORECASE,
)
SIGNATURE = re.compile(rf"^\W{{0,12}}(?:{PERSON}|{MODEL})\b[^\n]{{0,8}}(?::|$)", re.IGNORECASE | re.MULTILINE)
SAID = re.compile(r"^\W{0,8}(?:ChatGPT|Claude|Gemini|Copilot) said", re.MULTILINE)
# VS Code's "Copy All" labels prompts with the person's account.
ACCOUNT = re.compile(r"\s*([\w-]{2,39}): ")
BY_LABELS = "Pasted text is split at labels such as “You said:”, so the count of prompts may be off."
NOT_KNOWN = "We do not know this format, so it is kept as plain text, and its prompts are not counted."


def read(source: Source) -> Iterator[Conversation]:
    conversation, labels = Conversation(FORMAT), _Labels(source.head)
    blocks = source.blocks(labels.opening)
    _, unlabelled = next(blocks)
    for number, ((role, first), lines) in enumerate(blocks):
        if not number:  # a selection that starts at the first prompt leaves out its label
            is_prompt = role is Role.ASSISTANT and labels.are_sentences
            conversation.say(Role.CANDIDATE if is_prompt else Role.SYSTEM, "\n".join(unlabelled))
        conversation.say(role, "\n".join([first, *lines]).strip().removesuffix("---"))
    conversation.note(BY_LABELS)
    if any(turn.role is Role.ASSISTANT for turn in conversation.turns):
        yield conversation


class _Labels:
    """Each side has one label throughout, so a heading such as "Response" in a reply is not taken for one."""

    def __init__(self, head: str) -> None:
        self.are_sentences = bool(SAID.search(head))
        self._account = ACCOUNT.match(head) if "\nGitHub Copilot: " in head else None
        self._known: dict[Role, str] = {}
        self._in_code = False

    def opening(self, line: str) -> tuple[Role, str] | None:
        """Whose turn starts at this line, and the first of its text."""
        self._in_code ^= line.lstrip().startswith("```")
        if self._account and line.startswith(f"{self._account[1]}: "):
            return Role.CANDIDATE, line.partition(": ")[2]
        if not (found := LABEL.fullmatch(line.rstrip())) or line[0].islower():
            return None
        if not found["said"] if self.are_sentences else self._in_code:
            return None
        role, word = Role.CANDIDATE if found["person"] else Role.ASSISTANT, found["who"].lower()
        if (self._account and found["person"]) or self._known.setdefault(role, word) != word:
            return None
        return role, found["rest"] or ""


def as_text(source: Source) -> Conversation:
    """The text as it stands, in pieces that a page can show."""
    conversation = Conversation(UNKNOWN, source.head.strip().partition("\n")[0])
    conversation.note(NOT_KNOWN)
    for piece in source.pieces(limits.MAX_TURN_CHARACTERS // 4):
        if conversation.is_full:
            conversation.note(f"Only its first {limits.MAX_KEPT_CHARACTERS:,} characters are kept.")
            break
        conversation.add(Turn(Role.SYSTEM, piece), most=len(piece))
    return conversation
