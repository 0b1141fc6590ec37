"""Takes out of a conversation what its sender would not mean to share: secrets, and their account's name."""

import re
from collections.abc import Callable, Iterator

from grading.code.credentials import hits
from grading.code.masking import DOT, Mask
from grading.conversations.turns import Conversation

HOME = re.compile(
    r"(?<![\w.])(?:/home/|/Users/|/c/Users/|[A-Za-z](?::|%3A)[\\/]{1,2}Users[\\/]{1,2})([\w.-]{2,40})"
)
MOST_ACCOUNTS = 20
OWN_LINK = re.compile(r"/c/([0-9a-f]{40})\b")  # a candidate's credential, which git prints as their remote


def mask(conversation: Conversation) -> int:
    """Puts a dot for each character, in place, and returns how many secrets there were."""
    secrets = {hit.value for text in _texts(conversation) for hit in hits("", text)}
    secrets |= {token for text in _texts(conversation) for token in OWN_LINK.findall(text)}
    _apply(conversation, Mask(secrets).apply)
    accounts = list(dict.fromkeys(name for text in _texts(conversation) for name in HOME.findall(text)))
    if names := "|".join(map(re.escape, accounts[:MOST_ACCOUNTS])):
        # In a path, in a shell's prompt, and as a file's owner. Elsewhere "mark" or "dev" is a word.
        places = re.compile(
            rf"((?:home|Users)[\\/-]{{1,2}}|[r-][w-][xs-][@+.]? +\d+ )((?:{names})(?: +(?:{names}))?)(?!\w)"
            rf"|(?<![\w.])()({names})(?=@[\w-])"
        )
        _apply(conversation, lambda text: places.sub(_dotted, text))
    return len(secrets)


def _dotted(found: re.Match[str]) -> str:
    return (found[1] or "") + DOT * len(found[2] or found[4])


def _texts(conversation: Conversation) -> Iterator[str]:
    yield conversation.given_title
    for turn in conversation.turns:
        yield from filter(None, (turn.text, turn.output, turn.path))


def _apply(conversation: Conversation, change: Callable[[str], str]) -> None:
    conversation.given_title = change(conversation.given_title)
    for turn in conversation.turns:
        turn.text, turn.output, turn.path = change(turn.text), change(turn.output), change(turn.path)
