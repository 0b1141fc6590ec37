"""Arranges an oracle's clusters for evidence/oracle.html."""

from contextlib import suppress
from math import ceil, sqrt
from typing import Any, NamedTuple

from django import template
from msgspec import UNSET, ValidationError

from flagpanel.templatetags.ui import as_json
from grading.packet.tables import OracleSpec
from grading.report.oracle import Blame, Cluster, OracleEvidence, Tally
from grading.stages.oracle.cases import Case, Invocation

register = template.Library()

SHADES = 4


class Cell(NamedTuple):
    cases: int
    shade: int  # from 0, for none, to SHADES


class Arranged(NamedTuple):
    theirs: list[Cluster]
    stale: list[Cluster]
    mismatches: int
    largest: int
    named: bool  # whether any cluster has a cause
    tallies: list[tuple[str, Tally]]
    heat: list[tuple[str, list[Cell]]]


@register.simple_tag
def arrange(oracle: OracleEvidence) -> Arranged:
    theirs = [cluster for cluster in oracle.clusters if cluster.blame != Blame.STALE_ORACLE]
    stale = [cluster for cluster in oracle.clusters if cluster.blame == Blame.STALE_ORACLE]
    counts = [cluster.count for cluster in theirs]
    return Arranged(
        theirs,
        stale,
        mismatches=sum(counts),
        largest=max([1, *counts]),
        named=any(cluster.cause for cluster in theirs),
        tallies=[
            each for each in (("Published", oracle.published), ("Sealed", oracle.sealed)) if each[1].total
        ],
        heat=_heat(oracle.groups, theirs),
    )


def _heat(groups: list[str], clusters: list[Cluster]) -> list[tuple[str, list[Cell]]]:
    rows = [(group, [cluster.by_group.get(group, 0) for cluster in clusters]) for group in groups]
    if not (most := max((count for _, counts in rows for count in counts), default=0)):
        return []
    # By the square root, or one large cluster would leave all the others the palest shade.
    return [(group, [Cell(n, ceil(SHADES * sqrt(n / most))) for n in counts]) for group, counts in rows]


@register.filter
def json_or(value: object, absent: str) -> str:
    """JSON, unless the value is unset, which is not the same as null."""
    return absent if value is UNSET else as_json(value)


@register.filter
def as_asked(given: object, spec: OracleSpec | None) -> str:
    """An input as one would type it to try the case: a call, a command line, or else its JSON."""
    if spec and spec.call and isinstance(given, list):
        return f"{spec.call}({', '.join(map(as_json, given))})"
    if spec and spec.command_line:
        with suppress(ValidationError):  # a large input is cut short in a report
            return Invocation.of(Case("", given, None)).as_typed
    return json_or(given, "")


@register.filter
def attributes_read(case: dict[str, Any]) -> list[tuple[str, object]]:
    """What a flag's rules can see of a user. The id counts where there is a rollout, or nothing else."""
    rules = case["flag"]["rules"]
    names = [condition["attribute"] for rule in rules for condition in rule["conditions"]]
    if not names or any("percentage" in rule for rule in rules):
        names.append("user_id")
    return [(name, case["user"].get(name, UNSET)) for name in dict.fromkeys(names)]
