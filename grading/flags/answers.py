"""What a submission answered for a board."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Literal, NamedTuple, Protocol, Self

from grading.flags.board import Board, Cases, union
from grading.flags.model import User
from grading.flags.reference import OPAQUE, Reading, decide


class Oddity(NamedTuple):
    """What came in place of a boolean."""

    kind: Literal["error", "value", "missing"]
    text: str  # the error's message, or the value as JSON


Answer = bool | Oddity

NO_ANSWER = Oddity("missing", "")
MARKS = ascii_lowercase
UNASKED = "?"


@dataclass(frozen=True)
class Answers:
    board: Board
    true: Cases
    false: Cases
    odd: dict[Oddity, Cases]
    unasked: Cases = 0  # we never got to them, so they are neither right nor wrong

    @classmethod
    def from_marks(cls, board: Board, marks: str, oddities: Sequence[Oddity] = ()) -> Self:
        """Reads one character a case: 1, 0, UNASKED, or an oddity's letter. Any other is no answer."""
        backwards = marks.encode("ascii", "replace")[: board.cases.bit_length()][::-1]

        def marked(mark: str) -> Cases:
            table = (b"0" * ord(mark) + b"1").ljust(256, b"0")
            return int(b"0" + backwards.translate(table), 2)

        true, false, odd = marked("1"), marked("0"), dict[Oddity, Cases]()
        for mark, oddity in zip(MARKS, oddities, strict=False):
            odd[oddity] = odd.get(oddity, 0) | marked(mark)
        unasked = marked(UNASKED)
        odd[NO_ANSWER] = odd.get(NO_ANSWER, 0) | board.cases & ~union([true, false, unasked, *odd.values()])
        return cls(board, true, false, {oddity: cases for oddity, cases in odd.items() if cases}, unasked)

    @classmethod
    def never_asked(cls, board: Board) -> Self:
        return cls(board, 0, 0, {}, board.cases)

    def replacing(self, others: dict[int, Answer | None]) -> "Answers":
        """These answers, with others at some indexes. None makes a case one that was not asked."""
        kept, given = ~sum(1 << at for at in others), defaultdict[Answer | None, Cases](int)
        for at, answer in others.items():
            given[answer] |= 1 << at
        oddities = (oddity for oddity in (*self.odd, *given) if isinstance(oddity, Oddity))
        odd = {
            oddity: cases for oddity in oddities if (cases := self.odd.get(oddity, 0) & kept | given[oddity])
        }
        true, false = self.true & kept | given[True], self.false & kept | given[False]
        return Answers(self.board, true, false, odd, self.unasked & kept | given[None])

    @property
    def asked(self) -> Cases:
        return self.board.cases & ~self.unasked

    @property
    def booleans(self) -> Cases:
        return self.true | self.false

    @property
    def silent(self) -> bool:
        """Nothing at all came, as when the process had already ended."""
        return self.odd.get(NO_ANSWER, 0) == self.asked

    def of_kind(self, kind: str) -> Cases:
        return union(cases for oddity, cases in self.odd.items() if oddity.kind == kind)

    def at(self, index: int) -> Answer | None:
        if self.unasked >> index & 1:
            return None
        odd = (oddity for oddity, cases in self.odd.items() if cases >> index & 1)
        return next(odd, bool(self.true >> index & 1))

    def same_as(self, true: Cases) -> Cases:
        return self.true & true | self.false & ~true

    def reproduced_by(self, reading: Reading) -> Cases:
        reproduced = self.same_as(decide(self.board, reading))
        if reading.bucket in OPAQUE:
            reproduced |= self.same_as(decide(self.board, reading, lucky=True))
        return reproduced

    def at_odds_with(self, reading: Reading) -> Cases:
        return self.asked & ~self.reproduced_by(reading)


class Ask(Protocol):
    def __call__(self, boards: Sequence[Board], roster: Sequence[User] | None = None) -> list[Answers]:
        """Runs the submission afresh on the boards. A roster takes the place of the handout's users.

        What the run has no time for comes back as not asked.
        """
