"""A form that arrives twice acts once, and both requests get the same reply.

A reply may hold names and private links. It is encrypted with a key made from the request, which is not
stored, so only the same request can read it.
"""

import time
from base64 import urlsafe_b64encode
from datetime import timedelta
from hashlib import sha256

from cryptography.fernet import Fernet
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone

from flagpanel.models import Press

REMEMBERED = timedelta(minutes=5)  # about as long as a browser waits for a reply
ABANDONED = timedelta(minutes=1)  # with no reply by then, the first request's process is taken for dead
POLL_SECONDS = 0.1


def begin(browser: str, key: bytes) -> bytes | None:
    """Returns the reply to the same request, waiting for it if need be. None means that this is the first."""
    digest = _digest(key)
    Press.objects.filter(browser=browser).exclude(reply="").exclude(digest=digest).delete()
    while True:
        delete_expired()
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


def finish(key: bytes, reply: bytes | None) -> None:
    """With no reply the press is forgotten, so that the same form can be tried again."""
    press = Press.objects.filter(digest=_digest(key))
    if reply:
        press.update(reply=_cipher(key).encrypt(reply).decode(), at=timezone.now())
    else:
        press.delete()


def delete_expired() -> None:
    now = timezone.now()
    expired = Press.objects.filter(Q(at__lt=now - REMEMBERED) | Q(reply="", at__lt=now - ABANDONED))
    if expired.exists():  # on SQLite, even a delete of nothing waits for the write lock
        expired.delete()


def _digest(key: bytes) -> str:
    return sha256(key).hexdigest()


def _cipher(key: bytes) -> Fernet:
    return Fernet(urlsafe_b64encode(key))
