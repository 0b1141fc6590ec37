"""Reads folders and archives as one kind of stream, without trusting anything in them."""

import bz2
import gzip
import lzma
import os
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import FileIO
from pathlib import Path
from time import thread_time
from typing import IO, Any, cast

from grading.errors import Refused
from grading.intake.limits import MAX_CPU_SECONDS, MAX_ENTRIES, MAX_UNPACKED_BYTES, megabytes
from grading.text import decode, encoding_of

CHUNK = 64 * 1024
DECOMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
ZIP_ENCRYPTED, ZIP_UTF8_NAME = 0x1, 0x800
ZIP_UNICODE_PATH = 0x7075
# Explorer writes names in the old console code page of its language; macOS writes UTF-8 and does not say so.
ZIP_NAME_ENCODINGS = ("utf-8", "cp850", "cp852", "cp866", "cp932", "cp949", "gb18030")
TOO_MANY_ENTRIES = (
    f"The upload has more than {MAX_ENTRIES:,} entries, which is the limit. "
    "Remove installed dependencies and build output, and send it again."
)
DAMAGED = (
    "The archive is damaged or cut short, perhaps by an interrupted copy. Create it afresh and send it again."
)


@dataclass(frozen=True)
class Entry:
    name: str  # as written: no rule of any file system holds for it yet
    kind: int  # one of the S_IF constants of `stat`
    size: int
    open: Callable[[], IO[bytes] | None]

    def read(self) -> bytes:
        """Never more than the size that was declared, which is what the limits were checked against."""
        with _damage_refused(), cast(IO[bytes], self.open()) as file:
            data = bytearray()
            while len(data) <= self.size and (chunk := file.read(CHUNK)):
                data += chunk
        if len(data) != self.size:
            raise Refused(DAMAGED)
        return bytes(data)


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise Refused("A file cannot be read. Check its permissions.") from error
    except (
        *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
        *(OSError, EOFError, ValueError, OverflowError, LookupError, RuntimeError),
    ) as error:
        raise Refused(DAMAGED) from error


def folder_entries(folder: Path, unopened: Container[str] = ()) -> Iterator[Entry]:
    """A folder with a name in `unopened` is reported once, as a folder, and not walked."""
    pending = [folder]
    while pending:
        with _damage_refused():
            children = [(path, path.lstat()) for path in sorted(pending.pop().iterdir())]
        for path, status in children:
            name = _system_name(str(path.relative_to(folder)))
            yield Entry(name, stat.S_IFMT(status.st_mode), status.st_size, partial(FileIO, path))
            if stat.S_ISDIR(status.st_mode) and path.name not in unopened:
                pending.append(path)


def zip_entries(path: Path) -> Iterator[Entry]:
    with open_zip(path) as archive:
        names = {info: _zip_name(info) for info in archive.infolist()}
        unlabelled = b"\n".join(
            name for name in names.values() if isinstance(name, bytes) and not name.isascii()
        )
        encoding = encoding_of(unlabelled, ZIP_NAME_ENCODINGS) or "cp437"  # the format's own default
        for info, name in names.items():
            text = name if isinstance(name, str) else name.decode(encoding, "replace")
            yield Entry(text, _zip_kind(info), info.file_size, partial(_open_zip_member, archive, info))


def _zip_name(info: zipfile.ZipInfo) -> str | bytes:
    """The name, or its bytes where the zip does not say how they are encoded."""
    if info.flag_bits & ZIP_UTF8_NAME:
        return info.orig_filename
    raw, extra = info.orig_filename.encode("cp437"), info.extra
    # 7-Zip and WinZip add the name in UTF-8 as an extra field, which zipfile reads only from Python 3.12.
    while len(extra) >= 4:
        tag, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if tag == ZIP_UNICODE_PATH and field[:5] == struct.pack("<BL", 1, zlib.crc32(raw)) and field[5:]:
            return field[5:].decode(errors="replace")
    return raw


