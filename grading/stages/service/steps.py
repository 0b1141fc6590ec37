"""What one step sends, and whether a reply is what it expects."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec import UNSET

from grading.packet.service import PLACEHOLDER, Step
from grading.stages.service.client import Reply, Request
from grading.stages.service.labels import Keys, steady
from grading.stages.service.numbers import numbers_in
from grading.stages.service.replies import difference, json_of, value_at
from grading.text import shortened

SHOWN_CHARACTERS = 120


class Finding(NamedTuple):
    expected: str
    actual: str
    held: bool | None  # none where the reply can be read in several ways


class Saved(NamedTuple):
    reply: Reply
    keys: set[str]  # those in its request


class Captured(NamedTuple):
    """In `has`, it matches its value as a number or as text: services differ in how they echo an id."""

    value: Any


class Scope:
    """The values of one script: its keys, what it captured, and the replies that it saved."""

    def __init__(self, keys: Keys, number_names: Sequence[str]) -> None:
        self.values: dict[str, Any] = {}
        self.counts: dict[str, int] = {}
        self._keys = keys
        self._number_names = number_names
        self._saved: dict[str, Saved] = {}

    def request(self, step: Step) -> Request:
        method, target = str(step.send).split(" ", 1)
        path, mark, query = target.partition("?")
        # A cursor may hold + or &. A % stays, as the service may have encoded it already.
        query = PLACEHOLDER.sub(lambda match: quote(_text(self._value(match[1])), safe="%"), query)
        target = self._fill(path) + mark + query
        headers = {self._fill(name): self._fill(value) for name, value in step.headers.items()}
        if step.json is UNSET:
            return Request(method, target, headers, self._fill(step.body or "").encode())
        body = json.dumps(self._fill_json(step.json, lambda value: value)).encode()
        return Request(method, target, {"Content-Type": "application/json", **headers}, body)

    def keys_in(self, step: Step) -> set[str]:
        return self._keys.found_in(str(self.request(step)))

    def judge(self, step: Step, reply: Reply) -> Finding:
        parts = list(self._expectations(step, reply))
        results = [held for _, held in parts]
        held = False if False in results else None if None in results else True
        is_compared = bool(step.same_as or step.differs_from or step.save)
        number = step.number is not None or (is_compared and self._compares_numbers(step))
        actual = self._describe(reply, number=number, body=is_compared or held is not True)
        if step.same_as and not number and (field := self._difference(step.same_as, step, reply)):
            actual += f", with another {shortened(self._keys.labelled(field), 60)}"
        return Finding(" and ".join(expected for expected, _ in parts), actual, held)

    def remember(self, step: Step, reply: Reply) -> None:
        if step.save:
            self._saved[step.save] = Saved(reply, self.keys_in(step))
        self.values |= {name: value_at(json_of(reply), path) for name, path in step.capture.items()}

    def numbers(self, reply: Reply) -> set[int]:
        is_answer = reply.status is not None and (reply.status < 300 or json_of(reply) is not UNSET)
        return numbers_in(reply.text, self._number_names) if is_answer else set()

    def _expectations(self, step: Step, reply: Reply) -> Iterator[tuple[str, bool | None]]:
        numbers = self.numbers(reply)
        if step.status:
            yield step.status, status_is(step.status, reply.status)
        if step.number is not None:
            yield f"count {step.number}", _agreed({number == step.number for number in numbers})
        if step.text is not None:
            yield f"the text “{step.text}”", reply.status is not None and self._fill(step.text) in reply.text
        if step.has is not UNSET:
            wanted = self._fill_json(step.has, Captured)
            yield f"JSON with {json.dumps(step.has)}", _contains(json_of(reply), wanted)
        for name, is_same in ((step.same_as, True), (step.differs_from, False)):
            if name:
                earlier = self._describe(
                    self._saved[name].reply, number=self._compares_numbers(step), body=True
                )
                held = (self._difference(name, step, reply) is None) is is_same
                yield earlier if is_same else f"anything but {earlier}", held
        for path in step.capture.values():
            yield f"JSON with {path}", value_at(json_of(reply), path) is not UNSET

    def _compares_numbers(self, step: Step) -> bool:
        return bool(self._number_names) and step.only_reads

    def _difference(self, name: str, step: Step, reply: Reply) -> str | None:
        saved = self._saved[name]
        counts = self.numbers(saved.reply), self.numbers(reply)
        if self._compares_numbers(step) and any(counts):
            return None if counts[0] == counts[1] else "count"
        # Replies about two different keys may each echo their own.
        echoed = re.compile("|".join(saved.keys ^ self.keys_in(step)) or "(?!)", re.IGNORECASE)
        first, second = (each._replace(text=echoed.sub("{key}", each.text)) for each in (saved.reply, reply))
        return difference(first, second, step.ignore)

    def _describe(self, reply: Reply, *, number: bool, body: bool) -> str:
        if reply.status is None:
            return reply.text
        numbers = self.numbers(reply)
        if number and len(numbers) == 1:
            return f"{reply.status} with count {min(numbers)}"
        if not (body or number) or reply.text.lstrip().startswith("<"):
            return str(reply.status)
        text = self._keys.labelled(reply.text[: 10 * SHOWN_CHARACTERS])
        text = " ".join(steady(text).replace("\0", " ").split())
        return f"{reply.status} “{shortened(text, SHOWN_CHARACTERS)}”" if text else str(reply.status)

    def _fill(self, template: str) -> str:
        return PLACEHOLDER.sub(lambda match: _text(self._value(match[1])), template)

    def _fill_json(self, template: Any, whole: Callable[[Any], Any]) -> Any:
        """A string that is one placeholder becomes `whole(value)`, so that a captured number stays one."""
        if isinstance(template, dict):
            return {self._fill(name): self._fill_json(value, whole) for name, value in template.items()}
        if isinstance(template, list):
            return [self._fill_json(value, whole) for value in template]
        if not isinstance(template, str):
            return template
        alone = PLACEHOLDER.fullmatch(template)
        return whole(self._value(alone[1])) if alone else self._fill(template)

    def _value(self, name: str) -> Any:
        if name not in self.values:
            self.values[name] = self._keys.fresh(name)
        return self.values[name]


def shown(step: Step) -> str:
    """The request as the packet wrote it, with labels for its keys."""
    body = step.body or "" if step.json is UNSET else json.dumps(step.json)
    return f"{step.send} {body}".strip()


def status_is(pattern: str, status: int | None) -> bool:
    options = pattern.removeprefix("not ").split(" or ")
    matches = any(str(status).startswith(option.rstrip("x")) for option in options)
    return status is not None and matches != pattern.startswith("not ")


def _agreed(results: set[bool]) -> bool | None:
    return None if len(results) > 1 else True in results


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _contains(actual: Any, wanted: Any) -> bool:
    """Objects may hold more than was asked for; lists may not."""
    if isinstance(wanted, Captured):
        is_spelt_alike = actual is not UNSET and _text(actual) == _text(wanted.value)
        return is_spelt_alike or _contains(actual, wanted.value)
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(
            _contains(actual.get(name, UNSET), wanted[name]) for name in wanted
        )
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(_contains, actual, wanted))
    return bool(actual == wanted) and isinstance(actual, bool) == isinstance(wanted, bool)
