"""What a scorer has to score: their queue, and the samples that they may calibrate on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from django.db.models import CharField, Count, F, Q, QuerySet, Value
from django.db.models.functions import MD5, Concat
from django.urls import reverse

from flagpanel import access
from flagpanel.models import CalibrationCard, Exercise, Run, Scorecard, Submission, User
from grading.packet.rubric import Row
from grading.packet.spec import Key, Sample
from grading.report import Verdict

# By the index of verdicts, as reading one from its run's row means getting past the report.
NOT_YET_GRADED = Q(assignment__run=None) | Q(assignment__run__in=Run.objects.filter(verdict=Verdict.ERROR))


def _cards(user: User) -> QuerySet[Scorecard]:
    return user.scorecards.filter(assignment__exercise__cycle__in=access.cycles_with_work(user))


def _owed(user: User) -> QuerySet[Scorecard]:
    """The user's drafts by exercise, shuffled for each scorer so that nobody is always read first."""
    drafts = _cards(user).filter(state=Scorecard.State.DRAFT, assignment__candidate__withdrawn_at=None)
    shuffle = MD5(Concat(Value(f"{user.pk}:"), "assignment_id", output_field=CharField()))
    submitted = drafts.filter(assignment__submission__isnull=False)
    return submitted.annotate(place=shuffle).order_by("assignment__exercise_id", "place")


def waiting_for_me(user: User) -> QuerySet[Scorecard]:
    return _owed(user).exclude(NOT_YET_GRADED)


def waiting_for_grading(user: User) -> QuerySet[Scorecard]:
    return _owed(user).filter(NOT_YET_GRADED)


def done(user: User) -> QuerySet[Scorecard]:
    return _cards(user).filter(state=Scorecard.State.SUBMITTED).order_by("-submitted_at")


def ids(cards: QuerySet[Scorecard]) -> QuerySet[Scorecard, int]:
    return cards.values_list("pk", flat=True)


@dataclass(frozen=True)
class Line:
    """A scorecard as a queue lists it."""

    exercise: Exercise
    who: str
    verdict: str | None
    total: int | None  # none for a draft
    outcome: str
    revision: int
    reopenings: list[object]
    submission_id: int | None  # the version that it was begun on
    version: int | None
    counted_id: int  # the version that counts
    counted_version: int

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.submission_id or self.counted_id])


def lines(user: User, *lists: Iterable[int]) -> Sequence[list[Line]]:
    """The lines for each list of the user's scorecards. Plain values, as eight models a line are slow."""
    wanted = [list(each) for each in lists]
    cards = user.scorecards.filter(pk__in=[pk for each in wanted for pk in each]).values(
        *("pk", "total", "outcome", "revision", "reopenings", "submission_id"),
        exercise_id=F("assignment__exercise"),
        name=F("assignment__candidate__name"),
        alias=F("assignment__candidate__alias"),
        verdict=F("assignment__run__verdict"),
        version=F("submission__number"),
        counted_id=F("assignment__submission"),
        counted_version=F("assignment__submission__number"),
    )
    exercises = access.exercises(user).in_bulk({card["exercise_id"] for card in cards})
    found = {}
    for card in map(dict[str, Any], cards):
        pk, name, alias = card.pop("pk"), card.pop("name"), card.pop("alias")
        if exercise := exercises.get(card.pop("exercise_id")):
            found[pk] = Line(exercise, name if access.sees_names(user, exercise.cycle) else alias, **card)
    return [[found[pk] for pk in each if pk in found] for each in wanted]


def after(card: Scorecard) -> Scorecard | None:
    """The scorer's next card, wrapping round. Call while `card` is still a draft, so it has a place."""
    waiting = waiting_for_me(card.scorer).exclude(pk=card.pk)
    place = _owed(card.scorer).filter(pk=card.pk).values_list("place", flat=True).first()  # type: ignore[misc]
    exercise = card.assignment.exercise_id
    later = Q(assignment__exercise=exercise, place__gt=place or "") | Q(assignment__exercise__gt=exercise)
    return waiting.filter(later).first() or waiting.first()


@dataclass(frozen=True)
class RowComparison:
    row: Row
    given: int
    key: Key

    @property
    def gap(self) -> int:
        return self.given - self.key.points

    @property
    def given_level(self) -> str:
        return self.row.levels[self.given]


@dataclass(frozen=True)
class SampleAttempt:
    """One of an exercise's samples, as far as one scorer has got with it."""

    exercise: Exercise
    number: int
    sample: Sample
    card: CalibrationCard | None

    @property
    def rows(self) -> list[RowComparison]:
        """Empty until the card is submitted: the key stays out of reach until then."""
        if not (self.card and self.card.is_submitted):
            return []
        rubric, marks = self.exercise.spec.rubric, self.card.marks
        return [RowComparison(row, marks[row.id], self.sample.key[row.id]) for row in rubric.rows]

    @property
    def key_total(self) -> int:
        return sum(compared.key.points for compared in self.rows)

    @property
    def matching(self) -> int:
        return sum(not compared.gap for compared in self.rows)


def samples(exercise: Exercise) -> list[Sample]:
    """The samples with a key, in a fixed shuffle, as packets tend to list theirs from best to worst."""
    keyed = (sample for sample in exercise.spec.samples if sample.key)
    return sorted(keyed, key=lambda sample: sha256(f"{exercise.pk}:{sample.name}".encode()).digest())


def sample_attempts(exercise: Exercise, scorer: User) -> list[SampleAttempt]:
    cards = scorer.calibration_cards.filter(submission__exercise=exercise).select_related("submission")
    by_upload = {card.submission.upload_name: card for card in cards}
    return [
        SampleAttempt(exercise, number, sample, by_upload.get(sample_upload_name(sample)))
        for number, sample in enumerate(samples(exercise), 1)
    ]


def sample_attempt(submission: Submission, scorer: User) -> SampleAttempt | None:
    every = sample_attempts(submission.exercise, scorer)
    return next((each for each in every if sample_upload_name(each.sample) == submission.upload_name), None)


def sample_upload_name(sample: Sample) -> str:
    return f"{sample.name}.zip"


def calibration_progress(exercise: Exercise) -> list[tuple[str, int]]:
    cards = CalibrationCard.objects.filter(
        submission__exercise=exercise, state=CalibrationCard.State.SUBMITTED
    )
    scored = dict(cards.values_list("scorer").annotate(Count("pk")))
    return [(user.name, scored.get(user.pk, 0)) for user in exercise.cycle.panel.filter(is_active=True)]


def own_card(user: User, submission: Submission) -> Scorecard | CalibrationCard | None:
    if submission.purpose == Submission.Purpose.SAMPLE:
        return user.calibration_cards.filter(submission=submission).first()
    if submission.purpose == Submission.Purpose.ANSWER:
        return user.scorecards.current().filter(assignment=submission.assignment).first()
    return None
