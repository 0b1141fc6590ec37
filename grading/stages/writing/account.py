"""Finds the README, and in it the story from red to green and the case that the tests miss."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, groupby, pairwise
from pathlib import Path

from grading.code import layout
from grading.packet import Packet
from grading.prose.blocks import Kind
from grading.prose.phrases import Finder
from grading.prose.sentences import Passage, Sentence
from grading.report.writing import Account, Excerpt
from grading.stages.writing.document import Document, open_documents, prose_files

BLANK = re.compile(r"^<!--|-->$|(?:^|: )(?:\[[^\]]*\]|<[^>]*>)\.?$")
BULLET = re.compile(r"[-*+•]\s")
MANUAL = re.compile(r"troubleshoot|faq|install|contributing|licen[cs]e|requirements", re.IGNORECASE)
ASKED = "@narration-heading|@gap-heading"

SHORTEST_STORY = 14  # words; less is a slogan, unless it tells of a failure, a change and a pass
FEWEST_PAST_VERBS = 3
PAST = re.compile(
    r"\w{2,}[^e]ed|was|were|had|did|went|got|gave|saw|came|took|made|wrote|began|became|kept|ran"
)
DESCRIBING = frozenset({"is", "are", "be", "being", "not", "a", "the"})

NAMES_NO_CASE = "@no-gap|@not-an-event"


@dataclass
class Readme:
    document: Document
    finder: Finder

    def __post_init__(self) -> None:
        self.answers = [each for each in self.document.own if not self._is_prompt(each)]
        self.prose = [each for each in self.answers if each.kind is not Kind.CODE]
        self._file_under_prompts()
        self.hole = _find_hole(self.answers, self.finder)
        self.narration = _find_narration(self.answers, self.hole.sentences, self.finder)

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


def _find_narration(sentences: list[Sentence], hole: list[Sentence], finder: Finder) -> Passage:
    """The story from red to green. It is certain given enough signs, such as a failure and a change."""
    body = [each for each in sentences if each.kind is not Kind.HEADING and _may_be_event(each, finder)]
    told = [each for each in body if not finder.says(each, "@never-red")]
    red, green = finder.select(told, "@went-red"), finder.select(told, "@went-green")
    if not red and len(told) < len(body):
        return Passage([])
    titled = [each for each in told if each.heading and finder.says(each.heading, "@narration-heading")]
    anchors = {*red, *titled} or set(_recollections(told, finder))
    telling = anchors.union(green, finder.select(told, "@changed-code|@deferring"))
    story = _story(sentences, telling, anchors, set(hole).difference(red, green))
    prose = [each for each in story if each.kind is not Kind.CODE]
    plot = [red, set(green).intersection(story), finder.select(prose, "@changed-code")]
    if not all(plot) and sum(len(each.words) for each in prose) < SHORTEST_STORY:
        return Passage([])
    manner = [titled, finder.select(prose, "@sequence"), _past_verbs(prose) >= FEWEST_PAST_VERBS]
    needed = 2 if red or finder.select(titled, "@test") else 4
    # A manual also has things that failed and were added, but no writer or test that they happened to.
    near = (other for each in prose for other in each.near if other.kind is not Kind.CODE)
    is_own = bool(titled or finder.select(near, "i|my|we|red|green|test|tests|suite|pytest|passing|passed"))
    return Passage(story, certain=is_own and sum(map(bool, plot + manner)) >= needed)


def _may_be_event(sentence: Sentence, finder: Finder) -> bool:
    """Help for the reader also speaks of failures and fixes, but not as the writer's own."""
    is_help = finder.says(sentence, "@advice") or finder.select(sentence.under, "@help-heading")
    if is_help and not finder.select(sentence.near, "i|my|we AND @change|@went-red"):
        return False
    return not finder.says(sentence, "@not-an-event")


def _recollections(sentences: list[Sentence], finder: Finder) -> list[Sentence]:
    """Where no word for failing is known, a story is still tests spoken of at length in the past tense."""
    near_tests = finder.select(sentences, "@test", "@went-green")
    recalled = [each for each in near_tests if _past_verbs(each.near) >= FEWEST_PAST_VERBS]
    return recalled or finder.select(sentences, "@went-green NEAR @changed-code")


def _past_verbs(sentences: list[Sentence]) -> int:
    """Leaves out participles, as in "is saved", which describe and do not tell."""
    pairs = (pair for each in sentences for pair in pairwise(["", *(word.text for word in each.words)]))
    return sum(bool(PAST.fullmatch(word)) and before not in DESCRIBING for before, word in pairs)


def _story(
    sentences: list[Sentence], telling: set[Sentence], anchors: set[Sentence], hole: set[Sentence]
) -> list[Sentence]:
    """Whole paragraphs, from the first that tells the story to the last, in the sections where it is told."""
    headings = {each.heading for each in anchors}
    paragraphs = [each.paragraph for each in telling if each.heading in headings]
    if not paragraphs:
        return []
    first, last = min(paragraphs), max(paragraphs)
    between = (each for each in sentences if first <= each.paragraph <= last and each not in hole)
    told = (each for each in between if each.heading in headings or each in headings)
    return list(dropwhile(lambda each: each.kind is Kind.HEADING, told))


def _find_hole(sentences: list[Sentence], finder: Finder) -> Passage:
    """The sentences that name a case which the tests miss."""
    body = [each for each in sentences if each.kind not in (Kind.HEADING, Kind.CODE)]
    if named := _under(body, "@gap-heading", finder) or _stated(body, finder):
        return Passage(named, certain=True)
    limits = _under(body, "@limits-heading", finder)
    return Passage(limits or finder.select(body, f"@gap-hint WITHOUT {NAMES_NO_CASE}"))


def _under(body: list[Sentence], title: str, finder: Finder) -> list[Sentence]:
    """What stands under such a heading, unless the story of the tests shares it or the answer is "None"."""
    found = []
    for heading, group in groupby(body, key=lambda each: each.heading):
        section = list(group)
        if heading and finder.says(heading, f"{title} WITHOUT @narration-heading"):
            answer = [] if finder.says(section[0], "@none-to-name") else section
            found += [each for each in answer if not finder.says(each, NAMES_NO_CASE, "@usage WITHOUT @gap")]
    return found


def _stated(body: list[Sentence], finder: Finder) -> list[Sentence]:
    """Each statement of a gap, with what explains it. A lead-in or a question needs its answer."""
    found: list[Sentence] = []
    for sentence, following in zip(body, [*body[1:], None], strict=False):
        if not finder.says(sentence, f"@gap|@gap-by-example WITHOUT {NAMES_NO_CASE}"):
            continue
        if sentence.text.startswith(">") or not sentence.leads_in:
            found += [sentence, *(each for each in sentence.after if each in body)]
        elif (
            following and following.heading is sentence.heading and not finder.says(following, NAMES_NO_CASE)
        ):
            found += [sentence, following]
    return [each for each in dict.fromkeys(found) if not finder.says(each, NAMES_NO_CASE)]
