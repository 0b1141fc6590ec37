"""All that a candidate is told about the handout and an upload. A report never reaches their pages."""

from hashlib import sha256
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from msgspec.structs import replace

from flagpanel.models import Assignment, Draft, Fetch, Push, Snapshot, Submission
from flagpanel.queries import sources
from grading.code import layout
from grading.packet import Packet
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
from grading.text import counted, decode

NOUNS = {Submission.Purpose.ANSWER: "version", Submission.Purpose.SNAPSHOT: "snapshot"}
LARGEST_SHOWN = 20_000  # bytes of a handout file that the page itself shows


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


def of_push(push: Push, submission: Submission) -> list[str]:
    """The lines that their git client prints."""
    assignment = push.assignment
    with sources.stored_zip(submission.files.name) as archive:
        files = counted(sum(not entry.is_dir() for entry in archive.infolist()), "file")
    if snapshot := Snapshot.objects.filter(submission=submission).first():
        minutes, seconds = divmod(int(snapshot.at.total_seconds()), 60)
        when = f"at {minutes:02}:{seconds:02} on the clock"
    else:
        when = f"on {submission.created_at.astimezone(assignment.candidate.zone):%d %b %Y, %H:%M %Z}"
    lines = [
        f"Received as {submission.purpose if snapshot else 'version'} {submission.number}, {when}.",
        f"Branch {push.branch}, commit {push.commit[:7]}, {files}.",
        *submission.notices,
    ]
    if submission.late:
        lines.append("It came after time was up, so it is labelled late.")
    if not snapshot and (counts := assignment.submission):
        unless = " unless the hiring manager chooses otherwise" if assignment.awaits_choice else ""
        lines.append(f"Version {counts.number} is the one that counts{unless}.")
    return lines + _secret_warnings(submission)


def _secret_warnings(submission: Submission) -> list[str]:
    """A push is kept whole, so taking a secret out afterwards is not enough."""
    in_files = [each.location.path for each in sources.secrets_of(submission.files.name).found if each.sure]
    in_history = ["an earlier commit" for each in submission.history_search.secrets if each.sure]
    places = [*in_files, *in_history][:1]
    return [f"There seems to be a secret in {place}. If it is real, revoke it." for place in places]


def handout(packet: Packet) -> list[dict[str, Any]]:
    return [_described(name, path) for name, path in packet.handed_out().items() if name != "brief.md"]


def _described(name: str, path: Path) -> dict[str, Any]:
    size = path.stat().st_size
    text = decode(path.read_bytes()) if size <= LARGEST_SHOWN else None
    return {"name": name, "size": size, "lines": text.splitlines() if text and "\0" not in text else []}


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
