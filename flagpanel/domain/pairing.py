"""Proof that the database and the file storage belong together: both hold the same id.

These run before an upgrade too, so they assume no table and read only columns that every version has.
"""

import re

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import Model

from flagpanel.models import Installation, PacketVersion, Submission

MARKER = "flagpanel-installation"
# How we name files, which tells them from a neighbour's in a shared bucket.
OUR_NAMES = {"submissions": r"[0-9a-f]{32}\.zip", "packets": r"[0-9a-f]{64}\w*\.zip"}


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
