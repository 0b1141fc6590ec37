"""Parses the phrases in which a packet says what to look for. docs/prose-rules.md describes them."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib.resources import files
from typing import NamedTuple

import msgspec

from grading.writing.prose import CUE
from grading.writing.stance import Stance, is_word, spell

Terms = Mapping[str, list[str]]

CONNECTIVE = re.compile(r" (AND|NEAR|WITHOUT|UNLESS) ")
STANCES = {"+": Stance.ASSERTED, "-": Stance.NEGATED}
MARKS = ("^", "$", "..", "...")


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
