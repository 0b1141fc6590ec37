"""What a submission answered for a matrix."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Literal, NamedTuple, Protocol, Self

from grading.diagnosis.case_sets import Cases, union
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.model import User
from grading.stages.flags.reference import OPAQUE, Reading, decide


class NonBoolean(NamedTuple):
    """What came in place of a boolean."""

    kind: Literal["error", "value", "missing"]
    text: str  # the error's message, or the value as JSON


Answer = bool | NonBoolean

NO_ANSWER = NonBoolean("missing", "")
MARKS = ascii_lowercase
UNASKED = "?"


@dataclass(frozen=True)
class Answers:
    matrix: CaseMatrix
    true: Cases
    false: Cases
    odd: dict[NonBoolean, Cases]
    unasked: Cases = 0  # we never got to them, so they are neither right nor wrong

    @classmethod
    def from_marks(cls, matrix: CaseMatrix, marks: str, non_booleans: Sequence[NonBoolean] = ()) -> Self:
        """Reads one character a case: 1, 0, UNASKED, or a non-boolean's letter. Any other is no answer."""
        backwards = marks.encode("ascii", "replace")[: matrix.cases.bit_length()][::-1]

        def marked(mark: str) -> Cases:
            table = (b"0" * ord(mark) + b"1").ljust(256, b"0")
            return int(b"0" + backwards.translate(table), 2)

        true, false, odd = marked("1"), marked("0"), dict[NonBoolean, Cases]()
        for mark, other in zip(MARKS, non_booleans, strict=False):
            odd[other] = odd.get(other, 0) | marked(mark)
        unasked = marked(UNASKED)
        odd[NO_ANSWER] = odd.get(NO_ANSWER, 0) | matrix.cases & ~union([true, false, unasked, *odd.values()])
        return cls(matrix, true, false, {other: cases for other, cases in odd.items() if cases}, unasked)

    @classmethod
    def never_asked(cls, matrix: CaseMatrix) -> Self:
        return cls(matrix, 0, 0, {}, matrix.cases)

    def replacing(self, others: dict[int, Answer | None]) -> "Answers":
        """These answers, with others at some indexes. None makes a case one that was not asked."""
        kept, given = ~sum(1 << at for at in others), defaultdict[Answer | None, Cases](int)
        for at, answer in others.items():
            given[answer] |= 1 << at
        non_booleans = (other for other in (*self.odd, *given) if isinstance(other, NonBoolean))
        odd = {
            other: cases for other in non_booleans if (cases := self.odd.get(other, 0) & kept | given[other])
        }
        true, false = self.true & kept | given[True], self.false & kept | given[False]
        return Answers(self.matrix, true, false, odd, self.unasked & kept | given[None])

    @property
    def asked(self) -> Cases:
        return self.matrix.cases & ~self.unasked

    @property
    def booleans(self) -> Cases:
        return self.true | self.false

    @property
    def silent(self) -> bool:
        """Nothing at all came, as when the process had already ended."""
        return self.odd.get(NO_ANSWER, 0) == self.asked

    def of_kind(self, kind: str) -> Cases:
        return union(cases for other, cases in self.odd.items() if other.kind == kind)

    def at(self, index: int) -> Answer | None:
        if self.unasked >> index & 1:
            return None
        odd = (other for other, cases in self.odd.items() if cases >> index & 1)
        return next(odd, bool(self.true >> index & 1))

    def same_as(self, true: Cases) -> Cases:
        return self.true & true | self.false & ~true

    def reproduced_by(self, reading: Reading) -> Cases:
        reproduced = self.same_as(decide(self.matrix, reading))
        if reading.bucket in OPAQUE:
            reproduced |= self.same_as(decide(self.matrix, reading, admit_all=True))
        return reproduced

    def at_odds_with(self, reading: Reading) -> Cases:
        return self.asked & ~self.reproduced_by(reading)


class Ask(Protocol):
    def __call__(
        self, matrices: Sequence[CaseMatrix], users_file: Sequence[User] | None = None
    ) -> list[Answers]:
        """Runs the submission afresh on the matrices. A users_file takes the place of the handout's users.

        What the run has no time for comes back as not asked.
        """


# Asks each matrix in a process of its own, or returns nothing where that is no quicker than one by one.
AskApart = Callable[[Sequence[CaseMatrix]], list[Answers]]
