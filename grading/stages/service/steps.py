"""What one step sends, and whether a reply is what it expects."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec import UNSET

from grading.packet.service import LENGTH, PLACEHOLDER, Step
from grading.stages.service import headers
from grading.stages.service.client import Reply, Request, merged
from grading.stages.service.labels import Keys, steady
from grading.stages.service.numbers import numbers_in
from grading.stages.service.replies import difference, json_of, paths_to, value_at
from grading.text import counted, shortened

SHOWN_CHARACTERS = 120


class Finding(NamedTuple):
    expected: str
    actual: str
    held: bool | None  # none where the reply can be read in several ways


class Expectation(NamedTuple):
    text: str
    held: bool | None
    instead: str = ""  # what came, where the status and the start of the body would not show it


class Defaults(NamedTuple):
    """What a packet adds to every request."""

    headers: Mapping[str, str] = {}
    captures: Collection[str] = ()  # a header that uses one of these is left out until it is captured
    cookies: bool = False


class Saved(NamedTuple):
    reply: Reply
    keys: set[str]  # those in its request


class Captured(NamedTuple):
    """In `has`, it matches its value as a number or as text: services differ in how they echo an id."""

    value: Any


class Scope:
    """The values of one script: its keys, what it captured, its cookies, and the replies that it saved."""

    def __init__(self, keys: Keys, number_names: Sequence[str], defaults: Defaults | None = None) -> None:
        self.values: dict[str, Any] = {}
        self.counts: dict[str, int] = {}
        self._keys = keys
        self._number_names = number_names
        self._defaults = defaults or Defaults()
        self._saved: dict[str, Saved] = {}
        self._bases: dict[str, str] = {}  # for each captured value, the target that it came in reply to
        self._cookies: dict[str | None, headers.Cookies] = defaultdict(headers.Cookies)

    def request(self, step: Step) -> Request:
        own = self._own_request(step)
        awaited = {name for name in self._defaults.captures if name not in self.values}
        shared = {
            name: self._fill(value)
            for name, value in self._defaults.headers.items()
            if awaited.isdisjoint(PLACEHOLDER.findall(value))
        }
        cookies = self._cookies[step.session].header_for(own.target) if self._defaults.cookies else {}
        kind = {} if step.json is UNSET else {"Content-Type": "application/json"}
        left_out = {name: False for name, value in step.headers.items() if value is False}
        return own._replace(headers=merged(kind, shared, cookies, own.headers, left_out))

    def keep_cookies(self, step: Step, request: Request, reply: Reply) -> None:
        if self._defaults.cookies:
            self._cookies[step.session].keep(request.target, reply)

    def keys_in(self, step: Step) -> set[str]:
        return self._keys.found_in(str(self._own_request(step)))

    def judge(self, step: Step, reply: Reply) -> Finding:
        known, captured = self.values, self._captured(step, reply)
        # A step may expect what it captures itself, as when the Location must end in the new id.
        self.values = {name: value for name, value in captured.items() if value is not UNSET} | known
        parts = list(self._expectations(step, reply))
        self.values = {name: value for name, value in self.values.items() if name not in captured} | known
        results = [part.held for part in parts]
        held = False if False in results else None if None in results else True
        is_compared = bool(step.same_as or step.differs_from or step.save)
        number = step.number is not None or (is_compared and self._compares_numbers(step))
        actual = self._describe(reply, number=number, body=is_compared or held is not True)
        if step.same_as and not number and (field := self._difference(step.same_as, step, reply)):
            actual += f", with another {shortened(self._keys.labelled(field), 60)}"
        if instead := [part.instead for part in parts if part.instead and not part.held and reply.status]:
            actual += f", with {self._tidy(' and '.join(dict.fromkeys(instead)))}"
        return Finding(" and ".join(part.text for part in parts), actual, held)

    def remember(self, step: Step, reply: Reply) -> None:
        if step.save:
            self._saved[step.save] = Saved(reply, self.keys_in(step))
        self._bases |= dict.fromkeys(step.captures, self._target(step))
        self.values |= self._captured(step, reply)

    def numbers(self, reply: Reply) -> set[int]:
        is_answer = reply.status is not None and (reply.status < 300 or json_of(reply) is not UNSET)
        return numbers_in(reply.text, self._number_names) if is_answer else set()

    def _own_request(self, step: Step) -> Request:
        """Without what the packet adds to every request."""
        own = {self._fill(name): self._fill(text) for name, text in merged(step.headers).items()}
        if step.json is UNSET:
            body = self._fill(step.body or "")
        else:
            body = json.dumps(self._fill_json(step.json, lambda value: value))
        return Request(str(step.send).partition(" ")[0], self._target(step), own, body.encode())

    def _target(self, step: Step) -> str:
        path, mark, query = str(step.send).partition(" ")[2].partition("?")
        # A cursor may hold + or &. A % stays, as the service may have encoded it already.
        query = PLACEHOLDER.sub(lambda match: quote(_text(self._value(match[1])), safe="%"), query)
        path = self._fill(path)
        if step.address:
            path = headers.target_of(path, self._bases[step.address])
            mark = "&" if mark and "?" in path else mark
        return path + mark + query

    def _captured(self, step: Step, reply: Reply) -> dict[str, Any]:
        values = {name: value_at(json_of(reply), path) for name, path in step.capture.items()}
        for name, source in step.capture_headers.items():
            values[name] = UNSET if (text := headers.captured(reply, source)) is None else text
        return values

    def _expectations(self, step: Step, reply: Reply) -> Iterator[Expectation]:
        numbers = self.numbers(reply)
        if step.status:
            yield Expectation(step.status, status_is(step.status, reply.status))
        if step.number is not None:
            yield Expectation(f"count {step.number}", _agreed({number == step.number for number in numbers}))
        if step.text is not None:
            held = reply.status is not None and self._fill(step.text) in reply.text
            yield Expectation(f"the text “{step.text}”", held)
        if step.has is not UNSET:
            wanted = self._fill_json(step.has, Captured)
            yield Expectation(f"JSON with {json.dumps(step.has)}", _contains(json_of(reply), wanted))
        for name, is_same in ((step.same_as, True), (step.differs_from, False)):
            if name:
                earlier = self._describe(
                    self._saved[name].reply, number=self._compares_numbers(step), body=True
                )
                held = (self._difference(name, step, reply) is None) is is_same
                yield Expectation(earlier if is_same else f"anything but {earlier}", held)
        for path in step.capture.values():
            yield Expectation(f"JSON with {path}", value_at(json_of(reply), path) is not UNSET)
        yield from self._absences(step, reply)
        yield from (_length(json_of(reply), path, wanted) for path, wanted in step.lengths.items())
        yield from self._header_expectations(step, reply)

    def _absences(self, step: Step, reply: Reply) -> Iterator[Expectation]:
        """None holds of a reply that did not come, or that is not the JSON in which to look."""
        if step.lacks_text is not None:
            held = reply.status is not None and self._fill(step.lacks_text) not in reply.text
            yield Expectation(f"no text “{step.lacks_text}”", held, f"“{step.lacks_text}” in it")
        for field in step.lacks:
            body = json_of(reply)
            found = next(paths_to(body, self._fill(field)), "")
            yield Expectation(f"JSON without {field}", body is not UNSET and not found, found)

    def _header_expectations(self, step: Step, reply: Reply) -> Iterator[Expectation]:
        for name, wanted in step.has_headers.items():
            if isinstance(wanted, bool):
                text, filled = f"{'the' if wanted else 'no'} header {name}", None
            else:
                text, filled = f"{name}: {wanted}", self._fill(str(wanted))
            held = headers.matches(
                reply, name, bool(wanted) if filled is None else filled, self._target(step)
            )
            yield Expectation(text, held, _header(reply, name))
        for source in step.capture_headers.values():
            if source not in step.has_headers:
                held = headers.captured(reply, source) is not None
                yield Expectation(f"the header {source}", held, _header(reply, source.partition(".")[0]))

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
        text = self._tidy(reply.text)
        return f"{reply.status} “{text}”" if text else str(reply.status)

    def _tidy(self, text: str) -> str:
        """Something that the service said, as a report may hold it."""
        text = steady(self._keys.labelled(text[: 10 * SHOWN_CHARACTERS]))
        return shortened(" ".join(text.replace("\0", " ").split()), SHOWN_CHARACTERS)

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
    notes = [f"as {step.session}"] if step.session else []
    notes += (f"{name}: {text}" if text is not False else f"no {name}" for name, text in step.headers.items())
    return f"{step.send} {body}".strip() + (f" ({', '.join(notes)})" if notes else "")


def status_is(pattern: str, status: int | None) -> bool:
    options = pattern.removeprefix("not ").split(" or ")
    matches = any(str(status).startswith(option.rstrip("x")) for option in options)
    return status is not None and matches != pattern.startswith("not ")


def _header(reply: Reply, name: str) -> str:
    values = reply.header(name)
    return f"{name}: {', '.join(values)}" if values else f"no header {name}"


def _length(body: Any, path: str, wanted: str) -> Expectation:
    found = LENGTH.fullmatch(wanted)
    assert found
    bound, count, where = found[1], int(found[2]), f" in {path}" if path else ""
    text = f"{f'at {bound} ' if bound else ''}{counted(count, 'item')}{where}"
    if not isinstance(items := value_at(body, path) if path else body, list):
        return Expectation(text, False, f"no list{where}")
    held = {"least": len(items) >= count, "most": len(items) <= count}.get(bound, len(items) == count)
    return Expectation(text, held, f"{counted(len(items), 'item')}{where}")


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
