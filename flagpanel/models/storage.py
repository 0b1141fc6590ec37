"""What the database knows about file storage. Neither table goes into a backup."""

from typing import Any
from uuid import uuid4

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from flagpanel.models.drafts import Source
from flagpanel.models.packets import PacketVersion
from flagpanel.models.rooms import Push
from flagpanel.models.submissions import Submission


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


@receiver(post_delete, sender=PacketVersion)
@receiver(post_delete, sender=Push)
@receiver(post_delete, sender=Source)
@receiver(post_delete, sender=Submission)
def _note_loose_files(instance: models.Model, **_: Any) -> None:
    """A signal, since most of these rows go by cascade."""
    fields = (field for field in instance._meta.fields if isinstance(field, models.FileField))
    names = [getattr(instance, field.name).name for field in fields]
    LooseFile.objects.bulk_create(LooseFile(name=name) for name in names if name)
