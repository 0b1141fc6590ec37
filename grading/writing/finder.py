"""Matches phrases against sentences. It follows sets of positions, so nothing backtracks."""

from collections import defaultdict
from collections.abc import Iterable

from grading.writing.phrases import Choice, Steps, Terms, english, parse
from grading.writing.prose import Sentence
from grading.writing.stance import Word

Extents = set[tuple[int, int]]  # of matches, as slices of a sentence's words

SHORT_GAP, LONG_GAP = 4, 12


class Finder:
    """`terms` are a packet's own. One may share a built-in term's name, and built-in terms never see it."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._built_in = Finder(english()) if terms is not english() else self
        self._known: dict[tuple[Sentence, str | Choice], Extents] = {}

    def says(self, sentence: Sentence, *phrases: str) -> bool:
        return any(self._phrase(sentence, phrase) for phrase in phrases)

    def select(self, sentences: Iterable[Sentence], *phrases: str) -> list[Sentence]:
        return [sentence for sentence in sentences if self.says(sentence, *phrases)]

    def matches(self, sentence: Sentence, *phrases: str) -> Extents:
        return {extent for phrase in phrases for extent in self._phrase(sentence, phrase)}

    def _phrase(self, sentence: Sentence, text: str) -> Extents:
        phrase = parse(text)
        if any(map(sentence.cues.isdisjoint, phrase.cues)):  # settles most phrases, and cheaply
            return set()
        extents = self._steps(sentence, phrase.steps)
        holds = extents and all(self._holds(sentence, *condition) for condition in phrase.conditions)
        return extents if holds else set()

    def _holds(self, sentence: Sentence, connective: str, steps: Steps) -> bool:
        scope = {"NEAR": sentence.near, "UNLESS": [sentence, *sentence.after]}.get(connective, [sentence])
        return any(self._steps(other, steps) for other in scope) == (connective in ("AND", "NEAR"))

    def _steps(self, sentence: Sentence, steps: Steps) -> Extents:
        needed = (step for step in steps if isinstance(step, Choice) and not step.optional)
        if not all(self._choice(sentence, choice) for choice in needed):
            return set()
        extents = {(start, start) for start in range(len(sentence.words))}
        for step in steps:
            extents = self._extend(sentence, extents, step)
        return extents

    def _extend(self, sentence: Sentence, extents: Extents, step: Choice | str) -> Extents:
        if isinstance(step, str):
            return {(start, past) for start, end in extents for past in _past_mark(step, sentence.words, end)}
        ends = defaultdict(list)
        for start, end in self._choice(sentence, step):
            ends[start].append(end)
        longer = {(start, past) for start, end in extents for past in ends.get(end, ())}
        return longer | extents if step.optional else longer

    def _choice(self, sentence: Sentence, choice: Choice) -> Extents:
        if (sentence, choice) not in self._known:
            extents = {
                (index, index + 1)
                for index, word in enumerate(sentence.words)
                if word.text in choice.words or word.text.startswith(choice.beginnings)
            }.union(*(self._term(sentence, name) for name in choice.terms))
            self._known[sentence, choice] = {
                extent for extent in extents if choice.stance in (None, sentence.words[extent[0]].stance)
            }
        return self._known[sentence, choice]

    def _term(self, sentence: Sentence, name: str) -> Extents:
        if name not in self._terms and self._built_in is not self:
            return self._built_in._term(sentence, name)
        if (sentence, name) not in self._known:
            self._known[sentence, name] = self.matches(sentence, *self._terms[name])
        return self._known[sentence, name]


def _past_mark(mark: str, words: list[Word], position: int) -> Iterable[int]:
    """Where matching can go on from, after a gap or a clause's edge at this position."""
    if mark == "...":
        return range(position, min(position + LONG_GAP, len(words)) + 1)
    if mark == "..":
        clause = words[max(position - 1, 0)].clause
        reach = range(position, min(position + SHORT_GAP + 1, len(words)))
        return [index for index in reach if words[index].clause == clause]
    at_edge = position in (0, len(words)) or words[position - 1].clause != words[position].clause
    return [position] if at_edge else []
