"""The commits of the demo's live interview, which lead from red to green to flag-engine's correct sample."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from django.core.files.base import ContentFile

from flagpanel.domain.pushes import UPLOAD_NAME
from grading.intake.remote import BRANCHES, FIRST_BRANCH, Remote

# Each is the sample's code, and what stood there before.
FIRST_MATCH = ("any(values) if values", "values[0] if values")
UNANCHORED = ("re.match(", "re.search(")
INCLUSIVE = (') < rule["percentage"]', ') <= rule["percentage"]')
PATTERN, BOUNDARY = "test_pattern_is_anchored_at_the_start_only", "test_user_on_the_boundary_is_left_out"


class Draft(NamedTuple):
    minute: int
    subject: str
    faults: tuple[tuple[str, str], ...] = ()
    unwritten: tuple[str, ...] = ()  # tests
    is_pushed: bool = True


DRAFTS = [
    Draft(17, "Evaluate rules, and test rule 4", (FIRST_MATCH, UNANCHORED, INCLUSIVE), (PATTERN, BOUNDARY)),
    Draft(26, "Let any true win, and test the anchor", (UNANCHORED, INCLUSIVE), (BOUNDARY,), is_pushed=False),
    Draft(34, "Anchor patterns, and test the boundary", (INCLUSIVE,)),
    Draft(51, "Leave the boundary out, and write up"),
]


class Pushed(NamedTuple):
    at: timedelta
    commit: str
    bundle: ContentFile[bytes]


def pushes(sample: Path, start: datetime) -> Iterator[Pushed]:
    with TemporaryDirectory(prefix="flagpanel-intake-") as scratch:
        remote, bundle = Remote(Path(scratch, "remote.git")), Path(scratch, UPLOAD_NAME)
        for draft in DRAFTS:
            at, branch = timedelta(minutes=draft.minute), BRANCHES + FIRST_BRANCH
            committer = f"Demo <demo@demo.invalid> {(start + at).timestamp():.0f} +0000"
            remote.commit(branch, _files(sample, draft), draft.subject, committer)
            if draft.is_pushed:
                remote.bundle(bundle)
                yield Pushed(at, remote.refs()[branch], ContentFile(bundle.read_bytes(), UPLOAD_NAME))


def _files(sample: Path, draft: Draft) -> dict[str, bytes]:
    files = {path.name: path.read_text() for path in sample.glob("*.py" if draft.faults else "*.*")}
    for right, wrong in draft.faults:
        files["evaluator.py"] = files["evaluator.py"].replace(right, wrong)
    for name in draft.unwritten:
        files["test_evaluator.py"] = re.sub(
            rf"\n    def {name}.*\n(        .*\n)+", "", files["test_evaluator.py"]
        )
    return {name: text.encode() for name, text in files.items()}
