"""The one-time links that set a member of staff's password. Only the newest works."""

from typing import Any

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db.models import F
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from flagpanel.models import User


class Tokens(PasswordResetTokenGenerator):
    def check_token(self, user: Any, token: str | None) -> bool:
        return bool(user and user.is_active) and super().check_token(user, token)

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{super()._make_hash_value(user, timestamp)}{user.links_cancelled or ''}"


tokens = Tokens()


def link(user: User) -> str:
    address = [urlsafe_base64_encode(str(user.pk).encode()), tokens.make_token(user)]
    return f"{settings.SITE_URL}{reverse('password_reset_confirm', args=address)}"


def cancel_links(user: User) -> None:
    User.objects.filter(pk=user.pk).update(links_cancelled=F("links_cancelled") + 1)
    user.refresh_from_db(fields=["links_cancelled"])
