"""What one person's marks add up to. Every rule that turns points into an outcome is here."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from grading.packet.rubric import Row, Rubric
from grading.report.checks import Status
from grading.text import listed

BROKE_DATA_RULE = "A process miss fails the exercise, as the data rule was acknowledged."


class Outcome(StrEnum):
    PASS = "pass"
    PROCEED = "proceed"  # short of the pass mark, by wording alone
    FAIL = "fail"


@dataclass(frozen=True)
class Marks:
    points: dict[str, int] = field(default_factory=dict)  # by rubric row id
    misses: Collection[str] = ()
    wording_only: bool | None = None  # None until the scorer says which kind of miss it was
    reason: str = ""


@dataclass(frozen=True)
class Score:
    """A set of marks under a rubric, finished or not."""

    rubric: Rubric
    marks: Marks
    checks: Mapping[str, Status] | None = None  # None until there is a report; one that it lacks did not run
    acknowledged: bool = False  # the candidate, to the written data rule

    @property
    def total(self) -> int:
        return sum(self.marks.points.get(row.id, 0) for row in self.rubric.rows)

    @property
    def unmarked(self) -> list[Row]:
        return [row for row in self.rubric.rows if self.marks.points.get(row.id) not in range(row.points + 1)]

    def _needing(self, status: Status | None) -> list[Row]:
        if self.checks is None:
            return []
        return [row for row in self.rubric.rows if status in map(self.checks.get, row.needs)]

    @property
    def awaits_checks(self) -> bool:
        return self.checks is None and any(row.needs for row in self.rubric.rows)

    @property
    def unmet(self) -> list[Row]:
        """The rows that need a check which failed, or which did not run."""
        return self._needing(Status.FAIL) or self._needing(None)

    @property
    def _unmet_because(self) -> str:
        return "has failed" if self._needing(Status.FAIL) else "has not run"

    @property
    def _lowest_to_go_forward(self) -> int:
        return self.rubric.wording_mark or self.rubric.pass_mark

    @property
    def has_process_miss(self) -> bool:
        return any(miss.kind == "process" and miss.id in self.marks.misses for miss in self.rubric.misses)

    @property
    def breaks_data_rule(self) -> bool:
        return self.has_process_miss and self.acknowledged

    @property
    def turns_on_wording(self) -> bool:
        is_settled = self.unmarked or self.awaits_checks or self.unmet or self.breaks_data_rule
        return not is_settled and self._lowest_to_go_forward <= self.total < self.rubric.pass_mark

    @property
    def outcome(self) -> Outcome | None:
        return self._ruling()[0]

    @property
    def why(self) -> str:
        sentence = self._ruling()[1]
        if sentence and self.has_process_miss and not self.acknowledged:
            return f"{sentence} The process miss does not fail it: the data rule was never acknowledged."
        return sentence

    def _ruling(self) -> tuple[Outcome | None, str]:
        pass_mark = self.rubric.pass_mark
        if self.unmarked or self.awaits_checks:
            return None, ""
        if self.breaks_data_rule:
            return Outcome.FAIL, BROKE_DATA_RULE
        if self.unmet:
            rows = _titles(self.unmet)
            return Outcome.FAIL, f"It cannot pass while a check {self._unmet_because} under {rows}."
        if self.total >= pass_mark:
            return Outcome.PASS, f"It reaches the pass mark of {pass_mark}."
        if not self.turns_on_wording:
            return Outcome.FAIL, f"It is below the pass mark of {pass_mark}."
        if self.marks.wording_only is None:
            return None, ""
        if self.marks.wording_only:
            return Outcome.PROCEED, f"It is short of {pass_mark} only for how it was put."
        return Outcome.FAIL, f"It is short of {pass_mark}, and something important is missing."

    @property
    def reason_wanted(self) -> str:
        """What the written reason must explain, if one is needed."""
        if self.breaks_data_rule:
            return "Write down what you saw of the process miss."
        # Work that did not run may only have been started wrongly, and nobody is failed for that unawares.
        if self.unmet and not self._needing(Status.FAIL) and self.total >= self.rubric.pass_mark:
            return "Correct the set-up and grade it again, or write down why the work itself is at fault."
        if self.outcome not in (Outcome.PASS, Outcome.PROCEED):
            return ""
        if doubted := self._needing(Status.INCONCLUSIVE):
            return f"A check under {_titles(doubted)} is inconclusive. Write down what you saw instead."
        if zeros := [row for row in self.rubric.rows if self.marks.points.get(row.id) == 0]:
            return f"Write down why it should go forward with a zero for {_titles(zeros)}."
        return ""

    @property
    def obstacles(self) -> list[str]:
        """What keeps the marks from being submitted."""
        return list(self._obstacles())

    def _obstacles(self) -> Iterator[str]:
        if self.unmarked:
            yield f"Pick a level for {_titles(self.unmarked)}."
        if self.awaits_checks:
            yield "The rubric rests on checks that are still running, or that must be graded again."
        for row in self.unmet:
            if self.marks.points.get(row.id) == row.points:
                yield f"{row.title} cannot have full points: a check that it needs {self._unmet_because}."
        if self.turns_on_wording and self.marks.wording_only is None:
            yield "Say whether the idea was only badly put, or something important is missing."
        if self.reason_wanted and not self.marks.reason.strip():
            yield self.reason_wanted


def _titles(rows: list[Row]) -> str:
    return listed([f"“{row.title}”" for row in rows])
