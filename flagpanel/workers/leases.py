"""Queueing, claiming and finishing a job, so that it is done once whatever crashes."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from math import isfinite
from threading import Event, Thread
from typing import Any, TypeVar

import django_rq
import rq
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
J = TypeVar("J", bound=Job)


class Superseded(Interrupted):
    """The job was erased, or handed to another worker, while this one ran it."""


def rq_id(job: Job) -> str:
    """The id of the job in RQ. It changes with each claim, so queueing again never meets an old entry."""
    claimed = int(job.started_at.timestamp() * 1000) if job.started_at else 0
    return f"{job._meta.model_name}-{job.pk}-{job.tries}-{claimed}"


def enqueue(job: Job) -> None:
    transaction.on_commit(partial(_wake_a_worker, job))


def _wake_a_worker(job: Job) -> None:
    try:
        django_rq.get_queue(job.lane).enqueue(
            "flagpanel.workers.handlers.perform",
            args=(job._meta.label, job.pk),
            job_id=rq_id(job),
            job_timeout=int(LONGEST.total_seconds()),
            result_ttl=0,
            failure_ttl=3600,
        )
    except RedisError as error:
        log.warning("%s waits for the sweep, as Redis did not answer: %s", job, error)


def claim(model: type[J], pk: int) -> J | None:
    now = timezone.now()
    row = model._default_manager.filter(pk=pk)
    with transaction.atomic():
        won = row.filter(state=Job.State.QUEUED).update(
            state=Job.State.RUNNING, tries=F("tries") + 1, started_at=now, lease_until=now + LEASE
        )
        return row.get() if won else None


def held(job: J) -> QuerySet[J]:
    """A queryset of the job's row while this try holds its lease. Write through it, never with save()."""
    return type(job)._default_manager.filter(pk=job.pk, state=Job.State.RUNNING, tries=job.tries)


def write(job: Job, **results: object) -> None:
    if not held(job).update(**_storable(results)):
        raise Superseded


def finish(job: Job, **results: object) -> None:
    write(job, state=Job.State.FINISHED, finished_at=timezone.now(), lease_until=None, **results)


def uploads_are_waiting() -> bool:
    """Asks Redis and not the database, as any thread of a run may call it."""
    with suppress(RedisError):
        return any(django_rq.get_queue(lane).count for lane in (Job.Lane.FRESH, Job.Lane.PRACTICE))
    return False


def watch_for_other_work() -> Callable[[], bool]:
    """A quick test of whether work waits in a lane before that of repairs, or this worker has to stop."""
    urgent = Job.Lane.values[: Job.Lane.values.index(Job.Lane.REPAIRS)]
    queues = [django_rq.get_queue(lane).key for lane in urgent]  # an empty list has no key
    redis, job = django_rq.get_connection(Job.Lane.REPAIRS), rq.get_current_job()
    worker = f"{rq.Worker.redis_worker_namespace_prefix}{job and job.worker_name}"

    def is_there_any() -> bool:
        with suppress(RedisError):
            return bool(redis.exists(*queues) or redis.hexists(worker, "shutdown_requested_date"))
        return False

    return is_there_any


def postpone(job: Job) -> None:
    """Puts the job behind everything more urgent, to be done afresh. That does not count as a try."""
    lane = job.lane if job.lane == Job.Lane.REPAIRS else Job.Lane.BULK
    if held(job).update(state=Job.State.QUEUED, lane=lane, tries=job.tries - 1):
        enqueue(type(job)._default_manager.get(pk=job.pk))


def _storable(value: Any) -> Any:
    """The value without what a database would refuse: NUL, lone surrogates, NaN and infinity."""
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
def renewing_lease(job: Job) -> Iterator[None]:
    done = Event()

    def renew() -> None:
        while not done.wait(LEASE.total_seconds() / 4):
            with suppress(DatabaseError):  # the lease outlasts a few missed renewals
                held(job).update(lease_until=timezone.now() + LEASE)
            connection.close()

    thread = Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
