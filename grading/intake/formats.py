"""Tells what an upload is by its contents, since names are often wrong or missing."""

import re
from enum import Enum, auto
from pathlib import Path

from grading.errors import Refused
from grading.intake.entries import DECOMPRESSORS, open_zip

SAVE_AS = "Save it as .docx, PDF or plain text and send that."
REPACK = "Send a .zip or a .tar.gz instead."
UNREADABLE = {
    b"\xd0\xcf\x11\xe0": f"This is an old or password-protected Office file, such as a .doc. {SAVE_AS}",
    b"{\\rtf": f"This is a Rich Text file, which cannot be read here. {SAVE_AS}",
    b"7z\xbc\xaf": f"This is a 7-Zip archive, which cannot be opened here. {REPACK}",
    b"Rar!\x1a": f"This is a RAR archive, which cannot be opened here. {REPACK}",
    b"\x28\xb5\x2f\xfd": f"This is a Zstandard archive, which cannot be opened here. {REPACK}",
}
OFFICE_MARKERS = {"[Content_Types].xml", "Index/Document.iwa", "META-INF/manifest.xml"}
HEAD_BYTES = 512


class Form(Enum):
    FOLDER = auto()
    ZIP = auto()
    TAR = auto()
    BUNDLE = auto()
    FILE = auto()  # a source file, a document or pasted text


def form_of(source: Path) -> Form:
    if source.is_dir():
        return Form.FOLDER
    with source.open("rb") as file:
        head = file.read(HEAD_BYTES)
    for magic, message in UNREADABLE.items():
        if head.startswith(magic):
            raise Refused(message)
    form = archive_form(head)
    return _zip_form(source) if form is Form.ZIP else form


def archive_form(head: bytes) -> Form:
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return Form.ZIP
    if head.startswith(tuple(DECOMPRESSORS)) or head[257:263] in (b"ustar\0", b"ustar "):
        return Form.TAR
    return Form.BUNDLE if re.match(rb"# v[23] git bundle\n", head) else Form.FILE


def _zip_form(source: Path) -> Form:
    """Office documents are zips too."""
    with open_zip(source) as archive:
        names = archive.namelist()
    if OFFICE_MARKERS.isdisjoint(names):
        return Form.ZIP
    if any(name.startswith("word/") for name in names):
        return Form.FILE
    raise Refused(
        f"This is a Pages, OpenDocument, spreadsheet or slide file, which cannot be read here. {SAVE_AS}"
    )
