"""The files that rows point to."""

import logging
from collections.abc import Iterator
from datetime import timedelta

from django.apps import apps
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import FileField
from django.db.models.fields.files import FieldFile
from django.utils import timezone

from flagpanel.domain import pairing
from flagpanel.models import LooseFile

# An upload's files are stored before its row is, so a young stray may be about to get one.
STRAY_AGE = timedelta(hours=1)
# In storage, not the data folder, so that an erasure on any machine reaches it.
SAFETY_COPY = "flagpanel-before-upgrade.zip"

log = logging.getLogger(__name__)


def _fields() -> Iterator[FileField]:
    for model in apps.get_app_config("flagpanel").get_models():
        yield from (field for field in model._meta.fields if isinstance(field, FileField))


def referenced() -> set[str]:
    return {
        name
        for field in _fields()
        for name in field.model._default_manager.values_list(field.name, flat=True)
        if name
    }


def store(*files: tuple[FieldFile, str, File[bytes]]) -> None:
    """Saves each content under its name for a row that is not saved yet, noting first that it is ours."""
    names = [field.field.generate_filename(field.instance, name) for field, name, _ in files]
    LooseFile.objects.bulk_create(LooseFile(name=name) for name in names)
    for field, name, content in files:
        field.save(name, content, save=False)


def delete_strays() -> None:
    """Removes what a crash left behind, halfway through an upload or an erasure.

    Only files that this database noted as loose. That it does not know a file proves nothing: the file
    may be a neighbour's, or newer than a database that was put back from a dump.
    """
    pairing.require_same_id()
    due = LooseFile.objects.filter(created_at__lt=timezone.now() - STRAY_AGE)
    for name in sorted(set(due.values_list("name", flat=True)) - referenced()):
        if default_storage.exists(name):
            default_storage.delete(name)
            log.warning("Deleted %s, which an unfinished upload or a deleted row had left behind", name)
    due.delete()


def delete_safety_copy() -> None:
    default_storage.delete(SAFETY_COPY)
