"""Scorecards with a chosen total, submitted as a scorer would submit them."""

from flagpanel.domain import scoring
from flagpanel.domain.scoring import panel
from tests.support import factories


def score(assignment, scorer, total, **entries):
    """Fills the rows evenly. The scorer volunteers if they were not asked."""
    assignment.refresh_from_db()
    rows = assignment.exercise.spec.rubric.rows
    points = [
        row.id for level in range(max(row.points for row in rows)) for row in rows if level < row.points
    ]
    marks = {row.id: points[:total].count(row.id) for row in rows}
    card = panel.ask(assignment, scorer, by=scorer)
    filled = scoring.Entries(**{"marks": marks, "wording_only": False, **entries})
    scoring.submit(card, assignment.submission, filled)
    return card


def submitted(cycle, name=None):
    assignment = factories.assignment(cycle, name=name)
    factories.submission(assignment)
    return assignment


def scored(cycle, totals, name=None):
    """A new candidate's assignment. `totals` maps each scorer to what they give."""
    assignment = submitted(cycle, name)
    for scorer, total in totals.items():
        score(assignment, scorer, total)
    return assignment
