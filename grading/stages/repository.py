"""The checks on what was committed."""

from collections.abc import Sequence

from grading.code.credentials import OWN_LINK
from grading.code.secrets import Secret, secrets_in, texts
from grading.code.transcripts import Transcript, transcript_in
from grading.context import Context
from grading.intake.received import HistorySearch
from grading.report import Report
from grading.report.checks import Check, Location, Status

MOST_LOCATIONS = 20
IS_IT_LIVE = "Is that value live? If so, it needs replacing today."


def examine(context: Context, report: Report) -> None:
    files = list(texts(context.folder))
    report.checks += [
        _no_transcript([found for file in files if (found := transcript_in(*file))]),
        _no_secrets([secret for file in files for secret in secrets_in(*file)], context.history_search),
    ]


def _no_transcript(found: list[Transcript]) -> Check:
    if not found:
        return Check(
            "no-transcript", Status.PASS, "No file reads as a conversation with a model.", advisory=True
        )
    first = max(found, key=lambda transcript: transcript.sure)
    return _found_in(
        "no-transcript",
        found,
        f"{first.location.path} {first.reason}",
        "What did you check for yourself after that conversation?",
    )


def _no_secrets(found: list[Secret], history: HistorySearch) -> Check:
    found = [secret for secret in found if secret.kind != OWN_LINK]
    first = max(found, key=lambda secret: secret.sure, default=None)
    in_history = (secret for secret in history.secrets if secret.kind != OWN_LINK)
    past = max(in_history, key=lambda secret: secret.sure, default=None)
    if past and (not first or past.sure > first.sure):
        where = f"{past.kind}, in {past.place}" if past.place else past.kind
        summary = f"The git history {_holds(past.sure)} ({where}) that is no longer in any file."
        status = Status.FAIL if past.sure else Status.INCONCLUSIVE
        return Check("no-secrets", status, summary, advisory=True, question=IS_IT_LIVE)
    if first:
        line = f"Line {first.location.line} of {first.location.path}"
        also = ", and the git history may hold another" if past else ""
        summary = f"{line} {_holds(first.sure)} ({first.kind}), masked wherever shown{also}"
        return _found_in("no-secrets", found, summary, IS_IT_LIVE)
    unread = "" if history.is_whole else " The git history could not be searched in full."
    return Check(
        "no-secrets", Status.PASS, f"No file holds what looks like a real secret.{unread}", advisory=True
    )


def _holds(sure: bool) -> str:
    return "holds what looks like a secret" if sure else "may hold a secret, or only a made-up value"


def _found_in(check_id: str, found: Sequence[Secret | Transcript], summary: str, question: str) -> Check:
    locations: list[Location] = list(dict.fromkeys(item.location for item in found))
    others = f"; there are {len(locations)} places in all" if len(locations) > 1 else ""
    status = Status.FAIL if any(item.sure for item in found) else Status.INCONCLUSIVE
    return Check(
        check_id,
        status,
        f"{summary}{others}.",
        advisory=True,
        locations=locations[:MOST_LOCATIONS],
        question=question,
    )
