"""A first draft of feedback, for a person to edit.

It is built only from what a candidate is told anyway: the rubric's row titles and what the brief asks for.
It quotes no cause, sealed case, hidden test, level, mark or note, as those would give the exercise away.
"""

from collections.abc import Iterator

from flagpanel.models import Run
from flagpanel.queries.results import Result, Row
from flagpanel.summaries.stages import NOT_GRADED
from grading.diagnosis.clusters import INDEPENDENT
from grading.packet import rubric
from grading.packet.spec import Spec
from grading.report import Report, Verdict
from grading.report.checks import Status
from grading.text import listed

ORACLE_RESULTS = {
    Verdict.PASS: "Your program got right every case that we hold it to.",
    Verdict.PARTIAL: "Your program got most of our cases right, but not all of them.",
    Verdict.FAIL: "Your program did not give the answers that we expected for many of our cases.",
}
SUITE_RESULTS = {
    Verdict.PASS: "Your work passed all of our tests.",
    Verdict.PARTIAL: "Your work passed most of our tests, but not all of them.",
    Verdict.FAIL: "Your work did not pass enough of our tests.",
}


def draft(row: Row) -> str:
    sections = [_section(result) for result in row.results if result.assignment.submission]
    greeting = f"Dear {row.candidate.name},\n\nThank you for the time and care that you gave this."
    return "\n\n".join([greeting, *sections])


def _section(result: Result) -> str:
    lines = [*_from_the_run(result), *_from_the_panel(result)] or ["Thank you for sending this in."]
    return f"{result.exercise}\n{' '.join(lines)}"


def _from_the_run(result: Result) -> Iterator[str]:
    """Sentences on what the checks found. None if we could not run the work."""
    run = _graded(result)
    if not run or not run.report:
        return
    report, spec = run.report, run.version.packet.spec
    if report.failed_to_start:
        if (starts := report.check("starts")) and starts.status == Status.FAIL:
            yield "Your program did not start when we ran it."
        return
    if report.oracle:
        yield from _of_oracle(report, spec)
    if report.suite:
        yield SUITE_RESULTS[report.verdict]
    if report.service:
        yield from _of_service(report, spec)
    review = report.writing and report.writing.review
    if review and review.word_cap and review.words > review.word_cap:
        yield f"Your review ran to {review.words:,} words; the brief asked for {review.word_cap:,} at most."


def _of_oracle(report: Report, spec: Spec) -> Iterator[str]:
    failed = _failed(report)
    if "finishes" in failed:
        yield "Your program did not get through all of our cases within the time limit."
    elif report.verdict in ORACLE_RESULTS:
        yield ORACLE_RESULTS[report.verdict]
    if INDEPENDENT in failed:
        yield (
            "Some of its answers depended on what it had been asked before: "
            "the same input got one answer alone, and another after other inputs."
        )
    if titles := [row.title for row in spec.rubric.rows if failed.intersection(row.checks)]:
        yield f"The cases that it missed fall under {_quoted(titles)}."


def _of_service(report: Report, spec: Spec) -> Iterator[str]:
    if report.verdict == Verdict.PASS:
        yield "Your service did all that the brief asks of it in our checks."
    failed = _failed(report)
    for script in spec.service.checks if spec.service else []:
        if script.id in failed:
            yield script.fault


def _failed(report: Report) -> set[str]:
    """The ids of the failed checks, without the advisory ones."""
    return {check.id for check in report.checks if check.status == Status.FAIL and not check.advisory}


def _from_the_panel(result: Result) -> Iterator[str]:
    """Sentences on the rubric rows that every scorer found strong, or every scorer found weak."""
    if not result.cards:
        return
    rows = result.exercise.spec.rubric.rows
    if strong := [row.title for row in rows if min(_marks(result, row)) == row.points]:
        yield f"The panel found your work strong on {_quoted(strong)}."
    weak = [row.title for row in rows if max(_marks(result, row)) < row.points / 2]
    if weak and _graded(result):  # or the low marks may stem from our failure to run it
        yield f"You have the most to gain in {_quoted(weak)}."


def _graded(result: Result) -> Run | None:
    run = result.assignment.run
    return run if run and run.verdict not in NOT_GRADED else None


def _marks(result: Result, row: rubric.Row) -> list[int]:
    return [card.marks.get(row.id, 0) for card in result.cards]


def _quoted(titles: list[str]) -> str:
    return listed([f"“{title}”" for title in titles])
