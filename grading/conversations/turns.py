"""What every reader makes of a log: a conversation of turns, cut to size as they are added."""

import re
from array import array
from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct

from grading.conversations import limits
from grading.conversations.lines import digests_in_output
from grading.errors import Refused
from grading.text import shortened

# Terminal colours, and what a database or a JSON encoder would refuse.
UNPRINTABLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
CUT = "\n[…]\n"
TITLE_WIDTH, NAME_WIDTH, PATH_WIDTH = 100, 60, 300
LONG = "It is very long, so only the start of its later turns is kept or searched."
BRANCHED = "Some prompts were edited and sent again. Only their last wording is here."


class Role(StrEnum):
    CANDIDATE = "candidate"  # only a prompt that a person typed
    ASSISTANT = "assistant"
    TOOL = "tool"
    SYSTEM = "system"


class Action(StrEnum):
    EDIT = "edit"
    COMMAND = "command"
    TESTS = "tests"  # a command that runs tests


class Turn(Struct, omit_defaults=True, gc=False):
    role: Role
    text: str  # for an edit its diff, and for a command its command line
    time: datetime | None = None
    tool: str = ""
    action: Action | None = None
    path: str = ""
    added: int = 0
    removed: int = 0
    output: str = ""
    failed: bool | None = None  # None where the log does not say
    cut_lines: bytes = b""  # digests of lines that the assistant was shown, but that are not kept


class Conversation:
    def __init__(self, format: str, title: str = "") -> None:
        self.format, self.given_title = format, title
        self.turns: list[Turn] = []
        self.notes: list[str] = []  # what a reader of it should know, as sentences
        self.full_from: int | None = None  # the first turn that was cut for lack of room
        self._room = limits.MAX_KEPT_CHARACTERS

    @property
    def prompts(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.role is Role.CANDIDATE]

    @property
    def title(self) -> str:
        """The tool's name for it, or else its first prompt."""
        title = self.given_title.strip() or next((turn.text for turn in self.prompts), "Untitled")
        return shortened(" ".join(UNPRINTABLE.sub("", title).split()), TITLE_WIDTH)

    @property
    def began_at(self) -> datetime | None:
        return next((turn.time for turn in self.turns if turn.time), None)

    @property
    def is_full(self) -> bool:
        return self._room <= 0

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def say(self, role: Role, text: str, time: datetime | None = None) -> None:
        if text and not text.isspace():
            self.add(Turn(role, text, time))

    def add(self, turn: Turn, most: int = 0) -> Turn:
        """Cuts its text to `most` characters, or to what is usual for its kind."""
        if len(self.turns) >= limits.MAX_TURNS:
            raise Refused(f"This conversation has over {limits.MAX_TURNS:,} turns. Send a shorter one.")
        turn.tool, turn.path = _clean(turn.tool)[:NAME_WIDTH], _clean(turn.path)[-PATH_WIDTH:]
        is_written = turn.role in (Role.CANDIDATE, Role.ASSISTANT) or turn.action
        most = most or (limits.MAX_TURN_CHARACTERS if is_written else limits.MAX_OUTPUT_CHARACTERS)
        turn.text = self._fitted(turn, turn.text, most, is_shown=turn.role in (Role.CANDIDATE, Role.SYSTEM))
        self.turns.append(turn)
        return turn

    def attach(self, turn: Turn, output: str) -> None:
        """Gives a turn what its tool answered, or what was sent along with it."""
        self._room += len(turn.output)
        turn.output = self._fitted(turn, output, limits.MAX_OUTPUT_CHARACTERS, is_shown=True)

    def take_from(self, start: int) -> list[Turn]:
        """Removes the turns from this position on, and returns them."""
        taken, self.turns[start:] = self.turns[start:], []
        self._room += sum(len(turn.text) + len(turn.output) for turn in taken)
        return taken

    def put_back(self, turns: list[Turn]) -> None:
        self.turns += turns
        self._room -= sum(len(turn.text) + len(turn.output) for turn in turns)

    def disown_prompts(self) -> None:
        """For the log of a helper that the assistant started, whose prompts are the assistant's."""
        for turn in self.prompts:
            turn.role = Role.SYSTEM
        self.note("This is the log of a helper that the assistant started, so nobody typed its prompts.")

    def _fitted(self, turn: Turn, text: str, most: int, *, is_shown: bool) -> str:
        if self.is_full:
            self.note(LONG)
            self.full_from = self.full_from or len(self.turns)
            is_prompt = turn.role is Role.CANDIDATE
            most = limits.LATE_PROMPT_CHARACTERS if is_prompt else limits.LATE_TURN_CHARACTERS
        if len(text) > most:
            # Or a line of the candidate's own would seem to be new when a reply repeats it.
            if is_shown and not self.is_full:
                turn.cut_lines += array(
                    "Q", digests_in_output(text[: limits.MAX_SEARCHED_CHARACTERS])
                ).tobytes()
            text = _cut(text, most)
        self._room -= len(text)
        return _clean(text)


def _clean(text: str) -> str:
    return UNPRINTABLE.sub("", text).strip("\n").rstrip()


def _cut(text: str, most: int) -> str:
    """Its start and its end. No word is split, as half a secret would not be recognised and masked."""
    start, end = text[: most * 3 // 4], text[-most // 4 :]
    return re.sub(r"\A[!-~]*", "", start[::-1])[::-1] + CUT + re.sub(r"\A[!-~]*", "", end)


def moment(value: object) -> datetime | None:
    """The time that an ISO string with a zone, or seconds or milliseconds since 1970, stand for."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
        elif isinstance(value, int | float):
            time = datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    return time.astimezone(UTC) if time.tzinfo and 2000 < time.year < 3000 else None


def branch(parents: dict[str, str], leaf: str) -> list[str]:
    """The ids from a tree's root to this leaf, or to the last message if the leaf is not known."""
    key = leaf if leaf in parents else next(reversed(parents), "")
    path: dict[str, None] = {}
    while key in parents and key not in path:
        path[key] = None
        key = parents[key]
    return list(reversed(path))
