"""Edits to numbers, strings, slices and other constants."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import combinations, pairwise

from grading.code.source import Edit, Node
from grading.repair.edits.outline import (
    BINARY,
    CONSTANTS,
    LOOK_UPS,
    MOST_AT_HAND,
    NUMBERS,
    STRINGS,
    SUBSCRIPTS,
    Outline,
    Proposal,
    brief,
    operator_of,
    parent_type,
    replacing,
    swapping,
)

ROUND_NUMBERS = ("0", "1", "-1", "2", "8", "10", "16", "100")
SEPARATORS = (":", "", " ", ",", "-", "_", ".", "/", "|", "\\n")
CHOICES = (("md5", "sha1", "sha256", "sha512"), ("big", "little"), ("hex", "base64"))
TEXT = ("string_content", "string_fragment")
HOLES = ("interpolation", "template_substitution")


def numbers(node: Node, outline: Outline) -> Iterator[Proposal]:
    if node.type not in NUMBERS:
        return
    if re.fullmatch(r"0|[1-9]\d{0,15}", node.text):
        value = int(node.text)
        for other in (value + 1, value - 1):
            yield replacing(node, str(other), "constant", 1)
        for other in (value * 2, value // 2, value * 10, value // 10, -value):
            yield replacing(node, str(other), "constant", 3)
    for text in (*ROUND_NUMBERS, *outline.numbers):
        yield replacing(node, text, "constant", 2 if text in ROUND_NUMBERS else 3)


def constants(node: Node, outline: Outline) -> Iterator[Proposal]:
    """Another constant, or what the constant should have been worked out from."""
    dialect = outline.dialect
    if node.type not in CONSTANTS and node.text not in ('""', "''", "[]", "()", "{}"):
        return
    if parent_type(node) in ("function_definition", "call", "call_expression") or node.role == "block":
        return
    if node.type in ("true", "false"):
        yield replacing(node, dialect.false if node.type == "true" else dialect.true, "constant", 1)
    if node.type not in NUMBERS:
        for text in (dialect.false, dialect.true, dialect.null, "0", "[]", "100", '""'):
            yield replacing(node, text, "constant", 2 if text != "100" else 3)
    cost = 2 if parent_type(node) == "return_statement" else 3
    for text in outline.results(node):
        yield replacing(node, text, "value", cost)


def strings(node: Node, outline: Outline) -> Iterator[Proposal]:
    if node.type not in TEXT or not (whole := node.parent) or len(text := node.text) > 40:
        return
    before, after = whole.text[: node.start - whole.start], whole.text[node.end - whole.start :]

    def as_(other: str, cost: int) -> Proposal:
        return replacing(whole, f"{before}{other}{after}", "constant", cost)

    if len(text) <= 3 and not re.search(r"\w", text):
        yield from (as_(other, 2) for other in SEPARATORS)
    for other in get_close_matches(text, outline.words, n=4):
        yield as_(other, 1 if other in outline.fields and text not in outline.fields else 2)
    for other in (text.strip(), text.lower(), text.upper(), text.removeprefix("^"), text.removesuffix("$")):
        yield as_(other, 2)
    yield from (as_(other, 1) for choices in CHOICES if text in choices for other in choices)
    if parent_type(whole) in (*SUBSCRIPTS, "argument_list", "arguments") and text.isidentifier():
        yield from (as_(other, 3) for other in outline.fields)


def templates(node: Node, outline: Outline) -> Iterator[Proposal]:
    """Strings with expressions in them."""
    holes = [each for each in node.children if each.type in HOLES] if node.type in STRINGS else []
    for one, other in combinations(holes[:4], 2):
        yield swapping(one, other, "order", 1)
    for one, other in pairwise(holes):
        if one.end == other.start:
            yield from (replacing(other, mark + other.text, "constant", 3) for mark in SEPARATORS)
    if holes and node.text.startswith("`^"):
        yield replacing(node, f"`^(?:{node.text[2:-1]})`", "constant", 2)
    if len(holes) == 1:
        hole, mark = holes[0], "" if outline.is_python else "$"
        for value in (*outline.variables(node)[:MOST_AT_HAND], *outline.paths(node)):
            inner = value.replace('"', "'") if node.text.endswith('"') else value
            yield replacing(hole, f"{mark}{{{inner}}}:{hole.text}", "value", 3)


def joining(node: Node, outline: Outline) -> Iterator[Proposal]:
    """Text that is put together with `+`, or that was meant to be a template."""
    if node.type == "string" and re.search(r"\{\w", node.text) and node.text[0] in "'\"":
        text = f"f{node.text}" if outline.is_python else f"`{node.text[1:-1]}`"
        yield replacing(node, text, "constant", 1)
    if node.type in BINARY and operator_of(node) == "+" and len(node.children) == 2:
        left, right = node.children
        if left.type in BINARY and operator_of(left) == "+":
            yield swapping(left.children[0], right, "order", 2)
        elif left.type in LOOK_UPS and right.type in LOOK_UPS:
            yield from (replacing(right, f'"{mark}" + {right.text}', "constant", 3) for mark in ": ,")


def pattern_flags(node: Node, outline: Outline) -> Iterator[Proposal]:
    if node.type == "regex":
        pattern, _, flags = node.text.rpartition("/")
        for flag in "gi":
            others = flags.replace(flag, "") if flag in flags else flags + flag
            yield replacing(node, f"{pattern}/{others}", "constant", 2)


def slices(node: Node, outline: Outline) -> Iterator[Proposal]:
    if node.type == "slice" and len(node.children) in (1, 2):
        for bound in (each.text.removeprefix("-") for each in node.children):
            for text in (f":{bound}", f"{bound}:", f"-{bound}:", f":-{bound}"):
                yield replacing(node, text, "slice", 2)
        if len(node.children) == 2 and all(each.text.isdecimal() for each in node.children):
            start, end = (int(each.text) for each in node.children)
            yield replacing(node, f"{max(start - 1, 0)}:{end - 1}", "slice", 2)
    elif node.role == "call" and node.name in ("slice", "substring", "substr") and node.arguments:
        first, last = node.arguments[0], node.arguments[-1]
        bound = last.text.removeprefix("-")
        for text in (f"0, {bound}", bound, f"-{bound}"):
            yield Proposal("slice", 2, (Edit(first.start, last.end, text),))
    elif node.type in SUBSCRIPTS and len(node.children) == 2:
        whole, index = node.children
        told = f"{brief(whole)} in place of {brief(node)}"
        yield Proposal("slice", 2, (Edit(whole.end, node.end, ""),), told)
        if outline.is_python and index.type != "slice":
            yield replacing(node, f"{whole.text}.get({index.text})", "call", 2)
            yield replacing(node, f"{whole.text}[:{index.text}]", "slice", 3)
            yield replacing(node, index.text, "slice", 3)


FAMILIES = (numbers, constants, strings, templates, joining, pattern_flags, slices)
