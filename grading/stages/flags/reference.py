"""The reference evaluator, with a switch for everything that people get wrong."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

from grading.diagnosis.case_sets import Cases, union
from grading.stages.flags.case_matrix import CaseMatrix, Users
from grading.stages.flags.model import Condition, Flag, Rule

Test = Callable[[str, Any], object]  # of the user's value against the rule's

IGNORED = "ignored"
# Buckets that cannot be computed here, only observed. Whom they admit is left open.
UNSTABLE, INPUT_ORDER, UNKNOWN = OPAQUE = ("unstable", "input-order", "unknown")


class Reading(NamedTuple):
    """One way of understanding the rules. Each default is the true setting; faults.py lists the others."""

    approx: str
    bucket: str
    approx_case: str = "ignored"
    eq: str = "exact"
    member: str = "exact"
    regex: str = "start"
    regex_case: str = "kept"
    unknown: str = "false"
    missing: str = "false"
    blank: str = "plain"
    conditions: str = "all"
    empty: str = "everyone"
    boundary: str = "below"
    zero: str = "nobody"
    left_out: str = "unmatched"
    conflict: str = "any-true"
    no_match: str = "default"
    disabled: str = "default"


class Match(NamedTuple):
    rule: Rule
    users: Users


def decide(matrix: CaseMatrix, reading: Reading, *, admit_all: bool = False) -> Cases:
    """The cases that come out true. An opaque bucket admits everyone if `admit_all`, and otherwise nobody."""
    return matrix.stack(_flag(matrix, flag, reading, admit_all) for flag in matrix.flags)


def holds(matrix: CaseMatrix, condition: Condition, reading: Reading) -> Users:
    users = _operator(matrix, condition, reading)
    if reading.missing == "true":
        users |= matrix.lacking(condition.attribute)
    if reading.blank == "wildcard":
        users |= matrix.blank(condition.attribute)
    return users


def meets(matrix: CaseMatrix, rule: Rule, reading: Reading) -> Users:
    """The users for whom a rule's conditions hold, whatever its percentage."""
    held = [holds(matrix, condition, reading) for condition in rule.conditions]
    if not held:
        return matrix.everyone if reading.empty == "everyone" else 0
    return CONDITIONS[reading.conditions](held)


def matches(matrix: CaseMatrix, flag: Flag, reading: Reading, admit_all: bool = False) -> list[Match]:
    found = []
    for rule in flag.rules:
        met, admitted = meets(matrix, rule, reading), _admitted(matrix, flag, rule, reading, admit_all)
        found.append(Match(rule, met & admitted))
        if reading.left_out == "false":
            found.append(Match(Rule(rule.name, (), value=False), met & ~admitted))
    return found


def rolled_out(matrix: CaseMatrix, reading: Reading) -> Cases:
    """The cases in which the user meets the conditions of a rule that has a percentage."""
    return matrix.stack(
        union(meets(matrix, rule, reading) for rule in flag.rules if rule.percentage is not None)
        for flag in matrix.flags
    )


def _flag(matrix: CaseMatrix, flag: Flag, reading: Reading, admit_all: bool) -> Users:
    default = matrix.everyone if flag.default else 0
    if not flag.enabled and reading.disabled != IGNORED:
        return {"default": default, "false": 0, "true": matrix.everyone}[reading.disabled]
    found = matches(matrix, flag, reading, admit_all)
    if reading.conflict == "first-rule-only":
        found = found[:1]
    unmatched = ~union(match.users for match in found)
    fallback = default if reading.no_match == "default" else 0
    return CONFLICTS[reading.conflict](found, default) | fallback & unmatched


def _admitted(matrix: CaseMatrix, flag: Flag, rule: Rule, reading: Reading, admit_all: bool) -> Users:
    if rule.percentage is None or reading.bucket == IGNORED:
        return matrix.everyone
    if rule.percentage == 0 and reading.zero == "everybody":
        return matrix.everyone
    limit = rule.percentage + {"below": 0, "inclusive": 1, "short": -1}[reading.boundary]
    if reading.bucket in OPAQUE:
        limit = limit if not 0 < limit < 100 else 100 * admit_all
    return matrix.below(reading.bucket, flag.key, limit)


