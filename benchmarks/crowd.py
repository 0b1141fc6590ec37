"""A cycle of any size, written straight to the database: two scorecards for each candidate."""

from collections.abc import Mapping
from datetime import timedelta
from random import Random

import msgspec
from django.db import transaction
from django.utils import timezone

from flagpanel.domain import packets
from flagpanel.domain.scoring import panel
from flagpanel.models import (
    Assignment,
    Candidate,
    Cycle,
    Decision,
    Exercise,
    Run,
    Scorecard,
    Standing,
    Submission,
    User,
)
from grading.report import Report
from grading.report.checks import Status

INTERVIEWERS = 5
SHARE_GIVEN_ONE, SHARE_STILL_TO_SCORE, SHARE_DECIDED = 0.25, 0.1, 0.3
BATCH = 500


@transaction.atomic
def cycle_of(size: int, reports: Mapping[str, list[Report]]) -> tuple[Cycle, User, User]:
    """The cycle, its manager and one interviewer. Runs store the reports given for their packet's name."""
    chance = Random(size)
    cycle = Cycle.objects.create(name=f"{size} candidates", state=Cycle.State.OPEN, opened_at=timezone.now())
    staff = [
        User.objects.create(name=f"Staff {n}", email=f"staff{n}.{cycle.pk}@example.com", role=role)
        for n, role in enumerate([User.Role.MANAGER, *[User.Role.INTERVIEWER] * INTERVIEWERS])
    ]
    cycle.panel.set(staff)
    for version in packets.freeze_bundled():
        cycle.exercises.create(version=version)
    candidates = Candidate.objects.bulk_create(
        Candidate(cycle=cycle, name=f"Applicant {chance.randrange(10**6)}", email=f"a{n}@example.com")
        for n in range(size)
    )
    submitted = _assign(cycle, candidates, chance)
    _submit(submitted, reports, chance)
    _score(submitted, staff, chance)
    Decision.objects.bulk_create(
        Decision(candidate=each, call=chance.choice(Decision.Call.values), reason="Why.", made_by=staff[0])
        for each in chance.sample(candidates, int(size * SHARE_DECIDED))
    )
    return cycle, staff[0], staff[1]


def _assign(cycle: Cycle, candidates: list[Candidate], chance: Random) -> list[Assignment]:
    """Gives most of them every exercise, and returns the one that each goes on to submit."""
    exercises, now = list(cycle.exercises.select_related("version")), timezone.now()
    given = [
        [
            Assignment(candidate=each, exercise=exercise, given_at=now)
            for exercise in _some_of(exercises, chance)
        ]
        for each in candidates
    ]
    Assignment.objects.bulk_create(assignment for theirs in given for assignment in theirs)
    return [chance.choice(theirs) for theirs in given]


def _some_of(exercises: list[Exercise], chance: Random) -> list[Exercise]:
    return [chance.choice(exercises)] if chance.random() < SHARE_GIVEN_ONE else exercises


def _submit(assignments: list[Assignment], reports: Mapping[str, list[Report]], chance: Random) -> None:
    stored = {name: [(each, msgspec.to_builtins(each)) for each in known] for name, known in reports.items()}
    submissions = Submission.objects.bulk_create(
        Submission(exercise=each.exercise, assignment=each, upload_name="work.zip", size=1)
        for each in assignments
    )
    runs = []
    for submission in submissions:
        report, report_json = chance.choice(stored[submission.exercise.version.name])
        found = {"verdict": report.verdict, "summary": report.summary, "causes": report.causes}
        found["failed_checks"] = [check.id for check in report.checks if check.status == Status.FAIL]
        version = submission.exercise.version
        runs.append(
            Run(submission=submission, version=version, state="finished", report_json=report_json, **found)
        )
    Run.objects.bulk_create(runs, BATCH)
    for assignment, run in zip(assignments, runs, strict=True):
        assignment.submission, assignment.run = run.submission, run
        assignment.started_at = run.submission.created_at - timedelta(minutes=chance.triangular(10, 240, 60))
        assignment.save(update_fields=["submission", "run", "started_at"])


def _score(assignments: list[Assignment], staff: list[User], chance: Random) -> None:
    cards, standings = [], []
    for assignment in assignments:
        skill = chance.random()
        pair = [_card(assignment, scorer, skill, chance) for scorer in chance.sample(staff, 2)]
        cards += pair
        if given := [card for card in pair if card.is_submitted]:
            standings.append(panel.standing_of(assignment, given))
            standings[-1].assignment = assignment
    Scorecard.objects.bulk_create(cards, BATCH)
    Standing.objects.bulk_create(standings, BATCH)


def _card(assignment: Assignment, scorer: User, skill: float, chance: Random) -> Scorecard:
    if chance.random() < SHARE_STILL_TO_SCORE:
        return Scorecard(assignment=assignment, scorer=scorer)
    rubric = assignment.exercise.spec.rubric
    marks = {row.id: round(row.points * chance.triangular(0, 1, skill)) for row in rubric.rows}
    total = sum(marks.values())
    return Scorecard(
        assignment=assignment,
        scorer=scorer,
        submission=assignment.submission,
        state=Scorecard.State.SUBMITTED,
        submitted_at=timezone.now(),
        marks=marks,
        total=total,
        outcome=Scorecard.Outcome.PASS if total >= rubric.pass_mark else Scorecard.Outcome.FAIL,
        notes="A few sentences, as a scorer would leave. " * 8,
    )


def pages(cycle: Cycle, manager: User, interviewer: User) -> dict[str, tuple[User, str]]:
    """The lists that must not slow down as a cycle grows."""
    first, at = cycle.exercises.earliest("pk").pk, f"/cycles/{cycle.pk}"
    return {
        "queue": (interviewer, "/queue/"),
        "pipeline": (manager, f"{at}/pipeline/"),
        "pipeline, one stage": (manager, f"{at}/pipeline/?stage=ready-to-decide&page=2"),
        "pipeline, one scorer": (manager, f"{at}/pipeline/?scorer={interviewer.pk}"),
        "comparison": (manager, f"{at}/compare/"),
        "comparison, everyone": (manager, f"{at}/compare/?decision="),
        "comparison, sorted by score, last page": (manager, f"{at}/compare/?sort=-{first}&page=9999"),
        "comparison, searched and filtered": (
            manager,
            f"{at}/compare/?q=app&outcome=fail&decision=undecided",
        ),
        "comparison of one exercise, with charts": (manager, f"{at}/compare/{first}/?sort=-{first}"),
        "consistency": (manager, f"{at}/consistency/"),
    }
