"""Reads JSON replies, and finds where two replies differ."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from msgspec import UNSET

from grading.stages.service.client import Reply
from grading.stages.service.labels import steady, without_times
from grading.stages.service.numbers import words_of

# Last words of the names of fields. These describe the exchange, not the record that it is about.
TIMES = {"at", "ts", "time", "timestamp", "ms", "uptime", "ttl", "elapsed", "duration", "took", "latency"}
REPLAY_FLAGS = {"replayed", "replay", "duplicate", "idempotent", "cached", "created", "existing"}
IDS = {"id", "ids", "uuid", "number", "ref", "reference", "token"}
EXCHANGE_IDS = {"request", "req", "response", "trace", "span", "correlation"}


def json_of(reply: Reply) -> Any:
    try:
        return json.loads(reply.text)
    except (ValueError, RecursionError):
        return UNSET


def value_at(value: Any, path: str) -> Any:
    for part in path.split("."):
        members = dict(enumerate(value)) if isinstance(value, list) else value
        if not isinstance(members, dict):
            return UNSET
        value = members.get(part, members.get(int(part), UNSET) if part.isdecimal() else UNSET)
    return value


def paths_to(value: Any, field: str) -> Iterator[str]:
    """Where a field has a value: by its name at any depth, or by a dotted path in which * is any part."""
    wanted = field.split(".")
    pending: list[tuple[list[str], Any]] = [([], value)]
    while pending:
        path, inner = pending.pop()
        last = path if len(wanted) > 1 else path[-1:]
        if inner is not None and len(last) == len(wanted) and all(map(_is_part, wanted, last)):
            yield ".".join(path)
        elif isinstance(inner, dict | list):
            members = inner.items() if isinstance(inner, dict) else enumerate(inner)
            pending += [([*path, str(key)], member) for key, member in members][::-1]


def _is_part(wanted: str, part: str) -> bool:
    return wanted in ("*", part)


def difference(first: Reply, second: Reply, ignored: Collection[str]) -> str | None:
    """The first thing that differs: "status", "body" or a field's dotted path. None if they are the same.

    Ids count. Times, request ids, the `ignored` fields and the choice of 2xx status do not.
    """
    if not (first.succeeded and second.succeeded):
        if first.status != second.status:
            return "status"
        return None if steady(first.text) == steady(second.text) else "body"  # an error's id is its own
    ours, theirs = (dict(_fields(reply, ignored)) for reply in (first, second))
    return next((path or "body" for path in ours | theirs if ours.get(path) != theirs.get(path)), None)


def _fields(reply: Reply, ignored: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each value that counts, as text, under its dotted path."""
    body = json_of(reply)
    pending = [("", "", reply.text.strip() if body is UNSET else body)]
    while pending:
        path, name, value = pending.pop()
        words = words_of(name) or [""]
        if name in ignored or path in ignored or _describes_the_exchange(words, value):
            continue
        if value and isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [
                (f"{path}.{key}".lstrip("."), key if isinstance(key, str) else name, inner)
                for key, inner in members
            ][::-1]
        else:
            text = re.sub(r"\.0$", "", json.dumps(value))
            yield path, text if words[-1] in IDS else without_times(text)


def _describes_the_exchange(words: list[str], value: Any) -> bool:
    if words[-1] in IDS:
        return not EXCHANGE_IDS.isdisjoint(words)
    return words[-1] in (REPLAY_FLAGS if isinstance(value, bool) else TIMES)
