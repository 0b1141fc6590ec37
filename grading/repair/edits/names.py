"""Edits to names: the wrong variable, one that hides another, a cache keyed on too little, shared state."""

import re
from collections.abc import Iterator

from grading.code.source import Edit, Node
from grading.repair.edits.outline import (
    ASSIGNMENTS,
    BINARY,
    COMPREHENSIONS,
    GLOBALS,
    LOOK_UPS,
    LOOPS,
    MOST_AT_HAND,
    PARAMETERS,
    PATH,
    SUBSCRIPTS,
    UPDATES,
    Outline,
    Proposal,
    ancestors,
    body_of,
    brief,
    holds,
    is_bound,
    is_field,
    is_read,
    operator_of,
    parent_type,
    replacing,
)
from grading.repair.edits.statements import inserted_before

KEYED = ("get", "has", "set", "setdefault", "add")


def other_variables(node: Node, outline: Outline) -> Iterator[Proposal]:
    is_target = is_field(node, "left") and parent_type(node) in ASSIGNMENTS | UPDATES
    if node.type == "identifier" and (is_read(node) or is_target):
        variables = outline.variables(node)
        if outline.is_undefined(node):
            yield from _defined(node, variables, outline)
        elif node.text in variables or (node.text in GLOBALS and not is_field(node, "object")):
            yield from (replacing(node, other, "name", 2) for other in variables[:MOST_AT_HAND])
            yield from (replacing(node, other, "value", 3) for other in outline.paths(node))
        elif node.text.isupper():
            others = sorted(name for name in outline.top_names if name.isupper())
            yield from (replacing(node, other, "name", 2) for other in others[:MOST_AT_HAND])
    elif node.type in LOOK_UPS and node.children and is_read(node):
        others = outline.variables(node)[:MOST_AT_HAND]
        if PATH.fullmatch(node.text):
            others += outline.paths(node)
        yield from (replacing(node, other, "value", 3) for other in others)


def _defined(node: Node, variables: list[str], outline: Outline) -> Iterator[Proposal]:
    """Each use of a name that nothing defines, at once."""
    uses = _uses(node.text, node.owner or outline.root)
    if node == uses[0]:
        constants = [
            word for word in (outline.dialect.true, outline.dialect.false) if word.lower() == node.text
        ]
        for other in (*variables[:MOST_AT_HAND], *constants):
            yield Proposal("name", 1, tuple(Edit(use.start, use.end, other) for use in uses))


def merging(node: Node, outline: Outline) -> Iterator[Proposal]:
    """Two names for what was meant to be one variable."""
    uses = _uses(node.text, node.owner) if is_bound(node) and node.owner else []
    if uses[:1] == [node] and node.owner and node.text not in node.owner.parameters:
        for other in outline.variables(node)[:MOST_AT_HAND]:
            yield Proposal("name", 3, tuple(Edit(use.start, use.end, other) for use in uses))


def unshadowing(node: Node, outline: Outline) -> Iterator[Proposal]:
    """A new name for a variable that takes the place of one that is still needed."""
    if not is_bound(node) or node.type != "identifier" or not (binder := node.parent):
        return
    name = node.text
    earlier = (each for each, scope in outline.bindings if each.start < node.start and holds(scope, node))
    if not any(each.text == name for each in earlier) and name not in outline.top_names:
        return
    while binder.type in ("pattern_list", "tuple_pattern", "array_pattern") and binder.parent:
        binder = binder.parent
    given = binder.field("right", "value")  # worked out while the name still means the other
    other = f"inner_{name}" if outline.is_python else f"inner{name[0].upper()}{name[1:]}"
    for region in _regions(binder):
        uses = [
            use
            for use in _uses(name, region)
            if (use.start >= node.start or region.type in COMPREHENSIONS)
            and not (given and holds(given, use))
        ]
        # Later lines may mean either, so each run of uses from the first is tried.
        for count in range(min(len(uses), 6), 1, -1):
            splices = tuple(Edit(use.start, use.end, other) for use in uses[:count])
            yield Proposal("shadow", 1 if count == len(uses) else 2, splices, f"this `{name}` renamed")


