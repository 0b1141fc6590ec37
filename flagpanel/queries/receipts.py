"""All that a candidate is told about an upload. A report itself never reaches their pages."""

from hashlib import sha256
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from msgspec.structs import replace

from flagpanel.models import Assignment, Draft, Fetch, Submission
from flagpanel.queries import sources
from grading.code import layout
from grading.prose.blocks import unwrap
from grading.prose.words import count_words
from grading.report import Attempt, Log, Report, Verdict
from grading.report.checks import Status
from grading.report.writing import Excerpt
from grading.stages.own_tests import checks as own_tests
from grading.stages.project import HAS_FILES
from grading.stages.writing.account import find_account
from grading.stages.writing.document import SUFFIXES
from grading.stages.writing.review import find_review


class Contents(NamedTuple):
    files: list[tuple[str, int]]  # path and size
    review: str
    words: int
    narration: list[Excerpt]
    lacks_code: bool


class Practice(NamedTuple):
    state: Literal["waiting", "starts", "stops-short", "does-not-start", "unsure", "ours", "for-people"]
    reason: str = ""
    attempts: list[Attempt] = []
    logs: list[Log] = []
    notices: list[str] = []


def contents(submission: Submission) -> Contents:
    packet = submission.exercise.packet
    is_narrated = packet.spec.writing and packet.spec.writing.narration
    name = submission.files.name
    with sources.stored_zip(name) as archive, TemporaryDirectory(prefix="flagpanel-intake-") as scratch:
        folder = Path(scratch)
        files = [(entry.filename, entry.file_size) for entry in archive.infolist() if not entry.is_dir()]
        archive.extractall(folder, [path for path, _ in files if _may_be_prose(PurePath(path))])
        review = find_review(packet, folder) if not packet.spec.runs_code else None
        found = find_account(packet, folder).narration if is_narrated else []
    mask = sources.secrets_of(name).mask if review or found else str
    return Contents(
        files,
        unwrap(mask(review.whole)) if review else "",
        count_words(review.whole) if review else 0,
        [replace(each, text=unwrap(mask(each.text))) for each in found],
        lacks_code=packet.spec.gives_verdict and not any(_may_run(PurePath(path)) for path, _ in files),
    )


def _may_run(path: PurePath) -> bool:
    return bool(layout.language(path)) or path.name in layout.MANIFESTS


def _may_be_prose(path: PurePath) -> bool:
    return path.suffix.lower() in SUFFIXES or path.name.lower().startswith("read")


def practice(submission: Submission) -> Practice:
    run = submission.latest_run()
    if not run.is_finished or not run.report:
        return Practice("waiting")
    if run.report.verdict == Verdict.ERROR:
        return Practice("ours")
    found = _of_a_project(run.report) if run.version.packet.spec.project else _start_of(run.report)
    return found._replace(
        notices=[notice for notice in run.report.notices if notice.rstrip(".") not in found.reason]
    )


def _of_a_project(report: Report) -> Practice:
    """Nothing starts a project, so this says what was received and how its own tests went."""
    checks = (report.check(name) for name in (HAS_FILES, own_tests.PASS))
    said = " ".join([report.summary, *(check.summary for check in checks if check)])
    advice = 'To name the command, put `test = "COMMAND"` in a `flagpanel.toml` at the top of your work.'
    logs = [Log("What your tests printed", log.text) for log in report.logs]
    return Practice("for-people", said.replace(own_tests.SET_THE_COMMAND, advice), logs=logs)


def _start_of(report: Report) -> Practice:
    """Whether and how the work started, in the report's own words."""
    starts, finishes = report.check("starts"), report.check("finishes")
    if not starts or starts.status != Status.PASS:
        is_theirs = starts and starts.status == Status.FAIL and report.verdict == Verdict.FAIL
        reason = starts.summary if starts else report.summary
        return Practice("does-not-start" if is_theirs else "unsure", reason, report.attempts, report.logs)
    if finishes and finishes.status == Status.FAIL:
        return Practice("stops-short", finishes.summary, logs=report.logs)
    return Practice("starts", attempts=[attempt for attempt in report.attempts if attempt.chosen])


def unfetched(**whose: object) -> QuerySet[Fetch]:
    """The links that a candidate submitted which wait or were not taken, unless they have sent more since."""
    later = {
        "assignment": OuterRef("assignment"),
        "purpose": OuterRef("purpose"),
        "created_at__gt": OuterRef("created_at"),
    }
    return Fetch.objects.filter(
        ~Exists(Fetch.objects.filter(**later)),
        ~Exists(Submission.objects.filter(**later)),
        purpose=Submission.Purpose.ANSWER,
        by=None,
        submission=None,
        **whose,
    )


def draft_of(assignment: Assignment) -> Draft:
    return Draft.objects.filter(assignment=assignment).first() or Draft(assignment=assignment)


def unsent_draft(assignment: Assignment) -> Draft | None:
    """The draft, if it holds words that are in no version."""
    draft = draft_of(assignment)
    is_sent = assignment.submissions.filter(sha256=sha256(draft.text.encode()).hexdigest()).exists()
    return draft if draft.text.strip() and not is_sent else None
