"""How the causes of mismatches come and go over successive snapshots of one piece of work."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from grading.report.oracle import Blame, OracleEvidence

UNEXPLAINED = "No proven cause"


@dataclass(frozen=True)
class Cell:
    state: Literal["absent", "present", "fixed", "unknown"]
    count: int = 0


@dataclass(frozen=True)
class Lane:
    cause: str
    title: str
    cells: list[Cell]


def lanes(snapshots: Sequence[OracleEvidence | None]) -> list[Lane]:
    """One for each cause, in order of appearance. None stands for a snapshot that has not been run."""
    counts = [_mismatches(evidence) if evidence else None for evidence in snapshots]
    causes = dict.fromkeys(cause for found in counts for cause in found or ())
    # A cause that is not seen has not been mended if some cases were never reached.
    whole = [bool(evidence and not evidence.unreached) for evidence in snapshots]
    titles = {each.cause: each.title for found in snapshots if found for each in found.clusters}
    return [Lane(cause, titles.get(cause, cause), list(_cells(cause, counts, whole))) for cause in causes]


def _mismatches(evidence: OracleEvidence) -> Counter[str]:
    found: Counter[str] = Counter()
    for cluster in evidence.clusters:
        if cluster.blame != Blame.STALE_ORACLE:
            found[cluster.cause or UNEXPLAINED] += cluster.count
    return found


def _cells(cause: str, counts: Sequence[Counter[str] | None], whole: list[bool]) -> Iterator[Cell]:
    is_open = False
    for found, is_whole in zip(counts, whole, strict=True):
        if found and cause in found:
            is_open = True
            yield Cell("present", found[cause])
        elif not is_open:
            yield Cell("absent")
        elif not is_whole or UNEXPLAINED in (found or ()):  # it may be hiding among those
            yield Cell("unknown")
        else:
            is_open = False
            yield Cell("fixed")
