"""What the database knows about file storage. Neither table goes into a backup."""

from uuid import uuid4

from django.db import models
from django.utils import timezone


class Installation(models.Model):
    """One row. Storage holds the same id, which shows that the two belong together."""

    id = models.UUIDField(primary_key=True, default=uuid4)

    def __str__(self) -> str:
        return str(self.id)


class LooseFile(models.Model):
    """A stored file that may have no row: it was about to get one, or its row was deleted."""

    name = models.CharField(max_length=100)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name
