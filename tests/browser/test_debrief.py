from io import BytesIO

import pytest
from django.urls import reverse
from pypdf import PdfReader

from flagpanel.domain import conversations, decisions, interviews, scoring
from tests.support import factories, logs
from tests.support.scoring import score

pytestmark = pytest.mark.slow

LONG = "A scorer with a great deal to say about this work. " * 40
SAMPLES = {"flag-engine": "three-faults", "retry-gate": "correct", "flag-review": "excellent"}


def test_the_fullest_debrief_prints_on_one_page(visit, drain, manager):
    cycle = factories.cycle(*SAMPLES, scorers_needed=3)
    candidate = factories.candidate(cycle, "Test Applicant")
    for assignment in candidate.assignments.all():
        factories.submission(assignment, sample=SAMPLES[assignment.exercise.version.name])
    drain()
    for total in (9, 9, 2):
        scorer = factories.user(name=f"Interviewer Longname-{total}")
        for assignment in candidate.assignments.all():
            misses = [miss.id for miss in assignment.exercise.spec.rubric.misses]
            score(assignment, scorer, total, notes=LONG, questions=LONG, misses=misses)
            scoring.add_comment(assignment.submission, "README.md", 1, LONG, by=scorer)
            if live := assignment.exercise.spec.live:
                interview = interviews.start(assignment, by=scorer)
                for sign in live.signs:
                    interviews.observe(interview, by=scorer, sign=sign.id)
                interviews.observe(interview, by=scorer, text=LONG)
                turn = logs.attach(assignment, logs.session(LONG)).turns.first()
                conversations.pin(turn, row="driving", text=LONG, by=scorer)
    decisions.decide(candidate, "hold", LONG, by=manager)

    page = visit(reverse("debrief", args=[candidate.pk]), manager)
    for paper in ("A4", "Letter"):
        [sheet] = PdfReader(BytesIO(page.pdf(format=paper))).pages
        text = " ".join(sheet.extract_text().split())
        assert text.startswith("Test Applicant")
        assert text.count("Pass, 2 to 1") == len(SAMPLES)
