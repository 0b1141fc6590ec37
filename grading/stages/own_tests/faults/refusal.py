"""A refusal that still counts: the branch that refuses first does what the branch that grants does."""

import re
from collections.abc import Iterator

from grading.code.source import Edit, Node, Source
from grading.stages.own_tests.faults import Mutation, from_edits
from grading.stages.own_tests.faults.limit import LIMIT_WORD

# A statement that answers the caller, and so must not be copied.
ANSWERS = re.compile(
    r"(?i)^(?:return|raise|throw|break|continue)\b|\b20\d\b|^(?:res|response|reply|ctx)\.(?!locals)|wfile"
    r"|(?:send|respond|reply|answer)\w*\(|end_headers|\b(?:status|ok|allowed|granted) *="
    r"|^w\.|^write\w*\(w\b|^c\.(?:JSON|Status)|NewEncoder\(w\)|^defer\b"
)
AT_THE_LIMIT = re.compile(r"(?<![=-])>|==|<= *0|< *1\b|^\(?(?:not |!)")
SQL_GUARD = re.compile(r"(?is)\bupdate\b[^;]{0,200}?\+ *1\b[^;]{0,200}?\b([\w.]+ *<)")
LIKELY_RANK = 4


def mutations(sources: list[Source], limit: int) -> Iterator[Mutation]:
    for source in sources:
        yield from (from_edits({source: [edit]}, likely=False) for edit in _guarded_in_sql(source))
        yield from (from_edits({source: [edit]}, likely=False) for edit in _in_a_switch(source))
    guards = [guard for source in sources for guard in source.find("if") if _rank(guard, limit)]
    for guard in sorted(guards, key=lambda guard: -_rank(guard, limit)):
        rank, branches = _rank(guard, limit), (_then(guard), _otherwise(guard))
        refuses = _says_429(guard) or AT_THE_LIMIT.search(_condition(guard))
        refusing, granting = branches if refuses else branches[::-1]
        counting = [text for text in map(_copied, granting) if text and not ANSWERS.search(text)]
        if refusing and counting:
            yield from_edits({guard.source: [refusing[0].preceded_by(counting)]}, likely=rank >= LIKELY_RANK)


def _guarded_in_sql(source: Source) -> Iterator[Edit]:
    """Where the database refuses by changing no row, the statement runs again without its guard."""
    if source.language != "python" or not (guard := SQL_GUARD.search(source.uncommented)):
        return
    for call in (call for call in source.find("call") if call.name == "execute" and call.arguments):
        statement, *values = (argument.uncommented for argument in call.arguments)
        if statement.isidentifier() or guard[1] in statement:
            again = ", ".join([f"({statement}).replace({guard[1]!r}, '0 <')", *values])
            changed = f"(((ran := {call.text}).rowcount or ran.connection.execute({again})) and ran)"
            yield Edit(call.start, call.end, changed)


def _in_a_switch(source: Source) -> Iterator[Edit]:
    """Go may choose by a `switch` of conditions, where the last case grants."""
    nodes = source.root.walk() if source.language == "go" and source.root else ()
    for case in (node for node in nodes if node.type == "expression_case" and node.following):
        condition, refusing, granting = case.children[0], case.children[-1], case.following[-1].children[-1:]
        if (
            AT_THE_LIMIT.search(condition.code)
            and LIMIT_WORD.search(condition.code)
            and refusing.role == "block"
        ):
            texts = (_copied(statement) for block in granting for statement in block.statements)
            if counting := [text for text in texts if not ANSWERS.search(text)]:
                yield refusing.statements[0].preceded_by(counting)


def _rank(guard: Node, limit: int) -> int:
    """How much an `if` looks like the one that enforces the limit."""
    condition = _condition(guard)
    compares = re.search(r"[<>]|==", condition)
    names_limit = LIMIT_WORD.search(condition) or re.search(rf"\b(?:{limit}|[A-Z_]{{3,}})\b", condition)
    return 2 * bool(compares) + 2 * bool(names_limit) + _says_429(guard)


def _says_429(guard: Node) -> bool:
    return any(re.search(r"(?i)429|too_?many_?requests", statement.uncommented) for statement in _then(guard))


def _condition(guard: Node) -> str:
    return condition.uncommented if (condition := guard.field("condition")) else ""


def _then(guard: Node) -> list[Node]:
    branch = guard.field("consequence", "body", "block") or guard.value  # Perl may put the branch first
    return branch.statements if branch else []


def _otherwise(guard: Node) -> list[Node]:
    """What runs when the condition does not hold: its `else`, or failing that the rest of its block."""
    rest = guard.children[2 + bool(guard.field("initializer")) :]  # Go may declare before the condition
    branches = [*rest, *(node for node in guard.following if node.role == "else")]
    if branches:
        branch = branches[0].value if branches[0].role == "else" else branches[0]
        return branch.statements if branch and branch.type not in ("elif_clause", "elsif") else []
    statement = guard
    while statement.parent and statement.parent.role != "block":
        statement = statement.parent
    return statement.following


def _copied(statement: Node) -> str:
    """A statement as `preceded_by` takes it. Of a promise, only the write: what follows is the answer."""
    if statement.source.language == "rust" and not statement.code.endswith((";", "}")):
        return ""  # the block's value
    text = statement.uncommented.strip().rstrip(";").replace(f"\n{statement.margin}", "\n")
    write, then, _ = text.partition(".then(")
    return f"await {write.removeprefix('return ')}" if then else write
