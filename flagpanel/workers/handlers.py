"""The function that performs each kind of job, and the sweep that recovers jobs after a crash."""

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

from flagpanel.domain import copies, drafts, mail, packets, runs
from flagpanel.domain.runs import regrades, repairs, replays
from flagpanel.domain.submissions import from_link
from flagpanel.domain.webhooks import deliveries
from flagpanel.models import (
    Build,
    CopyCheck,
    Delivery,
    Fetch,
    Job,
    Mail,
    Preview,
    RepairSearch,
    Replay,
    Run,
    Source,
    Verification,
)
from flagpanel.workers import leases
from grading.errors import PacketError

MOST_TRIES = 3

log = logging.getLogger(__name__)


class Handler(NamedTuple):
    perform: Callable[[Any], None]
    give_up: Callable[[Any, str], None]
    most_tries: int = MOST_TRIES


HANDLERS: dict[type[Job], Handler] = {
    Build: Handler(drafts.perform_build, drafts.give_up_build),
    CopyCheck: Handler(copies.perform, copies.give_up),
    Delivery: Handler(deliveries.perform, deliveries.give_up, deliveries.MOST_TRIES),
    Fetch: Handler(from_link.perform, from_link.give_up),
    Mail: Handler(mail.perform, mail.give_up),
    Preview: Handler(regrades.perform, regrades.give_up),
    RepairSearch: Handler(repairs.perform, repairs.give_up),
    Replay: Handler(replays.perform, replays.give_up),
    Run: Handler(runs.perform, runs.give_up),
    Source: Handler(drafts.perform_fetch, drafts.give_up_fetch),
    Verification: Handler(packets.perform_verification, packets.give_up_verification),
}


def perform(label: str, pk: int) -> None:
    model = apps.get_model(label)
    if claimed := leases.claim(model, pk):
        with leases.renewing_lease(claimed), suppress(leases.Superseded):
            _attempt(HANDLERS[model], claimed)


def _attempt(handler: Handler, claimed: Job) -> None:
    try:
        handler.perform(claimed)
    except leases.Superseded:
        raise
    except runs.Preempted:
        leases.postpone(claimed)
    except PacketError as problem:
        handler.give_up(claimed, f"The packet has a mistake. {problem}")
    except Exception:
        log.exception("%s failed", claimed)
        handler.give_up(claimed, "flagpanel hit a fault of its own. The server's log has the details.")


class Backlog(NamedTuple):
    depth: int
    since: datetime | None


def waiting() -> dict[Job.Lane, Backlog]:
    """How many jobs of any kind are queued in each lane."""
    found = [
        row
        for model in HANDLERS
        for row in model._default_manager.filter(state=Job.State.QUEUED)
        .values_list("lane")
        .annotate(Count("pk"), Min("created_at"))
    ]
    return {
        lane: Backlog(
            sum(depth for name, depth, _ in found if name == lane),
            min((since for name, _, since in found if name == lane), default=None),
        )
        for lane in Job.Lane
    }


def sweep() -> None:
    """Safe to run in any number of processes at once."""
    for model, handler in HANDLERS.items():
        for overdue in model._default_manager.filter(state=Job.State.RUNNING, lease_until__lt=timezone.now()):
            _take_back(handler, overdue)
        _enqueue_lost(model)


@transaction.atomic
def _take_back(handler: Handler, overdue: Job) -> None:
    if overdue.tries < handler.most_tries:
        leases.held(overdue).filter(lease_until__lt=timezone.now()).update(state=Job.State.QUEUED)
        return
    with suppress(leases.Superseded):
        handler.give_up(overdue, f"A worker stopped in each of {handler.most_tries} tries.")


def _enqueue_lost(model: type[Job]) -> None:
    waiting = list(
        model._default_manager.filter(state=Job.State.QUEUED)
        .only("lane", "tries", "started_at")
        .order_by("pk")
    )
    known = {job_id for lane in {job.lane for job in waiting} for job_id in django_rq.get_queue(lane).job_ids}
    # One that a worker has just taken looks lost too. Queueing it twice does no harm: one claim wins.
    for job in waiting:
        if leases.rq_id(job) not in known:
            leases.enqueue(job)
