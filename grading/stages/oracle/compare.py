"""Strict comparison of JSON values: true is not 1, null is not absent, and order counts in lists only."""

import json
from math import isclose
from typing import Any

from grading.text import shortened

MAX_DEPTH = 100
NUMBERS = (int, float)


def same(expected: Any, actual: Any, tolerance: float) -> bool:
    kind = type(expected)
    if kind is dict:
        return (
            type(actual) is dict
            and expected.keys() == actual.keys()
            and all(same(value, actual[key], tolerance) for key, value in expected.items())
        )
    if kind is list:
        return (
            type(actual) is list
            and len(expected) == len(actual)
            and all(same(value, other, tolerance) for value, other in zip(expected, actual, strict=True))
        )
    if kind in NUMBERS and type(actual) in NUMBERS and float in (kind, type(actual)):
        return _close(expected, actual, tolerance)
    return kind is type(actual) and bool(expected == actual)


def _close(expected: float, actual: float, tolerance: float) -> bool:
    try:
        return isclose(expected, actual, rel_tol=tolerance, abs_tol=tolerance)
    except OverflowError:  # a whole number beyond any float
        return False


def is_too_deep(value: Any, written: str) -> bool:
    """`written` is the JSON that holds the value. Few brackets in it save the walk."""
    if written.count("[") + written.count("{") <= MAX_DEPTH:
        return False
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = (
            item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)
        )
        level = [item for container in containers for item in container]
    return bool(level)


def shown(value: Any, width: int = 60) -> str:
    return shortened(json.dumps(value, ensure_ascii=False), width)
