"""Edits that take one statement or condition from the team's reference, in the candidate's own names."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from grading.code.source import Node
from grading.repair.edits.outline import (
    LOOPS,
    Outline,
    Proposal,
    body_of,
    brief,
    condition_of,
    is_field,
    is_statement,
    replacing,
)
from grading.repair.edits.statements import dedented, inserted_after, inserted_before

SIMPLE = ("expression_statement", "return_statement", "lexical_declaration")
TOKEN = re.compile(r"\w+|[^\w\s;]")
# Anything less alike would put the reference's solution in the place of theirs.
ALIKE, NEARLY_THE_SAME = 0.5, 0.75
MOST_TOKENS_ADDED, MOST_TOKENS_RETURNED, MOST_NAMINGS, MOST_LOANS = 16, 6, 12, 200


class Loan(NamedTuple):
    part: str  # "statement", "guard", "condition" or "range"
    code: str
    function: str
    parameters: tuple[str, ...]
    variables: tuple[str, ...]  # those of the reference's function that the code uses


def replacements(node: Node, outline: Outline) -> Iterator[Proposal]:
    part = _part(node) if outline.lenders else None
    for loan in _loans(outline) if part else ():
        for code in _namings(loan, node, outline) if loan.part == part != "guard" else ():
            is_short = len(TOKEN.findall(code)) <= MOST_TOKENS_RETURNED and code.startswith("return")
            if (likeness := _likeness(code, node.text)) >= ALIKE or (is_short and node.role == "return"):
                yield replacing(node, code, "borrowed", 3 if likeness >= NEARLY_THE_SAME else 4)


def additions(node: Node, outline: Outline) -> Iterator[Proposal]:
    owner = node.owner
    if not (outline.lenders and owner and is_statement(node)):
        return
    is_last = not node.following
    for loan in _loans(outline):
        is_short = len(TOKEN.findall(loan.code)) <= MOST_TOKENS_ADDED * (1 + (loan.part == "guard"))
        if loan.part not in ("statement", "guard") or loan.function != owner.name or not is_short:
            continue
        for code in _namings(loan, node, outline):
            is_return = code.startswith("return")  # before other statements, it would switch them off
            before = None if is_return else inserted_before(node, code, outline)
            after = inserted_after(node, code, outline) if is_last and node.role != "return" else None
            for added in filter(None, (before, after)):
                yield Proposal("borrowed", 4, (added,), f"{brief(' '.join(code.split()))} added")


def _part(node: Node) -> str | None:
    if not (parent := node.parent) or not node.owner:
        return None
    if node.type in SIMPLE:
        return "statement"
    if node.type == "if_statement" and not node.field("alternative"):
        return "guard" if [each.type in SIMPLE for each in body_of(node)] == [True] else None
    if parent.type in LOOPS and is_field(node, "right"):
        return "range"
    around = parent.parent if parent.type == "parenthesized_expression" else parent
    return "condition" if around and condition_of(around) == node else None


@lru_cache(maxsize=1)
def _loans(outline: Outline) -> list[Loan]:
    loans = []
    for lender in outline.lenders:
        for node in lender.nodes:
            if (part := _part(node)) and node.owner and node.text.count("\n") <= 2:
                used = tuple(name for name in lender.variables(node) if _named(name).search(node.code))
                parameters = tuple(node.owner.parameters)
                loans.append(Loan(part, dedented([node]), node.owner.name, parameters, used))
    theirs = {function.name for function in outline.functions}
    return sorted(dict.fromkeys(loans), key=lambda loan: loan.function not in theirs)[:MOST_LOANS]


def _namings(loan: Loan, node: Node, outline: Outline) -> Iterator[str]:
    """The loan's code with their variables: the same name, the same parameter, or else each in turn."""
    variables, owner = outline.variables(node), node.owner
    is_counterpart = owner and owner.name == loan.function
    by_place = dict(zip(loan.parameters, owner.parameters, strict=False)) if owner and is_counterpart else {}
    others = [name for name in variables if name not in by_place.values()] if is_counterpart else []
    choices = [
        [by_place[name]] if name in by_place else [name] if name in variables else others or [name]
        for name in loan.variables
    ]
    distinct = (names for names in islice(product(*choices), 1000) if len(set(names)) == len(names))
    for names in islice(distinct, MOST_NAMINGS):
        yield _renamed(loan.code, dict(zip(loan.variables, names, strict=True)))


def _renamed(code: str, names: dict[str, str]) -> str:
    return _named("|".join(names)).sub(lambda found: names[found[0]], code) if names else code


def _named(names: str) -> re.Pattern[str]:
    return re.compile(rf"""(?<![\w."'])(?:{names.replace("$", "[$]")})\b(?!["'])""")


def _likeness(one: str, other: str) -> float:
    ours, theirs = Counter(TOKEN.findall(one)), Counter(TOKEN.findall(other))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


FAMILIES = (replacements, additions)
