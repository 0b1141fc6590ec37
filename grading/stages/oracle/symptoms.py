"""How a case went wrong, in words that cases which went wrong alike will share."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec
from msgspec import UNSET

from grading.report.oracle import Difference
from grading.stages.oracle.cases import Case
from grading.stages.oracle.compare import NUMBERS, same, shown
from grading.stages.oracle.protocol import Failure, Trouble
from grading.text import listed, shortened

MOST_DIFFERENCES = 20
TYPE_WORDS: dict[type, str] = {
    **dict.fromkeys(NUMBERS, "a number"),
    str: "text",
    bool: "a boolean",
    list: "a list",
    dict: "an object",
    type(None): "null",
}
EXCEPTION_NAME = re.compile(r"[\w.$]{0,200}(Error|Exception)\b")
PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|\d+""")


class Mismatch(msgspec.Struct, gc=False):
    index: int  # of the case, among all that were run
    case: Case
    answer: Any  # or a Failure
    symptom: str

    @property
    def trouble(self) -> Trouble | None:
        return self.answer.trouble if isinstance(self.answer, Failure) else None

    @property
    def is_comparable(self) -> bool:
        """Whether it has one answer or error, which can be set beside another case's."""
        return self.trouble not in (Trouble.UNSTABLE, Trouble.UNREACHED)


def diff(expected: Any, actual: Any, tolerance: float) -> list[Difference]:
    return list(islice(_differences(expected, actual, tolerance), MOST_DIFFERENCES))


def _differences(expected: Any, actual: Any, tolerance: float, path: str = "") -> Iterator[Difference]:
    if type(expected) is dict and type(actual) is dict:
        for key in expected | actual:
            inner = f"{path}.{key}" if path else key
            yield from _differences(expected.get(key, UNSET), actual.get(key, UNSET), tolerance, inner)
    elif type(expected) is list and type(actual) is list:
        for index in range(max(len(expected), len(actual))):
            one, other = (items[index] if index < len(items) else UNSET for items in (expected, actual))
            yield from _differences(one, other, tolerance, f"{path}[{index}]")
    elif not same(expected, actual, tolerance):
        yield Difference(path, expected, actual)


def symptom(expected: Any, answer: Any, tolerance: float) -> str:
    if isinstance(answer, Failure):
        return (
            "its answer differs between two runs"
            if answer.trouble is Trouble.UNSTABLE
            else _error(answer.message)
        )
    if type(answer) is dict and "error" in answer and not (type(expected) is dict and "error" in expected):
        return f"it answers with the error {shortened(_shape(str(answer['error'])), 80)}"
    if _reordered(expected, answer):
        return "the right items come in another order"
    found = diff(expected, answer, tolerance)
    fields = list(dict.fromkeys(re.sub(r"\[\d+\]", "[]", difference.path) for difference in found))
    if len(fields) > 1:
        names = [f"`{shortened(name, 40)}`" for name in fields[:4]]
        return f"{listed([*names, 'more'] if len(fields) > 4 else names)} differ"
    subject = {"": "the answer", "[]": "an item"}.get(fields[0], f"`{shortened(fields[0], 60)}`")
    return f"{subject} {_how(found[-1].expected, found[-1].actual)}"


def _error(message: str) -> str:
    own_words = message.startswith(("It ", "Its ", "The time limit"))
    return message[0].lower() + message[1:] if own_words else f"it fails with {_shape(message)}"


def _shape(message: str) -> str:
    name = EXCEPTION_NAME.match(message)
    return name[0] if name else f"“{shortened(PARTICULARS.sub('…', message[:200]), 80)}”"


def _reordered(expected: Any, actual: Any) -> bool:
    both_lists = type(expected) is list and type(actual) is list and len(expected) == len(actual)
    return both_lists and sorted(map(repr, expected)) == sorted(map(repr, actual))


def _how(expected: Any, actual: Any) -> str:
    if actual is UNSET or expected is UNSET:
        return "is missing" if actual is UNSET else "should not be there"
    if TYPE_WORDS[type(expected)] != TYPE_WORDS[type(actual)]:
        return f"is {TYPE_WORDS[type(actual)]} where {TYPE_WORDS[type(expected)]} is expected"
    if type(expected) is bool:
        return f"is {shown(actual)} where {shown(expected)} is expected"
    if type(expected) in NUMBERS:
        return "is too high" if actual > expected else "is too low"
    if expected.casefold() == actual.casefold():
        return "differs in letter case"
    return (
        "differs in white space"
        if "".join(expected.split()) == "".join(actual.split())
        else "is the wrong text"
    )
