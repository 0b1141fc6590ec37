"""Gathers evidence from a submission's prose. It never sets a verdict."""

from grading.context import Context
from grading.packet.writing import Narration, WritingSpec
from grading.prose.phrases import Finder
from grading.prose.sentences import MOST_SENTENCES
from grading.report import Report
from grading.report.checks import Check, Status
from grading.report.writing import Review, WritingEvidence
from grading.stages.writing.document import MOST_CHARACTERS
from grading.stages.writing.readme import read_account
from grading.stages.writing.review import find_review, read_review


def examine(context: Context, report: Report) -> None:
    spec = context.packet.spec.writing
    assert spec
    if spec.narration:
        _examine_readme(spec.narration, Finder(spec.terms), context, report)
    else:
        _examine_review(spec, context, report)


def _examine_readme(spec: Narration, finder: Finder, context: Context, report: Report) -> None:
    checks, account = read_account(spec, finder, context, report)
    if spec.required:
        report.checks += checks
    if spec.required or account.readme or account.chosen_by_staff:
        report.writing = WritingEvidence(account=account)


def _examine_review(spec: WritingSpec, context: Context, report: Report) -> None:
    document = find_review(context.packet, context.folder)
    if document is None:
        report.summary = "No written review was found among the files. Open them to see what was sent."
        report.checks += [
            Check(each, Status.INCONCLUSIVE, "There was no text to read.") for each in spec.check_ids
        ]
        return
    checks, review = read_review(spec, context.packet.spec.rubric, document)
    report.checks += checks
    report.writing = WritingEvidence(review=review)
    report.summary = report.summary or _summary(review)
    if document.cut:
        limit = f"{MOST_CHARACTERS:,} characters or {MOST_SENTENCES:,} sentences"
        report.notices.append(f"The search of {document.path} stopped at its limit of {limit}.")


def _summary(review: Review) -> str:
    length = f"A review of {review.words:,} word{'' if review.words == 1 else 's'}, for a person to read."
    return f"{length} {review.decision.summary}" if review.decision else length
