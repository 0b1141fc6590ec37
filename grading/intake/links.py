"""Tells a link to someone's work from the work itself."""

import html
import re
from pathlib import PurePosixPath

from grading.errors import Refused
from grading.intake.lone_file import PROSE_SUFFIXES

HOSTS = (
    r"(?:github|gitlab|dropbox|replit|pastebin|wetransfer|sharepoint|stackblitz|(?:docs|drive)\.google"
    r"|dev\.azure|gitee)\.com|(?:bitbucket|codeberg)\.org|(?:codesandbox|codepen)\.io|sr\.ht|1drv\.ms|notion\.(?:so|site)"
)
# Any address with a scheme or in git's form; without either, only on a known host or as HOST/OWNER/NAME.
LINK = re.compile(
    r"(?:https?|ssh|git)://(?!localhost|127\.|0\.0\.0\.0)\S+|\bgit@[\w.-]{1,200}:\S+|\bgh repo clone \S+"
    rf"|\b(?:{HOSTS})[/:]\S+|\b[\w-]{{1,60}}\.(?:com|org|net|io|dev)/[\w~.-]{{1,100}}/\S+",
    re.IGNORECASE,
)
HOSTED = re.compile(rf"{HOSTS}|\bgit[\w-]{{0,5}}[.@:]|\.git\b|repo clone", re.IGNORECASE)
CODE = re.compile(r"[{};] *$|\w\(| :?= |^(?:#!|import |package )", re.MULTILINE)
VERDICT = re.compile(r"\b(?:approve|reject|request|block|merge|ship|lgtm)", re.IGNORECASE)
MARKUP = re.compile(r"<[/!?]?\w+(?: [^<>]{0,200})?>")
WRITTEN = PROSE_SUFFIXES | {".url", ".webloc", ".desktop", ".html", ".htm", ""}
MOST_BYTES = 50_000
FEW_WORDS, NOTE_WORDS = 6, 60


class OnlyALink(Refused):
    """The upload only says where the work is. A caller that can fetch it from there need not refuse."""

    def __init__(self, notes: list[bytes]) -> None:
        super().__init__(
            "This is a link, not the work itself, and it was not fetched. Nothing was replaced. Give one "
            "repository in the field for a link, where there is one, or send the files: a zip (on GitHub: "
            "Code, then Download ZIP), a git bundle, or the text itself."
        )
        text = html.unescape(b" ".join(notes).decode(errors="replace"))
        self.addresses: list[str] = LINK.findall(re.sub(r"[<>\"\[\]()]", " ", text))


def is_only_a_link(path: PurePosixPath, data: bytes, *, review: bool) -> bool:
    """Whether a file is an address with at most a covering note, or a shortcut that a browser saved."""
    text = html.unescape(data.decode(errors="replace")) if len(data) <= MOST_BYTES else ""
    if not (links := LINK.findall(text)):
        return False
    if path.suffix.lower() in (".url", ".webloc"):
        return True
    rest = LINK.sub(" ", MARKUP.sub(" ", text))
    words, code = len(re.findall(r"[^\W\d_]{2,}", rest)), len(CODE.findall(rest))
    is_hosted = any(map(HOSTED.search, links))
    if review:  # a short review may cite a page
        return not VERDICT.search(rest) and words <= (NOTE_WORDS if is_hosted else FEW_WORDS)
    if is_hosted and path.suffix.lower() in WRITTEN:  # however long, a letter is not the code
        return code * 4 < len(rest.strip().splitlines()) or not code
    return not code and words <= NOTE_WORDS
