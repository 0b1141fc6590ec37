"""Work as a set of fingerprints, which survive renaming, reformatting and reordering.

A fingerprint is the hash of a few neighbouring tokens. None spans two statements, or two sentences, so their
order does not matter.
"""

import re
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from grading.code import layout
from grading.code.source import LARGEST_BYTES
from grading.languages import LANGUAGES, language_of, notebooks
from grading.languages.base import Language

if TYPE_CHECKING:
    from tree_sitter import Node

TOKENS, WORDS = 8, 5  # in one fingerprint of code, and of prose
MOST_BYTES = 1_000_000  # read from one piece of work, shallowest files first

# What generators and package managers write is the same for everyone.
NOT_WRITTEN = re.compile(
    r"(?x)(?:^|/)(?:\.[^/]+|vendor|third_party|dist|build|out|target|coverage|migrations|site-packages)/"
    r"|(?:^|/)(?:manage|settings|[aw]sgi|setup)\.py$|(?:^|/)(?:\.|[sS]erviceWorker|reportWebVitals)[^/]*$"
    r"|\.(?:min|config|d|pb)\.\w+$|components/ui/"
)
GENERATED = re.compile(r"(?i)\b(?:auto-?generated|generated (?:by|from|code)\b.{0,80}do not edit)|@generated")
PROSE = (".md", ".markdown", ".txt", ".rst", "")

# Node types and tokens, in every grammar. Formatters and type hints add or remove the first two kinds.
IGNORED = re.compile(
    r".*comment|pod|type|type_annotation|.*import.*|use_declaration|package_\w+|preproc_include"
)
LAYOUT = {*"(){}],;:\\", "->", "const", "let", "var", "export", "line_continuation"}
LITERAL = re.compile(r".*(?:string|string_literal|regex|number|integer|int_literal|float|float_literal)")
CALL = re.compile(r"call|\w*(?:call_expression|_invocation)")
STATEMENT = re.compile(
    r".*_(?:statement|declaration|definition|item|arm|case)|(?:el|ex|case|catch)\w*_clause|pair"
)


class Place(NamedTuple):
    path: str
    first: int  # line
    last: int


class Token(NamedTuple):
    text: str
    line: int
    is_name: bool = False


Fingerprints = dict[int, list[Place]]


def of_code(folder: Path) -> Fingerprints:
    """The code that a person wrote, without its tests, in every language that has a grammar."""
    found: Fingerprints = {}
    for path, text in _texts(folder, layout.programs(folder)):
        language = language_of(Path(path))
        if path.endswith(notebooks.SUFFIX):
            language, text = LANGUAGES["python"], notebooks.script(text)
        if language and language.grammar and not (NOT_WRITTEN.search(path) or GENERATED.search(text[:500])):
            for statement in _statements(language, text):
                _add(found, path, statement, TOKENS)
    return found


def of_prose(folder: Path, files: list[Path] | None = None) -> Fingerprints:
    """The sentences of these files, or of the folder's documents."""
    found: Fingerprints = {}
    files = files or [file for file in layout.files(folder) if file.suffix.lower() in PROSE]
    for path, text in _texts(folder, files):
        for sentence in _sentences(text):
            _add(found, path, sentence, WORDS)
    return found


def _texts(folder: Path, files: list[Path]) -> Iterator[tuple[str, str]]:
    room = MOST_BYTES
    for file in files:
        if (size := file.stat().st_size) <= min(room, LARGEST_BYTES):
            room -= size
            yield file.relative_to(folder).as_posix(), layout.read(file)


def _statements(language: Language, text: str) -> Iterator[list[Token]]:
    """The tokens of each statement, without those of the statements inside it."""
    statements: list[Node] = [language.parse(text).root_node]
    while statements:
        tokens, pending = [], statements.pop().children[::-1]
        while pending:
            node = pending.pop()
            line = node.start_point.row + 1
            if node.type in LAYOUT or IGNORED.fullmatch(node.type):
                continue
            if STATEMENT.fullmatch(node.type):
                statements.append(node)
            elif node.is_named and LITERAL.fullmatch(node.type):
                tokens.append(Token("literal", line))
            elif node.children:
                tokens += [Token("call", line)] * bool(CALL.fullmatch(node.type))
                pending += node.children[::-1]
            else:
                is_name = node.is_named and bool(re.search("identifier|name|word", node.type))
                tokens.append(Token((node.text or b"").decode(errors="replace"), line, is_name))
        yield tokens


def _sentences(text: str) -> Iterator[list[Token]]:
    words: list[Token] = []
    for number, line in enumerate(text.casefold().split("\n"), 1):
        for word in re.findall(r"\w+|[.!?](?!\w)", line) or ["."]:
            if word in ".!?":
                yield words
                words = []
            else:
                words.append(Token(word, number))
    yield words


def _add(found: Fingerprints, path: str, tokens: list[Token], length: int) -> None:
    """A statement that is too short for one fingerprint still gives one, unless anybody would write it."""
    if len(tokens) <= length // 2:
        return
    for start in range(max(1, len(tokens) - length + 1)):
        run = tokens[start : start + length]
        found.setdefault(_hash(run), []).append(Place(path, run[0].line, run[-1].line))


def _hash(tokens: list[Token]) -> int:
    """Names count only in where they repeat: `a + b * a` is `x + y * x`."""
    names: dict[str, int] = {}
    shape = [names.setdefault(each.text, len(names)) if each.is_name else each.text for each in tokens]
    return int.from_bytes(blake2b(repr(shape).encode(), digest_size=6).digest())
