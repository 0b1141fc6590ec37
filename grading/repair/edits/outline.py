"""What the edits need to know of a file: the part that each node plays, and what is at hand there."""

import builtins
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from grading.code.source import Edit, Node, Source
from grading.repair.edits.dialects import DIALECTS


def _types(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Node types, of Python's grammar and of JavaScript's.
LEFT_ALONE = _types(
    "comment import_statement import_from_statement future_import_statement type type_annotation decorator "
    "type_arguments interface_declaration type_alias_declaration raise_statement throw_statement "
    "assert_statement global_statement nonlocal_statement export_clause"
)
COMPREHENSIONS = _types("list_comprehension set_comprehension dictionary_comprehension generator_expression")
LOOPS = _types("for_statement for_in_statement while_statement do_statement")
BINARY = _types("binary_operator boolean_operator comparison_operator binary_expression")
SUBSCRIPTS = _types("subscript subscript_expression")
LOOK_UPS = SUBSCRIPTS | _types("identifier attribute member_expression call call_expression")
NUMBERS, STRINGS = _types("integer float number"), _types("string template_string")
CONSTANTS = NUMBERS | _types("true false none null undefined")
ATOMS = LOOK_UPS | STRINGS | COMPREHENSIONS | _types("parenthesized_expression list tuple array set")
ASSIGNMENTS = _types("assignment assignment_expression variable_declarator")
UPDATES = _types("augmented_assignment augmented_assignment_expression")
PATTERNS = _types(
    "pattern_list tuple_pattern list_pattern array_pattern object_pattern pair_pattern list_splat_pattern "
    "dictionary_splat_pattern rest_pattern typed_parameter"
)
PARAMETERS = _types("parameters lambda_parameters formal_parameters as_pattern_target")
BINDING_FIELDS = {
    **dict.fromkeys(("assignment", "for_statement", "for_in_clause", "for_in_statement"), "left"),
    **dict.fromkeys(("assignment_pattern", "object_assignment_pattern"), "left"),
    **dict.fromkeys(("variable_declarator", "named_expression"), "name"),
    **dict.fromkeys(("default_parameter", "typed_default_parameter"), "name"),
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("arrow_function", "catch_clause"), "parameter"),
}
GLOBALS = {*dir(builtins), *_types("console process require module exports parseInt parseFloat isNaN")}
PATH = re.compile(r"""(?:len\()?(\w+)(?:\.\w+|\[(?:-?\d|["']\w+["'])\]|\.get\(["']\w+["']\)){0,2}\)?""")
MOST_AT_HAND, MOST_FORGOTTEN = 12, 4


class Proposal(NamedTuple):
    kind: str
    cost: int
    splices: tuple[Edit, ...]
    told: str = ""  # where "this in place of that" would not say it


class Binding(NamedTuple):
    node: Node
    scope: Node


def replacing(node: Node, text: str, kind: str, cost: int) -> Proposal:
    return Proposal(kind, cost, (Edit(node.start, node.end, text),))


def swapping(one: Node, other: Node, kind: str, cost: int) -> Proposal:
    splices = Edit(one.start, one.end, other.text), Edit(other.start, other.end, one.text)
    return Proposal(kind, cost, splices, f"{brief(one)} and {brief(other)} swapped")


def brief(code: Node | str) -> str:
    """Its first line, to be quoted in a sentence."""
    line = (code if isinstance(code, str) else code.text).strip().partition("\n")[0].replace("`", "'")
    return f"`{line if len(line) <= 50 else line[:49] + '…'}`"


def filled(template: str, node: Node) -> str:
    """With brackets around the node, unless it needs none or the template has them."""
    is_safe = node.type in ATOMS or re.search(r"[(\[{]@[,)\]}]", template)
    return template.replace("@", node.text if is_safe else f"({node.text})")


