"""Puts the exercise's runner settings back into a manifest, and leaves the candidate's dependencies in it."""

import json
import re
import tomllib
from collections.abc import Callable
from copy import deepcopy
from fnmatch import fnmatchcase
from typing import Any

import tomli_w

Table = dict[str, Any]
FORMATS: dict[str, tuple[Callable[[str], Any], Callable[[Table], str]]] = {
    "json": (json.loads, lambda table: json.dumps(table, indent=2)),
    "toml": (tomllib.loads, tomli_w.dumps),
}
FILL_IN = "+"


def restored(name: str, theirs: str, ours: str, parts: tuple[str, ...]) -> tuple[str, bool]:
    """The manifest to run with, and whether their settings differed. See `Language.runner_settings`."""
    if not (format_ := FORMATS.get(name.rpartition(".")[2])):
        return _in_text(theirs, ours, parts)
    load, dump = format_
    try:
        sent, wanted = load(theirs), load(ours) if ours else {}
    except (ValueError, RecursionError):  # its own tool will say what is wrong with it
        return theirs, False
    if not isinstance(sent, dict):
        return theirs, False
    table = deepcopy(sent)
    for part in parts:
        if not part.endswith(FILL_IN):
            _restore(table, wanted, part.split("."))
    differed = table != sent
    for key in (part.removesuffix(FILL_IN) for part in parts if part.endswith(FILL_IN)):
        if key in wanted and isinstance(table.setdefault(key, {}), dict):
            elsewhere = table.get("dependencies") or {}
            table[key] |= {k: v for k, v in wanted[key].items() if k not in table[key] and k not in elsewhere}
    return theirs if table == sent else dump(table), differed


def _restore(theirs: Table, ours: Table, path: list[str]) -> None:
    pattern, *rest = path
    for key in [key for key in theirs | ours if fnmatchcase(key, pattern)]:
        if rest:
            inner, wanted = (
                each if isinstance(each := table.get(key), dict) else {} for table in (theirs, ours)
            )
            _restore(inner, wanted, rest)
            if inner:
                theirs[key] = inner
        elif key in ours:
            theirs[key] = ours[key]
        else:
            del theirs[key]


def _in_text(theirs: str, ours: str, patterns: tuple[str, ...]) -> tuple[str, bool]:
    differed = False
    for pattern in patterns:
        sent, wanted = (list(re.finditer(pattern, text)) for text in (theirs, ours))
        if [found[0].split() for found in sent] == [found[0].split() for found in wanted]:
            continue
        if len(sent) < len(wanted):  # there is no telling where a deleted part belongs
            return ours, True
        differed = True
        for at, found in reversed(list(enumerate(sent))):
            original = wanted[at][0] if at < len(wanted) else ""
            theirs = f"{theirs[: found.start()]}{original}{theirs[found.end() :]}"
    return theirs, differed
