"""Finds what a README says of its tests: the red-green narration and the hole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

from grading import layout
from grading.packet import Packet
from grading.writing.blocks import Kind
from grading.writing.document import Document, open_documents, prose_files
from grading.writing.evidence import Account, Excerpt
from grading.writing.finder import Finder
from grading.writing.hole import find_hole
from grading.writing.narration import find_narration
from grading.writing.prose import Passage, Sentence

BLANK = re.compile(r"^<!--|-->$|(?:^|: )(?:\[[^\]]*\]|<[^>]*>)\.?$")
BULLET = re.compile(r"[-*+•]\s")
MANUAL = re.compile(r"troubleshoot|faq|install|contributing|licen[cs]e|requirements", re.IGNORECASE)
ASKED = "@narration-heading|@gap-heading"


@dataclass
class Readme:
    document: Document
    finder: Finder

    def __post_init__(self) -> None:
        self.answers = [each for each in self.document.own if not self._is_prompt(each)]
        self.prose = [each for each in self.answers if each.kind is not Kind.CODE]
        self._file_under_prompts()
        self.hole = find_hole(self.answers, self.finder)
        self.narration = find_narration(self.answers, self.hole.sentences, self.finder)

    def excerpts(self, passage: Passage) -> list[Excerpt]:
        """Sentences that follow one another become one excerpt, with the author's own line breaks."""
        excerpts = []
        for chosen, run in groupby(self.document.sentences, key=set(passage.sentences).__contains__):
            if chosen:
                sentences = list(run)
                text = self.document.text[sentences[0].start : sentences[-1].end]
                excerpts.append(Excerpt(self.document.path, sentences[0].line, text))
        return excerpts

    def _file_under_prompts(self) -> None:
        """A question from the brief, pasted above its answer, serves as the answer's heading."""
        answers = set(self.answers)
        for prompt, first in pairwise(self.document.sentences):
            asked = prompt not in answers and self.finder.says(prompt, ASKED)
            if asked and first in answers and not self._in_one_list(prompt, first):
                for sentence in (first, *first.after):
                    sentence.heading = prompt

    def _in_one_list(self, *items: Sentence) -> bool:
        """The next item of a pasted list is more of the brief. An answer would be indented under it."""
        indents = {each.start - self.document.text.rfind("\n", 0, each.start) for each in items}
        return len(indents) == 1 and all(BULLET.match(each.text) for each in items)

    def _is_prompt(self, sentence: Sentence) -> bool:
        """An instruction or a blank to fill in, from whichever version of the brief."""
        if sentence.kind is Kind.CODE:
            return False
        return bool(BLANK.search(sentence.text)) or self.finder.says(sentence, "@prompt WITHOUT i|my|me")


def find_account(packet: Packet, folder: Path) -> Account:
    """What staff will be shown, for a candidate to check before sending. It runs no code."""
    return account_of(find_readme(packet, folder))


def account_of(readme: Readme | None) -> Account:
    if readme is None:
        return Account()
    return Account(readme.document.path, readme.excerpts(readme.narration), readme.excerpts(readme.hole))


def find_readme(packet: Packet, folder: Path) -> Readme | None:
    """The first README or other note that holds a narration or, failing that, the first README."""
    named = layout.readmes(folder)
    others = (path for path in prose_files(folder) if path.suffix and path not in named)
    notes = [path for path in others if not MANUAL.search(path.stem)]
    first = None
    for readme in _open(packet, folder, named + notes):
        if readme.narration.certain:
            return readme
        first = first or readme
    return first if named else None


def _open(packet: Packet, folder: Path, paths: list[Path]) -> Iterator[Readme]:
    finder = Finder(packet.spec.writing.terms if packet.spec.writing else {})
    return (Readme(document, finder) for document in open_documents(packet, folder, paths))
