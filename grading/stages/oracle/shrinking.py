"""Makes a failing input smaller, with the reference solution saying what each smaller one should get."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice, product
from typing import Any

import msgspec

from grading.packet.tables import OracleSpec
from grading.stages.oracle.cases import Case
from grading.stages.oracle.compare import NUMBERS, same
from grading.stages.oracle.program import Program
from grading.stages.oracle.reference import Reference, is_refusal, key_of
from grading.stages.oracle.symptoms import Mismatch, symptom

Place = tuple[str | int, ...]  # the keys that lead to a value, with EACH for a list's items
EACH = -1

MOST_STUDIED, MOST_RELATED = 500, 16  # inputs, and places in them
FEW_VALUES = 12  # a place with no more than these holds a choice, and no other value is tried there
MOST_ROUNDS, MOST_CONSIDERED, MOST_ASKED = 12, 1_000, 150  # the last two in each round
MOST_PROCESSES = 40  # where each input costs one
LARGEST_BYTES = 20_000
WORTH_SHOWING = 0.8  # of the input's length, at most
PARTS_OF_TEXT = (r".*\n|.+", r"\S+\s*|\s+", r"(?s).")


class UsualInputs:
    """What the packet's inputs have in common. One that does anything new may be outside the brief."""

    def __init__(self, inputs: list[Any], *, are_arguments: bool) -> None:
        self._are_arguments = are_arguments
        studied = [self._by_place(each) for each in inputs[:: max(len(inputs) // MOST_STUDIED, 1)]]
        self._values: dict[Place, dict[Any, None]] = defaultdict(dict)
        for place, values in (item for each in studied for item in each.items()):
            self._values[place] |= dict.fromkeys(value for value in values if type(value) in (str, *NUMBERS))
        common = Counter(place for each in studied for place in each).most_common(MOST_RELATED)
        self._related = [place for place, _ in common]
        self._traits = {trait for each in studied for trait in self._traits_of(each)}
        self._least: dict[Place, float] = {}
        for place, sizes in (item for each in studied for item in _sizes(each).items()):
            self._least[place] = min(*sizes, self._least.get(place, sizes[0]))

    def admits(self, given: Any) -> bool:
        found = self._by_place(given)
        is_in_range = all(min(sizes) >= self._least.get(place, 0) for place, sizes in _sizes(found).items())
        return is_in_range and self._traits.issuperset(self._traits_of(found))

    def smaller(self, value: Any, place: Place = ()) -> Iterator[Any]:
        """Copies of a value with one part dropped or made simpler, the boldest first."""
        if type(value) is list:
            yield from _without_a_run(value)
            for at, item in enumerate(value):
                inner = self.smaller(item, self._item(place, at))
                yield from ([*value[:at], other, *value[at + 1 :]] for other in inner)
        elif type(value) is dict:
            yield from ({key: item for key, item in value.items() if key != gone} for gone in value)
            for key, item in value.items():
                yield from (value | {key: other} for other in self.smaller(item, (*place, key)))
        elif type(value) is str:
            for pattern in PARTS_OF_TEXT:
                yield from map("".join, _without_a_run(re.findall(pattern, value)))
        elif type(value) in NUMBERS:
            seen = (other for other in self._values[place] if type(other) in NUMBERS)
            yield from sorted(seen, key=abs)[:3]
            yield from (type(value)(each) for each in (0, 1, value // 10, value % 100, round(value)))

    def _item(self, place: Place, at: int) -> Place:
        return (*place, at if self._are_arguments and not place else EACH)

    def _by_place(self, given: Any) -> dict[Place, list[Any]]:
        found: dict[Place, list[Any]] = defaultdict(list)
        pending: list[tuple[Place, Any]] = [((), given)]
        for place, value in pending:
            found[place].append(value)
            if type(value) is list:
                pending += ((self._item(place, at), item) for at, item in enumerate(value))
            elif type(value) is dict:
                pending += (((*place, key), item) for key, item in value.items())
        return found

    def _traits_of(self, found: dict[Place, list[Any]]) -> Iterator[Hashable]:
        for place, values in found.items():
            is_choice = len(self._values[place]) <= FEW_VALUES
            yield from ((place, trait) for value in values for trait in _traits(value, is_choice=is_choice))
        # Such as a count that always equals a length, or a name that is always in another list.
        sizes = _sizes(found)
        plain = {place: set(filter(_is_plain, found.get(place, ()))) for place in self._related}
        for one, other in product(self._related, repeat=2):
            if not plain[one] <= plain[other]:
                yield one, "has a value that is not in", other
            if one in sizes and other in sizes and (gap := max(sizes[one]) - min(sizes[other])) >= 0:
                yield one, "exceeds" if gap else "reaches", other


def _is_plain(value: Any) -> bool:
    return type(value) in (str, *NUMBERS)


def _sizes(found: dict[Place, list[Any]]) -> dict[Place, list[float]]:
    """A number's size is itself, and anything else's is its length."""
    every = {
        place: [
            value if type(value) in NUMBERS else len(value)
            for value in values
            if type(value) in (str, list, dict, *NUMBERS)
        ]
        for place, values in found.items()
    }
    return {place: sizes for place, sizes in every.items() if sizes}


def _traits(value: Any, *, is_choice: bool) -> Iterator[Hashable]:
    if type(value) is dict:
        yield frozenset(value)
    elif type(value) is list and all(type(item) in NUMBERS for item in value):
        yield from ["falls"] * (value != sorted(value))
        yield from ["rises"] * (value != sorted(value, reverse=True))
        yield from ["repeats"] * (len(set(value)) < len(value))
    elif is_choice and _is_plain(value):
        yield "is", value
    elif type(value) is str:
        yield "is written", re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", value))
    elif type(value) in NUMBERS:
        yield "has the sign", (value > 0) - (value < 0)


def _without_a_run(items: list[Any]) -> Iterator[list[Any]]:
    size = len(items)
    while size:
        yield from (items[:at] + items[at + size :] for at in range(0, len(items), size))
        size //= 2


class Shrinker:
    def __init__(self, program: Program, reference: Reference, cases: list[Case], spec: OracleSpec) -> None:
        self._program, self._reference, self._spec = program, reference, spec
        self._usual = UsualInputs([case.input for case in cases], are_arguments=bool(spec.call))

    def shrunk(self, mismatch: Mismatch) -> Mismatch | None:
        """A smaller input that goes wrong in the same way, if one is found. May raise OutOfTime."""
        is_costly = self._spec.command_line or bool(mismatch.trouble and not self._spec.call)
        best, tried = mismatch, set[bytes]()
        for _ in range(MOST_PROCESSES if is_costly else MOST_ROUNDS):
            asked = self._untried(best.case, tried)[: 1 if is_costly else MOST_ASKED]
            if not asked:
                break
            tried |= set(map(key_of, asked))
            best = next(self._alike(mismatch, asked), best)
        before, after = (len(key_of(each.case)) for each in (mismatch, best))
        return best if after <= WORTH_SHOWING * before else None

    def _untried(self, case: Case, tried: set[bytes]) -> list[Case]:
        """The smallest first."""
        if (size := len(key_of(case))) > LARGEST_BYTES:
            return []
        found = {
            msgspec.json.encode(each): each
            for each in islice(self._usual.smaller(case.input), MOST_CONSIDERED)
        }
        keys = sorted((key for key in found if len(key) < size and key not in tried), key=len)
        admitted = islice(filter(self._usual.admits, map(found.get, keys)), MOST_ASKED)
        return [Case(f"shrunk-{number}", given, "") for number, given in enumerate(admitted)]

    def _alike(self, mismatch: Mismatch, asked: list[Case]) -> Iterator[Mismatch]:
        answered = self._reference.completed(asked)
        cases = [case for case in answered if is_refusal(case) == is_refusal(mismatch.case)]
        answers = self._program.answer(cases).answers if cases else {}
        for case in cases:
            answer, tolerance = answers[str(case.id)], self._spec.tolerance
            is_wrong = not same(case.expected, answer, tolerance)
            if is_wrong and symptom(case.expected, answer, tolerance) == mismatch.symptom:
                yield Mismatch(mismatch.index, case, answer, mismatch.symptom)
