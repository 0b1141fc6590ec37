"""The `[service]` table of a packet: checks as scripts of HTTP steps. See docs/service-steps.md."""

import re
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType

from grading.packet.strict import Slug, Strict

PLACEHOLDER = re.compile(r"\{([A-Za-z]\w*)\}")
REQUEST = re.compile(r"(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) (?:/|\{(?P<address>[A-Za-z]\w*)\}).*")
STATUS = re.compile(r"(?:not )?[1-5](?:\d\d|xx)(?: or [1-5](?:\d\d|xx))*")
LENGTH = re.compile(r"(?:at (least|most) )?(\d{1,9})")
HEADER = re.compile(r"[\w!#$%&'*+.^`|~{}-]+")
STARTS = "starts"
MOST_WAITING_SECONDS = 600
EXPECTATIONS = {
    *("status", "number", "text", "has", "same_as", "differs_from", "capture"),
    *("has_headers", "capture_headers", "lacks", "lacks_text", "length"),
}

Count = Annotated[int, Meta(ge=1, le=200)]
Seconds = Annotated[float, Meta(gt=0, le=120)]
StopSignal = Literal["SIGTERM", "SIGKILL"]


class Step(Strict):
    """One of `send`, `restart`, `wait` and `confined`. The other keys go with `send`."""

    send: str | None = None
    restart: StopSignal | None = None
    wait: Seconds | None = None
    confined: str | None = None  # no file outside the store is named for this key

    headers: dict[str, str | bool] = {}  # false leaves out one of the table's, or the cookies
    session: str | None = None  # whose cookies go with it, where a check has several users
    body: str | None = None
    json: Any | UnsetType = UNSET

    times: Count | str = 1  # a number, or the name that an earlier step's `tries` gave one
    within: Seconds | None = None  # it is sent again until its expectations hold, for this long
    until: str | None = None
    tries: str | None = None  # names how many requests came before the one that met `until`
    race: dict[str, Count] = {}  # sent all at once, these many replies must have each status

    status: str | None = None
    number: int | None = None
    text: str | None = None
    has: Any | UnsetType = UNSET
    has_headers: dict[str, str | int | bool] = {}  # a value, or whether it is there at all
    lacks: list[str] = []  # fields, by name or dotted path
    lacks_text: str | None = None
    length: int | str | dict[str, int | str] | None = None  # of the reply's list, or of those at dotted paths
    same_as: str | None = None
    differs_from: str | None = None
    ignore: list[str] = []  # fields that those two pass over, by name or dotted path
    given: bool = False  # groundwork: if it does not hold, the check is inconclusive and not failed

    save: str | None = None  # names the reply, for `same_as` and `differs_from`
    capture: dict[str, str] = {}  # placeholder: dotted path to its value in the reply's JSON
    capture_headers: dict[str, str] = {}  # placeholder: the header that holds its value

    def __post_init__(self) -> None:
        if [self.send, self.restart, self.wait, self.confined].count(None) != 3:
            raise ValueError("A step needs exactly one of `send`, `restart`, `wait` and `confined`")
        if self.send is None:
            if len(self._keys()) > 1:
                raise ValueError("A `restart`, `wait` or `confined` step takes no other key")
            return
        _require_request(self.send)
        for status in (self.status, self.until, *self.race):
            _require_status(status)
        if name := next((name for name, value in self.headers.items() if value is True), None):
            raise ValueError(f"The header {name} needs its value as text, or `false` to leave it out")
        for length in self.lengths.values():
            if not LENGTH.fullmatch(length):
                raise ValueError(f'A length reads like 3, "at least 1" or "at most 20", not "{length}"')
        self._refuse_conflicts()

    @property
    def lengths(self) -> dict[str, str]:
        """By dotted path, which is empty for the whole reply."""
        paths = self.length if isinstance(self.length, dict) else {"": self.length}
        return {path: str(length) for path, length in paths.items() if length is not None}

    @property
    def captures(self) -> set[str]:
        return {*self.capture, *self.capture_headers}

    @property
    def address(self) -> str | None:
        """The placeholder that stands in place of the path, as in "GET {location}"."""
        found = REQUEST.fullmatch(self.send or "")
        return found["address"] if found else None

    @property
    def route(self) -> str:
        """The method and the path, without the query or the names of placeholders."""
        return PLACEHOLDER.sub("*", str(self.send).partition("?")[0])

    @property
    def only_reads(self) -> bool:
        return self.route.startswith(("GET ", "HEAD "))

    @property
    def expects_success(self) -> bool:
        return bool(self.status.startswith("2") if self.status else self.capture or self.has is not UNSET)

    def _keys(self) -> set[str]:
        defaults = dict(zip(self.__struct_fields__, self.__struct_defaults__, strict=True))
        return {name for name, default in defaults.items() if getattr(self, name) not in (default, {}, [])}

    def _refuse_conflicts(self) -> None:
        keys = self._keys()
        if keys >= {"body", "json"}:
            raise ValueError("A step takes `body` or `json`, not both")
        if self.ignore and not (self.same_as or self.differs_from):
            raise ValueError("`ignore` goes with `same_as` or `differs_from`")
        if self.tries and not self.until:
            raise ValueError("`tries` counts the requests of `until`, which this step lacks")
        if self.within and not keys & EXPECTATIONS:
            raise ValueError("`within` needs something to wait for, such as `status` or `has`")
        if self.within and "times" in keys:
            raise ValueError("`within` does not go with `times`")
        for loop, own in (("until", "tries"), ("race", "times")):
            if loop in keys and (extra := keys - {"send", "headers", "session", "body", "json", loop, own}):
                raise ValueError(f"`{loop}` does not go with `{min(extra)}`")


