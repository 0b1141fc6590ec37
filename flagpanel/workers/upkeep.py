"""What workers do between jobs. Each duty is safe to run in any number of processes at once."""

import logging
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import django_rq
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone
from redis import RedisError

from flagpanel import summaries
from flagpanel.domain import copies, guards, nudges, privacy, storage, webhooks
from flagpanel.domain.candidates import invitations
from flagpanel.domain.submissions import from_candidate
from flagpanel.models import Job
from flagpanel.workers import handlers, health, leases

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)

log = logging.getLogger(__name__)


def often(*others: Callable[[], object]) -> None:
    _attempt_each(
        handlers.sweep,
        summaries.refresh,
        invitations.remind_due,
        from_candidate.collect_overdue_drafts,
        copies.queue_checks,
        _nudge_each_minute,
        health.report_disk,
        health.report_sandbox,
        _delete_abandoned_scratch,
        _queue_hourly,
        *others,
    )


def hourly() -> None:
    _attempt_each(
        privacy.erase_expired,
        storage.delete_strays,
        webhooks.delete_old_deliveries,
        SessionStore.clear_expired,
        guards.delete_expired_presses,
        privacy.empty_write_ahead_log,
    )


def _attempt_each(*duties: Callable[[], object]) -> None:
    """One duty that keeps failing must stop neither the others nor the grading."""
    for duty in duties:
        try:
            duty()
        except RedisError:
            raise  # the worker ends, and is started again
        except Exception:
            log.exception("%s failed, and will be tried again", duty.__name__)


def _nudge_each_minute() -> None:
    if health.connection().set("flagpanel:nudged", "", nx=True, ex=MINUTE):
        nudges.send_due()


def _queue_hourly() -> None:
    if health.connection().set("flagpanel:hourly", "", nx=True, ex=HOUR):
        django_rq.get_queue(Job.Lane.CHORES).enqueue(hourly, job_timeout=HOUR.seconds, result_ttl=0)


def _delete_abandoned_scratch() -> None:
    """A killed process leaves a candidate's files in the temporary folder."""
    too_old = (timezone.now() - leases.LONGEST).timestamp()
    for pattern in ("flagpanel-run-*", "flagpanel-intake-*", "flagpanel-packet-*"):
        for folder in Path(tempfile.gettempdir()).glob(pattern):
            with suppress(OSError):
                if folder.lstat().st_mtime < too_old:
                    shutil.rmtree(folder)
