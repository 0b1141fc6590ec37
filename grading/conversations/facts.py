"""What a conversation shows, counted: what followed each prompt, and which lines first appear in a reply."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, pairwise

from msgspec import Struct

from grading.conversations import tools
from grading.conversations.lines import DIGEST_BITS, digest, digests_in_output
from grading.conversations.turns import Action, Conversation, Role, Turn

MOST_STEPS, MOST_PATHS = 6, 3
TURN_BITS = 64 - DIGEST_BITS
FENCED = re.compile(r"^[ \t]*```.*\n((?s:.*?))(?:^[ \t]*```|\Z)", re.MULTILINE)
QUOTED_FOR_EDIT = re.compile(r"^<{5,9} SEARCH\n.*?(?:^={5,9}$|\Z)", re.MULTILINE | re.DOTALL)


class Step(Struct, omit_defaults=True):
    """A test run, or edits with no test run between them."""

    turn: int
    time: datetime | None = None
    command: str = ""
    failed: bool | None = None
    by_hand: bool = False
    paths: list[str] = []
    files: int = 0
    added: int = 0
    removed: int = 0


class Exchange(Struct, omit_defaults=True):
    """A prompt and all that follows it until the next. Turns are numbered from 0."""

    start: int
    end: int
    replies: int = 0
    calls: int = 0
    code_lines: int = 0  # in the replies themselves, as against edits
    edits: int = 0
    added: int = 0
    removed: int = 0
    test_runs: int = 0
    is_tested: bool = False  # tests ran after its last edit
    steps: list[Step] = []  # the first few, and the last
    more_steps: int = 0


class Totals(Struct, omit_defaults=True):
    prompts: int = 0
    calls: int = 0
    code_lines: int = 0
    added: int = 0
    removed: int = 0
    largest: int = 0  # lines added and removed after one prompt
    test_runs: int = 0
    changing: int = 0  # prompts that edits followed
    tested: int = 0  # those of them after whose edits tests ran, before the next prompt

    def __add__(self, other: "Totals") -> "Totals":
        summed = Totals(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))
        summed.largest = max(self.largest, other.largest)
        return summed


def exchanges(turns: Sequence[Turn]) -> list[Exchange]:
    """What precedes the first prompt belongs to it. With no prompt at all, each turn stands alone."""
    starts = [number for number, turn in enumerate(turns) if turn.role is Role.CANDIDATE]
    bounds = [0, *starts[1:], len(turns)] if starts else range(len(turns) + 1)
    return [_exchange(turns, start, end) for start, end in pairwise(bounds)]


def _exchange(turns: Sequence[Turn], start: int, end: int) -> Exchange:
    exchange, steps, paths = Exchange(start, end), list[Step](), dict[str, None]()
    for number, turn in enumerate(turns[start:end], start):
        exchange.calls += turn.role is Role.TOOL
        if turn.role is Role.ASSISTANT:
            exchange.replies += 1
            exchange.code_lines += sum(code.count("\n") for code in FENCED.findall(turn.text))
        if _changes_a_file(turn):
            if not steps or steps[-1].command:
                steps.append(Step(number, turn.time))
                paths.clear()
            paths[re.split(r"[/\\]", turn.path)[-1]] = None
            _extend(steps[-1], turn, paths)
            exchange.edits, exchange.is_tested = exchange.edits + 1, False
        if turn.action is Action.TESTS:
            line = tools.HERE_DOCUMENT.sub("", turn.text).strip()[:200] or "tests"
            steps.append(Step(number, turn.time, line, turn.failed, turn.tool == tools.BY_HAND))
            exchange.test_runs, exchange.is_tested = exchange.test_runs + 1, True
    exchange.added, exchange.removed = sum(step.added for step in steps), sum(step.removed for step in steps)
    exchange.steps = steps if len(steps) <= MOST_STEPS else [*steps[: MOST_STEPS - 1], steps[-1]]
    exchange.more_steps = len(steps) - len(exchange.steps)
    return exchange


def _changes_a_file(turn: Turn) -> bool:
    """An edit that went through, or a command that writes a file."""
    return not turn.failed if turn.action is Action.EDIT else bool(turn.added)


def _extend(step: Step, turn: Turn, paths: dict[str, None]) -> None:
    step.added, step.removed, step.files = step.added + turn.added, step.removed + turn.removed, len(paths)
    if len(paths) <= MOST_PATHS:
        step.paths = list(filter(None, paths))


def totals(conversation: Conversation, found: list[Exchange]) -> Totals:
    summed = {
        name: sum(getattr(each, name) for each in found)
        for name in ("calls", "code_lines", "added", "removed", "test_runs")
    }
    return Totals(
        prompts=len(conversation.prompts),
        largest=max(each.added + each.removed for each in found),
        changing=sum(bool(each.edits) for each in found),
        tested=sum(bool(each.edits) and each.is_tested for each in found),
        **summed,
    )


def reply_lines(conversation: Conversation) -> bytes:
    """An index for `first_reply`, of the lines that the assistant wrote before anything had shown it them."""
    written: dict[int, int] = {}
    # Backwards, so that only what the assistant wrote is held, and not all that it was shown.
    for number, turn in reversed(list(enumerate(conversation.turns[: conversation.full_from]))):
        theirs, its_own = _parted(turn)
        for shown in chain(digests_in_output(turn.output), array("Q", turn.cut_lines)):
            written.pop(shown, None)
        written |= {found: number for found in map(digest, its_own) if found is not None}
        for shown in digests_in_output(theirs):
            written.pop(shown, None)
    return array("Q", sorted(found << TURN_BITS | number for found, number in written.items())).tobytes()


def _parted(turn: Turn) -> tuple[str, Iterator[str]]:
    """The part of a turn's text that was there before, and the lines that the assistant wrote."""
    lines = turn.text.splitlines()
    if turn.role in (Role.CANDIDATE, Role.SYSTEM) or turn.tool == tools.BY_HAND:
        return turn.text, iter(())
    if turn.action is Action.EDIT:
        return "\n".join(line for line in lines if line[:1] != "+"), (
            line[1:] for line in lines if line[:1] == "+"
        )
    quoted = [*QUOTED_FOR_EDIT.findall(turn.text), *(line for line in lines if line.startswith("-"))]
    return "\n".join(quoted), (line.removeprefix("+") for line in lines)


def first_reply(index: bytes, line_digest: int) -> int | None:
    """The number of the turn in which the assistant first wrote the line, if it did."""
    entries = memoryview(index).cast("Q")
    position = bisect_left(entries, line_digest << TURN_BITS)
    if position < len(entries) and entries[position] >> TURN_BITS == line_digest:
        return entries[position] & ((1 << TURN_BITS) - 1)
    return None
