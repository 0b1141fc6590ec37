"""The limit changed: wherever the number is kept, it becomes one more.

A number is judged by the words on its line, since it may as well be in SQL or a settings file as in code.
"""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from grading.code.source import Edit, Source
from grading.stages.own_tests.faults import Mutation, from_edits

NUMBER = re.compile(r"(?<![\w.$%-])\d{1,3}(?![\w%]|\.\w)")
LIMIT_WORD = re.compile(
    r"(?i)limit|max|allow|budget|cap(?![a-z])|capacity|ceil|quota|retr[yi]|tries|attempt|thresh"
)
ANOTHER_NUMBER = re.compile(
    r"(?i)(?:(?:indent|timeout|delay|after|seconds|_ms|version|split|workers|sleep|exit|argv|slice|null,|uri|port)"
    r"\w*\W*|>&|[+*/-]=? *|[\w)]\[)$"
)
# What may stand between a name and its value: a type, or a default for a variable that is not set.
NAMED = re.compile(
    r"""(\w+)["']?\]?(?: *: *[\w.\[\]| ]+)? *(?:(?<![=!<>])=>?(?!=)|:|,|\?\?|\|\||//|\bor\b)[^<>;]*$"""
)
COMPARED_BEFORE = re.compile(r"(?:(?<![=-])>=?|<=?|[=!]==?|-(?:ge|gt|lt|le|eq)) *$")
COMPARED_AFTER = re.compile(r" *(?:[<>]|[=!]=|-[ \w])")


class Rank(IntEnum):
    NAMED_AS_A_LIMIT = 0
    COMPARED = 1
    A_CONSTANT = 2
    BESIDE_THE_LIMIT = 3  # as in `count > 1`, or a limit that is wrong by one
    ANYWHERE = 4


class Site(NamedTuple):
    rank: Rank
    source: Source
    edit: Edit


def mutations(sources: list[Source], limit: int) -> Iterator[Mutation]:
    """A limit may be kept in several places that must agree, so sites change together first."""
    sites = sorted((site for source in sources for site in _sites(source, limit)), key=lambda site: site.rank)
    named = [site for site in sites if site.rank is Rank.NAMED_AS_A_LIMIT]
    compared = [site for site in sites if site.rank is Rank.COMPARED]
    constants = [[site] for site in sites if site.rank is Rank.A_CONSTANT]
    groups = [
        named,
        *constants,
        *([site] for site in compared),
        named + compared,
        *([site] for site in sites),
    ]
    for group in dict.fromkeys(map(tuple, filter(None, groups))):
        yield _raised(group)


def _raised(sites: Iterable[Site]) -> Mutation:
    edits: dict[Source, list[Edit]] = {}
    for site in sites:
        edits.setdefault(site.source, []).append(site.edit)
    return from_edits(edits, likely=all(site.rank <= Rank.COMPARED for site in sites))


def _sites(source: Source, limit: int) -> Iterator[Site]:
    text = source.uncommented.partition("#[cfg(test)]")[0]  # Rust keeps its tests at the end of the file
    for number in NUMBER.finditer(text):
        value, (start, end) = int(number[0]), number.span()
        if abs(value - limit) > 1:
            continue
        before, after = text[max(start - 120, 0) : start].rpartition("\n")[2], text[end : end + 4]
        is_in_prose = source.code[start] == '"' and not (before.endswith(("'", '"')) and after[:1] in "'\"")
        rank = _rank(before, after, is_in_prose=is_in_prose)
        if rank is not None and (value == limit or rank < Rank.ANYWHERE):
            yield Site(
                rank if value == limit else Rank.BESIDE_THE_LIMIT, source, Edit(start, end, str(value + 1))
            )


def _rank(before: str, after: str, *, is_in_prose: bool) -> Rank | None:
    if COMPARED_BEFORE.search(before) or (not is_in_prose and COMPARED_AFTER.match(after)):
        return Rank.ANYWHERE if re.search(r"argv|parts|split", before) else Rank.COMPARED
    named = NAMED.search(before)
    if named and not is_in_prose and LIMIT_WORD.search(named[0]) and not ANOTHER_NUMBER.search(before):
        return Rank.NAMED_AS_A_LIMIT
    if ANOTHER_NUMBER.search(before):
        return None
    return Rank.A_CONSTANT if named and named[1].isupper() and not is_in_prose else Rank.ANYWHERE
