"""What people give points for."""

from typing import Literal

from grading.packet.strict import Strict


class Row(Strict):
    id: str
    title: str
    levels: list[str]  # levels[n] describes work that earns n points
    checks: list[str] = []  # the evidence shown beside the row
    needs: list[str] = []  # while one of these checks fails, neither the row nor the card reads as a pass

    @property
    def points(self) -> int:
        return len(self.levels) - 1


class Miss(Strict):
    id: str
    title: str
    kind: Literal["competency", "process"]
    checks: list[str] = []


class Rubric(Strict):
    rows: list[Row]
    pass_mark: int
    wording_mark: int | None = None  # proceeds only if the scorer records that the miss is one of wording
    misses: list[Miss] = []

    @property
    def points(self) -> int:
        return sum(row.points for row in self.rows)
