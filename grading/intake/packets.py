"""Opens a packet that a manager uploads. Nothing in it is repaired, renamed or quietly dropped."""

from pathlib import Path

from grading.errors import PacketError, Refused
from grading.intake.entries import tar_entries, zip_entries
from grading.intake.entry_filter import EntryFilter, write_files
from grading.intake.formats import HEAD_BYTES, Form, archive_form
from grading.intake.upload import refuse_oversize
from grading.packet import SPEC_FILE, Packet, load
from grading.text import shortened

READERS = {Form.ZIP: zip_entries, Form.TAR: tar_entries}


def unpack_packet(archive: Path, into: Path) -> Packet:
    kept = _filtered(archive)
    for reason, paths in kept.dropped.items():
        if paths:
            raise PacketError(f"{shortened(str(paths[0]), 120)} cannot be in a packet: {reason}. Remove it.")
    roots = sorted(
        (path.parent for path in kept.files if path.name == SPEC_FILE), key=lambda root: len(root.parts)
    )
    if not roots:
        raise PacketError(f"The archive has no {SPEC_FILE}. Zip the folder that `flagpanel new` wrote.")
    root = roots[0]
    if not all(other.is_relative_to(root) for other in roots):
        raise PacketError("The archive holds several packets. Upload them one at a time.")
    inside = {path.relative_to(root): data for path, data in kept.files.items() if root in path.parents}
    write_files(inside, into)
    return load(into)


def _filtered(archive: Path) -> EntryFilter:
    with archive.open("rb") as file:
        reader = READERS.get(archive_form(file.read(HEAD_BYTES)))
    if not reader:
        raise PacketError("This is not a .zip or a .tar.gz. Zip the packet's whole folder and upload that.")
    try:
        refuse_oversize(archive.stat().st_size)
        return EntryFilter().take(reader(archive))
    except Refused as refusal:
        raise PacketError(str(refusal)) from refusal
