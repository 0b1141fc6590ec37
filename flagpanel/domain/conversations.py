"""Attaching an assistant's log, and pinning its turns.

Nothing is held between choosing, previewing and sharing: the browser sends the file again for each. So the
rest of an account's export is never stored, and any web machine can take any step.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from itertools import islice
from typing import IO, NamedTuple

import msgspec
from django.db import transaction
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import audit, interviews
from flagpanel.domain.guards import NotAllowed, Stale, lock
from flagpanel.models import Assignment, Conversation, Pin, Turn, User
from grading import conversations as logs
from grading.conversations import facts, masking, turns
from grading.conversations.turns import Role

MOST_KEPT = 20  # for one assignment
MOST_LISTED = 200
MOST_READS, WINDOW = 40, timedelta(minutes=10)
READ = "log"  # the purpose of its upload tries
BATCH = 1_000
CHANGED = "The file has changed since you saw it, so nothing was shared. This is what it holds now."


class Choice(NamedTuple):
    position: int  # in the file
    title: str
    began_at: datetime | None
    prompts: int


@dataclass
class Listing:
    newest: list[Choice]
    count: int


@dataclass
class Preview:
    """Exactly what sharing would keep."""

    position: int
    conversation: turns.Conversation
    secrets: int

    @property
    def tool(self) -> str:
        return logs.NAMES[self.conversation.format]

    @property
    def digest(self) -> str:
        hashed = sha256(self.conversation.title.encode())
        for turn in self.conversation.turns:
            hashed.update(msgspec.json.encode(turn))
        return hashed.hexdigest()


def read(assignment: Assignment, file: IO[bytes], position: int | None) -> Preview | Listing:
    """The conversation at this position in the file, or its only one. Otherwise, those to choose from."""
    _count_read(assignment)
    found = logs.read(file)
    if position is not None:
        if chosen := next(islice(found, position, None), None):
            return Preview(position, chosen, masking.mask(chosen))
        raise NotAllowed("The file has changed since you chose from it. Press Preview to see it again.")
    first = next(found)
    choices = [_choice(0, first), *(_choice(*each) for each in enumerate(found, 1))]
    if len(choices) == 1:
        return Preview(0, first, masking.mask(first))
    newest = heapq.nlargest(
        MOST_LISTED, choices, lambda each: each.began_at.timestamp() if each.began_at else 0
    )
    return Listing(newest, len(choices))


def _choice(position: int, conversation: turns.Conversation) -> Choice:
    return Choice(position, conversation.title, conversation.began_at, len(conversation.prompts))


@transaction.atomic
def _count_read(assignment: Assignment) -> None:
    _lock_for_attaching(assignment)
    recent = assignment.upload_tries.filter(purpose=READ, created_at__gt=timezone.now() - WINDOW)
    if recent.count() >= MOST_READS:
        raise NotAllowed(f"The limit is {MOST_READS} looks at a log in 10 minutes. Try again in a while.")
    assignment.upload_tries.create(purpose=READ)


def _lock_for_attaching(assignment: Assignment) -> None:
    lock(assignment)
    if not assignment.exercise.spec.rules.conversation:
        raise NotAllowed("This exercise does not ask for a conversation.")
    interviews.require_open(assignment)


def attach(assignment: Assignment, preview: Preview, *, seen: str, by: User | None) -> Conversation:
    """Keeps it, if it is what its sender has `seen`. It replaces a shorter copy that nobody has relied on."""
    log, digest = preview.conversation, preview.digest
    if seen != digest:
        raise Stale(CHANGED)
    exchanges = facts.exchanges(log.turns)
    conversation = Conversation(
        assignment=assignment,
        format=log.format,
        title=log.title,
        notes=log.notes,
        digest=digest,
        began_at=log.began_at,
        exchange_count=len(exchanges),
        totals_json=msgspec.to_builtins(facts.totals(log, exchanges)),
        reply_lines=facts.reply_lines(log),
        attached_by=by,
    )
    with transaction.atomic():
        _lock_for_attaching(assignment)
        if same := assignment.conversations.filter(digest=digest).first():
            return same
        for shorter in _continued_by(log, assignment):
            shorter.delete()
        if assignment.conversations.count() >= MOST_KEPT:
            raise NotAllowed(f"The limit is {MOST_KEPT} conversations for one exercise.")
        conversation.save()
        rows = _rows(conversation, log, exchanges)
        while batch := list(islice(rows, BATCH)):
            Turn.objects.bulk_create(batch)
        _record(assignment, "conversation.attached", "Attached", by)
    return conversation


def _continued_by(log: turns.Conversation, assignment: Assignment) -> Iterator[Conversation]:
    """Those whose prompts are all at the start of this one, as when a session went on after it was sent."""
    prompts = [(turn.text, turn.time) for turn in log.prompts]
    for earlier in assignment.conversations.filter(format=log.format, began_at=log.began_at):
        leads = earlier.turns.filter(is_lead=True, role=Role.CANDIDATE).order_by("exchange")
        known = list(leads.values_list("text", "time"))
        if known and known == prompts[: len(known)] and not is_relied_on(earlier):
            yield earlier


def _rows(conversation: Conversation, log: turns.Conversation, found: list[facts.Exchange]) -> Iterator[Turn]:
    for count, exchange in enumerate(found, 1):
        for number, turn in enumerate(log.turns[exchange.start : exchange.end], exchange.start):
            is_lead = turn.role is Role.CANDIDATE or exchange.end - exchange.start == 1
            fields = msgspec.structs.asdict(turn) | {"action": turn.action or ""}
            del fields["cut_lines"]
            row = Turn(conversation=conversation, number=number, exchange=count, is_lead=is_lead, **fields)
            row.exchange_json = msgspec.to_builtins(exchange) if is_lead else None
            yield row


def is_relied_on(conversation: Conversation) -> bool:
    """Whether a scorer has pinned a turn of it, or has handed in marks since it came."""
    marked = conversation.assignment.scorecards.filter(submitted_at__gte=conversation.created_at)
    return marked.exists() or Pin.objects.filter(turn__conversation=conversation).exists()


@transaction.atomic
def remove(conversation: Conversation, *, by: User | None) -> None:
    """For the wrong one. Whoever sent it may, until it is relied on. A manager always may."""
    assignment = conversation.assignment
    lock(assignment)
    if not (by and by.is_manager):
        if conversation.attached_by != by:
            raise NotAllowed("Someone else attached this conversation. A manager can remove it.")
        if is_relied_on(conversation):
            raise NotAllowed(
                "Scoring has begun with this conversation, so only a hiring manager can remove it."
            )
    if Conversation.objects.filter(pk=conversation.pk).delete()[0]:
        _record(assignment, "conversation.removed", "Removed", by)


@transaction.atomic
def pin(turn: Turn, *, row: str, sign: str = "", text: str = "", by: User) -> Pin:
    """Like a comment on a line, it leaves no audit event."""
    access.require_scoring(by)
    lock(turn.conversation.assignment)  # or the conversation could be removed meanwhile
    if not Turn.objects.filter(pk=turn.pk).exists():
        raise NotAllowed("This conversation has just been removed.")
    return turn.pins.update_or_create(author=by, row=row, sign=sign, defaults={"text": text})[0]


def unpin(pin: Pin) -> None:
    pin.delete()


def _record(assignment: Assignment, action: str, deed: str, by: User | None) -> None:
    summary = f"{deed} a conversation with an assistant for {assignment.exercise}."
    audit.record(action, summary, about=assignment.candidate, by=by)
