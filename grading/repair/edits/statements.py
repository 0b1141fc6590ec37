"""Edits to whole statements: where they stand, how they leave a loop, and those that are missing."""

import re
from collections.abc import Iterator, Sequence

from grading.code.source import Edit, Node
from grading.repair.edits.outline import (
    ASSIGNMENTS,
    BINARY,
    LOOPS,
    MOST_AT_HAND,
    SUBSCRIPTS,
    Outline,
    Proposal,
    ancestors,
    body_of,
    brief,
    holds,
    is_statement,
    parent_type,
    replacing,
    tokens_of,
)

JUMPS = ("break_statement", "continue_statement", "return_statement")
COMPOUND = (*LOOPS, "if_statement", "try_statement", "with_statement")
BLANK = re.compile(
    r"\[\]|(?:new )?[Ss]et\(\)|\(\)|\{\}|0|[Ff]alse|[Tt]rue|None|null|\"\"|''|(?:list|dict)\(\)"
)
TO_LINE_END = re.compile(r"[ \t]*(?:(?:#|//).*)?(?=\n|\Z)")


def inserted_before(statement: Node, code: str, outline: Outline) -> Edit | None:
    """`code` is written from the left margin, with a tab for each level. None where it has no room."""
    if not _starts_its_line(statement):
        return None
    at = statement.start - len(statement.margin)
    return Edit(at, at, f"{_indented(code, statement.margin, outline)}\n")


def inserted_after(statement: Node, code: str, outline: Outline) -> Edit | None:
    rest = TO_LINE_END.match(statement.source.text, statement.end)
    if not (rest and _starts_its_line(statement)):
        return None
    return Edit(rest.end(), rest.end(), f"\n{_indented(code, statement.margin, outline)}")


def dedented(statements: Sequence[Node]) -> str:
    first = statements[0]
    return first.source.text[first.start : statements[-1].end].replace(f"\n{first.margin}", "\n")


def _indented(code: str, margin: str, outline: Outline) -> str:
    lines = (re.sub(r"^\t", outline.indent, line) for line in code.split("\n"))
    return "\n".join(f"{margin}{line}" if line else "" for line in lines)


def _starts_its_line(statement: Node) -> bool:
    parent = statement.parent
    is_listed = parent and (parent.role == "block" or statement.type == "else_clause")
    return bool(is_listed) and not statement.margin.strip()


def _removed(statements: Sequence[Node]) -> Edit | None:
    first, last = statements[0], statements[-1]
    if first.type == "else_clause" and first.source.language != "python" and first.raw.prev_sibling:
        return Edit(first.raw.prev_sibling.end_byte, first.end, "")
    rest = TO_LINE_END.match(first.source.text, last.end)
    start = first.start - len(first.margin) - 1
    return Edit(start, rest.end(), "") if rest and start >= 0 and _starts_its_line(first) else None


def _proposed(kind: str, cost: int, told: str, *splices: Edit | None) -> Iterator[Proposal]:
    if all(splices):
        yield Proposal(kind, cost, tuple(filter(None, splices)), told)


def _enclosing(node: Node) -> list[Node]:
    """The loops and branches around it within its function, the innermost first."""
    owner = node.owner
    return [each for each in ancestors(node) if each.type in COMPOUND and (not owner or holds(owner, each))]


def _siblings(node: Node) -> list[Node]:
    parent = node.parent
    is_listed = parent and parent.role == "block" and is_statement(node)
    return list(filter(is_statement, parent.children)) if parent and is_listed else []


def _assigned(node: Node) -> tuple[Node, Node] | None:
    """The target and the value, if the statement is a plain assignment."""
    inner = node.children[0] if is_statement(node) and len(node.children) == 1 else None
    target, value = (inner.target, inner.value) if inner and inner.type in ASSIGNMENTS else (None, None)
    return (target, value) if target and value else None


