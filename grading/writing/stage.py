"""Gathers evidence from a submission's prose. It never sets a verdict."""

from grading.checks import Check, Status
from grading.job import Job
from grading.report import Report
from grading.writing.document import MOST_CHARACTERS
from grading.writing.evidence import Review, WritingEvidence
from grading.writing.phrases import Finder
from grading.writing.readme import read_account
from grading.writing.review import find_review, read_review
from grading.writing.sentences import MOST_SENTENCES
from grading.writing.spec import Narration, WritingSpec


def examine(job: Job, report: Report) -> None:
    spec = job.packet.spec.writing
    assert spec
    if spec.narration:
        _examine_readme(spec.narration, Finder(spec.terms), job, report)
    else:
        _examine_review(spec, job, report)


def _examine_readme(spec: Narration, finder: Finder, job: Job, report: Report) -> None:
    checks, account = read_account(spec, finder, job, report)
    if spec.required:
        report.checks += checks
    if spec.required or account.readme or account.chosen_by_staff:
        report.writing = WritingEvidence(account=account)


def _examine_review(spec: WritingSpec, job: Job, report: Report) -> None:
    document = find_review(job.packet, job.folder)
    if document is None:
        report.summary = "No written review was found among the files. Open them to see what was sent."
        report.checks += [
            Check(each, Status.INCONCLUSIVE, "There was no text to read.") for each in spec.check_ids
        ]
        return
    checks, review = read_review(spec, job.packet.spec.rubric, document)
    report.checks += checks
    report.writing = WritingEvidence(review=review)
    report.summary = report.summary or _summary(review)
    if document.cut:
        limit = f"{MOST_CHARACTERS:,} characters or {MOST_SENTENCES:,} sentences"
        report.notices.append(f"The search of {document.path} stopped at its limit of {limit}.")


def _summary(review: Review) -> str:
    length = f"A review of {review.words:,} word{'' if review.words == 1 else 's'}, for a person to read."
    return f"{length} {review.decision.summary}" if review.decision else length
