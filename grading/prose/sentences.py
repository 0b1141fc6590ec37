"""Splits a text into sentences, each with its place, its headings and its neighbours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from grading.prose.blocks import ITEM, Block, Kind, blocks
from grading.prose.words import Word, read_words

# Inline code and abbreviations are matched first, so that their full stops end nothing.
BREAK = re.compile(
    r"""`[^`\n]{1,200}`|\b(?:e\.g|i\.e|vs|etc|cf)\.|^\s*\d{1,2}\.|(?P<stop>(?<![\s?.])[.!?][.!?"'”’)*_]{0,5})(?=\s)"""
)
RUN_IN_TITLE = re.compile(r"\*\*\w+(?: \w+)?\.\*\*")
LONGEST_SENTENCE = 600  # characters; keeps matching linear in a text with no full stops
PIECE = re.compile(rf"\S.{{0,{LONGEST_SENTENCE}}}(?=\s|$)|\S{{1,{LONGEST_SENTENCE}}}", re.DOTALL)
BEHIND, AHEAD = 4, 2  # how many sentences of the same paragraph count as near
MOST_SENTENCES = 1000
UNMARKED_DEPTH = 7
CUE = 4  # letters


@dataclass(eq=False)
class Sentence:
    """A sentence, or what stands for one: a heading, a table row, a block of code."""

    text: str
    start: int
    line: int
    kind: Kind
    paragraph: int
    words: list[Word]
    heading: "Sentence | None" = None
    under: list["Sentence"] = field(
        default_factory=list, repr=False
    )  # all its headings, and a list's lead-in
    before: list["Sentence"] = field(default_factory=list, repr=False)
    after: list["Sentence"] = field(default_factory=list, repr=False)

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @cached_property
    def cues(self) -> set[str]:
        """The ways in which its words begin."""
        return {word.text[:length] for word in self.words for length in range(1, CUE + 1)}

    @property
    def leads_in(self) -> bool:
        """Whether what comes next answers it, even in a new paragraph."""
        asks = self.text.rstrip("*_").endswith((":", "?"))
        return asks or self.text.startswith(">") or bool(RUN_IN_TITLE.fullmatch(self.text))

    @property
    def near(self) -> list["Sentence"]:
        return [self, *self.before, *self.after, *filter(None, [self.heading])]


class Passage(NamedTuple):
    sentences: list[Sentence]
    certain: bool = False  # that it is what was looked for


def read_sentences(text: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    headings: list[Sentence] = []
    lead_in: list[Sentence] = []
    line, counted = 1, 0
    extents = ((block, *extent) for block in blocks(text) for extent in _extents(text, block))
    for block, start, end in islice(extents, MOST_SENTENCES):
        line, counted = line + text.count("\n", counted, start), start
        words = read_words(text[start:end], quoted=text.startswith(">", block.start))
        sentence = Sentence(text[start:end], start, line, block.kind, block.paragraph, words)
        if block.kind is Kind.HEADING:
            headings = [*(each for each in headings if _depth(each) < _depth(sentence)), sentence]
        else:
            sentence.heading = headings[-1] if headings else None
        if not ITEM.match(text, block.start):
            lead_in = [sentence] if sentence.leads_in else []
        sentence.under = [each for each in (*headings, *lead_in) if each is not sentence]
        _link(sentence, sentences[-BEHIND:])
        sentences.append(sentence)
    return sentences


def _depth(heading: Sentence) -> int:
    """Only Markdown's marks tell. Any other heading lasts until the next."""
    return len(heading.text) - len(heading.text.lstrip("#")) or UNMARKED_DEPTH


def _link(sentence: Sentence, earlier: list[Sentence]) -> None:
    sentence.before = [other for other in earlier if other.paragraph == sentence.paragraph]
    for other in sentence.before[-AHEAD:]:
        other.after.append(sentence)
    if earlier and not sentence.before and (earlier[-1].leads_in or sentence.kind is Kind.CODE):
        sentence.before = [other for other in earlier[-AHEAD:] if other.paragraph == earlier[-1].paragraph]


def _extents(text: str, block: Block) -> Iterator[tuple[int, int]]:
    if block.kind is Kind.CODE:
        yield block.start, block.end
        return
    breaks = BREAK.finditer(text[block.start : block.end]) if block.kind is Kind.PROSE else ()
    stops = [block.start + match.end() for match in breaks if match["stop"]]
    for start, end in zip([block.start, *stops], [*stops, block.end], strict=True):
        yield from (piece.span() for piece in PIECE.finditer(text, start, end))
