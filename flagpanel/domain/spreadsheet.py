"""The comparison as CSV: a line for each scorecard, or one with no marks where there is none."""

import csv
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import islice

from flagpanel.domain import results
from flagpanel.domain.results import Result, Row
from flagpanel.models import Cycle, Exercise, Scorecard, User

BATCH = 100
BYTE_ORDER_MARK = "\ufeff"  # without it, Excel garbles accents
FORMULA_STARTS = tuple("=+-@＝＋－＠")
COLUMNS = [
    *("candidate", "email", "stage", "decision", "decision_reason"),
    *("exercise", "packet_version", "verdict", "causes", "panel_outcome", "agreement"),
    *("scorecard", "scorer", "total", "out_of", "outcome", "misses"),
    "spread",
]

Line = dict[str, object]


def stream(
    user: User, cycle: Cycle, exercises: list[Exercise], candidate_ids: Iterator[int]
) -> Iterator[str]:
    """Holds one batch of candidates at a time, however many there are."""
    rubric_columns = (_column(each, row.id) for each in exercises for row in each.spec.rubric.rows)
    columns = [*COLUMNS, *dict.fromkeys(rubric_columns)]
    yield BYTE_ORDER_MARK + _written(columns, [{column: column for column in columns}])
    while batch := list(islice(candidate_ids, BATCH)):
        yield _written(
            columns, (line for row in results.rows(user, cycle, exercises, batch) for line in _lines(row))
        )


def _written(columns: list[str], lines: Iterable[Line]) -> str:
    text = StringIO()
    # All text is quoted, so that a spreadsheet which splits at semicolons finds no new cell inside it.
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows({column: _inert(value) for column, value in line.items()} for line in lines)
    return text.getvalue()


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS) else value


def _lines(row: Row) -> Iterator[Line]:
    candidate: Line = {"candidate": row.candidate.name, "email": row.candidate.email, "stage": row.stage.slug}
    if row.decision:
        candidate |= {"decision": row.decision.call, "decision_reason": row.decision.reason}
    for result in row.results:
        for scorecard in _scorecards(result):
            yield candidate | _exercise(result) | scorecard


def _exercise(result: Result) -> Line:
    run = result.assignment.run
    compared = result.standing if len(result.cards) > 1 else None
    return {
        "exercise": str(result.exercise),
        "packet_version": str(result.exercise.version),
        "verdict": run and run.verdict,
        "causes": run and " ".join(run.causes),
        "panel_outcome": result.outcome,
        "agreement": compared and compared.agreement,
        "spread": compared and compared.spread,
    }


def _scorecards(result: Result) -> list[Line]:
    if result.withheld:
        return [{"scorecard": "withheld"}]
    pending: list[Line] = [{"scorecard": "pending", "scorer": scorer.name} for scorer in result.awaited]
    given = (_marks(result, card) for card in [*result.cards, *result.superseded])
    return [*given, *pending] or [{"scorecard": "none"}]


def _marks(result: Result, card: Scorecard) -> Line:
    return {
        "scorecard": "submitted" if card.is_submitted else "submitted-for-another-version",
        "scorer": card.scorer.name,
        "total": card.total,
        "out_of": result.exercise.spec.rubric.points,
        "outcome": card.outcome,
        "misses": " ".join(card.misses),
        **{_column(result.exercise, row_id): points for row_id, points in card.marks.items()},
    }


def _column(exercise: Exercise, row_id: str) -> str:
    return f"{exercise.version.name}:{row_id}"
