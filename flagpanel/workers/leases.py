"""Queueing, claiming and finishing a job, so that it is done once whatever crashes."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from math import isfinite
from threading import Event, Thread
from typing import Any, TypeVar

import django_rq
from django.db import DatabaseError, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from redis import RedisError

from flagpanel.models import Job
from grading.errors import Interrupted

LEASE = timedelta(seconds=30)
LONGEST = timedelta(minutes=30)
UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")  # NUL, and half of a surrogate pair

log = logging.getLogger(__name__)
W = TypeVar("W", bound=Job)


class Superseded(Interrupted):
    """The work was erased, or handed to another worker, while this one was at it."""


def rq_id(work: Job) -> str:
    """New after each claim, so that queueing work again never meets the job that last had it."""
    claimed = int(work.started_at.timestamp() * 1000) if work.started_at else 0
    return f"{work._meta.model_name}-{work.pk}-{work.tries}-{claimed}"


def enqueue(work: Job) -> None:
    transaction.on_commit(partial(_wake_a_worker, work))


def _wake_a_worker(work: Job) -> None:
    try:
        django_rq.get_queue(work.lane).enqueue(
            "flagpanel.workers.handlers.perform",
            args=(work._meta.label, work.pk),
            job_id=rq_id(work),
            job_timeout=int(LONGEST.total_seconds()),
            result_ttl=0,
            failure_ttl=3600,
        )
    except RedisError as error:
        log.warning("%s waits for the sweep, as Redis did not answer: %s", work, error)


def claim(model: type[W], pk: int) -> W | None:
    now = timezone.now()
    row = model._default_manager.filter(pk=pk)
    with transaction.atomic():
        won = row.filter(state=Job.State.QUEUED).update(
            state=Job.State.RUNNING, tries=F("tries") + 1, started_at=now, lease_until=now + LEASE
        )
        return row.get() if won else None


def held(work: W) -> QuerySet[W]:
    """The row, for as long as this try holds it. Write through this, never with save()."""
    return type(work)._default_manager.filter(pk=work.pk, state=Job.State.RUNNING, tries=work.tries)


def write(work: Job, **results: object) -> None:
    if not held(work).update(**_storable(results)):
        raise Superseded


def finish(work: Job, **results: object) -> None:
    write(work, state=Job.State.FINISHED, finished_at=timezone.now(), lease_until=None, **results)


def uploads_are_waiting() -> bool:
    """Asks Redis and not the database, as any thread of a run may call it."""
    with suppress(RedisError):
        return any(django_rq.get_queue(lane).count for lane in (Job.Lane.FRESH, Job.Lane.PRACTICE))
    return False


def postpone(work: Job) -> None:
    """Puts the work behind everything more urgent, to be done afresh. That does not count as a try."""
    if held(work).update(state=Job.State.QUEUED, lane=Job.Lane.BULK, tries=work.tries - 1):
        enqueue(type(work)._default_manager.get(pk=work.pk))


def _storable(value: Any) -> Any:
    """Results quote what a stranger's program said, which may be more than a database will take."""
    match value:
        case str():
            return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", value)
        case float() if not isfinite(value):
            return str(value)
        case list() | tuple():
            return [_storable(item) for item in value]
        case dict():
            return {_storable(key): _storable(item) for key, item in value.items()}
    return value


@contextmanager
def renewing_lease(work: Job) -> Iterator[None]:
    done = Event()

    def renew() -> None:
        while not done.wait(LEASE.total_seconds() / 4):
            with suppress(DatabaseError):  # the lease outlasts a few missed renewals
                held(work).update(lease_until=timezone.now() + LEASE)
            connection.close()

    thread = Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
