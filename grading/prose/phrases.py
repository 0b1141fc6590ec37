"""Parses and matches the phrases that say what to look for. docs/prose-rules.md describes them."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib.resources import files
from typing import NamedTuple

import msgspec

from grading.prose.sentences import CUE, Sentence
from grading.prose.words import Stance, Word, is_word, spell

Terms = Mapping[str, list[str]]

CONNECTIVE = re.compile(r" (AND|NEAR|WITHOUT|UNLESS) ")
STANCES = {"+": Stance.ASSERTED, "-": Stance.NEGATED}
MARKS = ("^", "$", "..", "...")

Extents = set[tuple[int, int]]  # of matches, as slices of a sentence's words

SHORT_GAP, LONG_GAP = 4, 12


class Choice(NamedTuple):
    """One step of a phrase: any of some words, beginnings of words or terms."""

    words: frozenset[str]
    beginnings: tuple[str, ...]
    terms: tuple[str, ...]
    stance: Stance | None
    optional: bool


Steps = tuple[Choice | str, ...]  # a string is one of MARKS


class Phrase(NamedTuple):
    steps: Steps
    conditions: tuple[tuple[str, Steps], ...]
    cues: tuple[frozenset[str], ...]  # a sentence needs a word that begins with one of each

    @property
    def terms(self) -> set[str]:
        every = [*self.steps, *(step for _, steps in self.conditions for step in steps)]
        return {term for step in every if isinstance(step, Choice) for term in step.terms}


@cache
def english() -> Terms:
    """The terms that every packet can use."""
    topics = (files(__package__) / "english").iterdir()
    return ChainMap(*(msgspec.toml.decode(each.read_bytes(), type=dict[str, list[str]]) for each in topics))


@cache
def parse(phrase: str) -> Phrase:
    first, *rest = CONNECTIVE.split(" ".join(phrase.split()))
    try:
        conditions = zip(rest[::2], map(_steps, rest[1::2]), strict=True)
        steps = _steps(first)
        return Phrase(steps, tuple(conditions), tuple(_cues(steps)))
    except ValueError as error:
        raise ValueError(f'in the phrase "{phrase}", {error}') from None


def _steps(text: str) -> Steps:
    steps = tuple(step if step in MARKS else _choice(step) for step in text.split())
    if not any(isinstance(step, Choice) and not step.optional for step in steps):
        raise ValueError("each part needs a word that is not optional")
    return steps


def _cues(steps: Steps) -> Iterator[frozenset[str]]:
    for step in steps:
        if isinstance(step, Choice) and not step.optional and not step.terms:
            yield frozenset(word[:CUE] for word in (*step.words, *step.beginnings))


def _choice(step: str) -> Choice:
    optional = step.endswith("?")
    stance = STANCES.get(step[0])
    options = step[bool(stance) : len(step) - optional].split("|")
    plain = [option for option in options if not option.startswith("@")]
    for option in plain:
        _check_word(option.removesuffix("*"))
    return Choice(
        words=frozenset(option for option in plain if not option.endswith("*")),
        beginnings=tuple(option[:-1] for option in plain if option.endswith("*")),
        terms=tuple(option[1:] for option in options if option.startswith("@")),
        stance=stance,
        optional=optional,
    )


def _check_word(word: str) -> None:
    spelt = list(filter(is_word, spell(word)))
    if spelt != [word]:
        advice = f'write "{" ".join(spelt)}"' if spelt else "use letters and digits"
        raise ValueError(f'"{word}" can never match: {advice}')


def check_phrases(phrases: Iterable[str], own_terms: Terms) -> None:
    """Raises ValueError for a malformed phrase, an unknown term or a term that is defined by itself."""
    uses = {name: _terms_in(definition) for name, definition in own_terms.items()}
    known = [*own_terms, *english()]
    for name in sorted(_terms_in(phrases).union(*uses.values()).difference(known)):
        hint = "".join(f" (did you mean @{near}?)" for near in get_close_matches(name, known, n=1))
        raise ValueError(f"there is no term @{name}{hint}")
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        raise ValueError(f"the term {error.args[1][0]} is defined by itself") from None


def _terms_in(phrases: Iterable[str]) -> set[str]:
    return {term for phrase in phrases for term in parse(phrase).terms}


class Finder:
    """Matches phrases against sentences. It follows sets of positions, so nothing backtracks.

    `terms` are a packet's own. One may share a built-in term's name, and built-in terms never see it.
    """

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
