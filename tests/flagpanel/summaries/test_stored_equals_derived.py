"""Random writes and waits, after each of which all that is stored must equal what the tables say."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from random import Random

import pytest
from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone

from flagpanel import access, summaries
from flagpanel.domain import (
    candidates,
    cycles,
    decisions,
    exercises,
    interviews,
    links,
    packets,
    privacy,
    rooms,
    runs,
    scoring,
    staff,
    submissions,
)
from flagpanel.domain.candidates import from_program
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.runs import regrades
from flagpanel.domain.scoring import panel
from flagpanel.domain.submissions import clock
from flagpanel.models import (
    Assignment,
    AssignmentSummary,
    Candidate,
    CandidateSummary,
    Change,
    Cycle,
    Exercise,
    Interview,
    PacketVersion,
    Run,
    Scorecard,
    Stage,
    Submission,
    Tally,
    Wait,
)
from flagpanel.queries import stages, tallies
from flagpanel.workers import leases
from grading.packet import load
from grading.report import FORMAT, Report, Verdict
from tests.support import factories
from tests.support.scenes import change
from tests.support.scoring import score

pytestmark = pytest.mark.postgres

MOST_CANDIDATES = 6


def derived(user, candidate):
    """The manual's table of stages, straight from the rows. It shares no code with what it checks."""
    if candidate.withdrawn_at:
        return Stage.WITHDRAWN
    if any(each.step == candidate.step for each in candidate.decisions.all()):
        return Stage.DECIDED
    current = [each for each in candidate.assignments.all() if each.exercise.step >= candidate.step]
    if not any(each.started_at or each.submission_id or hasattr(each, "interview") for each in current):
        return Stage.INVITED
    stage = max(derived_for_one(user, each) for each in current)
    return Stage.BEING_SCORED if user.is_recruiter and stage >= Stage.BLOCKED else stage


def derived_for_one(user, assignment):
    if not assignment.submission_id:
        is_booked = hasattr(assignment, "booking") and not assignment.booking.cancelled_at
        is_late = assignment.deadline and timezone.now() > assignment.deadline + timedelta(minutes=2)
        has_lapsed = is_late and not (is_booked or hasattr(assignment, "interview"))
        return Stage.READY_TO_DECIDE if has_lapsed or assignment.exercise.cycle.closed_at else Stage.STARTED
    given = [card for card in assignment.scorecards.all() if card.is_submitted]
    drafts = [card for card in assignment.scorecards.all() if card.is_draft]
    has_majority = any(2 * count > len(given) for count in Counter(card.outcome for card in given).values())
    if given and not has_majority and user.pk not in [card.scorer_id for card in drafts]:
        return Stage.DISPUTED
    is_enough = len(given) >= assignment.exercise.scorers_needed
    is_settled = is_enough and not assignment.standing.is_contested
    awaited = [card for card in drafts if not (card.breaks_tie and is_settled)]
    if is_enough and not awaited and not assignment.awaits_choice:
        return Stage.READY_TO_DECIDE
    did_not_run = assignment.run and assignment.run.verdict in ("needs-setup", "error")
    if assignment.awaits_choice or did_not_run or not awaited:
        return Stage.BLOCKED
    return Stage.BEING_SCORED if given else Stage.SUBMITTED


def everything_stored():
    tallied = {(each.exercise_id, each.kind): each.counts for each in Tally.objects.all()}
    tables = (CandidateSummary, AssignmentSummary, Wait)
    return tallied, [list(model.objects.order_by("pk").values()) for model in tables]


def made_from_nothing():
    with transaction.atomic():
        for model in (CandidateSummary, AssignmentSummary, Wait, Tally):
            model.objects.all().delete()
        Change.objects.bulk_create(Change(of="cycle", row_id=each.pk) for each in Cycle.objects.all())
        summaries.refresh()
        made = everything_stored()
        transaction.set_rollback(True)
    return made


class Nothing(Exception):
    """The step has nothing to act on."""


