"""Corrects one expected answer, and tells two revisions of a packet apart."""

import shutil
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from grading.errors import PacketError
from grading.packet import Packet, load
from grading.packet.tables import PUBLISHED_CASES, SEALED_CASES
from grading.stages.oracle.cases import as_lines, read_cases
from grading.text import decode, shortened

MOST_LINES, DIFF_WIDTH = 15, 600


class ChangedFile(NamedTuple):
    name: str
    diff: list[str]
    handed_out: bool


def write_corrected(packet: Packet, folder: Path, case_id: str, expected: Any) -> Packet:
    shutil.copytree(packet.folder, folder)
    for name in (SEALED_CASES, PUBLISHED_CASES):
        cases = read_cases(folder / name, name, {}) if (folder / name).exists() else []
        if case := next((case for case in cases if str(case.id) == case_id), None):
            case.expected = expected
            (folder / name).write_bytes(as_lines(cases))
            return load(folder)
    raise PacketError(f"No case has the id {shortened(case_id, 60)}. A report shows it beside each example.")


def changed_files(old: Packet, new: Packet) -> list[ChangedFile]:
    before, after = _files(old), _files(new)
    return [
        ChangedFile(name, _diff(before.get(name), after.get(name)), name.startswith(("handout/", "brief.md")))
        for name in sorted(before | after)
        if before.get(name) != after.get(name)
    ]


def _files(packet: Packet) -> dict[str, bytes]:
    paths = (path for path in packet.folder.rglob("*") if path.is_file())
    return {str(path.relative_to(packet.folder)): path.read_bytes() for path in paths}


def _diff(*versions: bytes | None) -> list[str]:
    """The lines that only one side has. A true diff would take too long on a large file of cases."""
    old, new = (dict.fromkeys((decode(data or b"") or "").splitlines()) for data in versions)
    removed = (f"- {line}" for line in old if line not in new)
    added = (f"+ {line}" for line in new if line not in old)
    return [shortened(line, DIFF_WIDTH) for lines in (removed, added) for line in islice(lines, MOST_LINES)]
