"""Edits to operators and conditions."""

import re
from collections.abc import Iterator

from grading.code.source import Node
from grading.repair.edits.outline import (
    ASSIGNMENTS,
    BINARY,
    LOOK_UPS,
    SUBSCRIPTS,
    UPDATES,
    Outline,
    Proposal,
    condition_of,
    filled,
    is_field,
    is_read,
    operator_of,
    parent_type,
    replacing,
    swapping,
    tokens_of,
)

WITH_OPERATORS = BINARY | UPDATES | {"assignment", "assignment_expression", "update_expression"}
COMPARISONS = {"<", "<=", ">", ">=", "==", "!=", "===", "!==", "is", "is not", "in", "not in"}
LOGICAL = {"and", "or", "&&", "||"}
ORDERED = {"in", "not in", "-", "/", "//", "%", "+", "**", "or", "||", "??"}
NOTHING = re.compile(r"""None|null|undefined|\[\]|\(\)|\{\}|""|''|False|false""")


def other_operators(node: Node, outline: Outline) -> Iterator[Proposal]:
    if node.type not in WITH_OPERATORS and node.type not in ("for_in_statement", "variable_declaration"):
        return
    for token in tokens_of(node):
        kind = "comparison" if token.type in COMPARISONS else "operator"
        for other in outline.dialect.near_operators.get(token.type, ()):
            yield replacing(token, other, kind, 1)
        for other in outline.dialect.operators.get(token.type, ()):
            yield replacing(token, other, kind, 2 if kind == "comparison" or token.type == "+=" else 3)
        if token.type == "=" and _is_tested(node):
            yield replacing(token, "===", "comparison", 1)
        elif token.type in ("==", "===") and parent_type(node) == "expression_statement":
            yield replacing(token, "=", "operator", 1)


def operands(node: Node, outline: Outline) -> Iterator[Proposal]:
    if node.type in ("conditional_expression", "ternary_expression"):
        yield swapping(node.children[not outline.is_python], node.children[2], "order", 2)
    if node.type not in BINARY or len(node.children) != 2:
        return
    (left, right), operator = node.children, operator_of(node)
    if operator in ORDERED:
        yield swapping(left, right, "order", 2)
    if operator not in COMPARISONS:
        yield replacing(node, left.text, "operand", 1 if right.text == "1" else 3)
        yield replacing(node, right.text, "operand", 3)
        yield from _regrouped(node, left, right, operator)
    if operator == "in" and not outline.is_python:
        yield replacing(node, f"{filled('@', right)}.includes({left.text})", "comparison", 1)
        yield replacing(node, f"{filled('@', right)}.has({left.text})", "comparison", 1)
    if operator in ("==", "===", "in") and not outline.is_python:
        yield replacing(node, f"{filled('@', left)}.includes({right.text})", "comparison", 3)
    if operator == "or" and left.type in LOOK_UPS and not _is_tested(node):
        if left.name == "get" and len(left.arguments) == 1:
            yield replacing(node, f"{left.text[:-1]}, {right.text})", "condition", 1)
        yield replacing(node, f"({right.text} if {left.text} is None else {left.text})", "condition", 2)


def _regrouped(node: Node, left: Node, right: Node, operator: str) -> Iterator[Proposal]:
    """Brackets that the precedence of the operators made necessary, or that are wrong."""
    for inner in (left, right):
        bare = inner.children[0] if inner.type == "parenthesized_expression" and inner.children else inner
        if bare.type not in BINARY or len(bare.children) != 2 or operator_of(bare) in COMPARISONS:
            continue
        one, other, between = bare.children[0].text, bare.children[1].text, operator_of(bare)
        if inner == left:
            yield replacing(node, f"{one} {between} ({other} {operator} {right.text})", "brackets", 2)
        else:
            yield replacing(node, f"({left.text} {operator} {one}) {between} {other}", "brackets", 2)


def truthiness(node: Node, outline: Outline) -> Iterator[Proposal]:
    """Zero, an empty value and a missing one are taken for each other."""
    dialect = outline.dialect
    if _is_negation(node):
        inner = node.children[0]
        yield replacing(node, inner.text, "condition", 2)
        if inner.type in LOOK_UPS:
            yield replacing(node, filled(dialect.is_null, inner), "condition", 1)
            yield replacing(node, filled(dialect.is_empty, inner), "condition", 2)
    elif node.type in BINARY and len(node.children) == 2 and NOTHING.fullmatch(node.children[1].text):
        left, operator = node.children[0], operator_of(node)
        if operator in ("==", "===", "is"):
            for template in (dialect.is_null, dialect.is_empty, dialect.negation):
                yield replacing(node, filled(template, left), "condition", 2)
        elif operator in ("!=", "!==", "is not"):
            for template in (dialect.is_not_null, "@"):
                yield replacing(node, filled(template, left), "condition", 2)


