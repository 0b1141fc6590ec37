"""A candidate's conversations as one member of staff may read them, and the turns that were pinned."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from flagpanel import access
from flagpanel.models import Assignment, Conversation, Pin, Turn, User
from flagpanel.queries.sources import secrets_of
from grading.code.masking import DOT
from grading.conversations.facts import Totals
from grading.conversations.pasted import UNKNOWN
from grading.packet.rubric import Row
from grading.packet.spec import Sign
from grading.text import shortened

Masker = Callable[[str], str]

GIT_AUTHOR = re.compile(r"(?:(?<=Author: )|(?<=Committer: )|(?<=user\.name=)|(?<=user\.email=))[^\n]+")
EXCERPT = 240


def masker(user: User, assignment: Assignment) -> Masker:
    """Masks a hidden name, and any secret that only their submitted work gives away as one."""
    steps: list[Masker] = []
    if assignment.submission:
        steps.append(secrets_of(assignment.submission.files.name).mask)
    candidate = assignment.candidate
    if not access.sees_names(user, candidate.cycle):
        # An assistant greets people by one name. With its capital, that is seldom a word of the code.
        words = [f"{word[0].upper()}(?i:{word[1:]})" for word in re.findall(r"\w{3,}", candidate.name)]
        telling = re.compile("|".join([GIT_AUTHOR.pattern, *(rf"\b{word}\b" for word in words)]))
        steps += [access.name_hider(user, candidate), lambda text: telling.sub(_dots, text)]

    def mask(text: str) -> str:
        for step in steps:
            text = step(text)
        return text

    return mask


def _dots(found: re.Match[str]) -> str:
    return DOT * len(found[0])


def masked(turns: Iterable[Turn], mask: Masker) -> list[Turn]:
    shown = list(turns)
    for turn in shown:
        turn.text, turn.output, turn.path, turn.tool = map(
            mask, (turn.text, turn.output, turn.path, turn.tool)
        )
    return shown


def attached(assignment: Assignment) -> list[Conversation]:
    return list(assignment.conversations.defer("reply_lines").select_related("attached_by"))


def sees_times(user: User, assignment: Assignment) -> bool:
    """The length of a take-home would give away extra time, which only managers are told of."""
    return user.is_manager or hasattr(assignment, "interview")


@dataclass
class Pinned:
    pin: Pin
    row: Row | None
    sign: Sign | None
    excerpt: str
    why: str

    @property
    def title(self) -> str:
        return self.sign.title if self.sign else self.row.title if self.row else "A row that has gone"


def pins(user: User, assignment: Assignment) -> list[Pinned]:
    """Those that the user may read, in the order of the conversation."""
    found = access.pins(user, assignment).order_by("turn__conversation", "turn__number", "pk")
    if not found:
        return []
    spec, mask = assignment.exercise.spec, masker(user, assignment)
    rows = {row.id: row for row in spec.rubric.rows}
    signs = {sign.id: sign for sign in spec.live.signs} if spec.live else {}
    return [
        Pinned(pin, rows.get(pin.row), signs.get(pin.sign), _excerpt(pin.turn, mask), mask(pin.text))
        for pin in found
    ]


def _excerpt(turn: Turn, mask: Masker) -> str:
    text = turn.path if turn.action == "edit" else turn.text or turn.output
    return shortened(" ".join(mask(text[: 4 * EXCERPT]).split()), EXCERPT)


@dataclass
class Summary:
    """For the review page, the debrief and the hiring file."""

    conversations: list[Conversation]
    pins: list[Pinned]

    @property
    def totals(self) -> Totals:
        return sum((each.totals for each in self.conversations), Totals())

    @property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(each.tool for each in self.conversations))

    @property
    def has_plain_text(self) -> bool:
        return any(each.format == UNKNOWN for each in self.conversations)


def summary(user: User, assignment: Assignment) -> Summary | None:
    """None where the packet asks for no conversation."""
    if not assignment.exercise.spec.rules.conversation:
        return None
    conversations = attached(assignment)
    return Summary(conversations, pins(user, assignment) if conversations else [])
