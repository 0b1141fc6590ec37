"""Reads "the number" out of a reply: bare, in a line of text, or the one obvious count in JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

NUMBER = re.compile(r"-?\d{1,18}(?:\.0+)?")
NAMED_NUMBER = re.compile(r"(?:([A-Za-z_]{1,40})( ?[:=] ?| ))?(?<![\w.-])(-?\d{1,18})(?![\w]|\.\d)")
ASIDE = re.compile(
    r"<[^<>]*>|(?<=\d) ?(?:/|of|out of) ?\d+|\d{1,18} (?:\w+ )?(?:remaining|left)\b(?! ?[:=]| \d)"
)
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Words in the names of numbers that sit beside a count, and of those that may also be or qualify one.
LIMITS = {"limit", "max", "maximum", "cap", "ceiling", "threshold"}
REMAINDERS = {"remaining", "remain", "left", "available", "unused", "free", "refused", "rejected", "denied"}
TIMES = {"at", "ts", "time", "timestamp", "ms", "seconds", "uptime", "ttl", "after", "reset"}
EVENTS = {"first", "last", "created", "updated", "expires"}
BESIDE = {*LIMITS, *REMAINDERS, *TIMES, *EVENTS, "code", "version", "pid", "port", "id"}
PERHAPS_BESIDE = {"budget", "quota", "allowance", "allowed", "permitted", "total", "of", "window", "status"}
MOST_CHARACTERS = 10_000

Named = tuple[list[str], int]  # the words of a number's name, outermost first, and the number


def numbers_in(text: str, names: Sequence[str]) -> set[int]:
    """Every value that the reply could mean by its number. One is an answer; several are a doubt."""
    if len(text) > MOST_CHARACTERS:
        return set()
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    leaves = list(_leaves(value, []))
    return _likeliest(list(_whole(leaves)), names) or _likeliest(list(_within(leaves)), names)


def _likeliest(found: list[Named], names: Sequence[str]) -> set[int]:
    # The likeliest name outranks a word beside it, as in "limit_used", but "last_used" is a time.
    for name in names[:1]:
        if named := {number for words, number in found if words[-1:] == [name] and EVENTS.isdisjoint(words)}:
            return named
    found = [(words, number) for words, number in found if BESIDE.isdisjoint(words)]
    found = [(words, number) for words, number in found if PERHAPS_BESIDE.isdisjoint(words[-1:])] or found
    for name in names:
        if named := {number for words, number in found if name in words}:
            return named
    return {number for _, number in found}


def _leaves(value: Any, words: list[str]) -> Iterator[tuple[list[str], str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, [*words, *words_of(name)])
    elif not isinstance(value, list):
        yield words, str(value).strip()
    elif not words:
        yield from (leaf for inner in value if not isinstance(inner, list) for leaf in _leaves(inner, []))


def _whole(leaves: list[tuple[list[str], str]]) -> Iterator[Named]:
    return ((words, int(text.partition(".")[0])) for words, text in leaves if NUMBER.fullmatch(text))


def _within(leaves: list[tuple[list[str], str]]) -> Iterator[Named]:
    """The numbers inside sentences, such as "1 of 2 used"."""
    for words, text in leaves:
        if {"error", "detail", "key"}.isdisjoint(words):
            found = NAMED_NUMBER.findall(ASIDE.sub(" ", text))
            for name, sign, number in found:
                is_name = sign.strip() or len(found) > 1  # "stands at 1" names nothing
                yield [*words, *words_of(name)] if is_name else words, int(number)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in WORD.findall(name)]
