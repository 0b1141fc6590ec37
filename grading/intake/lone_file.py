"""Gives a lone file, or pasted text, a name that says what it is."""

import re
from pathlib import PurePosixPath

from grading.errors import Refused
from grading.intake.documents import is_document, is_pdf
from grading.intake.entry_filter import Files
from grading.text import decode

PROSE_SUFFIXES = frozenset({".md", ".markdown", ".rst", ".txt", ".text"})
PICTURES = frozenset({".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif"})
LANGUAGE_SIGNS = {
    ".py": re.compile(
        r"^[ \t]{0,40}(def \w+\(|class \w+[:(]|import [\w., ]+$|from [\w.]+ import |print\()|\A#!.*python",
        re.M,
    ),
    ".js": re.compile(
        r"^[ \t]{0,40}((async )?function \w+ ?\(|(const|let|var) [\w{\[]|import .{1,200} from ['\"]"
        r"|export |(module\.)?exports\b|console\.log\()|\A#!.*node",
        re.M,
    ),
}
ES_MODULE = re.compile(r"^(export |import .{1,200} from ['\"])", re.M)
FENCED = re.compile(r"```\w*\n(.*\n)```", re.S)


def lone_file(data: bytes, name: str, *, prose: bool, pictures: bool = False) -> Files:
    path = PurePosixPath(name.replace("\\", "/"))
    if is_document(data):
        return {PurePosixPath("document.pdf" if is_pdf(data) else "document.docx"): data}
    text = decode(data) or ""
    if data and (not text or "\0" in text):
        if pictures and path.suffix.lower() in PICTURES:
            return {PurePosixPath(f"picture{path.suffix.lower()}"): data}
        raise Refused("This file is not text, a document or an archive. Check which file you chose.")
    if not text.strip():
        raise Refused("The submission is empty. Check that you saved your work, and send it again.")
    suffix = path.suffix.lower()
    if prose:
        return _one(f"review{suffix if suffix in PROSE_SUFFIXES else '.md'}", text)
    if suffix in PROSE_SUFFIXES - {".txt", ".text"}:
        return _one(f"README{suffix}", text)
    if re.fullmatch(r"\.[a-z]\w{0,5}", suffix) and suffix not in {*PROSE_SUFFIXES, ".zip", ".gz", ".tgz"}:
        stem = path.stem if re.fullmatch(r"[\w .-]{1,60}", path.stem) else "submission"
        return {PurePosixPath(stem + suffix): data}
    return _pasted(text)


def _pasted(text: str) -> Files:
    text = text.replace("\r\n", "\n")
    if text.count("```") == 2 and (fenced := FENCED.fullmatch(text.strip())):
        text = fenced[1]
    if re.match(r"\s*<(?:!doctype html|html)\b", text, re.IGNORECASE):
        return _one("index.html", text)
    signs, suffix = max((len(sign.findall(text)), suffix) for suffix, sign in LANGUAGE_SIGNS.items())
    if not signs or text.startswith("```") or "\n```" in text:
        return _one("README.md", text)
    return _one("submission" + (".mjs" if suffix == ".js" and ES_MODULE.search(text) else suffix), text)


def _one(name: str, text: str) -> Files:
    return {PurePosixPath(name): text.encode()}
