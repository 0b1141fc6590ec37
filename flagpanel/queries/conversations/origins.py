"""Which lines of the final code first appear in one of the assistant's replies."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from flagpanel import access
from flagpanel.models import Assignment, Submission, User
from flagpanel.queries import sources
from grading.code import layout
from grading.conversations.facts import first_reply
from grading.conversations.lines import digest
from grading.conversations.pasted import UNKNOWN
from grading.packet import Packet
from grading.text import read

MOST_LINES = 10_000  # over all files
LARGEST_FILE = 500_000


class Origin(NamedTuple):
    conversation: int
    turn: int


class Line(NamedTuple):
    number: int
    text: str
    is_counted: bool  # it is long enough to tell by, and not the starter's
    origin: Origin | None


@dataclass
class File:
    path: str
    lines: list[Line]

    @property
    def counted(self) -> int:
        return sum(line.is_counted for line in self.lines)

    @property
    def from_replies(self) -> int:
        return sum(bool(line.origin) for line in self.lines)

    @property
    def stretches(self) -> list[tuple[Origin | None, list[Line]]]:
        return [(origin, list(lines)) for origin, lines in groupby(self.lines, lambda line: line.origin)]


@dataclass
class Origins:
    submission: Submission
    files: list[File]
    left_out: int  # files, for their size

    @property
    def counted(self) -> int:
        return sum(file.counted for file in self.files)

    @property
    def from_replies(self) -> int:
        return sum(file.from_replies for file in self.files)


def of(user: User, assignment: Assignment) -> Origins | None:
    """For the version that counts, or else the latest snapshot. None if there is no code to look at."""
    sent = access.submissions(user).filter(assignment=assignment, size__gt=0)
    submission = sent.filter(pk=assignment.submission_id or 0).first() or sent.order_by("pk").last()
    known = assignment.conversations.exclude(format=UNKNOWN)
    indexes = [(pk, bytes(index)) for pk, index in known.values_list("pk", "reply_lines")]
    if not (submission and indexes and assignment.exercise.spec.runs_code):
        return None
    starter, found, room = _starter(assignment.exercise.packet), Origins(submission, [], 0), MOST_LINES
    with sources.opened(submission, user) as opened:
        for source in opened.files.values():
            if not layout.language(PurePath(source.entry.filename)):
                continue
            text = opened.text(source) if source.size <= LARGEST_FILE and room > 0 else None
            found.left_out += text is None
            texts = (text or "").removesuffix("\n").split("\n")
            file = File(source.path, [_line(*each, starter, indexes) for each in enumerate(texts, 1)])
            if file.counted:
                found.files.append(file)
                room -= len(texts)
    return found


def _starter(packet: Packet) -> set[int | None]:
    code = [path for path in packet.handed_out().values() if layout.language(path)]
    return {digest(line) for path in code for line in read(path).splitlines()}


def _line(number: int, text: str, starter: set[int | None], indexes: list[tuple[int, bytes]]) -> Line:
    if (key := digest(text)) is None or key in starter:
        return Line(number, text, False, None)
    origins = (Origin(pk, turn) for pk, index in indexes if (turn := first_reply(index, key)) is not None)
    return Line(number, text, True, next(origins, None))
