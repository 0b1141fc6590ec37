from django.db import models
from django.utils import timezone

from flagpanel.models.staff import User


class Token(models.Model):
    """Lets a program use the API as its owner. Only its hash is kept, and revoking it deletes it."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    token_hash = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)  # its last characters, to tell which one a program holds
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(null=True, blank=True)  # to the minute

    def __str__(self) -> str:
        return self.name