def _operator(matrix: CaseMatrix, condition: Condition, reading: Reading) -> Users:
    attribute, operator, wanted = condition.attribute, condition.operator, condition.value
    if operator == "eq":
        return matrix.having(attribute, EQ[reading.eq], wanted)
    if operator == "in":
        return matrix.having(attribute, IN[reading.member], wanted)
    if operator == "regex":
        return _regex(matrix, attribute, str(wanted), reading)
    if operator == "~=" and reading.approx != UNKNOWN:
        return _approx(matrix, attribute, str(wanted), reading)
    if reading.unknown == "eq":
        return matrix.having(attribute, EQ["exact"], wanted)
    return matrix.everyone & ~matrix.lacking(attribute) if reading.unknown == "true" else 0


def _regex(matrix: CaseMatrix, attribute: str, pattern: str, reading: Reading) -> Users:
    if not compiles(pattern):
        return 0
    compiled = re.compile(pattern, re.IGNORECASE if reading.regex_case == IGNORED else 0)
    return matrix.having(attribute, REGEX[reading.regex], compiled)


def _approx(matrix: CaseMatrix, attribute: str, wanted: str, reading: Reading) -> Users:
    if reading.approx == "never":
        return 0
    if reading.approx == "eq":
        return matrix.having(attribute, EQ["exact"], wanted)
    test = APPROX[reading.approx]
    if reading.approx_case == IGNORED:
        return matrix.having(attribute, _ignoring_case, test, wanted)
    return matrix.having(attribute, test, wanted)


def saying(value: bool, found: Sequence[Match]) -> Users:
    return union(match.users for match in found if match.rule.value is value)


def _first(found: Sequence[Match]) -> Users:
    on = decided = 0
    for rule, users in found:
        on |= users & ~decided if rule.value else 0
        decided |= users
    return on


def _by_name(found: Sequence[Match]) -> list[Match]:
    return sorted(found, key=lambda match: match.rule.name)


CONDITIONS: dict[str, Callable[[list[Users]], Users]] = {
    "all": lambda held: reduce(and_, held),
    "any": union,
    "first": lambda held: held[0],
    "last": lambda held: held[-1],
}
# Of the users whom some rule matches, those who get true. `default` is everyone or nobody.
CONFLICTS: dict[str, Callable[[list[Match], Users], Users]] = {
    "any-true": lambda found, default: saying(True, found),
    "false-wins": lambda found, default: saying(True, found) & ~saying(False, found),
    "false-ignored": lambda found, default: saying(True, found) | default & saying(False, found),
    "value-ignored": lambda found, default: saying(True, found) | saying(False, found),
    "first": lambda found, default: _first(found),
    "first-rule-only": lambda found, default: _first(found),
    "last": lambda found, default: _first(found[::-1]),
    "first-by-name": lambda found, default: _first(_by_name(found)),
    "last-by-name": lambda found, default: _first(_by_name(found)[::-1]),
}


def compiles(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except re.error:
        return False
    return True


def _similar(actual: str, wanted: str) -> bool:
    from difflib import SequenceMatcher  # imported on use: only a wrong `~=` is ever compared with this

    return SequenceMatcher(None, actual, wanted).ratio() >= 0.8


def _ignoring_case(actual: str, test: Test, wanted: str) -> object:
    return test(actual.lower(), wanted.lower())


# Each reading of each operator.
EXTREMES: dict[str, Test] = {"never": lambda actual, wanted: False, "always": lambda actual, wanted: True}
EQ: dict[str, Test] = {
    **EXTREMES,
    "exact": lambda actual, wanted: actual == wanted,
    "any-case": lambda actual, wanted: actual.lower() == wanted.lower(),
}
IN: dict[str, Test] = {
    **EXTREMES,
    "exact": lambda actual, items: actual in items,
    "any-case": lambda actual, items: actual.lower() in map(str.lower, items),
    "first-item": lambda actual, items: actual == items[0],
}
REGEX: dict[str, Test] = {
    **EXTREMES,
    "start": lambda actual, pattern: pattern.match(actual),
    "anywhere": lambda actual, pattern: pattern.search(actual),
    "whole": lambda actual, pattern: pattern.fullmatch(actual),
}
APPROX: dict[str, Test] = {
    **EXTREMES,
    "contains": lambda actual, wanted: wanted in actual,
    "prefix": str.startswith,
    "suffix": str.endswith,
    "word": lambda actual, wanted: wanted in re.split(r"[^A-Za-z0-9]+", actual),
    "spaced-word": lambda actual, wanted: wanted in actual.split(),
    "equal": EQ["exact"],
    "reversed": lambda actual, wanted: actual in wanted,
    "either-way": lambda actual, wanted: wanted in actual or actual in wanted,
    "similar": _similar,
}
