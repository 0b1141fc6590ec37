"""Turns Word and PDF files into text, so that every later step sees only text."""

import sys
from pathlib import Path, PurePosixPath

import msgspec

from grading.errors import Refused
from grading.intake.entry_filter import Files
from grading.intake.limits import MAX_CPU_SECONDS, MAX_DOCUMENTS, output_of
from grading.intake.names import unused

DOCUMENT_SUFFIXES = frozenset({".docx", ".pdf"})
UNREADABLE_SUFFIXES = frozenset({".doc", ".rtf", ".odt", ".pages"})
TOO_COMPLEX = f"The document is too complex to read within {MAX_CPU_SECONDS} seconds. Send it as plain text."


class Extracted(msgspec.Struct):
    text: str = ""
    refusal: str = ""


def is_pdf(data: bytes) -> bool:
    return data.startswith(b"%PDF-")


def is_document(data: bytes) -> bool:
    return is_pdf(data) or (data.startswith(b"PK\x03\x04") and b"word/" in data)


def documents_among(files: Files) -> list[PurePosixPath]:
    return sorted(path for path in files if path.suffix.lower() in DOCUMENT_SUFFIXES)


def convert(files: Files, paths: list[PurePosixPath], stem: str, scratch: Path) -> list[str]:
    """Replaces these documents by their text. Returns the reason for each one that gave none."""
    if len(paths) > MAX_DOCUMENTS:
        raise Refused(f"The upload holds more than {MAX_DOCUMENTS} documents, which is the limit.")
    problems = []
    for path in paths:
        data = files.pop(path)  # the original goes either way: its properties name its author
        extracted = _extract(data, scratch)
        if extracted.refusal:
            problems.append(extracted.refusal)
        else:
            name = stem + (".txt" if is_pdf(data) else ".md")
            name = unused(name, {taken.parts[0] for taken in files})
            files[PurePosixPath(name)] = extracted.text.encode()
    return problems


def _extract(data: bytes, scratch: Path) -> Extracted:
    document = scratch / "document"
    document.write_bytes(data)
    if output := output_of(sys.executable, "-P", "-m", "grading.intake.extract", document):
        return msgspec.json.decode(output, type=Extracted)
    return Extracted(refusal=TOO_COMPLEX)
