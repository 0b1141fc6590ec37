"""What workers run: each kind of work, and the sweep that recovers it."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import django_rq
from django.apps import apps
from django.db import transaction
from django.db.models import Count, Min
from django.utils import timezone

from flagpanel.domain import mail, regrades, runs, variants, verifications, work
from flagpanel.models import Mail, Preview, Run, Verification, Work
from grading.errors import PacketError

MOST_TRIES = 3

log = logging.getLogger(__name__)


class Handler(NamedTuple):
    perform: Callable[[Any], None]
    give_up: Callable[[Any, str], None]


HANDLERS: dict[type[Work], Handler] = {
    Mail: Handler(mail.perform, mail.give_up),
    Preview: Handler(regrades.perform, regrades.give_up),
    Run: Handler(runs.perform, runs.give_up),
    Verification: Handler(variants.verify, verifications.give_up),
}


def perform(label: str, pk: int) -> None:
    model = apps.get_model(label)
    if claimed := work.claim(model, pk):
        with work.renewing_lease(claimed), suppress(work.Superseded):
            _attempt(HANDLERS[model], claimed)


def _attempt(handler: Handler, claimed: Work) -> None:
    try:
        handler.perform(claimed)
    except work.Superseded:
        raise
    except runs.GivingWay:
        work.postpone(claimed)
    except PacketError as problem:
        handler.give_up(claimed, f"The packet has a mistake. {problem}")
    except Exception:
        log.exception("%s failed", claimed)
        handler.give_up(claimed, "flagpanel hit a fault of its own. The server's log has the details.")


class Backlog(NamedTuple):
    depth: int
    since: datetime | None


def waiting() -> dict[Work.Lane, Backlog]:
    """How much work of any kind is queued in each lane."""
    found = [
        row
        for model in HANDLERS
        for row in model._default_manager.filter(state=Work.State.QUEUED)
        .values_list("lane")
        .annotate(Count("pk"), Min("created_at"))
    ]
    return {
        lane: Backlog(
            sum(depth for name, depth, _ in found if name == lane),
            min((since for name, _, since in found if name == lane), default=None),
        )
        for lane in Work.Lane
    }


def sweep() -> None:
    """Safe to run in any number of processes at once."""
    for model, handler in HANDLERS.items():
        for overdue in model._default_manager.filter(
            state=Work.State.RUNNING, lease_until__lt=timezone.now()
        ):
            _take_back(handler, overdue)
        _enqueue_lost(model)


@transaction.atomic
def _take_back(handler: Handler, overdue: Work) -> None:
    if overdue.tries < MOST_TRIES:
        work.held(overdue).filter(lease_until__lt=timezone.now()).update(state=Work.State.QUEUED)
        return
    with suppress(work.Superseded):
        handler.give_up(overdue, f"A worker stopped in each of {MOST_TRIES} tries.")


def _enqueue_lost(model: type[Work]) -> None:
    waiting = list(
        model._default_manager.filter(state=Work.State.QUEUED)
        .only("lane", "tries", "started_at")
        .order_by("pk")
    )
    known = {
        job_id for lane in {item.lane for item in waiting} for job_id in django_rq.get_queue(lane).job_ids
    }
    # A job that a worker has just taken looks lost too. Its twin does no harm: only one claim wins.
    for item in waiting:
        if work.job_id(item) not in known:
            work.enqueue(item)