class Hiring:
    """One cycle, and each thing that can happen in it as a method whose name starts with `do_`."""

    def __init__(self, seed, time_machine):
        self.chance, self.time_machine = Random(seed), time_machine
        self.manager, self.recruiter = factories.user(role="manager"), factories.user(role="recruiter")
        self.scoring_manager = factories.user(role="manager")
        self.panel = [factories.user(), factories.user(), self.scoring_manager]
        self.cycle_id = factories.cycle("flag-review", "flag-engine", panel=self.panel, deadline_days=2).pk
        self.spare = [packets.freeze(load(name), PacketVersion.Origin.BUNDLED) for name in SPARE_PACKETS]
        self.done, self.met = [], set()

    @property
    def cycle(self):
        return Cycle.objects.get(pk=self.cycle_id)

    def any(self, model, **conditions):
        if not (rows := list(model.objects.filter(**conditions).order_by("pk"))):
            raise Nothing
        return self.chance.choice(rows)

    def live(self, **conditions):
        return self.any(Assignment, exercise__version__name="flag-engine", **conditions)

    def do_add(self):
        if Candidate.objects.count() >= MOST_CANDIDATES:
            raise Nothing
        given = [self.any(Exercise, step=1, replaced_at=None)] if self.chance.random() < 0.6 else []
        added = candidates.add(self.cycle, f"Applicant {next(factories.serial)}", by=None, exercises=given)
        if self.chance.random() < 0.8:
            links.issue(added, by=self.manager)

    def do_invite_by_program(self):
        if Candidate.objects.count() > MOST_CANDIDATES:
            raise Nothing
        known_as = f"applicant{self.chance.randrange(2)}"
        email = f"{known_as}@example.com"
        from_program.invite(self.cycle, known_as, email, known_as, [], by_email=False, by=self.recruiter)

    def do_start(self):
        clock.start(self.any(Assignment, started_at=None))

    def do_upload(self):
        text = f"x = {self.chance.randrange(3)}"
        assignment = self.any(Assignment, **({"submission": None} if self.chance.random() < 0.7 else {}))
        name = "review.md" if assignment.exercise.version.name == "flag-review" else "main.py"
        factories.submission(assignment, text=text, name=name, sent_at=timezone.now())

    def do_grade(self):
        runs.perform(leases.claim(Run, self.any(Run, state="queued").pk))

    def do_regrade(self):
        runs.regrade(self.any(Submission, purpose="answer"), by=self.manager)

    def do_regrade_the_cycle(self):
        regrades.regrade_cycle(self.cycle, by=self.manager)

    def do_choose_a_version(self):
        submissions.choose(self.any(Submission, purpose="answer"), by=self.manager)

    def do_ask_the_scoring_manager(self):
        panel.ask(self.any(Assignment, standing__isnull=False), self.scoring_manager, by=self.manager)

    def do_score(self):
        last = {"scorer": self.scoring_manager} if self.chance.random() < 0.7 else {"pk": None}
        drafts = Scorecard.objects.filter(state="draft").exclude(**last)  # so that marks are often withheld
        card = self.any(Scorecard, pk__in=drafts, assignment__submission__isnull=False)
        score(card.assignment, card.scorer, self.chance.choice([2, 5, 8, 9]), reason="A reason.")

    def do_reopen_a_scorecard(self):
        scoring.reopen(self.any(Scorecard, state="submitted"), "A second look.")

    def do_step_aside(self):
        scoring.step_aside(self.any(Scorecard, state="draft"))

    def do_decide(self):
        call = self.chance.choice(["advance", "advance", "hold", "decline"])
        decisions.decide(self.any(Candidate), call, "A reason.", by=self.manager)

    def do_withdraw_or_come_back(self):
        if Candidate.objects.exclude(withdrawn_at=None).exists():
            candidates.reinstate(self.any(Candidate, withdrawn_at__isnull=False), by=self.manager)
        else:
            candidates.withdraw(self.any(Candidate))

    def do_erase(self):
        decided = Candidate.objects.filter(decisions__isnull=False)
        privacy.erase_candidate(
            self.any(Candidate, pk__in=decided or Candidate.objects.all()), by=self.manager
        )

    def do_correct(self):
        name = f"Renamed {next(factories.serial)}"
        candidates.correct(self.any(Candidate), name, "", [self.any(Exercise)], by=self.manager)

    def do_give_extra_time(self):
        clock.extend([self.any(Assignment)], days=self.chance.choice([1, 3]), by=self.manager)

    def do_interview(self):
        interviews.start(self.live(), by=self.panel[0])

    def do_book_an_interview(self):
        rooms.book(self.live(interview=None), timezone.now() + timedelta(days=3), by=self.panel[0])

    def do_cancel_a_booking(self):
        rooms.cancel(self.live(booking__isnull=False, booking__cancelled_at=None), by=self.panel[0])

    def do_send_a_snapshot(self):
        interviews.start(self.live(submission=None), by=self.panel[0])
        rooms.join(assignment := self.live(submission=None, interview__running_since__isnull=False))
        rooms.send(assignment, ContentFile(b"x = 4", "main.py"), began_at=timezone.now())

    def do_conclude_an_interview(self):
        interviews.conclude(self.any(Interview), by=self.panel[0])

    def do_change_the_settings(self):
        cycle = self.cycle
        date = timezone.now() + timedelta(days=self.chance.choice([-1, 1]))
        change(
            cycle,
            self.manager,
            scorers={each.version: self.chance.choice([1, 2, 2]) for each in cycle.exercises.all()},
            steps={each.version: each.step for each in cycle.exercises.all()},
            panel=self.panel[self.chance.random() < 0.3 :],
            **self.chance.choice([{"deadline": date}, {"deadline_days": 2}]),
        )

    def do_close_or_reopen(self):
        (cycles.close if self.cycle.is_open else cycles.reopen)(self.cycle, by=self.manager)

    def do_add_an_exercise(self):
        exercises.add(self.cycle, self.spare[0], step=2, scorers_needed=1, give_now=True, by=self.manager)

    def do_swap_an_exercise(self):
        exercises.swap(self.any(Exercise, step=2), self.spare[1], by=self.manager)

    def do_deactivate_or_bring_back(self):
        self.panel[1].refresh_from_db()
        staff.set_active(self.panel[1], not self.panel[1].is_active, by=self.manager)

    def do_wait(self):
        self.time_machine.shift(timedelta(hours=self.chance.choice([1, 20, 50])))

    def step(self):
        """Does one thing that is not refused, and checks. What has yet to be done is likelier."""
        while True:
            weights = {name: WEIGHTS.get(name, 1) * (1 if name in self.done else 4) for name in STEPS}
            weights["do_close_or_reopen"] = 0.5 if self.cycle.is_open else 20
            [name] = self.chance.choices(STEPS, list(weights.values()))
            with suppress(Nothing, NotAllowed):
                getattr(self, name)()
                break
        self.done.append(name)
        self.check()
        if len(self.done) % 5 == 0:
            self.check_sums()

    def not_yet_met(self):
        return {*STEPS, *Stage, "a withheld dispute"} - {*self.done} - self.met

    def check(self):
        assert not Change.objects.exists(), "A write must store its stages itself."
        cycle, related = (
            self.cycle,
            ("exercise__cycle", "scorecards", "standing", "run", "interview", "booking"),
        )
        everyone = Candidate.objects.prefetch_related("decisions", *(f"assignments__{x}" for x in related))
        expected = {}
        for user in (self.manager, self.scoring_manager, self.recruiter):
            expected[user] = {each.pk: derived(user, each) for each in everyone}
            assert dict(Candidate.objects.values_list("pk", stages.of_candidate(user))) == expected[user]
            pipeline = stages.Pipeline(user, cycle)
            assert pipeline.counts == Counter(expected[user].values())
            urgency = {pk: (stages.MOST_URGENT_FIRST.index(at), pk) for pk, at in expected[user].items()}
            assert pipeline.ids()[:] == sorted(urgency, key=urgency.get)
        self.met |= {*expected[self.manager].values()}
        if expected[self.manager] != expected[self.scoring_manager]:
            self.met.add("a withheld dispute")

    def check_sums(self):
        assert everything_stored() == made_from_nothing()
        for exercise in self.cycle.exercises.all():
            cards = access.scorecards(self.scoring_manager).filter(assignment__exercise=exercise)
            spread = enumerate(tallies.spread(self.scoring_manager, exercise))
            counted = {(total, outcome): n for total, outcomes in spread for outcome, n in outcomes.items()}
            assert counted == Counter(cards.values_list("total", "outcome"))