def moving_out(node: Node, outline: Outline) -> Iterator[Proposal]:
    """A statement that is indented too far."""
    if not (siblings := _siblings(node)) or not node.parent:
        return
    tail, around = siblings[siblings.index(node) :], _enclosing(node)
    is_lone_else = siblings == [node] and parent_type(node.parent) == "else_clause"
    gone = _removed([node.parent.parent] if is_lone_else and node.parent.parent else tail)
    if len(tail) <= 3 and (is_lone_else or tail != siblings):
        for depth, outer in enumerate(around[:3]):
            told = f"{brief(node)} moved out of {brief(outer)}"
            cost = 1 if len(tail) == 1 and depth <= is_lone_else else 2
            yield from _proposed(
                "indentation", cost, told, gone, inserted_after(outer, dedented(tail), outline)
            )
    if _assigned(node) and len(siblings) > 1:
        for outer in around[:2]:
            added = inserted_before(outer, dedented([node]), outline)
            yield from _proposed(
                "indentation", 2, f"{brief(node)} moved above {brief(outer)}", _removed([node]), added
            )


def moving_in(node: Node, outline: Outline) -> Iterator[Proposal]:
    """A statement that is not indented far enough, or comes one step too soon or too late."""
    siblings = _siblings(node)
    if node not in siblings[1:] or node.role in ("function", "class"):
        return
    before, gone = siblings[siblings.index(node) - 1], _removed([node])
    for block in before.find("block")[:6] if before.type in COMPOUND else ():
        if statements := block.statements:
            added = inserted_after(statements[-1], dedented([node]), outline)
            yield from _proposed("indentation", 2, f"{brief(node)} moved into {brief(before)}", added, gone)
    if node.owner and node.type not in JUMPS:
        added = inserted_before(before, dedented([node]), outline)
        yield from _proposed("order", 2, f"{brief(node)} moved above {brief(before)}", added, gone)


def starting_afresh(node: Node, outline: Outline) -> Iterator[Proposal]:
    """A value that is set up once, and should be for each turn of a loop or each call."""
    if not (assigned := _assigned(node)):
        return
    (target, value), owner = assigned, node.owner
    uses = re.compile(rf"(?<![\w.]){re.escape(target.text)}\b")
    is_shared = not owner or owner.role == "class" or target.role == "member"
    if is_shared and BLANK.fullmatch(value.text) and value.text not in ("{}", "dict()"):  # a cache stays on
        for function in outline.functions:
            if function != owner and uses.search(function.code) and (body := body_of(function)):
                added = inserted_before(body[0], node.text, outline)
                yield from _proposed("state", 2, f"{brief(node)} at the start of `{function.name}`", added)
    for loop in (each for later in node.following for each in later.walk() if each.type in LOOPS):
        if uses.search(loop.code) and (body := body_of(loop)):
            told, added = f"{brief(node)} inside {brief(loop)}", inserted_before(body[0], node.text, outline)
            yield from _proposed("state", 1, told, _removed([node]), added)
            yield from _proposed("state", 2, told, added)


def jumps(node: Node, outline: Outline) -> Iterator[Proposal]:
    end = outline.dialect.end
    is_in_loop = is_statement(node) and any(each.type in LOOPS for each in _enclosing(node))
    if is_in_loop and node.type in (*JUMPS, "pass_statement"):
        for jump in ("continue", "break"):
            yield replacing(node, f"{jump}{end}", "jump", 2 if node.role == "return" else 1)
    if node.type in ("break_statement", "continue_statement", "pass_statement"):
        yield from (replacing(node, f"return {each}{end}", "jump", 3) for each in outline.results(node))
    elif node.type == "return_statement" and not node.children:
        yield from (replacing(node, f"return {each}{end}", "value", 2) for each in outline.results(node))
    elif _siblings(node)[-1:] == [node] and node.type not in JUMPS:
        for jump in ("break", "continue") if is_in_loop or parent_type(node) == "switch_case" else ():
            added = inserted_after(node, f"{jump}{end}", outline)
            yield from _proposed("jump", 2, f"`{jump}` after {brief(node)}", added)


def branches(node: Node, outline: Outline) -> Iterator[Proposal]:
    if node.type == "elif_clause":
        yield replacing(tokens_of(node)[0], "if", "branch", 2)
    elif node.type == "if_statement":
        keyword, before = tokens_of(node)[0], node.raw.prev_named_sibling
        if before and before.type == "if_statement":
            yield replacing(keyword, "elif" if outline.is_python else "else if", "branch", 2)
        if not node.field("alternative"):
            yield replacing(keyword, "while", "branch", 3)
    elif node.type == "else_clause" and outline.is_python and parent_type(node) == "if_statement":
        for loop in (each for each in _enclosing(node)[1:2] if each.type in LOOPS and each.end == node.end):
            added = inserted_after(loop, dedented([node]), outline)
            yield from _proposed("indentation", 2, f"the `else` under {brief(loop)}", _removed([node]), added)
    elif node.type == "except_clause" and len(node.children) == 2 and " as " not in node.children[0].text:
        yield replacing(node.children[0], "Exception", "guard", 2)


