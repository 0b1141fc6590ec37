"""The small edits that undo the slips people make, for Python, JavaScript and TypeScript.

No edit takes a value from a case, so none can special-case an input.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from grading.code.source import Edit, Node, Source
from grading.repair.edits import borrowing, calls, literals, names, operators, statements
from grading.repair.edits.dialects import DIALECTS
from grading.repair.edits.outline import (
    ASSIGNMENTS,
    Outline,
    Proposal,
    ancestors,
    anchor_of,
    condition_around,
    condition_of,
    is_field,
    is_statement,
    operator_of,
    parent_type,
    walk,
)
from grading.text import shortened

Family = Callable[[Node, Outline], Iterator[Proposal]]

FAMILIES: list[Family] = [
    *operators.FAMILIES,
    *literals.FAMILIES,
    *calls.FAMILIES,
    *names.FAMILIES,
    *statements.FAMILIES,
    *borrowing.FAMILIES,
]
REPEATABLE = ("comparison", "operator", "constant", "call", "condition")
# A better key may leave a cache with no hits, and a stray statement is taken out openly.
UNDISGUISED = ("key", "stray")
WIDTH = 70


class SmallEdit(NamedTuple):
    path: str
    line: int
    kind: str  # such as "comparison", "constant" or "name"
    cost: int  # from 1 for the likeliest slip, to 4
    splices: tuple[Edit, ...]
    told: str  # follows "With", as in "`<` in place of `<=`"
    anchor: int  # the first line of the statement that must run for it to matter, or 0 at the top level
    switches: tuple[
        Edit, ...
    ]  # each would switch off the code that it is to, and it must do better than that


def can_edit(source: Source) -> bool:
    return source.language in DIALECTS


def small_edits(
    source: Source,
    *,
    wanted: Callable[[int, int], object] = lambda line, anchor: True,
    reference: Sequence[Source] = (),
    words: Collection[str] = (),
) -> list[SmallEdit]:
    """Always in the same order, the likeliest first. Some may not compile.

    `wanted` chooses places by their line and anchor. `reference` lends statements, and `words` are the
    names of the input's fields, and numbers that the brief states.
    """
    if not (can_edit(source) and source.root):
        return []
    outline = Outline(source, reference, words)
    found: list[SmallEdit] = []
    alike = defaultdict[tuple[str, int, str], list[SmallEdit]](list)
    for node in walk(source.root):
        if not wanted(line := node.raw.start_point.row + 1, anchor := anchor_of(node)):
            continue
        switches = _switches(node, outline)
        for kind, cost, splices, told in (each for family in FAMILIES for each in family(node, outline)):
            start, end, text = splices[0]
            if all(source.text[a:b] == new for a, b, new in splices):
                continue
            told = told or f"{quoted(text)} in place of {quoted(source.text[start:end])}"
            found.append(
                SmallEdit(
                    source.path,
                    line,
                    kind,
                    cost,
                    splices,
                    told,
                    anchor,
                    () if kind in UNDISGUISED else switches,
                )
            )
            if kind in REPEATABLE and len(splices) == 1 and cost <= 2:
                around = node if node.children else node.parent or node
                alike[around.text, start - around.start, text].append(found[-1])
    found += (_everywhere(edits) for edits in alike.values() if len({edit.line for edit in edits}) > 1)
    unique: dict[tuple[Edit, ...], SmallEdit] = {}
    for edit in sorted(found, key=lambda edit: edit.cost):
        unique.setdefault(edit.splices, edit)
    return list(unique.values())


def _switches(node: Node, outline: Outline) -> tuple[Edit, ...]:
    """A constant in place of the condition that holds the node, or else nothing in place of its statement."""
    dialect, around = outline.dialect, [node, *ancestors(node)]
    statement = next(filter(is_statement, around), node)
    condition = condition_of(node) if node.role == "if" else condition_around(node)
    # One that is given a name before it is tested
    named = (each for each in around if is_field(each, "right", "value") and parent_type(each) in ASSIGNMENTS)
    condition = condition or next(
        (each for each in named if operator_of(each) in operators.COMPARISONS), None
    )
    if condition:
        return tuple(Edit(condition.start, condition.end, text) for text in (dialect.true, dialect.false))
    is_plain = statement.type == "expression_statement"
    return (Edit(statement.start, statement.end, dialect.end or "pass"),) if is_plain else ()


def _everywhere(edits: list[SmallEdit]) -> SmallEdit:
    """A slip is often copied along with its line."""
    splices = tuple(dict.fromkeys(edit.splices[0] for edit in edits))
    return edits[0]._replace(cost=edits[0].cost + 1, splices=splices)


def quoted(code: str) -> str:
    plain = " ".join(code.replace("`", "'").split())
    return f"`{shortened(plain, WIDTH)}`" if plain else "nothing"
