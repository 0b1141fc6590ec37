"""Telling staff what waits for them, in digests by email and in Slack.

A digest counts things and links to the lists that show them. It names no candidate, not even by alias.
"""

from collections import defaultdict
from contextlib import suppress
from html import escape
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain import guards, links, mail, webhooks
from flagpanel.domain.guards import lock
from flagpanel.models import Assignment, Cycle, Event, Nudge, NudgeSettings, User, Webhook
from flagpanel.queries import waiting
from flagpanel.queries.stages import Stage
from grading.text import counted

CHOICES = [*Nudge.Kind.values, "own_panels_only", "by_mail", "in_slack", "slack_member", "pace"]
MOST_LINES = 20
BATCH = 500

Kind = Nudge.Kind

WORDS = {
    Kind.NEW_WORK: ("new submission", "to score"),
    Kind.OVERDUE: ("scorecard", f"waiting for over {waiting.PATIENCE.days} days"),
    Kind.DISPUTE: ("candidate", "on whom the scorers disagree"),
    Kind.READY: ("candidate", "ready to decide"),
}
STAGES = {Kind.DISPUTE: Stage.DISPUTED, Kind.READY: Stage.READY_TO_DECIDE}


class Line(NamedTuple):
    kind: Nudge.Kind
    cycle: Cycle
    number: int

    @property
    def words(self) -> str:
        noun, rest = WORDS[self.kind]
        return f"{counted(self.number, noun)} {rest}"

    @property
    def url(self) -> str:
        if self.kind not in STAGES:
            return links.absolute(reverse("queue"))
        query = {"stage": STAGES[self.kind].slug}
        return links.absolute(reverse("pipeline", args=[self.cycle.pk], query=query))


def settings_of(user: User) -> NudgeSettings:
    return NudgeSettings.objects.filter(user=user).first() or NudgeSettings(user=user)


def state_of(chosen: NudgeSettings) -> guards.State:
    return {"your choice of nudges": [getattr(chosen, name) for name in CHOICES]}


@transaction.atomic
def choose(user: User, choices: dict[str, Any], *, seen: str | None = None) -> None:
    lock(user)
    guards.require_unchanged(seen, state_of(settings_of(user)))
    NudgeSettings.objects.update_or_create(user=user, defaults=choices)


def slack_channel() -> Webhook | None:
    return webhooks.switched_on(Webhook.Kind.SLACK).first()


def send_due() -> None:
    """For the workers' upkeep. Safe to run in any number of processes at once."""
    channel = slack_channel()
    for user in User.objects.filter(is_active=True, is_demo=False).exclude(role=User.Role.RECRUITER):
        chosen = settings_of(user)
        is_reached = (chosen.by_mail and mail.reaches(user)) or (chosen.in_slack and channel)
        if not (chosen.skips_backlog or (is_reached and chosen.is_due)):
            continue
        if (news := waiting.news_for(user)) or chosen.skips_backlog:
            with suppress(IntegrityError):  # someone was erased just now; the next round goes without them
                _send(user, news, chosen, channel)


@transaction.atomic
def _send(user: User, news: list[Nudge], as_read: NudgeSettings, channel: Webhook | None) -> None:
    lock(user)
    chosen = settings_of(user)
    if (chosen.last_digest_at, chosen.skips_backlog) != (as_read.last_digest_at, as_read.skips_backlog):
        return  # another worker got here first
    Nudge.objects.bulk_create(news, BATCH, ignore_conflicts=True)  # also what they chose not to hear of
    if not chosen.skips_backlog and (lines := _lines(news, chosen)):
        chosen.last_digest_at = timezone.now()
        if chosen.by_mail:
            _email(user, lines)
        if chosen.in_slack and channel:
            webhooks.queue(channel, Event.DIGEST, {"text": _for_slack(chosen, lines), "unfurl_links": False})
    chosen.skips_backlog = False
    chosen.save()


def _lines(news: list[Nudge], chosen: NudgeSettings) -> list[Line]:
    wanted = [nudge for nudge in news if getattr(chosen, nudge.kind)]
    assignments = Assignment.objects.select_related("candidate__cycle").in_bulk(
        {nudge.assignment_id for nudge in wanted}
    )
    panels = set(chosen.user.cycles.all())
    found: dict[tuple[Nudge.Kind, Cycle], set[int]] = defaultdict(set)
    for nudge in (each for each in wanted if each.assignment_id in assignments):
        kind, candidate = Kind(nudge.kind), assignments[nudge.assignment_id].candidate
        if kind not in STAGES:
            found[kind, candidate.cycle].add(nudge.assignment_id)
        elif candidate.cycle in panels or not chosen.own_panels_only:
            found[kind, candidate.cycle].add(candidate.pk)
    lines = [Line(kind, cycle, len(things)) for (kind, cycle), things in found.items()]
    return sorted(lines, key=lambda line: (list(Kind).index(line.kind), -line.cycle.pk))


def _email(user: User, lines: list[Line]) -> None:
    written = [{"words": line.words, "cycle": str(line.cycle), "url": line.url} for line in lines]
    mail.queue(user, "digest", lines=written)


def _for_slack(chosen: NudgeSettings, lines: list[Line]) -> str:
    who = f"<@{chosen.slack_member}>" if chosen.slack_member else _plain(chosen.user.name)
    rows = [f"• {_slack_link(line)} in {_plain(str(line.cycle))}" for line in lines[:MOST_LINES]]
    more = [f"and {len(lines) - MOST_LINES} more"] if len(lines) > MOST_LINES else []
    return "\n".join([f"{who}, this waits for you in flagpanel:", *rows, *more])


def _slack_link(line: Line) -> str:
    if line.kind != Kind.DISPUTE:
        return f"<{_plain(line.url)}|{line.words}>"
    # Scorers read the channel too, and one who has yet to score may not hear that the others disagree.
    pipeline = links.absolute(reverse("pipeline", args=[line.cycle.pk]))
    return f"<{_plain(pipeline)}|{counted(line.number, 'candidate')} to look at>"


def _plain(text: str) -> str:
    """Slack takes &, < and > for markup, with which a cycle's name could alert the whole channel."""
    return escape(" ".join(text.split()), quote=False)
