import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler

DISK_RESERVE = 20 * 2**20  # so that the database can still record what is already stored


def has_room_for(size: int) -> bool:
    """Whether an upload of this size fits twice: as it came, and as intake kept it."""
    free = min(shutil.disk_usage(folder).free for folder in (settings.DATA_DIR, tempfile.gettempdir()))
    return free >= 2 * size + DISK_RESERVE


class UnnamedFileUploadHandler(FileUploadHandler):
    """Django's own gives its temporary file a name, so a killed server would leave the upload on disk."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 (Django closes it when the request ends)

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile[bytes]:
        self.file.seek(0)
        return UploadedFile(self.file, self.file_name, self.content_type, file_size, self.charset)


class DurableStorage(FileSystemStorage):
    """A saved file survives a power cut, and a failed save leaves nothing behind."""

    def _save(self, name: str, content: File[bytes]) -> str:
        try:
            name = str(super()._save(name, content))  # type: ignore[misc]
            path = Path(self.path(name))
            _sync(path)
            _sync(path.parent)
        except OSError:
            self.delete(name)
            raise
        return name


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