STEPS = [name for name in dir(Hiring) if name.startswith("do_")]
SPARE_PACKETS = ["split-bill", "stock-holds"]
WEIGHTS = {
    "do_add": 5,
    "do_start": 3,
    "do_upload": 6,
    "do_grade": 5,
    "do_score": 12,
    "do_wait": 4,
    "do_ask_the_scoring_manager": 2,
}


@pytest.fixture
def hiring(request, transactional_db, redis, time_machine, monkeypatch):
    time_machine.move_to("2031-03-25T09:00:00Z", tick=False)
    made = Hiring(request.node.name, time_machine)

    def grade(*_, **__):
        verdict = made.chance.choice([Verdict.PASS, Verdict.PASS, Verdict.NEEDS_SETUP, Verdict.ERROR])
        return Report(format=FORMAT, packet="any", verdict=verdict, summary="", checks=[])

    monkeypatch.setattr(runs, "grade", grade)
    yield made
    print(*made.done)  # shown if it fails


def test_a_short_walk(hiring):
    for _ in range(25):
        hiring.step()


@pytest.mark.slow
def test_a_walk_through_every_write_and_every_stage(hiring):
    while len(hiring.done) < 150 or hiring.not_yet_met():
        hiring.step()
        assert len(hiring.done) < 1000, hiring.not_yet_met()