def walk(root: Node) -> Iterator[Node]:
    """The nodes that may be edited, in the order of the text."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type not in LEFT_ALONE and not is_docstring(node):
            yield node
            pending += reversed(node.children)


def is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and [each.type for each in node.children] == ["string"]


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def holds(outer: Node, inner: Node) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def is_field(node: Node, *names: str) -> bool:
    parent = node.raw.parent
    return parent is not None and any(parent.child_by_field_name(name) == node.raw for name in names)


def parent_type(node: Node) -> str:
    return parent.type if (parent := node.raw.parent) else ""


def is_statement(node: Node) -> bool:
    return node.type.endswith(("_statement", "_declaration", "_definition"))


def body_of(node: Node) -> list[Node]:
    """The statements of a function, a loop or a branch, without a docstring."""
    body = node.field("body", "consequence") or (node.children[-1] if node.children else None)
    return [each for each in body.statements if is_statement(each) and not is_docstring(each)] if body else []


def anchor_of(node: Node) -> int:
    for each in (node, *ancestors(node)):
        if each.role == "function" and (body := body_of(each)):
            return body[0].raw.start_point.row + 1
        if is_statement(each):
            is_loaded = parent_type(each) in ("module", "program", "export_statement", "class_body")
            is_in_class = each.owner and each.owner.role == "class"
            return 0 if is_loaded or is_in_class else each.raw.start_point.row + 1
    return 0


def condition_of(node: Node) -> Node | None:
    """Of an `if`, a loop or a conditional expression, without JavaScript's brackets."""
    if node.type in ("conditional_expression", "if_clause"):
        return node.children[node.type != "if_clause"]
    condition = node.field("condition")
    while condition and condition.type in ("parenthesized_expression", "expression_statement"):
        condition = next(iter(condition.children), None)
    return condition


def condition_around(node: Node) -> Node | None:
    conditions = filter(None, map(condition_of, ancestors(node)))
    return next((condition for condition in conditions if holds(condition, node)), None)


def tokens_of(node: Node) -> list[Node]:
    """Its own operators, keywords and punctuation."""
    return [Node(node.source, child) for child in node.raw.children if not child.is_named]


def operator_of(node: Node) -> str:
    return next((token.type for token in tokens_of(node)), "")


def is_bound(node: Node) -> bool:
    """Whether it is a name that is being given a value: a parameter, a loop's variable or a target."""
    if node.type not in ("identifier", "shorthand_property_identifier_pattern"):
        return False
    while (parent := node.parent) and parent.type in PATTERNS:
        node = parent
    return parent_type(node) in PARAMETERS or is_field(node, BINDING_FIELDS.get(parent_type(node), "none"))


def is_read(node: Node) -> bool:
    """Whether it is an expression whose value is used, and not a target, a callee or a mere name."""
    if is_bound(node) or is_field(node, "function", "constructor", "attribute", "name"):
        return False
    around = parent_type(node)
    is_target = (around in ASSIGNMENTS or around in UPDATES) and is_field(node, "left")
    return not is_target and around not in ("expression_statement", "pattern_list", "update_expression")


