"""A manager who still owes a scorecard learns nothing of their colleagues' marks.

Rather than look for known leaks, this changes the marks and demands that nothing they can open changes.
"""

import re
from io import BytesIO
from zipfile import ZipFile

import pytest
import time_machine
from django.db import transaction
from django.urls import reverse

from flagpanel.domain import decisions
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.scoring import panel
from tests.support import factories
from tests.support.scoring import score, scored, submitted

TOKENS = re.compile(r"\b[A-Za-z0-9]{64}\b")


def paths(assignment, other):
    cycle, exercise = assignment.exercise.cycle_id, assignment.exercise_id
    lists = [reverse(route, args=[cycle]) for route in ("pipeline", "consistency", "cycle-history")]
    tables = [reverse(route, args=[cycle]) for route in ("compare", "export-results")]
    tables.append(reverse("compare-exercise", args=[cycle, exercise]))
    queries = [
        *(f"sort={sign}{exercise}" for sign in ("", "-")),
        *(f"outcome={each}" for each in ("pass", "fail", "disputed", "settled", "unscored")),
        *(f"decision={each}" for each in ("advance", "decline")),
    ]
    own = ["candidate", "debrief", "feedback", "candidate-history", "hiring-file"]
    return [
        *lists,
        f"{lists[0]}?stage=disputed",
        f"{lists[2]}?q=disagree",
        *(f"{table}?{query}" for table in tables for query in queries),
        f"{reverse('side-by-side', args=[cycle])}?candidate={assignment.candidate_id}&candidate={other}",
        *(reverse(route, args=[assignment.candidate_id]) for route in own),
    ]


def content(response):
    assert response.status_code == 200
    body = response.getvalue()
    if response["Content-Type"] == "application/zip":
        archive = ZipFile(BytesIO(body))
        body = b"".join(archive.read(name) for name in archive.namelist())
    return TOKENS.sub("", body.decode())


@pytest.mark.slow
@pytest.mark.parametrize("decided", [False, True])
@time_machine.travel("2030-01-07 12:00+00:00", tick=False)
def test_nothing_that_they_can_open_depends_on_the_marks(client, manager, decided):
    ann, bo, other_manager = factories.user(), factories.user(), factories.user(role="manager")
    cycle = factories.cycle()
    others = [scored(cycle, {ann: total, bo: total}) for total in range(1, 9)]
    assignment = submitted(cycle)
    panel.ask(assignment, manager, by=manager)
    client.force_login(manager)

    every_path, overview = (
        paths(assignment, others[0].candidate_id),
        f"/candidates/{assignment.candidate_id}/",
    )

    def seen_when(first, second, call, *, own=None):
        with transaction.atomic():
            score(assignment, ann, first, notes=f"Worth {first}.")
            score(assignment, bo, second, misses=["hash-detour"] if second < 5 else [])
            if decided:
                decisions.decide(assignment.candidate, call, f"Given {second}.", by=other_manager)
                decisions.release_feedback(assignment.candidate, f"About {second}.", by=other_manager)
            if own:
                score(assignment, manager, own)
            pages = {path: content(client.get(path)) for path in ([overview] if own else every_path)}
            transaction.set_rollback(True)
        return pages

    agreed, disputed = seen_when(10, 9, "advance"), seen_when(7, 0, "decline")
    assert [path for path in agreed if agreed[path] != disputed[path]] == []
    after = seen_when(7, 0, "decline", own=8)
    assert "Worth 7." in after[overview]


def test_they_can_neither_decide_nor_write_feedback(manager):
    assignment = submitted(factories.cycle(panel=[manager]))
    with pytest.raises(NotAllowed, match="still owe"):
        decisions.decide(assignment.candidate, "advance", "A hunch.", by=manager)
    with pytest.raises(NotAllowed, match="still owe"):
        decisions.release_feedback(assignment.candidate, "Well done.", by=manager)
