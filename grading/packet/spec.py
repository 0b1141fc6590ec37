"""What packet.toml holds."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from msgspec import Meta

from grading.packet.rubric import Rubric
from grading.packet.service import ServiceSpec
from grading.packet.strict import Slug, Strict
from grading.packet.tables import (
    USUAL_SECONDS,
    FlagsSpec,
    HiddenTestsSpec,
    OracleSpec,
    OwnTestsSpec,
    ProjectSpec,
    RepositorySpec,
)
from grading.packet.writing import WritingSpec
from grading.report import Verdict
from grading.report.checks import Status
from grading.text import listed, suggestion

Mistake = tuple[list[str | int], str]

VERDICT_TABLES = {
    "oracle": ["oracle", "flags"],
    "service": ["service"],
    "review": [],
    "project": ["project"],
    "hidden-tests": ["hidden_tests"],
}
Kind = Literal["oracle", "service", "review", "project", "hidden-tests"]
Minutes = Annotated[int, Meta(ge=1, le=10_080, description="a whole number from 1 to 10080, which is a week")]
Title = Annotated[str, Meta(min_length=1, max_length=200, description="text of 1 to 200 characters")]


class Rules(Strict):
    assistants: str
    data: str
    conversation: bool = False  # whether candidates are asked for their assistant's log


class Key(Strict):
    """The points that a sample deserves on one rubric row, for calibration."""

    points: int
    why: str


class Sample(Strict):
    name: Slug  # its folder under samples/
    title: str
    verdict: Verdict
    checks: dict[str, Status] = {}
    causes: list[str] = []
    key: dict[str, Key] = {}


class LiveStage(Strict):
    title: str
    minutes: Minutes


class Sign(Strict):
    id: str
    title: str
    good: bool
    key: str  # the keyboard key that marks it
    row: str  # the rubric row that it informs


class Live(Strict):
    stages: list[LiveStage]
    signs: list[Sign]


class Spec(Strict):
    """The contents of packet.toml. Each optional table switches on the checks of that name."""

    format: Literal[1]
    name: Slug
    title: Title
    summary: str
    kind: Kind
    minutes: Minutes
    rules: Rules
    rubric: Rubric
    samples: list[Sample] = []
    live: Live | None = None
    flags: FlagsSpec | None = None
    oracle: OracleSpec | None = None
    service: ServiceSpec | None = None
    hidden_tests: HiddenTestsSpec | None = None
    project: ProjectSpec | None = None
    repository: RepositorySpec | None = None
    own_tests: OwnTestsSpec | None = None
    writing: WritingSpec | None = None

    @property
    def time_limit(self) -> float:
        """The seconds that a run's budget is a multiple of. A longer limit for their tests raises it."""
        tests = self.own_tests.seconds if self.own_tests else 0
        if cases := self.flags or self.oracle or self.hidden_tests:
            return max(cases.seconds, tests if tests > USUAL_SECONDS else 0)
        service = self.service.start_seconds + self.service.waiting_seconds if self.service else 0
        return max(service, tests) or USUAL_SECONDS

    @property
    def runs_code(self) -> bool:
        """Whether a submission is a program, as against a piece of writing."""
        return bool(VERDICT_TABLES[self.kind])

    @property
    def gives_verdict(self) -> bool:
        """Whether a run says that the work is right or wrong, as against leaving that to people."""
        return self.runs_code and not self.project

    @property
    def has_cases(self) -> bool:
        """Whether its reports compare answers, and so hold clusters and causes."""
        return bool(self.flags or self.oracle)


def mistakes_in(spec: Spec) -> Iterator[Mistake]:
    """Those that no single value shows. Each is the path to a key, and what is wrong with it."""
    yield from _tables(spec)
    yield from _rubric(spec.rubric)
    yield from _repeats(["samples"], "name", spec.samples)
    if spec.live:
        yield from _live(spec.live, spec.rubric)


def _tables(spec: Spec) -> Iterator[Mistake]:
    allowed = VERDICT_TABLES[spec.kind]
    present = [table for tables in VERDICT_TABLES.values() for table in tables if getattr(spec, table)]
    for table in present:
        if table not in allowed:
            yield [table], f'This table does not go with kind = "{spec.kind}". Remove it, or change the kind.'
    if len(present) > 1:
        yield [present[1]], f"Only one of {listed(present)} can give the verdict. Remove the other."
    if spec.project and spec.writing and not (spec.writing.narration or spec.writing.rules_file):
        yield ["writing"], "In a project it can only read the README. Add [writing.narration], or remove it."
    needed = next(iter(allowed), "writing")
    if not present and not getattr(spec, needed):
        yield ["kind"], f"This kind needs the table [{needed}]. Add it."


def _rubric(rubric: Rubric) -> Iterator[Mistake]:
    if not rubric.rows:
        yield ["rubric", "rows"], "The rubric has no row. Add one under [[rubric.rows]]."
    yield from _repeats(["rubric", "rows"], "id", rubric.rows)
    yield from _repeats(["rubric", "misses"], "id", rubric.misses)
    for index, row in enumerate(rubric.rows):
        if not 1 <= row.points <= 9:  # scorers pick a level with one digit key
            yield ["rubric", "rows", index, "levels"], "Describe from 2 to 10 levels, starting at 0 points."
    if not 1 <= rubric.pass_mark <= rubric.points:
        yield ["rubric", "pass_mark"], f"It must be from 1 to {rubric.points}, the total of the rows."
    if rubric.wording_mark is not None and not 0 < rubric.wording_mark < rubric.pass_mark:
        yield ["rubric", "wording_mark"], f"It must be above 0 and below pass_mark, {rubric.pass_mark}."


def _live(live: Live, rubric: Rubric) -> Iterator[Mistake]:
    yield from _repeats(["live", "signs"], "id", live.signs)
    yield from _repeats(["live", "signs"], "key", live.signs)
    rows = [row.id for row in rubric.rows]
    for index, sign in enumerate(live.signs):
        if sign.row not in rows:
            hint = suggestion(sign.row, rows) or f" Its rows are {listed(rows)}."
            yield ["live", "signs", index, "row"], f"The rubric has no such row.{hint}"


def _repeats(path: list[str], key: str, tables: Sequence[object]) -> Iterator[Mistake]:
    seen = set()
    for index, table in enumerate(tables):
        if (value := getattr(table, key)) in seen:
            yield [*path, index, key], f"{value} is already taken. Give this one another {key}."
        seen.add(value)
