"""Notices at once that the wrong thing was sent, while the sender can still put it right."""

import re
from pathlib import PurePosixPath

from grading.code import layout
from grading.errors import Refused
from grading.intake.documents import DOCUMENT_SUFFIXES, UNREADABLE_SUFFIXES
from grading.intake.entry_filter import Files
from grading.intake.formats import SAVE_AS
from grading.intake.links import OnlyALink, is_only_a_link
from grading.intake.lone_file import PROSE_SUFFIXES
from grading.packet import Packet

CV_HEADING = re.compile(
    rb"^[#* \t]{0,20}(?:(?:work|professional|technical|relevant|key) )?"
    rb"(experience|employment|education|skills|certifications|languages|curriculum vitae)[*: \t\r]{0,20}$",
    re.I | re.M,
)
A_CV = "This looks like a CV, not an answer to the exercise. Check which file you chose."
UNCHANGED = "This is the handout, unchanged. Add your own work to it and send it again."
EMPTY = "Every file in the upload is empty. Check that you saved your work, and send it again."
NO_REVIEW = f"No review that can be read here was found in the upload. {SAVE_AS}"
NO_CODE = (
    "The upload holds no code, only documents or pictures, such as a CV. "
    "Send your source files, as a zip if there are several."
)


def refuse_mistakes(files: Files, packet: Packet | None, problems: list[str], takes_starter: bool) -> None:
    """`problems` are the reasons why documents could not be read."""
    handed_out = {_bare(path.read_bytes()) for path in packet.handed_out().values()} if packet else set()
    filled = {path: bare for path, data in files.items() if (bare := _bare(data))}
    own = {path: data for path, data in filled.items() if data not in handed_out}
    is_cut = packet and packet.spec.hidden_tests and not _starter_of(packet) <= set(filled.values())
    if not own and (is_cut or takes_starter):  # to delete files of a starter is to change it
        own = filled
    takes_pictures = bool(packet and packet.spec.project)
    work = {path: data for path, data in own.items() if takes_pictures or _may_be_work(path, data)}
    review = packet is not None and packet.spec.kind == "review"
    links = {path for path, data in work.items() if is_only_a_link(path, data, review=review)}
    if any(not _is_cv(path, data) for path, data in work.items() if path not in links):
        return
    if links:
        raise OnlyALink([work[path] for path in links])
    if work or problems:
        raise Refused(A_CV if work else problems[0])
    if not own:
        raise Refused(UNCHANGED if filled else EMPTY)
    raise Refused(NO_REVIEW if review else NO_CODE)


def _starter_of(packet: Packet) -> set[bytes]:
    """Its code, which no way of packing leaves out."""
    return set(filter(None, (_bare(path.read_bytes()) for path in layout.code_files(packet.handout))))


def _bare(data: bytes) -> bytes:
    """Git and editors change line ends unasked."""
    return data.replace(b"\r", b"").strip()


def _may_be_work(path: PurePosixPath, data: bytes) -> bool:
    suffix = path.suffix.lower()
    is_program = data.startswith(b"\x7fELF") or suffix in (".jar", ".class")
    return suffix not in DOCUMENT_SUFFIXES | UNREADABLE_SUFFIXES and (b"\0" not in data or is_program)


def _is_cv(path: PurePosixPath, data: bytes) -> bool:
    if path.suffix.lower() not in PROSE_SUFFIXES:
        return False
    headings = {heading.lower() for heading in CV_HEADING.findall(data)}
    return len(headings) >= 2 and not headings.isdisjoint({b"education", b"curriculum vitae"})