def _regions(binder: Node) -> list[Node]:
    around = [binder, *ancestors(binder)]
    if binder.type in PARAMETERS or binder.type == "for_in_clause":
        return around[1:2]
    return [each for each in around if each.type in (*LOOPS, "arrow_function") or each.role == "block"][:3]


def _uses(name: str, region: Node) -> list[Node]:
    return [
        each
        for each in region.walk()
        if each.type == "identifier"
        and each.text == name
        and not is_field(each, "attribute")
        and not (parent_type(each) == "keyword_argument" and is_field(each, "name"))
    ]


def cache_keys(node: Node, outline: Outline) -> Iterator[Proposal]:
    """Another key, wherever one function uses the same key on the same container."""
    if not (found := _keyed(node)) or not node.owner:
        return
    container, key = found
    alike = filter(None, map(_keyed, node.owner.walk()))
    keys = [each for owner, each in alike if (owner.text, each.text) == (container.text, key.text)]
    if len(keys) < 2 or keys[0] != key:
        return
    for value in (*outline.variables(node)[:MOST_AT_HAND], *outline.paths(node)):
        if value not in (key.text, container.text):
            for text, cost in ((outline.dialect.pair.format(value, key.text), 1), (value, 2)):
                splices = tuple(Edit(each.start, each.end, text) for each in keys)
                yield Proposal("key", cost, splices, f"{brief(container)} keyed on {brief(text)}")


def _keyed(node: Node) -> tuple[Node, Node] | None:
    """The container and the key, if the node looks one up in the other."""
    if node.type in SUBSCRIPTS and len(node.children) == 2:
        return node.children[0], node.children[1]
    if node.type in BINARY and operator_of(node) in ("in", "not in"):
        return node.children[1], node.children[0]
    owner = node.target.field("object") if node.role == "call" and node.target else None
    return (owner, node.arguments[0]) if owner and node.name in KEYED and node.arguments else None


def shared_defaults(node: Node, outline: Outline) -> Iterator[Proposal]:
    """Python makes a default once, so every call shares a list or a dictionary."""
    name, value, owner = node.field("name"), node.field("value"), node.owner
    if not (node.type.endswith("default_parameter") and name and value and owner and body_of(owner)):
        return
    if value.type in ("list", "dictionary", "set", "call"):
        guard = outline.dialect.guard.format(f"{name.text} is None", f"{name.text} = {value.text}")
        if added := inserted_before(body_of(owner)[0], guard, outline):
            splices = Edit(value.start, value.end, "None"), added
            yield Proposal("state", 1, splices, f"a new `{name.text}` for each call")


def late_binding(node: Node, outline: Outline) -> Iterator[Proposal]:
    """A Python function that is made in a loop sees the loop's last values."""
    is_repeated = any(each.type in LOOPS | COMPREHENSIONS for each in ancestors(node))
    if not (outline.is_python and node.role == "function" and is_repeated and node.parent):
        return
    used = set(re.findall(r"\w+", node.code)) - {*node.parameters, node.name}
    if kept := [f"{name}={name}" for name in outline.variables(node.parent) if name in used]:
        listed = node.field("parameters")
        at = listed.end - (node.type != "lambda") if listed else node.start + len("lambda")
        text = (", " if node.parameters else "" if listed else " ") + ", ".join(kept)
        yield Proposal("state", 1, (Edit(at, at, text),), f"{brief(', '.join(kept))} bound in the loop")


def aliases(node: Node, outline: Outline) -> Iterator[Proposal]:
    """One list or dictionary where each item should have its own."""
    if node.type == "call" and node.name == "fromkeys" and len(node.arguments) == 2:
        keys, value = node.arguments
        yield replacing(node, f"{{key: {value.text} for key in {keys.text}}}", "state", 1)
    elif node.type == "binary_operator" and operator_of(node) == "*" and node.children[0].type == "list":
        items, count = node.children
        yield replacing(node, f"[{items.text[1:-1]} for _ in range({count.text})]", "state", 2)


FAMILIES = (other_variables, merging, unshadowing, cache_keys, shared_defaults, late_binding, aliases)
