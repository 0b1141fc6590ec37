from django.db import models
from django.utils import timezone


class Press(models.Model):
    """The form that a browser sent last, and the reply that it got."""

    digest = models.CharField(max_length=64, unique=True)
    browser = models.CharField(max_length=64, db_index=True)
    reply = models.TextField(blank=True)  # encrypted, and empty while the request is under way
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Press {self.pk}"
