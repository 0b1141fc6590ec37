"""The reference evaluator, with a switch for everything that people get wrong."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

from grading.flags import operators
from grading.flags.board import Board, Cases, Users, union
from grading.flags.model import Condition, Flag, Rule

OPERATORS = ("eq", "in", "regex", "~=")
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


def decide(board: Board, reading: Reading, *, lucky: bool = False) -> Cases:
    """The cases that come out true. An opaque bucket admits everyone if `lucky`, and otherwise nobody."""
    return board.stack(_flag(board, flag, reading, lucky) for flag in board.flags)


def holds(board: Board, condition: Condition, reading: Reading) -> Users:
    users = _operator(board, condition, reading)
    if reading.missing == "true":
        users |= board.lacking(condition.attribute)
    if reading.blank == "wildcard":
        users |= board.blank(condition.attribute)
    return users


def meets(board: Board, rule: Rule, reading: Reading) -> Users:
    """The users for whom a rule's conditions hold, whatever its percentage."""
    held = [holds(board, condition, reading) for condition in rule.conditions]
    if not held:
        return board.everyone if reading.empty == "everyone" else 0
    return CONDITIONS[reading.conditions](held)


def matches(board: Board, flag: Flag, reading: Reading, lucky: bool = False) -> list[Match]:
    found = []
    for rule in flag.rules:
        met, admitted = meets(board, rule, reading), _admitted(board, flag, rule, reading, lucky)
        found.append(Match(rule, met & admitted))
        if reading.left_out == "false":
            found.append(Match(Rule(rule.name, (), value=False), met & ~admitted))
    return found


def rolled_out(board: Board, reading: Reading) -> Cases:
    """The cases in which the user meets the conditions of a rule that has a percentage."""
    return board.stack(
        union(meets(board, rule, reading) for rule in flag.rules if rule.percentage is not None)
        for flag in board.flags
    )


def _flag(board: Board, flag: Flag, reading: Reading, lucky: bool) -> Users:
    default = board.everyone if flag.default else 0
    if not flag.enabled and reading.disabled != IGNORED:
        return {"default": default, "false": 0, "true": board.everyone}[reading.disabled]
    found = matches(board, flag, reading, lucky)
    if reading.conflict == "first-rule-only":
        found = found[:1]
    unmatched = ~union(match.users for match in found)
    fallback = default if reading.no_match == "default" else 0
    return CONFLICTS[reading.conflict](found, default) | fallback & unmatched


def _admitted(board: Board, flag: Flag, rule: Rule, reading: Reading, lucky: bool) -> Users:
    if rule.percentage is None or reading.bucket == IGNORED:
        return board.everyone
    if rule.percentage == 0 and reading.zero == "everybody":
        return board.everyone
    limit = rule.percentage + {"below": 0, "inclusive": 1, "short": -1}[reading.boundary]
    if reading.bucket in OPAQUE:
        limit = limit if not 0 < limit < 100 else 100 * lucky
    return board.below(reading.bucket, flag.key, limit)


def _operator(board: Board, condition: Condition, reading: Reading) -> Users:
    attribute, operator, wanted = condition.attribute, condition.operator, condition.value
    if operator == "eq":
        return board.having(attribute, operators.EQ[reading.eq], wanted)
    if operator == "in":
        return board.having(attribute, operators.IN[reading.member], wanted)
    if operator == "regex":
        return _regex(board, attribute, str(wanted), reading)
    if operator == "~=" and reading.approx != UNKNOWN:
        return _approx(board, attribute, str(wanted), reading)
    if reading.unknown == "eq":
        return board.having(attribute, operators.EQ["exact"], wanted)
    return board.everyone & ~board.lacking(attribute) if reading.unknown == "true" else 0


def _regex(board: Board, attribute: str, pattern: str, reading: Reading) -> Users:
    if not operators.compiles(pattern):
        return 0
    compiled = re.compile(pattern, re.IGNORECASE if reading.regex_case == IGNORED else 0)
    return board.having(attribute, operators.REGEX[reading.regex], compiled)


def _approx(board: Board, attribute: str, wanted: str, reading: Reading) -> Users:
    if reading.approx == "never":
        return 0
    if reading.approx == "eq":
        return board.having(attribute, operators.EQ["exact"], wanted)
    test = operators.APPROX[reading.approx]
    if reading.approx_case == IGNORED:
        return board.having(attribute, operators.ignoring_case, test, wanted)
    return board.having(attribute, test, wanted)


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
