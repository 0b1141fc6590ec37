"""What the candidate changed in the starter."""

from collections.abc import Callable
from difflib import unified_diff
from pathlib import PurePosixPath
from typing import Literal

from grading.code import layout
from grading.intake.entry_filter import Files
from grading.report.suite import Change
from grading.stages.hidden_tests.workspace import Placement, filled_in, is_lock_file, is_same, lines_of

LARGEST_BYTES = 100_000  # anything longer was generated
MOST_LINES = 2_000  # of all the diffs together


def changes_to(starter: Files, sent: Files, placement: Placement, mask: Callable[[str], str]) -> list[Change]:
    """Code first, then tests, then the rest. `mask` hides secrets before a diff can cut one in two."""
    theirs, changes, room = filled_in(placement.placed(sent), starter), [], MOST_LINES
    for path in sorted(starter.keys() | theirs.keys(), key=_order):
        before, after = starter.get(path), theirs.get(path)
        is_ours = path.name == "brief.md" and before is None
        if is_ours or (before is not None and after is not None and is_same(before, after)):
            continue
        kind: Literal["added", "changed", "removed"]
        kind = "added" if before is None else "removed" if after is None else "changed"
        lines = _diff(before or b"", after or b"", mask) if room > 0 and not is_lock_file(path) else []
        added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
        shown = lines if len(lines) <= room and after is not None else []
        changes.append(Change(placement.shown(path), kind, added, removed, "\n".join(shown)))
        room -= len(shown)
    return changes


def _order(path: PurePosixPath) -> tuple[bool, bool, PurePosixPath]:
    return not layout.language(path), layout.is_test(path), path


def _diff(before: bytes, after: bytes, mask: Callable[[str], str]) -> list[str]:
    if max(len(before), len(after)) > LARGEST_BYTES:
        return []
    old, new = lines_of(before), lines_of(after)
    if old is None or new is None:
        return []
    old, new = (mask("\n".join(lines)).splitlines() for lines in (old, new))
    return list(unified_diff(old, new, lineterm=""))[2:]
