"""A run's report as one member of staff may read it, and what a regrade changed in a cycle's reports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
from django.db.models import Count, Q

from flagpanel import access
from flagpanel.models import Job, Preview, Regrade, Regraded, Run, Submission, User
from grading.report import Report, Verdict, redacted
from grading.report.checks import Check, Status
from grading.report.oracle import Blame, Cluster
from grading.report.repair import Fix, Hunk


def report_for(user: User, run: Run) -> Report | None:
    """The run's report and any repair, with a hidden name masked. Pages and downloads get them only here."""
    report = run.report_with_repair
    return report and redacted(report, access.name_hider(user, run.submission.candidate))


def of_run(user: User, run: Run) -> dict[str, Any]:
    report = report_for(user, run)
    spec = run.version.packet.spec
    searches = spec.writing.searches if spec.writing else {}
    every = report.checks if report else []
    checks = [check for check in every if check.id not in searches]
    return {
        "submission": run.submission,
        "run": run,
        "report": report,
        "spec": spec,
        "prose_checks": [check for check in every if check.id in searches],
        "open_checks": sorted(
            (check for check in checks if check.status != Status.PASS),
            key=lambda check: (check.advisory, check.status != Status.FAIL),
        ),
        "passed_checks": [check for check in checks if check.status == Status.PASS],
    }


def of_submission(user: User, submission: Submission) -> dict[str, Any]:
    latest, shown = submission.latest_run(), submission.shown_run()
    # One copy of the row, or a search that ended between two reads would be neither shown nor polled for.
    return {**of_run(user, shown if shown and shown != latest else latest), "latest_run": latest}


class Mark(NamedTuple):
    """Lines for the code viewer to mark. With no fix, they are only worth a look."""

    lines: range
    fix: Fix | None = None
    hunk: Hunk | None = None


def marks_in(report: Report | None, path: str) -> list[Mark]:
    if not (report and report.repair):
        return []
    hints = (each.line for each in report.repair.unproven if each.path == path)
    marks = [Mark(range(line, line + 1)) for line in hints if line]
    for fix in report.repair.fixes:
        for hunk in (hunk for hunk in fix.hunks if hunk.path == path):
            first = hunk.line if hunk.removed else max(hunk.line - 1, 1)  # or the line that it goes below
            marks.append(Mark(range(first, first + max(len(hunk.removed), 1)), fix, hunk))
    return marks


class Progress(NamedTuple):
    finished: int
    total: int

    @property
    def is_complete(self) -> bool:
        return self.finished == self.total


class Change(NamedTuple):
    entry: Regraded
    before: str  # a verdict, or nothing where it had not been graded
    after: str
    differences: list[str]


@dataclass
class RegradeResults:
    changed: list[Change] = field(default_factory=list)
    failed: list[Change] = field(default_factory=list)  # by our fault
    unchanged: int = 0


def regrade_progress(regrade: Regrade) -> Progress:
    is_finished = Q(**{f"{_new_side(regrade)}__state": Job.State.FINISHED})
    return Progress(**regrade.entries.aggregate(finished=Count("pk", filter=is_finished), total=Count("pk")))


def regrade_results(regrade: Regrade) -> RegradeResults:
    results, side = RegradeResults(), _new_side(regrade)
    entries = regrade.entries.order_by("pk").select_related(
        "before", side, "submission__exercise__version", "submission__assignment__candidate__cycle"
    )
    for entry in entries.iterator(chunk_size=100):
        change = _change(entry, getattr(entry, side))
        if change.after == Verdict.ERROR:
            results.failed.append(change)
        elif change.differences or change.before != change.after:
            results.changed.append(change)
        else:
            results.unchanged += 1
    results.changed.sort(key=lambda change: change.before == change.after)  # a new verdict matters most
    return results


def _new_side(regrade: Regrade) -> str:
    return "after" if regrade.is_applied else "preview"


def _change(entry: Regraded, after: Run | Preview) -> Change:
    old = entry.before.report if entry.before and entry.before.verdict != Verdict.ERROR else None
    before = entry.before.verdict if entry.before else ""
    if old is None or after.verdict == Verdict.ERROR:
        return Change(entry, before, after.verdict, [after.summary])
    differences = list(_differences(old, msgspec.convert(after.report_json, Report)))
    return Change(entry, before, after.verdict, differences)


def _differences(old: Report, new: Report) -> Iterator[str]:
    """Each change in a check's status, the cases passed or the causes. Wording and logs do not count."""
    before, after = _compared_parts(old), _compared_parts(new)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name}: {before.get(name, 'none')} → {after.get(name, 'none')}"


def _compared_parts(report: Report) -> dict[str, str]:
    findings = {check.id: str(check.status) for check in report.checks}
    if oracle := report.oracle:
        for name, tally in (("published", oracle.published), ("sealed", oracle.sealed)):
            if tally.total:
                findings[f"{name}-cases"] = f"{tally.passed:,} of {tally.total:,}"
    if suite := report.suite:
        findings["hidden-tests"] = f"{suite.passed:,} of {suite.total:,}"
    return findings | {"causes": ", ".join(sorted(report.causes)) or "none"}


@dataclass
class Highlights:
    """The few findings that a manager sets beside another candidate's."""

    report: Report
    clusters: list[Cluster]
    restarts: list[Check]
    narration: Check | None

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.report.checks if check.status == Status.FAIL]


def highlights(user: User, run: Run) -> Highlights | None:
    if not (report := report_for(user, run)):
        return None
    service = run.version.packet.spec.service
    restarts = {script.id for script in service.checks if script.restarts} if service else set()
    clusters = report.oracle.clusters if report.oracle else []
    return Highlights(
        report,
        [cluster for cluster in clusters if cluster.blame != Blame.STALE_ORACLE],
        [check for check in report.checks if check.id in restarts and not check.advisory],
        report.check("narration-own-reasons") or report.check("narration-present"),
    )