def lost_results(node: Node, outline: Outline) -> Iterator[Proposal]:
    """A value that is worked out and dropped, or kept from a method that changes its object in place."""
    if node.type not in ("expression_statement", "return_statement") or len(node.children) != 1:
        return
    assigned = _assigned(node)
    value = assigned[1] if assigned else node.children[0]
    receiver = value.target.field("object") if value.role == "call" and value.target else None
    if assigned or node.role == "return":
        if receiver and receiver.type == "identifier":
            added = inserted_before(node, value.text + outline.dialect.end, outline)
            told = f"{brief(value)} as a statement of its own"
            if assigned and assigned[0].text == receiver.text:
                yield Proposal("result", 1, (Edit(node.start, value.start, ""),), told)
            else:
                yield from _proposed("result", 2, told, added, Edit(value.start, value.end, receiver.text))
    elif value.role == "call" or value.type in BINARY or value.type == "identifier":
        if value.target and value.target.text in outline.dialect.printers and len(value.arguments) == 1:
            yield replacing(value, f"return {value.arguments[0].text}", "result", 2)
        yield replacing(value, f"return {value.text}", "result", 2)
        variables = outline.variables(node)
        for name in dict.fromkeys(each.text for each in value.walk() if each.text in variables):
            yield replacing(value, f"{name} = {value.text}", "result", 2)


def missing_returns(node: Node, outline: Outline) -> Iterator[Proposal]:
    owner = node.owner if is_statement(node) else None
    body = body_of(owner) if owner and owner.role == "function" else []
    if body[-1:] == [node] and node.type != "return_statement":
        for result in outline.results(node):
            added = inserted_after(node, f"return {result}{outline.dialect.end}", outline)
            yield from _proposed("result", 2, f"{brief(f'return {result}')} at the end", added)


def guards(node: Node, outline: Outline) -> Iterator[Proposal]:
    """For an argument that is empty, a value that is missing, or a call that raises."""
    dialect, end = outline.dialect, outline.dialect.end
    plain = [f"return {each}{end}" for each in (dialect.false, dialect.true, "0", dialect.null, "[]", '""')]
    if node.role == "function" and (body := body_of(node)):
        for name in [each for each in node.parameters if each in outline.variables(node)][:MOST_AT_HAND]:
            tests = [template.replace("@", name) for template in (dialect.is_empty, dialect.is_null)]
            for code in (dialect.guard.format(test, jump) for test in tests for jump in plain):
                yield from _proposed("guard", 3, _added(code), inserted_before(body[0], code, outline))
    elif (assigned := _assigned(node)) and assigned[1].type in (*SUBSCRIPTS, "call", "call_expression"):
        for jump in (*plain[:4], f"continue{end}") if node.owner else ():
            code = dialect.guard.format(dialect.is_null.replace("@", assigned[0].text), jump)
            yield from _proposed("guard", 3, _added(code), inserted_after(node, code, outline))
    elif node.type == "return_statement" and node.find("call") and "\n" not in node.text:
        added = inserted_after(node, dialect.attempt.format(node.text, plain[0]), outline)
        yield from _proposed("guard", 4, f"an error taken as `{dialect.false}`", _removed([node]), added)


def _added(code: str) -> str:
    return f"{brief(' '.join(code.split()))} added"


def strays(node: Node, outline: Outline) -> Iterator[Proposal]:
    """One simple statement too many. Emptying a branch, or not filling a cache, would switch code off."""
    is_simple = node.type in (*JUMPS, "expression_statement") and len(_siblings(node)) > 1
    is_stored = re.match(r"[\w.]+(?:\[.*\] *=|\.set\()", node.code) if is_simple else None
    if is_simple and not is_stored:
        cost = 2 if node.type in JUMPS else 3
        yield from _proposed("stray", cost, f"{brief(node)} taken out", _removed([node]))


FAMILIES = (
    *(moving_out, moving_in, starting_afresh, jumps, branches),
    *(lost_results, missing_returns, guards, strays),
)