def _system_name(name: str) -> str:
    """A name from a folder or a tar, where bytes that are not UTF-8 have come as surrogates."""
    return name if name.isprintable() else decode(os.fsencode(name)) or name


def open_zip(path: Path) -> zipfile.ZipFile:
    # Counted first, because zipfile builds its whole index in memory.
    with path.open("rb") as file:
        entries = sum(chunk.count(b"PK\x01\x02") for chunk in iter(partial(file.read, CHUNK), b""))
    if entries > MAX_ENTRIES:
        raise Refused(TOO_MANY_ENTRIES)
    with _damage_refused():
        return zipfile.ZipFile(path)


def _zip_kind(info: zipfile.ZipInfo) -> int:
    kind = info.external_attr >> 16 & 0o170000
    if info.filename.endswith(("/", "\\")):
        return stat.S_IFDIR
    return kind if kind in (stat.S_IFLNK, stat.S_IFDIR) else stat.S_IFREG


def _open_zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & ZIP_ENCRYPTED:
        raise Refused("The zip is protected by a password. Send it again without one.")
    # zipfile expands the other methods without any bound on memory.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refused("The zip uses an unusual compression method. Zip it again with the default (Deflate).")
    return archive.open(info)


def tar_entries(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        head = file.read(8)
    opener = next((opener for magic, opener in DECOMPRESSORS.items() if head.startswith(magic)), None)
    with opener(path) if opener else path.open("rb") as stream:
        yield from tar_stream_entries(stream)


def tar_stream_entries(stream: IO[bytes]) -> Iterator[Entry]:
    """Each entry can be read only until the next one is asked for."""
    meter = Meter(stream)
    with _damage_refused():
        archive = tarfile.TarFile(fileobj=cast(IO[bytes], meter), encoding="utf-8")
    while member := _next_member(archive):
        archive.members.clear()  # type: ignore[attr-defined]  # tarfile keeps every header otherwise
        name = _system_name(member.name)
        yield Entry(name, _tar_kind(member), member.size, partial(archive.extractfile, member))
    # tarfile takes a broken or missing header for the end; the real end is a block of zeros.
    if meter.last_read != bytes(tarfile.BLOCKSIZE):
        raise Refused(DAMAGED)
    with _damage_refused():
        while meter.read(CHUNK):  # the checksum comes last
            pass


def _next_member(archive: tarfile.TarFile) -> tarfile.TarInfo | None:
    with _damage_refused():
        return archive.next()


def _tar_kind(member: tarfile.TarInfo) -> int:
    if member.isdir():
        return stat.S_IFDIR
    plain = member.isfile() and not member.issparse() and member.size >= 0
    return stat.S_IFREG if plain else stat.S_IFLNK


class Meter:
    """A stream as tarfile sees it: forwards only, in small reads, within the limits on size and time."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.position = 0
        self.last_read = b""
        self.deadline = thread_time() + MAX_CPU_SECONDS

    def tell(self) -> int:
        return self.position

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 4 * CHUNK:  # only a header that claims a huge size asks for more
            raise Refused(DAMAGED)
        self._allow(self.position + size)
        self.last_read = self.stream.read(size)
        self.position += len(self.last_read)
        return self.last_read

    def seek(self, position: int) -> None:
        if position < self.position:
            raise Refused(DAMAGED)
        self._allow(position)
        while self.position < position and self.read(min(CHUNK, position - self.position)):
            pass

    def seekable(self) -> bool:
        return False

    def _allow(self, position: int) -> None:
        if position > MAX_UNPACKED_BYTES:
            raise Refused(
                f"The archive unpacks to more than {megabytes(MAX_UNPACKED_BYTES)}, which is the limit. "
                "Remove installed dependencies and build output, and send it again."
            )
        if thread_time() > self.deadline:
            raise Refused(f"The archive takes more than {MAX_CPU_SECONDS} seconds to read. Send a plain zip.")
