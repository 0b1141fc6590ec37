"""A candidate's text, apart from what came from the packet and what is not in English."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

from grading.code import layout
from grading.packet import Packet
from grading.prose.blocks import Kind
from grading.prose.sentences import MOST_SENTENCES, Sentence, read_sentences
from grading.prose.words import is_word, spell
from grading.report.checks import Location

SUFFIXES = ("", ".md", ".markdown", ".txt", ".text", ".rst", ".adoc")
MOST_FILES = 8  # that are opened in search of one text
MOST_CHARACTERS = 60_000  # about 10,000 words
RUN = 5  # words in a row that mark a passage as copied
COPIED = 0.8  # of a sentence's runs

ENGLISH = re.compile(
    r"the|and|to|it|that|this|not|with|are|be|but|i|my|we|you|have|has|when|then|from|by|on|if|at|an|or|should"
)
# Dutch, French, German, Indonesian, Italian, Polish, Portuguese, Spanish, Swedish and Turkish, without the
# words that English also has. Accents and other scripts give the rest away.
FOREIGN = re.compile(
    r"het|een|niet|geen|ik|zijn|wordt|voor|dat|dit|maar|met|le|les|une|des|est|et|je|pas|mais|pour|dans|qui"
    r"|der|das|und|nicht|ich|ist|wird|ein|eine|mit|den|dem|zu|aber|nie|wenn|yang|dan|tidak|saya|untuk|karena"
    r"|ini|ada|lalu|il|che|di|ho|poi|della|jest|ale|na|nao|com|uma|um|ao|mas|foi|de|la|el|que|en|se|los|las"
    r"|una|un|y|pero|por|con|para|es|och|att|jag|inte|har|ett|det|som|ve|bir|bu|ama"
)
# Code, markup, and anything joined like an address or a name.
NOT_PROSE = re.compile(r"`[^`]*`|<[^<>]*>|(?<![!-~])[!-~]*[a-z\d][/_=@.:][a-z\d/][!-~]*")
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+")  # Chinese and Japanese count by the character
FEWEST_SIGNS = 3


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
        return _not_english(prose, {word for run in self.given for word in run})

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


def _not_english(sentences: list[Sentence], given: set[str]) -> set[Sentence]:
    """The sentences of each paragraph in another language, or all of them if the text as a whole is.

    The words `given` in the brief are no sign, so a packet in another language can use its own phrases.
    """
    paragraphs = [list(group) for _, group in groupby(sentences, key=lambda each: each.paragraph)]
    foreign = [part for part in [sentences, *paragraphs] if _is_foreign(part, given)]
    return {sentence for part in foreign for sentence in part}


def _is_foreign(sentences: list[Sentence], given: set[str]) -> bool:
    words = [word for each in sentences for word in WORD.findall(NOT_PROSE.sub(" ", each.text.lower()))]
    signs = [word for word in words if (FOREIGN.fullmatch(word) or not word.isascii()) and word not in given]
    english = sum(bool(ENGLISH.fullmatch(word)) for word in words)
    return len(set(signs)) >= FEWEST_SIGNS and len(signs) > max(2 * english, len(words) / 10)
