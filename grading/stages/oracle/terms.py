"""The terms in which an oracle's cases are described: their tags, and the paths and values in their JSON."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import chain, islice
from math import log
from typing import Any, NamedTuple

from grading.diagnosis.case_sets import set_of
from grading.diagnosis.search import Description, Scale, Search
from grading.stages.oracle.cases import Case
from grading.stages.oracle.compare import NUMBERS, shown
from grading.stages.oracle.symptoms import TYPE_WORDS
from grading.text import shortened

MOST_FIELDS = 200  # under one object; beyond that its keys are data
NAMING_KEYS = ("name", "key", "id")
ARGUMENT_KEYS = ("args", "arguments", "params", "inputs")
CATALOGUE_DEPTH, MOST_ARGUMENTS = 3, 5
MOST_TERMS, FEW_VALUES = 1_500, 3
# A description must earn its cost in evidence. The packet's author chose the tags, so they cost least.
TAG_COST, SHAPE_COST, VALUE_COST = 1.0, 3.0, 3.5
EXPECTED_COST, NAMED_PART_COST = 0.5, -0.5  # on top of those
TEXT_TERMS: dict[str, Callable[[str], object]] = {
    "has a character outside ASCII": lambda text: not text.isascii(),
    "has a capital letter": lambda text: text != text.lower(),
    "starts or ends with white space": lambda text: text != text.strip(),
    "has a space in it": lambda text: " " in text,
    "has a digit in it": re.compile(r"\d").search,
}
FRAGMENT = re.compile(r"[A-Z]?[a-z]{2,30}|[A-Z]{2,30}(?![a-z])|[^\w `]{1,3}")
MOST_SAMPLED, MOST_SCANS, LEAST_FRAGMENTS = 500, 300_000, 15

Indexes = Sequence[int]


class Field:
    """One path into many JSON values, with the cases that hold each value there."""

    def __init__(self) -> None:
        self.values: dict[type, dict[Any, list[int]]] = defaultdict(lambda: defaultdict(list))
        self.inner: dict[str | None, Field] = defaultdict(Field)  # None stands for a list's items

    def add(self, value: Any, index: int) -> None:
        kind = type(value)
        if kind is dict:
            self.values[dict][tuple(value)].append(index)
            for key, item in value.items():
                self.add_at(key, item, index)
        elif kind is list:
            self.values[list][len(value)].append(index)
            for item in value:
                self.inner[None].add(item, index)
        else:
            self.values[kind][value].append(index)

    def add_at(self, key: str, value: Any, index: int) -> None:
        if key in self.inner or len(self.inner) < MOST_FIELDS:
            self.inner[key].add(value, index)

    def cases(self) -> Iterator[int]:
        return chain.from_iterable(cases for values in self.values.values() for cases in values.values())

    def walk(self, path: str = "") -> Iterator[tuple[str, "Field"]]:
        yield path, self
        for key, field in self.inner.items():
            yield from field.walk(f"{path}[]" if key is None else f"{path}.{key}".removeprefix("."))


def _named_parts(given: Any) -> Iterator[tuple[str, Any]]:
    """The parts of an input that deserve a path of their own.

    A short list is often a call's arguments. And where an input holds a catalogue and the name of one entry,
    as in `flags[key]`, many cases share the catalogue, and only that entry tells them apart.
    """
    if type(given) is not dict:
        yield from _arguments(given, "input")
        return
    names = {value: key for key, value in given.items() if type(value) is str}
    for key, value in given.items():
        if key in ARGUMENT_KEYS:
            yield from _arguments(value, key)
        if names and type(value) in (dict, list):
            yield from _entries(value, key, names, CATALOGUE_DEPTH)


def _arguments(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if type(value) is list and len(value) <= MOST_ARGUMENTS:
        yield from ((f"{path}[{position}]", item) for position, item in enumerate(value))


def _entries(value: Any, path: str, names: dict[str, str], depth: int) -> Iterator[tuple[str, Any]]:
    if type(value) is list and value and type(value[0]) is dict:
        for item in value:
            if (name := _name_of(item)) in names:
                yield f"{path}[{names[name]}]", item
    elif type(value) is dict and depth:
        for key, item in value.items():
            if key in names:
                yield f"{path}[{names[key]}]", item
            else:
                yield from _entries(item, f"{path}.{key}", names, depth - 1)


def _name_of(item: Any) -> Any:
    keys = NAMING_KEYS if type(item) is dict else ()
    return next((item[key] for key in keys if type(item.get(key)) is str), None)


class Wording(NamedTuple):
    whole: str
    part: str
    some_part: str

    def of(self, path: str) -> str:
        if path in ("", "[]"):
            return f"an item of {self.whole}" if path else self.whole
        return (self.some_part if "[]" in path else self.part).format(shortened(path, 80))


INPUT = Wording("the input", "`{}`", "some `{}`")
ANSWER = Wording("the expected answer", "the expected `{}`", "some expected `{}`")


@dataclass
class Term:
    """A term whose cases are still a list, since most are dropped before a set is made of them."""

    text: str
    cost: float
    cases: Indexes
    subject: str = ""
    value: str = ""
    is_label: bool = False


def search_among(cases: list[Case], passing: list[int], failing: set[int]) -> Search:
    """A search for what tells the failing cases from the passing ones. Any other case is left out."""
    found = TermFinder(((index, cases[index]) for index in sorted([*passing, *failing])), failing)
    terms = found.terms
    if len(terms) > MOST_TERMS:
        terms = nlargest(
            MOST_TERMS, terms, key=lambda term: len(failing.intersection(term.cases)) / term.cost
        )
    made = (Description(t.text, set_of(t.cases), t.cost, t.subject, t.value, t.is_label) for t in terms)
    # The size of an answer is a last resort: it follows from the input, and blends different bugs.
    return Search(made, set_of(passing), [found.scales, found.answer_scales])


class TermFinder:
    """Finds the terms and scales of some cases, skipping those that no failing case has."""

    def __init__(self, cases: Iterable[tuple[int, Case]], failing: set[int]) -> None:
        self.failing = failing
        inputs, named, expected = Field(), Field(), Field()
        ids = {}
        tags: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, case in cases:
            inputs.add(case.input, index)
            expected.add(case.expected, index)
            ids[str(case.id)] = [index]
            for path, part in _named_parts(case.input):
                named.add_at(path, part, index)
            for subject, value in _tags(case):
                tags[subject][value].append(index)
        terms = chain(
            _tag_terms(tags),
            *(self._fragments(_tag_subject(name), texts, SHAPE_COST) for name, texts in tags.items()),
            self._fragments("the id", ids, TAG_COST + 1),
            *(_key_terms(f"`{path}`", part, NAMED_PART_COST) for path, part in named.inner.items()),
            self._field_terms(named, INPUT, NAMED_PART_COST),
            _key_terms("the input", inputs, 0),
            self._field_terms(inputs, INPUT, 0),
            self._field_terms(expected, ANSWER, EXPECTED_COST),
        )
        self.terms = [term for term in terms if not failing.isdisjoint(term.cases)]
        self.scales = [*self._scales(named, INPUT), *self._scales(inputs, INPUT)]
        self.answer_scales = list(self._scales(expected, ANSWER))

    def _subjects(self, root: Field, wording: Wording) -> Iterator[tuple[str, Field]]:
        for path, field in root.walk():
            if not self.failing.isdisjoint(field.cases()):
                yield wording.of(path), field

    def _field_terms(self, root: Field, wording: Wording, surcharge: float) -> Iterator[Term]:
        for subject, field in self._subjects(root, wording):
            fragments = self._fragments(subject, field.values.get(str, {}), SHAPE_COST)
            for term in chain(self._value_terms(subject, field), _shape_terms(subject, field), fragments):
                term.cost += surcharge
                yield term

    def _value_terms(self, subject: str, field: Field) -> Iterator[Term]:
        for kind in (bool, str, int, float, type(None)):
            values = field.values.get(kind, {})
            cost = VALUE_COST + log(len(values) or 1) if len(values) > FEW_VALUES else SHAPE_COST
            for value, cases in values.items():
                if len(cases) > 1 and len(self.failing.intersection(cases)) > (len(values) > FEW_VALUES):
                    yield _one_value(f"{subject} is", f"`{shown(value, 40)}`", cost, cases)
                elif value in (0, "") and kind is not bool:
                    yield _one_value(f"{subject} is", f"`{shown(value)}`", cost, cases)

    def _fragments(self, subject: str, texts: dict[str, list[int]], cost: float) -> Iterator[Term]:
        """The words and marks that several different failing texts hold."""
        if len(texts) <= FEW_VALUES:
            return
        failing = (text for text, cases in texts.items() if not self.failing.isdisjoint(cases))
        counts = Counter(chain.from_iterable(map(_fragments_of, islice(failing, MOST_SAMPLED))))
        for fragment, count in counts.most_common(max(MOST_SCANS // len(texts), LEAST_FRAGMENTS)):
            if count > 1:
                holding = [index for text, cases in texts.items() if fragment in text for index in cases]
                rarity = log(len(counts)) / 4 if len(fragment) > 1 else 0
                yield _one_value(f"{subject} contains", f"`{shown(fragment)[1:-1]}`", cost + rarity, holding)

    def _scales(self, root: Field, wording: Wording) -> Iterator[Scale]:
        for subject, field in self._subjects(root, wording):
            numbers = [pair for kind in NUMBERS for pair in field.values.get(kind, {}).items()]
            lengths = [(len(text), cases) for text, cases in field.values.get(str, {}).items()]
            lengths += field.values.get(list, {}).items()
            for name, pairs in ((subject, numbers), (f"the length of {subject}", lengths)):
                if len(pairs) > FEW_VALUES:
                    yield Scale(name, pairs, self.failing)


def _fragments_of(text: str) -> Iterable[str]:
    found = FRAGMENT.findall(text[:1_000])
    return dict.fromkeys([*found, *(mark for marks in found if not marks.isalpha() for mark in marks)])


def _tag_subject(name: str) -> str:
    return f"the tag `{shortened(name, 40)}`" if name else "a tag"


def _tags(case: Case) -> Iterator[tuple[str, str]]:
    if isinstance(case.tags, dict):
        yield from (
            (name, value if type(value) is str else shown(value)) for name, value in case.tags.items()
        )
    elif case.tags:
        yield from (("", tag) for tag in case.tags)


def _tag_terms(tags: dict[str, dict[str, list[int]]]) -> Iterator[Term]:
    for name, values in tags.items():
        subject = _tag_subject(name)
        cost = TAG_COST + log(len(values)) / 2
        parts: dict[str, list[int]] = defaultdict(list)
        for value, cases in values.items():
            yield _label(f"{subject} is", value, cost, cases)
            for part in dict.fromkeys(re.split(r"[+,;|] ?", value)):
                parts[part] += cases
        for part, cases in parts.items():
            if part and len(cases) > len(values.get(part, ())):
                yield _label(f"{subject} includes", part, cost + 0.1, cases)


def _key_terms(subject: str, root: Field, surcharge: float) -> Iterator[Term]:
    """Wherever the key is: an operator or an option is often found at several depths."""
    keys: dict[str, list[int]] = defaultdict(list)
    for _, field in root.walk():
        for names, cases in field.values.get(dict, {}).items():
            for name in names:
                keys[name] += cases
    for name, cases in keys.items():
        yield _label(f"{subject} has the key", name, SHAPE_COST + log(len(keys)) / 4 + surcharge, cases)


def _shape_terms(subject: str, field: Field) -> Iterator[Term]:
    for text, groups in chain(_type_shapes(field), _container_shapes(field), _scalar_shapes(field)):
        if cases := list(chain.from_iterable(groups)):
            yield Term(f"{subject} {text}", SHAPE_COST, cases)


Shapes = Iterator[tuple[str, Iterable[Indexes]]]


def _type_shapes(field: Field) -> Shapes:
    kinds: dict[str, list[Indexes]] = defaultdict(list)
    for kind, values in field.values.items():
        kinds[TYPE_WORDS[kind]] += values.values()
    if len(kinds) > 1:
        yield from ((f"is {word}", groups) for word, groups in kinds.items() if word != "null")


def _container_shapes(field: Field) -> Shapes:
    objects = field.values.get(dict, {})
    yield "is empty", [objects.get((), ()), field.values.get(list, {}).get(0, ())]
    total = sum(map(len, objects.values()))
    for key, inner in field.inner.items():
        if key is not None and total > sum(1 for _ in inner.cases()) >= total / 2:
            yield (
                f"has no `{shortened(key, 40)}`",
                [cases for keys, cases in objects.items() if key not in keys],
            )


def _scalar_shapes(field: Field) -> Shapes:
    wholes, fractions, texts = (field.values.get(kind, {}) for kind in (int, float, str))
    yield "is negative", [cases for number, cases in chain(wholes.items(), fractions.items()) if number < 0]
    if wholes:
        yield "has a fraction", [cases for number, cases in fractions.items() if number % 1]
    if len(wholes) > FEW_VALUES:
        yield "is odd", [cases for number, cases in wholes.items() if number % 2]
        yield "is even", [cases for number, cases in wholes.items() if not number % 2]
    if len(texts) > FEW_VALUES:
        for words, holds in TEXT_TERMS.items():
            yield words, [cases for text, cases in texts.items() if holds(text)]


def _one_value(subject: str, value: str, cost: float, cases: Indexes) -> Term:
    return Term(f"{subject} {value}", cost, cases, subject, value)


def _label(subject: str, word: str, cost: float, cases: Indexes) -> Term:
    return replace(_one_value(subject, f"`{shortened(word, 60)}`", cost, cases), is_label=True)
