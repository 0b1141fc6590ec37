"""Stored files: saving them, deleting strays, and checking that they belong with this database.

The database and the storage both hold the installation's id. The checks on it run before an upgrade too,
so they assume no table and read only columns that every version has.
"""

import logging
import re
from collections.abc import Iterator
from datetime import timedelta

from django.apps import apps
from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import FileField, Model
from django.db.models.fields.files import FieldFile
from django.utils import timezone

from flagpanel.models import Installation, LooseFile, PacketVersion, Submission

# An upload's files are stored before its row is, so a young stray may be about to get one.
STRAY_AGE = timedelta(hours=1)
# In storage, not the data folder, so that an erasure on any machine reaches it.
SAFETY_COPY = "flagpanel-before-upgrade.zip"

MARKER = "flagpanel-installation"
# How we name files, which tells them from a neighbour's in a shared bucket.
OUR_NAMES = {"submissions": r"[0-9a-f]{32}\.zip", "packets": r"[0-9a-f]{64}\w*\.zip"}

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
    require_same_id()
    due = LooseFile.objects.filter(created_at__lt=timezone.now() - STRAY_AGE)
    for name in sorted(set(due.values_list("name", flat=True)) - referenced()):
        if default_storage.exists(name):
            default_storage.delete(name)
            log.warning("Deleted %s, which an unfinished upload or a deleted row had left behind", name)
    due.delete()


def delete_safety_copy() -> None:
    default_storage.delete(SAFETY_COPY)


class Mismatch(Exception):
    def __init__(self, reason: str) -> None:
        database = connection.settings_dict
        host = f" on {database['HOST']}" if database["HOST"] else ""
        super().__init__(
            f"The {connection.display_name} database {database['NAME']}{host} does not belong with "
            f"{storage_name()}: {reason}. Nothing was changed. "
            "Check DATABASE_URL, FLAGPANEL_DATA_DIR and FLAGPANEL_S3_BUCKET. "
            "If you are sure that they are right, run flagpanel serve --pair once."
        )


def storage_name() -> str:
    return f"the bucket {settings.S3_BUCKET}" if settings.S3_BUCKET else f"the files in {settings.MEDIA_ROOT}"


def require_match() -> None:
    """Raises Mismatch unless they hold the same id or, while storage has none, the same files."""
    if storage_id():
        require_same_id()
        return
    for folder, model, field in (("submissions", Submission, "files"), ("packets", PacketVersion, "archive")):
        named, stored = _column(model, field), our_files(folder)
        if named & stored:
            return
        if stored:
            raise Mismatch(f"storage holds {folder} ({len(stored)}), and the database knows none of them")
        if named:
            raise Mismatch(f"the database lists {folder} ({len(named)}), and storage holds none of them")


def require_same_id() -> None:
    ours, theirs = database_id(), storage_id()
    if ours != theirs:
        if ours and theirs:
            raise Mismatch("they are from different installations, or a restore has replaced this database")
        raise Mismatch(f"the {'storage' if ours else 'database'} is empty or new, and the other is in use")


def pair() -> None:
    """Gives storage the database's id. Killed halfway, it leaves storage with none, and is repeated."""
    ours = str(Installation.objects.get_or_create()[0])
    if storage_id() != ours:
        unpair()
        default_storage.save(MARKER, ContentFile(f"{ours}\n".encode()))


def unpair() -> None:
    default_storage.delete(MARKER)


def database_id() -> str:
    return "".join(_column(Installation, "id"))


def storage_id() -> str:
    try:
        with default_storage.open(MARKER) as marker:
            return str(marker.read().decode(errors="replace").strip())
    except FileNotFoundError:
        return ""


def our_files(folder: str) -> set[str]:
    try:
        names = default_storage.listdir(folder)[1]
    except FileNotFoundError:
        return set()
    return {f"{folder}/{name}" for name in names if re.fullmatch(OUR_NAMES[folder], name)}


def _column(model: type[Model], field: str) -> set[str]:
    if model._meta.db_table not in connection.introspection.table_names():
        return set()
    return {str(value) for value in model._base_manager.order_by().values_list(field, flat=True) if value}
