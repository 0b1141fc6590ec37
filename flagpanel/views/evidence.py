"""A run's report, arranged for the templates in evidence/."""

from typing import Any

from flagpanel import access
from flagpanel.models import Run, Submission, User
from grading.checks import Status
from grading.redaction import redacted
from grading.report import Report


def report_for(user: User, run: Run) -> Report | None:
    """The only way that a page gets a report, since a candidate's text may hold their hidden name."""
    return run.report and redacted(run.report, access.name_hider(user, run.submission.candidate))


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
    latest = submission.latest_run()
    return {**of_run(user, submission.shown_run() or latest), "latest_run": latest}
