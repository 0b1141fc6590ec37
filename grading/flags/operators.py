"""Each reading of each operator, as a test of the user's value against the rule's."""

import re
from collections.abc import Callable
from typing import Any

Test = Callable[[str, Any], object]


def compiles(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except re.error:
        return False
    return True


def _similar(actual: str, wanted: str) -> bool:
    from difflib import SequenceMatcher  # imported on use: only a wrong `~=` is ever compared with this

    return SequenceMatcher(None, actual, wanted).ratio() >= 0.8


def ignoring_case(actual: str, test: Test, wanted: str) -> object:
    return test(actual.lower(), wanted.lower())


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
