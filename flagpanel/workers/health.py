"""Whether grading works now. Each worker reports on its own sandbox, as it may be on another machine."""

import socket
from dataclasses import dataclass, field
from datetime import timedelta

import django_rq
import msgspec
import rq
from django.utils import timezone
from redis import Redis, RedisError
from rq.worker import BaseWorker

from flagpanel import storage
from flagpanel.models import Job
from grading.launch import health as sandbox_health
from grading.report.checks import Check, Status
from grading.text import listed

SILENCE = timedelta(seconds=30)  # a worker that has said nothing for this long is taken for dead
RECHECK = timedelta(minutes=5)
USUAL_UPLOAD = 2**20  # a disk with no room for this much is full


@dataclass(frozen=True)
class Health:
    redis_answers: bool
    full_disks: list[str]  # by machine
    workers: list[BaseWorker] = field(default_factory=list)  # those that grade
    sends_mail: bool = False
    machines: dict[str, list[Check]] = field(default_factory=dict)

    @property
    def outage(self) -> str | None:
        """Why no upload can be graded, whatever it holds."""
        if self.full_disks:
            return f"The disk is full on {listed(self.full_disks)}."
        if not self.redis_answers:
            return "Redis does not answer."
        return None if self.workers else "No worker is running."

    @property
    def problem(self) -> str | None:
        broken = [
            f"The sandbox cannot be built on {machine}."
            for machine, checks in self.machines.items()
            if any(check.id == "sandbox" and check.status == Status.FAIL for check in checks)
        ]
        return self.outage or next(iter(broken), None)


def current() -> Health:
    redis = connection()
    full_disks = set() if storage.has_room_for(USUAL_UPLOAD) else {socket.gethostname()}
    try:
        alive = _living_workers(redis)
        graders = [worker for worker in alive if Job.Lane.FRESH in worker.queue_names()]
        machines = sorted({str(worker.hostname) for worker in graders})
        reports = {machine: redis.get(_key("sandbox", machine)) for machine in machines}
        full_disks |= {machine for machine in machines if redis.exists(_key("full-disk", machine))}
    except RedisError:
        return Health(redis_answers=False, full_disks=sorted(full_disks))
    return Health(
        redis_answers=True,
        full_disks=sorted(full_disks),
        workers=graders,
        sends_mail=any(Job.Lane.MAIL in worker.queue_names() for worker in alive),
        machines={name: msgspec.json.decode(got, type=list[Check]) for name, got in reports.items() if got},
    )


def _living_workers(redis: Redis) -> list[BaseWorker]:
    """A killed worker leaves its record behind, but its subscription to commands ends with it."""
    heard_since = timezone.now() - SILENCE
    heard = [w for w in rq.Worker.all(redis) if w.last_heartbeat and w.last_heartbeat > heard_since]
    listeners = redis.pubsub_numsub(*(worker.pubsub_channel_name for worker in heard))
    return [worker for worker, (_, count) in zip(heard, listeners, strict=True) if count]


def report_disk() -> None:
    """Notes in Redis whether this machine's disk is full."""
    redis, key = connection(), _key("full-disk", socket.gethostname())
    if storage.has_room_for(USUAL_UPLOAD):
        redis.delete(key)
    else:
        redis.set(key, "", ex=RECHECK)


def report_sandbox() -> None:
    """Stores this machine's sandbox checks in Redis, for twice as long as the pause between checks."""
    redis, key = connection(), _key("sandbox", socket.gethostname())
    if redis.ttl(key) < RECHECK.total_seconds():
        redis.set(key, msgspec.json.encode(sandbox_health.examine()), ex=2 * RECHECK)


def forget_sandbox() -> None:
    """Drops the stored checks, so that a restarted worker notices a machine that has been repaired."""
    connection().delete(_key("sandbox", socket.gethostname()))


def connection() -> Redis:
    return django_rq.get_connection("fresh")


def _key(subject: str, machine: str) -> str:
    return f"flagpanel:{subject}:{machine}"
