"""Finds the story of how the tests went from red to green."""

import re
from itertools import dropwhile, pairwise

from grading.writing.blocks import Kind
from grading.writing.finder import Finder
from grading.writing.prose import Passage, Sentence

SHORTEST_STORY = 14  # words; less is a slogan, unless it tells of a failure, a change and a pass
FEWEST_PAST_VERBS = 3
PAST = re.compile(
    r"\w{2,}[^e]ed|was|were|had|did|went|got|gave|saw|came|took|made|wrote|began|became|kept|ran"
)
DESCRIBING = frozenset({"is", "are", "be", "being", "not", "a", "the"})


def find_narration(sentences: list[Sentence], hole: list[Sentence], finder: Finder) -> Passage:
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
