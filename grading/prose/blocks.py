"""Splits Markdown, reST or plain text into blocks by the look of its lines.

A Markdown parser will not do: text taken from a PDF has lost its marks, and people indent plain prose.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

FENCE = re.compile(r"\s*(?:`{3,4}(?!`)|~{3,4}(?!~))[^`]*$")  # a longer run underlines a reST title
ITEM = re.compile(r"\s*(?:[-*+•–·]|\(?\d{1,2}[.)]|\(?[a-z]\))\s|\s*[•・●▪]")
MARKED_HEADING = re.compile(r"\s*(?:#{1,6}\s|(\*\*|__)[^*_.!]{1,80}\1:?\s*$|={2,}\s)")
CODE = re.compile(
    r"""\s*(?:
        \$\s | >>>\s | //  | [{}\]] | \[\s*(?:["{]|$) | "[\w-]+"\s*(?::|,?\s*$)   # prompts, comments and JSON
      | (?:const|let|var)\s+[\w{}\[\],\s]{1,80}= | (?:export\s+|async\s+)*(?:function|def)\s+\w+\s*\(
      | if\s*\(.*\)\s*(?:return\b|\{) | module\.exports | import\s.*from\s['"] | (?:not\s)?ok\s\d | [✔✖ℹ]\s
      | (?:return\b|\w[\w.]*\().*;\s*$ | .*(?:\)|=>|else|class\s\w+)\s*\{\s*$
    )""",
    re.VERBOSE,
)
UNDERLINE = re.compile(r"\s*([-=~^`*+#])\1{2,}\s*")
LABEL = re.compile(r"\s*\**[A-Z][\w /-]{1,24}:\**\s")
DOUBLE_SPACING = re.compile(r"(?<=[^\n]{60}[a-z,])\n\n(?=[a-z])")  # as text copied from a PDF often has
UNFINISHED = re.compile(r"(?:,|\b(?:a|an|the|and|or|of|to|in|is|that|with|for|not|never))\s*$")
NARROWEST_WRAP, WIDEST_WRAP = 36, 80
LONGEST_HEADING = 7  # words, where no mark says that a line is one


class Kind(Enum):
    PROSE = auto()
    HEADING = auto()
    ROW = auto()
    CODE = auto()


@dataclass
class Block:
    kind: Kind
    start: int
    end: int
    paragraph: int  # blocks with no blank line or list mark between them share a number


def blocks(text: str) -> list[Block]:
    lines = DOUBLE_SPACING.sub(" \n", text).split("\n")
    width = min(max(map(len, lines)), WIDEST_WRAP)
    found: list[Block] = []
    start, paragraph, previous = 0, 0, ""
    for line, kind in zip(lines, _kinds(lines, width), strict=True):
        end = start + len(line.rstrip())
        if kind is None:
            paragraph += 1
        elif found and found[-1].kind is kind and _continues(kind, previous, line, width):
            found[-1].end = end
        else:
            paragraph += kind is not Kind.PROSE or bool(ITEM.match(line))
            found.append(Block(kind, start + len(line) - len(line.lstrip()), end, paragraph))
        start, previous = start + len(line) + 1, line
    return found


def unwrap(text: str) -> str:
    """Joins hard-wrapped lines for display. Every character keeps its place."""
    pieces, done = [], 0
    for block in blocks(text):
        if block.kind is Kind.PROSE and not text.startswith(">", block.start):
            pieces += [text[done : block.start], text[block.start : block.end].replace("\n", " ")]
            done = block.end
    return "".join(pieces) + text[done:]


def _continues(kind: Kind, previous: str, line: str, width: int) -> bool:
    return kind is Kind.CODE or (kind is Kind.PROSE and _wrapped(previous, line, width))


def _wrapped(line: str, following: str, width: int) -> bool:
    """Whether a line ended for want of room, unlike a heading or a line of terse notes."""
    if not line.strip() or not following.strip() or ITEM.match(following) or LABEL.match(following):
        return False
    needed = len(line.rstrip()) + len(following.split()[0]) + 1
    return needed > max(NARROWEST_WRAP, 0.8 * width) or bool(UNFINISHED.search(line[-12:]))


def _kinds(lines: list[str], width: int) -> Iterator[Kind | None]:
    fenced, kind = False, None
    last = max((number for number, line in enumerate(lines) if line.strip()), default=0)
    for number, line in enumerate(lines):
        before, after = lines[number - 1] if number else "", lines[number + 1] if number < last else ""
        if FENCE.match(line):
            fenced, kind = not fenced, Kind.CODE
        elif fenced or (kind is Kind.CODE and line.startswith(("  ", "\t")) and not FENCE.match(before)):
            kind = Kind.CODE if line.strip() else None
        else:
            apart = kind is not Kind.PROSE or before.rstrip().endswith((".", "!", "?"))
            kind = _kind(line, after, alone=apart and number < last and not _wrapped(line, after, width))
        yield kind


def _kind(line: str, after: str, *, alone: bool) -> Kind | None:
    if CODE.match(line[:300].removeprefix(">").lstrip("`")) and not _mostly_words(line):
        return Kind.CODE
    if not line.strip() or (line.isascii() and not any(map(str.isalnum, line))):
        return None
    if line.lstrip().startswith("|") or line.count(" | ") > 1 or "\t" in line.strip():
        return Kind.ROW
    if MARKED_HEADING.match(line) or (
        UNDERLINE.fullmatch(after) and len(line.split()) <= 2 * LONGEST_HEADING
    ):
        return Kind.HEADING
    return Kind.HEADING if alone and _looks_like_title(line.strip()) else Kind.PROSE


def _mostly_words(line: str) -> bool:
    """A sentence may open with a piece of code."""
    runs = line.split("//")[0].split()
    return len(runs) > 8 and sum(run.rstrip(".,").isalpha() for run in runs) > 0.7 * len(runs)


def _looks_like_title(line: str) -> bool:
    if len(line.split()) > LONGEST_HEADING or line[-1] in ".!,;" or ": " in line or ITEM.match(line):
        return False
    return line[0].isupper() or line.endswith(":")
