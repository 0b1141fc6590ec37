"""A source file and its syntax tree. Each language says which of its node types play which `Role`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from grading.code import layout
from grading.languages import language_of

if TYPE_CHECKING:
    import tree_sitter

LARGEST_BYTES = 200_000  # anything longer was generated

Role = Literal[
    "assert",
    "binding",  # gives a name a value: an assignment, a keyword argument, an object's key
    "block",  # its children are statements
    "call",
    "class",
    "comment",
    "else",
    "function",
    "if",
    "import",
    "member",  # such as gate.take
    "return",
    "string",
]


class Edit(NamedTuple):
    """Replaces the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Source:
    file: Path
    path: str  # as reports give it
    is_test: bool = False

    @property
    def language(self) -> str | None:
        language = layout.language(self.file)
        return "javascript" if language in ("typescript", "tsx") else language

    @cached_property
    def text(self) -> str:
        is_small = self.file.stat().st_size <= LARGEST_BYTES
        return layout.read(self.file).removeprefix("\ufeff") if is_small else ""

    @cached_property
    def root(self) -> "Node | None":
        """None where there is no grammar, as for a settings file. Text with errors still gives a tree."""
        language = language_of(self.file)
        if not (language and language.grammar):
            return None
        # One byte for each character, so that the tree's offsets are also those of the text.
        return Node(self, language.parse(re.sub(r"[^\x00-\x7f]", "_", self.text)).root_node)

    @cached_property
    def roles(self) -> dict[str, str]:
        """By node type."""
        language = language_of(self.file)
        return (
            {kind: role for role, kinds in language.nodes.items() for kind in kinds.split()}
            if language
            else {}
        )

    @cached_property
    def _with_roles(self) -> list["Node"]:
        return [node for node in self.root.walk() if node.role] if self.root else []

    @cached_property
    def uncommented(self) -> str:
        """The text with comments and docstrings blanked. Offsets stay the same."""
        remarks = [*self.find("comment"), *(node for node in self.find("string") if node.is_docstring)]
        return _overwritten(self.text, {node: re.sub(r"[^\n]", " ", node.text) for node in remarks})

    @cached_property
    def code(self) -> str:
        """The same with strings filled with quotes, so that their words cannot be taken for code."""
        strings = (node for node in self.find("string") if not node.is_docstring)
        return _overwritten(self.uncommented, {node: '"' * len(node.text) for node in strings})

    def find(self, *roles: Role) -> list["Node"]:
        return [node for node in self._with_roles if node.role in roles]

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def edited(self, edits: Iterable[Edit]) -> str:
        text = self.text
        for start, end, replacement in sorted(edits, reverse=True):
            text = text[:start] + replacement + text[end:]
        return text


@dataclass(frozen=True)
class Node:
    source: Source
    raw: "tree_sitter.Node"

    @property
    def type(self) -> str:
        return self.raw.type

    @property
    def role(self) -> str | None:
        return self.source.roles.get(self.raw.type)

    @property
    def start(self) -> int:
        return self.raw.start_byte

    @property
    def end(self) -> int:
        return self.raw.end_byte

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def uncommented(self) -> str:
        return self.source.uncommented[self.start : self.end]

    @property
    def code(self) -> str:
        return self.source.code[self.start : self.end]

    @property
    def margin(self) -> str:
        """What stands before it on its line."""
        return self.source.text[self.source.text.rfind("\n", 0, self.start) + 1 : self.start]

    @property
    def parent(self) -> "Node | None":
        parent = self.raw.parent
        return Node(self.source, parent) if parent else None

    @property
    def children(self) -> list["Node"]:
        """Without punctuation or comments."""
        children = (Node(self.source, child) for child in self.raw.named_children)
        return [child for child in children if child.role != "comment"]

    @property
    def following(self) -> list["Node"]:
        """Its later siblings."""
        return [node for node in self.parent.children if node.start >= self.end] if self.parent else []

    @property
    def owner(self) -> "Node | None":
        """The innermost function or class that it is in."""
        node = self.parent
        while node and node.role not in ("function", "class"):
            node = node.parent
        return node

    @property
    def with_decorators(self) -> "Node":
        parent = self.parent
        return parent if parent and parent.type == "decorated_definition" else self

    @property
    def is_docstring(self) -> bool:
        parent = self.parent
        return bool(parent and parent.type == "expression_statement" and parent.text == self.text)

    @property
    def name(self) -> str:
        """The last word of what it is called, calls or binds. A function takes its binding's name."""
        if named := self.target:
            return named.name if named.role == "member" else named.text.strip("#\"'")
        parent = self.parent
        return parent.name if self.role == "function" and parent and parent.role == "binding" else ""

    @property
    def target(self) -> "Node | None":
        """What a call calls, a binding binds, a member picks out or a definition names."""
        return self.field("name", "left", "key", "function", "constructor", "property", "attribute")

    @property
    def value(self) -> "Node | None":
        """What a binding binds to, or a `return` gives."""
        return self.field("right", "value") if self.role == "binding" else next(iter(self.children), None)

    @property
    def arguments(self) -> list["Node"]:
        return listed.children if (listed := self.field("arguments")) else []

    @property
    def parameters(self) -> list[str]:
        """The identifiers in a function's parameters."""
        listed = self.field("parameters", "parameter")
        nodes = listed.walk() if listed else ()
        return [
            node.text
            for node in nodes
            if node.type in ("identifier", "shorthand_property_identifier_pattern")
        ]

    @property
    def statements(self) -> list["Node"]:
        """Those of a block, or of the one statement that stands for a block."""
        if self.role != "block":
            return [self]
        inner = self.children
        return inner[0].children if inner and inner[0].type == "statement_list" else inner  # as in Go

    def field(self, *names: str) -> "Node | None":
        """The first of these fields that it has, since grammars name them differently."""
        child = next(filter(None, map(self.raw.child_by_field_name, names)), None)
        return Node(self.source, child) if child else None

    def walk(self) -> Iterator["Node"]:
        """Itself and all that it holds, in the order of the text. No depth can overflow the stack."""
        pending = [self.raw]
        while pending:
            raw = pending.pop()
            pending += reversed(raw.named_children)
            yield Node(self.source, raw)

    def find(self, *roles: Role) -> list["Node"]:
        return [node for node in self.walk() if node.role in roles]

    def preceded_by(self, statements: list[str]) -> Edit:
        """Puts statements before this one. Each is written from the left margin, with no final semicolon."""
        if self.source.language == "python":
            if self.margin.strip():  # it shares its line with an `if` or a `def`
                return Edit(self.start, self.start, "".join(f"{each}; " for each in statements))
            lines = "".join(f"{each}\n" for each in statements)
            return Edit(self.start, self.start, lines.replace("\n", f"\n{self.margin}"))
        added, parent = "".join(f"{each}; " for each in statements), self.parent
        if parent and parent.role == "block":
            return Edit(self.start, self.start, added)
        return Edit(
            self.start, self.end, f"{'do ' * (self.source.language == 'perl')}{{ {added}{self.text} }}"
        )


def sources_in(project: Path, folder: Path) -> list[Source]:
    """The code under `project`, with paths from `folder`."""
    return [
        Source(file, file.relative_to(folder).as_posix(), layout.is_test(file.relative_to(project)))
        for file in layout.code_files(project)
    ]


def _overwritten(text: str, replacements: dict[Node, str]) -> str:
    characters = list(text)
    for node, replacement in replacements.items():
        characters[node.start : node.end] = replacement
    return "".join(characters)
