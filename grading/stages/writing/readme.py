"""Turns what was found in a README, or what staff pointed at, into checks."""

import re

from grading.code import layout
from grading.code.setup import Lines
from grading.code.transcripts import HANDING_OVER
from grading.context import Context
from grading.packet.writing import Narration
from grading.prose.blocks import Kind
from grading.prose.phrases import Finder
from grading.prose.sentences import Passage, Sentence, read_sentences
from grading.report import Report
from grading.report.checks import Check, Status
from grading.report.writing import Account, Excerpt
from grading.stages.writing.account import Readme, account_of, find_readme
from grading.stages.writing.claims import OwnTests, claims_check, find_claims, note_admissions
from grading.stages.writing.document import MOST_CHARACTERS

PASS, FAIL, INCONCLUSIVE = Status.PASS, Status.FAIL, Status.INCONCLUSIVE
QUOTED = re.compile(r'^>|["“][^"”]{20,}')
SUMMARIES = {
    "narration-present": {
        PASS: "There is an account of the tests going from red to green.",
        INCONCLUSIVE: "Part of the README may be the red-green account, and needs reading.",
        FAIL: "No account of the tests going from red to green was found.",
    },
    "narration-own-reasons": {
        PASS: "The account explains the changes in the brief's terms.",
        INCONCLUSIVE: "Whose reasons the account gives could not be told from its words.",
        FAIL: "The only reason found for the changes is that an assistant said so.",
    },
    "hole-named": {
        PASS: "A case that the tests miss is named.",
        INCONCLUSIVE: "Part of the README may name a case that the tests miss, and needs reading.",
        FAIL: "No case that the tests miss was found in the README.",
    },
}
QUESTIONS = {
    "narration-present": "Which test did you write first, and how did it fail?",
    "narration-own-reasons": "Take one change that turned a test green. Why was it the right one?",
    "hole-named": "What is one case that your tests miss?",
}


def read_account(
    spec: Narration, finder: Finder, context: Context, report: Report
) -> tuple[list[Check], Account]:
    readme = find_readme(context.packet, context.folder)
    account = account_of(readme)
    for part, lines in [("narration", context.setup.narration), ("hole", context.setup.hole)]:
        if lines and (excerpt := _pointed_at(lines, context)):
            setattr(account, part, [excerpt])
            account.chosen_by_staff.append(part)
    tests = OwnTests(context.folder, report.own_tests.tests if report.own_tests else [])
    story = "\n\n".join(excerpt.text for excerpt in account.narration)
    account.tests, account.missing_tests = tests.named_in(story), tests.missing_from(story)
    if readme:
        account.claims = find_claims(context.packet.spec, readme, tests, report)
        note_admissions(spec.claims, readme, report)
    present = _found("narration-present", "narration", account, readme)
    is_unread = present.status is not PASS and readme and readme.document.unread
    weighed = INCONCLUSIVE if is_unread else _weigh_reasons(read_sentences(story), spec.reasons, finder)
    reasons = _pasted(readme) or _reasons(present, weighed, account)
    hole = _found("hole-named", "hole", account, readme)
    claims = claims_check(account.claims, unread=readme.document.unread if readme else None)
    return [present, reasons, hole, claims], account


def _pointed_at(lines: Lines, context: Context) -> Excerpt | None:
    path, first = context.folder / lines.path, max(lines.first, 1)
    whole = layout.read(path) if path in layout.files(context.folder) else ""
    if text := "\n".join(whole.split("\n")[first - 1 : max(lines.last, 0)]).rstrip():
        return Excerpt(lines.path, first, text[:MOST_CHARACTERS])
    context.notices.append(
        f"There is no text at lines {lines.first} to {lines.last} of “{lines.path}”, so they were not used."
    )
    return None


def _found(check_id: str, part: str, account: Account, readme: Readme | None) -> Check:
    excerpts = getattr(account, part)
    if part in account.chosen_by_staff:
        return _check(check_id, PASS, excerpts)
    if readme is None:
        return _check(check_id, FAIL, excerpts)
    sentences, certain = getattr(readme, part)
    prose = {each for each in sentences if each.kind is not Kind.CODE}
    if certain and 2 * len(prose & readme.document.foreign) < len(prose):
        return _check(check_id, PASS, excerpts)
    if unread := readme.document.unread:
        return _check(check_id, INCONCLUSIVE, excerpts, f"The README needs reading, since {unread}.")
    return _check(check_id, INCONCLUSIVE if excerpts else FAIL, excerpts)


def _pasted(readme: Readme | None) -> Check | None:
    """A README that still holds what an assistant said as it handed the text over."""
    for sentence in readme.document.own if readme else ():
        is_quoted = sentence.kind is Kind.CODE or QUOTED.search(sentence.text)
        if readme and not is_quoted and HANDING_OVER.search(" ".join(sentence.text.split())):
            excerpts = readme.excerpts(Passage([sentence]))
            summary = f"The README reads as an assistant's reply, pasted in: “{excerpts[0].quoted}”."
            return _check("narration-own-reasons", FAIL, excerpts, summary)
    return None


def _reasons(present: Check, status: Status, account: Account) -> Check:
    if account.narration:
        return _check("narration-own-reasons", status, account.narration)
    return Check(
        "narration-own-reasons", present.status, "No account was found, and so no reasons.", advisory=True
    )


def _check(check_id: str, status: Status, excerpts: list[Excerpt], summary: str = "") -> Check:
    places = [excerpt.location for excerpt in excerpts]
    question = None if status is PASS else QUESTIONS[check_id]
    return Check(check_id, status, summary or SUMMARIES[check_id][status], True, places, question)


def _weigh_reasons(story: list[Sentence], subject: list[str], finder: Finder) -> Status:
    """Whether the reasons are the author's, in the brief's words (`subject`), or an assistant's."""
    prose = [each for each in story if each.kind is not Kind.CODE]
    deferring = finder.select(prose, "@deferring") if finder.select(prose, "@assistant") else []
    rest = [each for each in prose if each not in deferring]
    on_subject, reasoned = finder.select(rest, *subject), finder.select(rest, "@reasoning")
    own = set(on_subject).intersection(reasoned)
    if not deferring:
        return Status.PASS if own or len(on_subject + reasoned) > 1 else Status.INCONCLUSIVE
    if finder.select(prose, "@overruling") or len(own) > len(deferring):
        return Status.PASS if own else Status.INCONCLUSIVE
    return Status.FAIL if not own or finder.select(prose, "@no-reason") else Status.INCONCLUSIVE
