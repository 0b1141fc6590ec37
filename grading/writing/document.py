"""A candidate's text, with whatever came from the packet set aside."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grading import layout
from grading.checks import Location
from grading.packet import Packet
from grading.writing.blocks import Kind
from grading.writing.language import not_english
from grading.writing.prose import MOST_SENTENCES, Sentence, read_sentences
from grading.writing.stance import is_word, spell

SUFFIXES = ("", ".md", ".markdown", ".txt", ".text", ".rst", ".adoc")
MOST_FILES = 8  # that are opened in search of one text
MOST_CHARACTERS = 60_000  # about 10,000 words
RUN = 5  # words in a row that mark a passage as copied
COPIED = 0.8  # of a sentence's runs


@dataclass
class Document:
    path: str
    whole: str
    given: set[tuple[str, ...]]

    @property
    def text(self) -> str:
        return self.whole[:MOST_CHARACTERS]

    @property
    def cut(self) -> bool:
        return len(self.whole) > MOST_CHARACTERS or len(self.sentences) == MOST_SENTENCES

    @cached_property
    def sentences(self) -> list[Sentence]:
        return read_sentences(self.text)

    @cached_property
    def own(self) -> list[Sentence]:
        return [sentence for sentence in self.sentences if not self._copied(sentence)]

    @cached_property
    def foreign(self) -> set[Sentence]:
        prose = [sentence for sentence in self.own if sentence.kind is not Kind.CODE]
        return not_english(prose, {word for run in self.given for word in run})

    @property
    def unread(self) -> str | None:
        """Why finding nothing would prove nothing, as the end of a sentence."""
        if self.foreign:
            return "the search reads only English"
        return "the text is longer than the search reads" if self.cut else None

    @property
    def prose(self) -> list[Sentence]:
        """What the phrases are matched against."""
        return [each for each in self.own if each.kind is not Kind.CODE and each not in self.foreign]

    @property
    def code(self) -> list[Sentence]:
        return [sentence for sentence in self.own if sentence.kind is Kind.CODE]

    def locate(self, sentences: Iterable[Sentence]) -> list[Location]:
        return [Location(self.path, line) for line in sorted({sentence.line for sentence in sentences})]

    def _copied(self, sentence: Sentence) -> bool:
        runs = _runs(sentence.text)
        return bool(runs) and len(runs & self.given) >= COPIED * len(runs)


def open_documents(packet: Packet, folder: Path, paths: list[Path]) -> Iterator[Document]:
    # Large files are data, which nobody pastes into prose.
    small = (path for path in packet.handed_out().values() if path.stat().st_size <= MOST_CHARACTERS)
    given = {run for path in small for run in _runs(layout.read(path))}
    for path in paths[:MOST_FILES]:
        yield Document(path.relative_to(folder).as_posix(), layout.read(path).replace("\r", "\n"), given)


def _runs(text: str) -> set[tuple[str, ...]]:
    words = list(filter(is_word, spell(text)))
    return set(zip(*(words[offset:] for offset in range(RUN)), strict=False))


def prose_files(folder: Path) -> list[Path]:
    paths = layout.files(folder)
    return [path for path in paths if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")]