class Outline:
    def __init__(self, source: Source, reference: Sequence[Source] = (), words: Collection[str] = ()) -> None:
        assert source.root
        self.source, self.root, self.dialect = source, source.root, DIALECTS[source.language or ""]
        self.is_python = source.language == "python"
        self.fields = [word for word in words if not word.isdecimal()]
        self.stated_numbers = [word for word in words if word.isdecimal()]
        self.lenders = [Outline(each) for each in reference if each.language == source.language and each.root]

    @cached_property
    def nodes(self) -> list[Node]:
        return list(walk(self.root))

    @cached_property
    def bindings(self) -> list[Binding]:
        return [Binding(node, self._scope_of(node)) for node in self.nodes if is_bound(node)]

    @cached_property
    def numbers(self) -> list[str]:
        nodes = (node for outline in (self, *self.lenders) for node in outline.nodes)
        return list(dict.fromkeys(node.text for node in nodes if node.type in NUMBERS))[:MOST_AT_HAND]

    @cached_property
    def words(self) -> list[str]:
        """The input's fields, and the short strings in the code."""
        nodes = (node for outline in (self, *self.lenders) for node in outline.nodes)
        texts = (node.text for node in nodes if node.type in ("string_content", "string_fragment"))
        return list(dict.fromkeys([*self.fields, *(text for text in texts if len(text) <= 30)]))

    @cached_property
    def functions(self) -> list[Node]:
        return [node for node in self.nodes if node.role == "function" and node.name]

    @cached_property
    def top_names(self) -> set[str]:
        """What is imported, or defined at the top level."""
        imports = (node.text for node in self.source.find("import") if node.type != "export_statement")
        return {
            *re.findall(r"\w+", " ".join(imports)),
            *(node.name for node in self.source.find("function", "class")),
            *(name.text for name, scope in self.bindings if scope == self.root),
        }

    @cached_property
    def indent(self) -> str:
        found = re.search(r"(?m)^(?:\t| {2,8})(?=\w)", self.source.uncommented)
        return found[0] if found else "    "

    def variables(self, node: Node) -> list[str]:
        """Those of the enclosing functions, or else of the file, the nearest first."""
        is_local = any(each.role == "function" for each in (node, *ancestors(node)))
        visible = (
            name
            for name, scope in self.bindings
            if holds(scope, node) and not (is_local and scope == self.root)
        )
        nearest = sorted(visible, key=lambda name: (name.start > node.end, abs(node.start - name.start)))
        return list(dict.fromkeys(name.text for name in nearest if name.text not in ("self", "cls", "_")))

    def paths(self, node: Node) -> list[str]:
        """Look-ups such as `flag["key"]` that could be made here: the file's own, then those it forgot."""
        visible = {*self.variables(node), "self", "this"}
        near = sorted(self._paths, key=lambda path: abs(path[0].start - node.start))
        made = list(dict.fromkeys(path.text for path, name in near if name in visible))[:MOST_AT_HAND]
        return made + self._unread_at(node)[:MOST_FORGOTTEN]

    def results(self, node: Node) -> list[str]:
        """What a `return` here might give."""
        variables = self.variables(node)[:MOST_AT_HAND]
        paths = dict.fromkeys([*self.paths(node), *self._unread_at(node)])
        lengths = (self.dialect.length.replace("@", name) for name in variables)
        return [self.dialect.false, self.dialect.true, "0", *variables, *lengths, *paths, "-1"]

    def is_undefined(self, node: Node) -> bool:
        name = node.text
        is_known = name in GLOBALS or name in self.top_names or not name[0].islower()
        return not is_known and not any(b.text == name and holds(scope, node) for b, scope in self.bindings)

    @cached_property
    def _paths(self) -> list[tuple[Node, str]]:
        look_ups = (node for node in self.nodes if node.type in LOOK_UPS and not is_field(node, "function"))
        return [
            (node, found[1]) for node in look_ups if node.children and (found := PATH.fullmatch(node.text))
        ]

    @cached_property
    def _unread(self) -> list[tuple[str, str]]:
        """Each field of the input, in each variable that has fields and is never asked for this one."""
        made = {path.text.replace("'", '"') for path, _ in self._paths}
        records = dict.fromkeys(
            name for path, name in self._paths if any(word in path.text for word in self.fields)
        )
        fields = sorted(filter(str.isidentifier, self.fields), key=self.source.uncommented.count)
        paths = ((self.dialect.field.format(name, field), name) for field in fields for name in records)
        return [(path, name) for path, name in paths if path not in made]

    def _unread_at(self, node: Node) -> list[str]:
        """In the two nearest variables that have fields."""
        records = {name for _, name in self._unread}
        nearest = [name for name in self.variables(node) if name in records][:2]
        return [path for path, name in self._unread if name in nearest][: 2 * MOST_AT_HAND]

    def _scope_of(self, node: Node) -> Node:
        around = (each for each in ancestors(node) if each.role == "function" or each.type in COMPREHENSIONS)
        return next(around, self.root)
