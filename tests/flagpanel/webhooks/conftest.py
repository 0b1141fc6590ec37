from datetime import timedelta

import pytest
from django.utils import timezone

from flagpanel.domain import webhooks
from flagpanel.forms.connections import EVENTS
from flagpanel.models import Delivery
from flagpanel.workers import handlers


@pytest.fixture
def webhook(drain, receiver, manager):
    return webhooks.add(receiver.url, list(EVENTS), by=manager)


@pytest.fixture
def next_try(drain):
    """Call it to skip the pause before every message's next try."""

    def skip():
        Delivery.objects.filter(state="running").update(lease_until=timezone.now() - timedelta(seconds=1))
        handlers.sweep()
        drain()

    return skip
