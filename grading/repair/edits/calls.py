"""Edits to calls: which function, with which arguments, and whether there is one at all."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import combinations

from grading.code.source import Edit, Node
from grading.repair.edits.outline import (
    ASSIGNMENTS,
    BINARY,
    COMPREHENSIONS,
    LOOK_UPS,
    MOST_AT_HAND,
    Outline,
    Proposal,
    brief,
    filled,
    is_field,
    is_read,
    parent_type,
    replacing,
    swapping,
)

USED_UP = ("map", "filter", "zip", "reversed", "enumerate")  # what these give can be read only once
SEQUENCES = ("pattern_list", "tuple_pattern", "array_pattern", "expression_list", "tuple", "list", "array")
UNWRAPPED_OPERANDS = (*BINARY, "attribute", "member_expression")


def siblings(node: Node, outline: Outline) -> Iterator[Proposal]:
    if node.role != "call" or not (callee := node.target):
        return
    name = callee.target if callee.role == "member" and callee.target else callee
    for other in outline.dialect.siblings.get(name.text, ()):
        yield replacing(name, other, "call", 1)
    theirs = [each.name for each in outline.functions]
    if name.text in theirs or (callee == name and name.type == "identifier" and outline.is_undefined(name)):
        alike = (each.name for each in outline.functions if len(each.parameters) >= len(node.arguments))
        for other in get_close_matches(name.text, list(alike), n=6, cutoff=0):
            yield replacing(name, other, "name", 2)
    if len(node.arguments) == 1:
        for template in outline.dialect.rewrites.get(name.text, ()):
            yield replacing(node, template.replace("@", node.arguments[0].text), "call", 2)


def arguments(node: Node, outline: Outline) -> Iterator[Proposal]:
    listed = node.field("arguments") if node.role == "call" else None
    if not listed or listed.type not in ("argument_list", "arguments"):
        return
    given = listed.children
    for one, other in combinations([each for each in given if each.type != "keyword_argument"][:4], 2):
        yield swapping(one, other, "order", 1)
    for dropped in given:
        rest = ", ".join(each.text for each in given if each != dropped)
        told = f"{brief(dropped)} left out"
        yield Proposal("argument", 2, (Edit(listed.start, listed.end, f"({rest})"),), told)
    is_theirs = any(
        each.name == node.name and len(each.parameters) > len(given) for each in outline.functions
    )
    at_hand = outline.variables(node)[:MOST_AT_HAND] if is_theirs else []
    for added in (*outline.dialect.arguments.get(node.name, ()), *at_hand):
        at, text = (given[-1].end, f", {added}") if given else (listed.end - 1, added)
        yield Proposal("argument", 2, (Edit(at, at, text),), f"{brief(added)} passed to `{node.name}`")


def orders(node: Node, outline: Outline) -> Iterator[Proposal]:
    """Of a function's parameters, or of a short sequence."""
    listed = node.field("parameters") if node.role == "function" else None
    given = [each for each in listed.children if each.text not in ("self", "cls")] if listed else []
    unpacked = node.children if node.type in SEQUENCES and len(node.children) <= 3 else []
    for one, other in combinations((given or unpacked)[:4], 2):
        yield swapping(one, other, "order", 2)


def unwrapping(node: Node, outline: Outline) -> Iterator[Proposal]:
    if node.role != "call" or not (callee := node.target) or not is_read(node):
        return
    if receiver := callee.field("object"):
        told = f"{brief(node.text[receiver.end - node.start :])} left out"
        yield Proposal("call", 2, (Edit(receiver.end, node.end, ""),), told)
    if node.arguments and (listed := node.field("arguments")) and listed.type not in COMPREHENSIONS:
        first = node.arguments[0]
        text = filled("@", first) if parent_type(node) in UNWRAPPED_OPERANDS else first.text
        yield replacing(node, text, "call", 2)


def wrapping(node: Node, outline: Outline) -> Iterator[Proposal]:
    dialect, parent = outline.dialect, node.parent
    if node.type == "generator_expression" and not is_field(node, "arguments"):
        yield replacing(node, f"[{node.text[1:-1]}]", "wrap", 1)
    if not (parent and (node.type in LOOK_UPS or node.type in BINARY) and is_read(node)):
        return
    if node.text in outline.top_names and is_field(node, "object"):  # a module
        return
    is_kept = parent.type in ASSIGNMENTS or is_field(node, "right")  # or looped over
    for template in dialect.copies:
        cost = 1 if node.name in USED_UP and is_kept else 2 if is_kept and parent.type not in BINARY else 3
        yield replacing(node, filled(template, node), "wrap", cost)
    line = outline.source.text[node.start - len(node.margin) :].partition("\n")[0]
    ends = (end.format(number) for number in outline.stated_numbers for end in dialect.ends)
    for template in (*dialect.wrappers, *ends):
        # What is done to one side of a comparison is easily forgotten on the other.
        is_on_line = template.endswith("()") and template[1:] in line and template[1:] not in node.text
        yield replacing(node, filled(template, node), "wrap", 1 if is_on_line else 3)


def both_sides(node: Node, outline: Outline) -> Iterator[Proposal]:
    """A comparison that should ignore letter case, or should not."""
    receiver = node.target.field("object") if node.role == "call" and node.target else None
    sides = [receiver, *node.arguments] if receiver else node.children if node.type in BINARY else []
    if len(sides) != 2 or not all(side.type in LOOK_UPS for side in sides):
        return
    lowered = outline.dialect.wrappers[0]
    method = lowered.removeprefix("@")
    if all(side.text.endswith(method) for side in sides):
        splices = tuple(Edit(side.end - len(method), side.end, "") for side in sides)
        yield Proposal("wrap", 2, splices, f"`{method}` on neither side")
    else:
        splices = tuple(Edit(side.start, side.end, filled(lowered, side)) for side in sides)
        yield Proposal("wrap", 2, splices, f"`{method}` on both sides")


def members(node: Node, outline: Outline) -> Iterator[Proposal]:
    name, owner = node.target, node.field("object")
    if node.role != "member" or not name or not owner:
        return
    if not outline.is_python and not node.field("optional_chain"):
        yield replacing(node, f"{owner.text}?.{name.text}", "guard", 2)
    if is_field(node, "function"):
        return
    if not is_field(node, "left"):
        is_method = name.text in outline.dialect.siblings
        yield replacing(node, f"{node.text}()", "call", 1 if is_method else 3)
    used = re.findall(rf"\b{re.escape(owner.text)}\??\.(\w+)\b(?!\()", outline.source.code)
    known = list(dict.fromkeys([*used, *(word for word in outline.fields if word.isidentifier())]))
    for other in get_close_matches(name.text, [*known, "length", "size"], n=3):
        yield replacing(name, other, "name", 2 if name.text in outline.fields else 1)
    for other in (*known[: 2 * MOST_AT_HAND], *(["size"] if name.text == "length" else [])):
        yield replacing(name, other, "name", 3)


FAMILIES = (siblings, arguments, orders, unwrapping, wrapping, both_sides, members)
