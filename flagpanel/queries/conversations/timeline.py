"""One page of the timeline: prompts, edits and test runs, among our snapshots and the panel's notes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar

from django.db.models.functions import Substr

from flagpanel import access
from flagpanel.models import Assignment, Conversation, Observation, Turn, User
from flagpanel.queries import progress
from flagpanel.queries.conversations import Masker, Pinned, Summary
from grading.conversations.facts import Exchange, Step
from grading.packet.spec import Sign
from grading.report.snapshots import lanes

PROMPTS_ON_A_PAGE = 25
SHOWN, FETCHED = 600, 900  # characters of a prompt. More are masked than shown, so that no name is split


@dataclass
class Prompt:
    kind: ClassVar = "prompt"
    time: datetime | None
    turn: Turn
    conversation: Conversation
    text: str
    is_cut: bool
    followed_by: Exchange
    pins: list[Pinned]


@dataclass
class Deed:
    """Edits or a test run, as the log tells of them."""

    kind: ClassVar = "deed"
    time: datetime | None
    conversation: Conversation
    step: Step
    skipped: int  # steps just before it that are not listed


@dataclass
class Arrival:
    """A snapshot or a version, as we received it."""

    kind: ClassVar = "arrival"
    time: datetime
    moment: progress.Moment
    appeared: list[str] = field(default_factory=list)  # causes
    gone: list[str] = field(default_factory=list)


@dataclass
class Note:
    kind: ClassVar = "note"
    time: datetime
    observation: Observation
    sign: Sign | None
    text: str


Entry = Prompt | Deed | Arrival | Note


@dataclass
class Timeline:
    entries: list[Entry]
    unplaced: list[Arrival | Note]  # ours, where the log has no times to place them by


def page(user: User, assignment: Assignment, summary: Summary, positions: range, mask: Masker) -> Timeline:
    """`positions` counts exchanges from 0, through all the conversations."""
    leads = list(_leads(summary.conversations, range(positions.start, positions.stop + 1)))
    shown, following = leads[: len(positions)], leads[len(positions) :]
    theirs = [entry for turn in shown for entry in _entries(turn, summary.pins, mask)]
    ours: list[Arrival | Note] = [*_arrivals(user, assignment), *_notes(user, assignment, mask)]
    ours.sort(key=lambda each: each.time)
    if not any(each.began_at for each in summary.conversations):
        return Timeline([*theirs], [] if following else ours)
    # Conversations with no times come last, so a page that begins with one is past all of ours.
    if positions.start:
        ours = [each for each in ours if shown[0].time and each.time >= shown[0].time]
    if following and (end := following[0].time):
        ours = [each for each in ours if each.time < end]
    return Timeline(list(_merged(theirs, ours)), [])


def position_of(turn: Turn, conversations: list[Conversation]) -> int:
    earlier = conversations[: conversations.index(turn.conversation)]
    return sum(each.exchange_count for each in earlier) + turn.exchange - 1


def _leads(conversations: list[Conversation], positions: range) -> Iterator[Turn]:
    before = 0
    for conversation in conversations:
        first, last = positions.start - before + 1, positions.stop - before
        before += conversation.exchange_count
        if first <= conversation.exchange_count and last >= 1:
            leads = conversation.turns.filter(is_lead=True, exchange__range=(first, last)).order_by(
                "exchange"
            )
            yield from leads.defer("text", "output").annotate(start=Substr("text", 1, FETCHED))


def _entries(turn: Turn, pins: list[Pinned], mask: Masker) -> Iterator[Prompt | Deed]:
    text, exchange = mask(turn.start), turn.followed_by  # type: ignore[attr-defined]
    place = turn.conversation_id, turn.exchange
    here = [each for each in pins if (each.pin.turn.conversation_id, each.pin.turn.exchange) == place]
    yield Prompt(turn.time, turn, turn.conversation, text[:SHOWN], len(text) > SHOWN, exchange, here)
    for step in exchange.steps:
        step.command, step.paths = mask(step.command), list(map(mask, step.paths))
        yield Deed(step.time, turn.conversation, step, exchange.more_steps * (step is exchange.steps[-1]))


def _arrivals(user: User, assignment: Assignment) -> list[Arrival]:
    moments = [each for each in progress.moments(user, assignment) if each.is_witnessed]
    arrivals = [Arrival(each.submission.created_at, each) for each in moments]
    if not assignment.exercise.spec.has_cases:
        return arrivals
    reports = [each.run and each.run.report for each in moments]
    for lane in lanes([each.oracle if each and not each.failed_to_start else None for each in reports]):
        is_open = False
        for arrival, cell in zip(arrivals, lane.cells, strict=True):
            if cell.state == "present" and not is_open:
                arrival.appeared.append(lane.cause)
            elif cell.state == "fixed":
                arrival.gone.append(lane.cause)
            is_open = cell.state in ("present", "unknown")
    return arrivals


def _notes(user: User, assignment: Assignment, mask: Masker) -> Iterator[Note]:
    live = assignment.exercise.spec.live
    signs = {sign.id: sign for sign in live.signs} if live else {}
    for each in access.observations(user, assignment):
        time = each.made_at or assignment.interview.created_at + each.at
        yield Note(time, each, signs.get(each.sign), mask(each.text))


def _merged(theirs: list[Prompt | Deed], ours: list[Arrival | Note]) -> Iterator[Entry]:
    """The log keeps its own order, whatever its clock did."""
    waiting = ours[::-1]
    for entry in theirs:
        is_past_times = not entry.conversation.began_at
        while waiting and (is_past_times or (entry.time and waiting[-1].time < entry.time)):
            yield waiting.pop()
        yield entry
    yield from reversed(waiting)