def bare_tests(node: Node, outline: Outline) -> Iterator[Proposal]:
    """A value whose truth is tested, where more should have been asked of it."""
    dialect = outline.dialect
    if node.type in LOOK_UPS and _is_tested(node):
        yield replacing(node, filled(dialect.is_not_null, node), "condition", 1)
        yield replacing(node, filled(dialect.negation, node), "condition", 3)
        if not outline.is_python:
            for template in ("@.length > 0", "@ >= 0", "@ === 0", "@?.index === 0"):
                yield replacing(node, filled(template, node), "condition", 2)


def further_tests(node: Node, outline: Outline) -> Iterator[Proposal]:
    """A condition that forgot a value might be missing or empty."""
    parent, dialect = node.parent, outline.dialect
    if not parent or condition_of(parent) != node:
        return
    both, either = dialect.conjunction, dialect.disjunction
    rest = f"({node.text})" if operator_of(node) == either else node.text
    for name in dict.fromkeys(each.text for each in node.walk() if each.type == "identifier"):
        if name in outline.variables(node):
            is_empty, is_null, is_there = (
                template.replace("@", name)
                for template in (dialect.is_empty, dialect.is_null, dialect.is_not_null)
            )
            yield replacing(node, f"{is_empty} {either} {node.text}", "guard", 3)
            yield replacing(node, f"{is_null} {either} {node.text}", "guard", 3)
            yield replacing(node, f"{is_there} {both} {rest}", "guard", 3)
            yield replacing(node, f"{name} {both} {rest}", "guard", 3)


def off_by_one(node: Node, outline: Outline) -> Iterator[Proposal]:
    is_sum = node.type in BINARY and operator_of(node) not in COMPARISONS | LOGICAL
    if not ((node.type in LOOK_UPS or is_sum) and is_read(node) and (parent := node.parent)):
        return
    if is_field(node, "object") or (parent.type in SUBSCRIPTS and is_field(node, "value")):
        return
    is_inner = parent.type in BINARY and operator_of(parent) not in COMPARISONS
    is_counted = parent.type in (*SUBSCRIPTS, "slice", "return_statement") or node.name in ("len", "length")
    for sign in "+-":
        text = f"{node.text} {sign} 1"
        yield replacing(node, f"({text})" if is_inner else text, "off-by-one", 2 if is_counted else 3)


def accumulating(node: Node, outline: Outline) -> Iterator[Proposal]:
    """An assignment in a loop that overwrites what it should have added to."""
    target, value = node.field("left"), node.field("right")
    if node.type in ASSIGNMENTS and target and value and target.type == "identifier":
        for operator in (outline.dialect.disjunction, outline.dialect.conjunction):
            yield replacing(value, f"{target.text} {operator} {filled('@', value)}", "operator", 2)


def empty_collections(node: Node, outline: Outline) -> Iterator[Proposal]:
    """What is worked out from a collection, where an empty one needs another answer."""
    dialect = outline.dialect
    is_fallback = node.type in BINARY and operator_of(node) == dialect.disjunction
    whole = node.children[0] if is_fallback else node
    if whole.role != "call" or not (
        is_fallback or parent_type(node) == "return_statement" or is_field(node, "right")
    ):
        return
    receiver = whole.target.field("object") if whole.target else None
    others = [node.children[-1].text] if is_fallback else outline.paths(node)
    for items in (each for each in (receiver, *whole.arguments[:1]) if each and each.type == "identifier"):
        for other in others:
            text = dialect.choice.format(items.text, whole.text, other)
            yield replacing(node, text, "guard", 2 if is_fallback else 4)


def _is_negation(node: Node) -> bool:
    return node.type == "not_operator" or (node.type == "unary_expression" and operator_of(node) == "!")


def _is_tested(node: Node) -> bool:
    """Whether only its truth is used."""
    if not (parent := node.parent):
        return False
    if parent.type == "parenthesized_expression":
        is_condition = parent.parent and condition_of(parent.parent) == node
        return bool(is_condition) or _is_tested(parent)
    if parent.type in BINARY and operator_of(parent) in LOGICAL:
        return is_field(node, "left") or _is_tested(parent)
    return condition_of(parent) == node


FAMILIES = (
    other_operators,
    operands,
    truthiness,
    bare_tests,
    further_tests,
    off_by_one,
    accumulating,
    empty_collections,
)