class Script(Strict):
    """How one check is judged."""

    id: Slug
    claim: str  # what holds when it passes, as one sentence
    fault: str  # what is wrong when it fails, as one sentence
    steps: Annotated[list[Step], Meta(min_length=1)]
    alone: list[Step] = []  # replaces `steps` where another fault may be what made them fail
    needs: list[str] = []  # unless these pass, a failure here proves nothing
    advisory: bool = False
    question: str | None = None
    fresh: bool = False  # it begins with a service that holds nothing from earlier checks
    setup: bool = True  # it begins with the table's `setup`

    def __post_init__(self) -> None:
        for steps in (self.steps, self.alone):
            _require_names(steps)
        if not self.claim or not self.fault:
            raise ValueError("`claim` and `fault` each need a sentence")
        if self.alone and tuple(step.restart for step in self.alone if step.restart) != self.restarts:
            raise ValueError("`alone` must have the same restarts as `steps`")

    @property
    def in_one_process(self) -> bool:
        return not self.advisory and not self.restarts

    @property
    def restarts(self) -> tuple[StopSignal, ...]:
        return tuple(step.restart for step in self.steps if step.restart)


class ServiceSpec(Strict):
    probe: Step  # a harmless request, which shows that the service is ready and on which port
    checks: Annotated[list[Script], Meta(min_length=1)]
    number_names: list[str] = []  # where a JSON reply holds several numbers, the likeliest names first
    start_seconds: Seconds = 20
    reply_seconds: Seconds = 5
    stop_seconds: Seconds = 5
    headers: dict[str, str] = {}  # for every request, once the values in them have been captured
    cookies: bool = False  # each check keeps those that it is sent
    setup: list[Step] = []  # groundwork that begins each check

    def __post_init__(self) -> None:
        probe = self.probe
        if probe.send is None or probe.same_as or probe.differs_from or probe.address:
            raise ValueError("`probe` must be a `send` step that stands by itself")
        if any(step.restart or step.confined for step in self.setup):
            raise ValueError("`setup` takes only `send` and `wait` steps")
        if name := next((name for name in self.headers if not HEADER.fullmatch(name)), None):
            raise ValueError(f'A header\'s name reads like X-User, with no space or colon, not "{name}"')
        _require_names(self.setup)
        self._check_scripts()
        if not self.cookies and any(step.session for step in self._steps):
            raise ValueError("`session` picks whose cookies are sent. Add `cookies = true` to [service]")
        if self.waiting_seconds > MOST_WAITING_SECONDS:
            raise ValueError(
                f"`wait` and `within` add up to over {MOST_WAITING_SECONDS} seconds. Shorten them"
            )

    def setup_of(self, script: Script) -> list[Step]:
        return self.setup if script.setup else []

    @property
    def captures(self) -> set[str]:
        return {name for step in self._steps for name in step.captures}

    @property
    def waiting_seconds(self) -> float:
        """The longest that one pass over the checks may spend in waiting and polling."""
        steps = (step for script in self.checks for step in (*self.setup_of(script), *script.steps))
        return sum(step.wait or step.within or 0 for step in steps)

    @property
    def _steps(self) -> list[Step]:
        return [*self.setup, *(step for script in self.checks for step in (*script.steps, *script.alone))]

    def _check_scripts(self) -> None:
        seen = {STARTS}
        for script in self.checks:
            if script.id in seen:
                raise ValueError(f"The check id `{script.id}` is taken")
            if unknown := set(script.needs) - seen:
                raise ValueError(f"`{script.id}` needs `{min(unknown)}`, which is not an earlier check")
            for steps in (script.steps, script.alone):
                _require_addresses([*self.setup_of(script), *steps])
            seen.add(script.id)
        if all(script.advisory for script in self.checks):
            raise ValueError("Every check is advisory, so nothing would decide the verdict")


def _require_request(request: str) -> None:
    if not REQUEST.fullmatch(request):
        raise ValueError(f'`send` must be a method and a path, such as "GET /items", not "{request}"')


def _require_addresses(steps: list[Step]) -> None:
    captured: set[str | None] = {None}
    for step in steps:
        if step.address not in captured:
            raise ValueError(f'`send = "{step.send}"` needs an earlier step that captures `{step.address}`')
        captured |= step.captures


def _require_status(status: str | None) -> None:
    if status is not None and not STATUS.fullmatch(status):
        raise ValueError(f'A status reads like "429", "2xx", "400 or 422" or "not 2xx", not "{status}"')


def _require_names(steps: list[Step]) -> None:
    saved: set[str | None] = {None}
    counted: set[str | None] = set()
    sent: set[str] = set()
    for step in steps:
        if unsaved := {step.same_as, step.differs_from} - saved:
            raise ValueError(f'No earlier step has `save = "{unsaved.pop()}"`')
        if isinstance(step.times, str) and step.times not in counted:
            raise ValueError(f'`times = "{step.times}"` needs an earlier step with that `tries`')
        if step.confined and step.confined not in sent:
            raise ValueError(f'`confined = "{step.confined}"` needs an earlier step that sends that key')
        saved.add(step.save)
        counted.add(step.tries)
        sent.update(PLACEHOLDER.findall(f"{step.send} {step.headers} {step.body} {step.json}"))
