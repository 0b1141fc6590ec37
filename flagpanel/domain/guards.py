"""What every write checks first: that it is allowed, is based on current state, and is not a repeat.

A page carries the `fingerprint` of the state that it shows. The domain function takes its `lock`, reads that
state again and calls `require_unchanged`. Pages that save as you type carry a `Tab` instead.
"""

import time
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from typing import Protocol

import msgspec
from cryptography.fernet import Fernet
from django.db import IntegrityError, transaction
from django.db.models import Model, Q
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.text import capfirst

from flagpanel.models import Press
from grading.text import listed

State = Mapping[str, object]  # plain values, by the words that name them in a refusal: "the panel"

PRESS_REMEMBERED = timedelta(minutes=5)  # about as long as a browser waits for a reply
PRESS_ABANDONED = timedelta(minutes=1)  # with no reply by then, the first request's process is taken for dead
POLL_SECONDS = 0.1


class NotAllowed(Exception):
    """The request makes sense but cannot be granted as things stand. The message is for whoever asked."""


def lock(row: Model) -> None:
    """Reads the row afresh and holds it until the transaction ends, so that its writers take turns."""
    # A full lock would also stop rows that merely point to it, such as audit events, and so could deadlock.
    row.refresh_from_db(from_queryset=row._meta.model._default_manager.select_for_update(no_key=True))


class Stale(NotAllowed):
    """What the caller saw has changed since."""


def fingerprint(state: State) -> str:
    return ".".join(map(digest, state.items()))


def require_unchanged(seen: str | None, state: State) -> None:
    """Refuses, naming what changed. A caller with no page, such as a program, passes None."""
    if not seen or seen == fingerprint(state):
        return
    changed = [part[0] for part in state.items() if digest(part) not in seen.split(".")]
    what = capfirst(listed(changed)) or "Something"
    raise Stale(
        f"{what} changed while this page was open, so nothing was done. "
        "Check how things stand now, then press again."
    )


def digest(part: tuple[object, ...]) -> str:
    # Keyed, or the few values that a mark can have could be tried one by one.
    return salted_hmac(__name__, msgspec.json.encode(part, order="sorted"), algorithm="sha256").hexdigest()[
        :12
    ]


class Autosaved(Protocol):
    revision: int
    saved_from: str


@dataclass(frozen=True)
class Tab:
    """A browser tab that saves as you type. `saves` ends with this save, after those of earlier page loads.

    A save is named LOAD.COUNT. The count tells a tab from its duplicate, and a late request from a new one.
    """

    saves: str
    revision: int  # the last that it heard of

    @property
    def this_save(self) -> str:
        return self.saves.rpartition(" ")[2]

    def may_replace(self, row: Autosaved) -> bool:
        """Whether it has seen the stored revision, or wrote it and missed the reply."""
        load, count = _parsed(row.saved_from)
        own = dict(map(_parsed, self.saves.split()))
        return self.revision == row.revision or count <= own.get(load, -1)

    def is_overtaken(self, row: Autosaved) -> bool:
        """Whether a later save from the same page got here first."""
        (load, count), (stored_load, stored_count) = _parsed(self.this_save), _parsed(row.saved_from)
        return load == stored_load and count < stored_count


def _parsed(save: str) -> tuple[str, int]:
    load, _, count = save.partition(".")
    return load, int(count or 0)


def begin_press(browser: str, key: bytes) -> bytes | None:
    """Returns the reply to the same request, waiting for it if need be. None means that this is the first."""
    digest = _press_digest(key)
    Press.objects.filter(browser=browser).exclude(reply="").exclude(digest=digest).delete()
    while True:
        delete_expired_presses()
        if not (first := Press.objects.filter(digest=digest).first()):
            try:
                with transaction.atomic():
                    Press.objects.create(digest=digest, browser=browser)
                return None
            except IntegrityError:  # its twin got in between
                continue
        if first.reply:
            return _cipher(key).decrypt(first.reply)
        time.sleep(POLL_SECONDS)


def finish_press(key: bytes, reply: bytes | None) -> None:
    """With no reply the press is forgotten, so that the same form can be tried again."""
    press = Press.objects.filter(digest=_press_digest(key))
    if reply:
        press.update(reply=_cipher(key).encrypt(reply).decode(), at=timezone.now())
    else:
        press.delete()


def delete_expired_presses() -> None:
    now = timezone.now()
    expired = Press.objects.filter(
        Q(at__lt=now - PRESS_REMEMBERED) | Q(reply="", at__lt=now - PRESS_ABANDONED)
    )
    if expired.exists():  # on SQLite, even a delete of nothing waits for the write lock
        expired.delete()


def _press_digest(key: bytes) -> str:
    return sha256(key).hexdigest()


def _cipher(key: bytes) -> Fernet:
    return Fernet(urlsafe_b64encode(key))
