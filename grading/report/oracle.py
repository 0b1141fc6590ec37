"""The `oracle` part of a report."""

import json
from enum import StrEnum
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from grading.report.checks import Location
from grading.report.repair import Fix
from grading.text import listed, shortened

MOST_NAMED_CALLS = 4


class Blame(StrEnum):
    EVALUATOR = "evaluator"
    DIRTY_DATA = "dirty-data"
    STALE_ORACLE = "stale-oracle"


class Tally(Struct, omit_defaults=True):
    passed: int
    total: int
    unreached: int = 0  # never asked, so neither right nor wrong

    @property
    def failed(self) -> int:
        return self.total - self.passed - self.unreached

    def is_above(self, share: float) -> bool | None:
        """Whether this share of the cases is right, or None if that turns on those never asked."""
        if self.passed / self.total >= share:
            return True
        return None if (self.passed + self.unreached) / self.total >= share else False


class Difference(Struct, omit_defaults=True):
    """One place where two JSON values differ. A side is unset where it has nothing there."""

    path: str  # such as "items[2].price", or "" for the whole answer
    expected: Any | UnsetType = UNSET
    actual: Any | UnsetType = UNSET


class Call(Struct, omit_defaults=True):
    id: str
    input: Any | UnsetType = UNSET  # left out of a long sequence


class Example(Struct, omit_defaults=True):
    id: str
    expected: Any
    actual: Any | UnsetType = UNSET  # unset where no answer came, since null is an answer
    input: Any | UnsetType = UNSET
    error: str | None = None
    diff: list[Difference] = []
    sequence: list[Call] = []  # all that one fresh process must be asked, where this case alone is not enough
    alone: Any | UnsetType = UNSET  # what it then answers alone
    shrunk: "Example | None" = None  # a smaller input that fails alike, judged by the reference solution

    @property
    def history(self) -> str:
        """How the answer depends on the other calls, or nothing if it does not."""
        ids = [call.id for call in self.sequence]
        if not (others := [f"`{shortened(name, 60)}`" for name in ids if name != self.id]):
            return ""
        if len(others) > MOST_NAMED_CALLS:
            others[MOST_NAMED_CALLS - 1 :] = [f"{len(others) - MOST_NAMED_CALLS + 1:,} more"]
        company = f"{'after' if ids[-1] == self.id else 'together with'} {listed(others)}"
        then = f"fails with `{self.error}`" if self.error else _says(self.actual)
        return f"Asked about `{shortened(self.id, 60)}` alone it {_says(self.alone)}; {company} it {then}."


def _says(answer: Any) -> str:
    if answer is UNSET:
        return "gives no answer"
    return f"says `{shortened(json.dumps(answer, ensure_ascii=False), 200)}`"


class Cluster(Struct, omit_defaults=True):
    cause: str | None
    blame: Blame
    count: int
    title: str
    shared: str
    invariant: str
    experiment: str
    examples: list[Example]
    smallest: Example | None = None  # the experiment, as it was really run on their code
    question: str | None = None
    out_of: int | None = None  # how many cases, failed or passed, fit the description
    by_group: dict[str, int] = {}  # the cluster's column of the heat map
    lines: list[Location] = []  # the likeliest first; without `fix`, only worth a look
    fix: Fix | None = None


class OracleEvidence(Struct, omit_defaults=True):
    published: Tally
    sealed: Tally
    clusters: list[Cluster]
    groups: list[str] = []  # the heat map's rows, such as flag keys
    why_unreached: str = ""

    @property
    def unreached(self) -> int:
        return self.published.unreached + self.sealed.unreached
