"""The program that reads one document and prints an `Extracted`. `documents` runs it under limits."""

import re
import sys
from pathlib import Path

import msgspec

from grading.errors import Refused
from grading.intake.documents import Extracted, is_pdf
from grading.intake.limits import MAX_DOCUMENT_TEXT_BYTES, megabytes

NO_TEXT = {
    "pdf": "The PDF has no text in it, only pictures: it looks like a scan. Export it from your editor, "
    "or send the text itself.",
    "word": "The document has no text in it. If it holds a picture of the text, send the text itself.",
}
DAMAGED = "The document is damaged and cannot be read. Save it afresh, or send plain text."
TOO_LONG = f"The document holds more than {megabytes(MAX_DOCUMENT_TEXT_BYTES)} of text, which is the limit."


def extract(path: Path) -> str:
    reader = "pdf" if is_pdf(path.read_bytes()) else "word"
    if reader == "pdf":  # each library is slow to import
        from grading.intake.pdf import text_of
    else:
        from grading.intake.word import text_of
    text = text_of(path)
    data = re.sub(r"\n{3,}", "\n\n", text.replace("\0", "")).strip().encode(errors="replace")
    if len(data) > MAX_DOCUMENT_TEXT_BYTES:
        raise Refused(TOO_LONG)
    if not re.search(r"\w", text):
        raise Refused(NO_TEXT[reader])
    return data.decode() + "\n"


def main() -> None:
    try:
        result = Extracted(text=extract(Path(sys.argv[1])))
    except Refused as refusal:
        result = Extracted(refusal=str(refusal))
    except Exception:  # these libraries raise almost anything on a damaged file
        result = Extracted(refusal=DAMAGED)
    sys.stdout.buffer.write(msgspec.json.encode(result))


if __name__ == "__main__":
    main()
