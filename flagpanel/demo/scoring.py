"""The made-up panel. Once a sample is graded, it gives it the marks in its packet's key."""

import logging

from django.db import transaction
from django.db.models import QuerySet

from flagpanel.demo import cast
from flagpanel.demo.cast import Colleague, Part, Story
from flagpanel.domain import decisions, scoring
from flagpanel.domain.guards import NotAllowed
from flagpanel.models import Candidate, Job, Run, Scorecard
from flagpanel.queries import feedback, results
from flagpanel.summaries.stages import NOT_GRADED
from grading.packet.rubric import Row
from grading.packet.spec import Key
from grading.report.checks import Status

log = logging.getLogger(__name__)

Turn = tuple[Scorecard, Part, Colleague]


def samples_waiting() -> int:
    unfinished = Run.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])
    return unfinished.filter(lane=Job.Lane.BULK, submission__exercise__cycle__is_demo=True).count()


def catch_up() -> None:
    """Plays out each story whose work is graded. Safe to run in any number of processes at once."""
    stories = {story.email: story for story in cast.STORIES}
    for candidate in _unscored().filter(email__in=stories):
        if _turns(candidate, stories[candidate.email]):  # asked first, so that an idle demo takes no lock
            try:
                _play(candidate, stories[candidate.email])
            except NotAllowed as refusal:  # a visitor has changed the story
                log.debug("The demo leaves %s unscored: %s", candidate, refusal)
            except Exception:  # the demo must never stop a worker
                log.exception("The demo could not score %s", candidate)


def _unscored() -> QuerySet[Candidate]:
    """The demo's candidates for whom nobody, made up or visiting, has submitted a scorecard."""
    return Candidate.objects.filter(cycle__is_demo=True).exclude(events__action="scorecard.submitted")


def _turns(candidate: Candidate, story: Story) -> list[Turn]:
    """Empty unless every scorecard that the story fills in is untouched and has its evidence."""
    ready = Scorecard.objects.filter(
        assignment__candidate=candidate,
        assignment__run__isnull=False,
        state=Scorecard.State.DRAFT,
        revision=0,
    ).exclude(assignment__run__verdict__in=NOT_GRADED)
    cards = {
        (card.assignment.exercise.version.name, card.scorer.email): card
        for card in ready.select_related("assignment__exercise__version", "scorer")
    }
    try:
        return [(cards[part.packet, who.email], part, who) for part in story.parts for who in part.scorers]
    except KeyError:
        return []


@transaction.atomic
def _play(candidate: Candidate, story: Story) -> None:
    for card, part, colleague in _turns(candidate, story):
        _score(card, part, colleague)  # a second process finds the first card locked, and backs out
    if story.decision and not candidate.decisions.exists():
        manager = cast.MORGAN.accounts.get()
        decisions.decide(candidate, *story.decision, by=manager)
        if story.has_feedback:
            decisions.release_feedback(
                candidate, feedback.draft(results.row_of(manager, candidate)), by=manager
            )


def _score(card: Scorecard, part: Part, colleague: Colleague) -> None:
    assignment = card.assignment
    assert assignment.submission
    assert assignment.run
    spec, report = assignment.exercise.spec, assignment.run.report
    key = next(sample.key for sample in spec.samples if sample.name == part.sample)
    failed = [check for check in report.checks if check.status == Status.FAIL] if report else []
    entries = scoring.Entries(
        marks=_marks(spec.rubric.rows, key, colleague.lean),
        misses=[
            miss.id
            for miss in spec.rubric.misses
            if miss.kind == "competency" and miss.checks and set(miss.checks) <= {each.id for each in failed}
        ],
        wording_only=sum(each.points for each in key.values()) >= spec.rubric.pass_mark,
        reason="The other rows outweigh the zero.",
        notes=_note(spec.rubric.rows, key, colleague),
        questions=next((check.question for check in failed if check.question), "") * (colleague.lean < 1),
    )
    scoring.submit(card, assignment.submission, entries)


def _marks(rows: list[Row], key: dict[str, Key], lean: int) -> dict[str, int]:
    """The key's marks, with `lean` added to the last row that has room for it and needs no check."""
    marks = {row.id: key[row.id].points for row in rows}
    for row in reversed(rows):
        if not row.needs and 0 <= marks[row.id] + lean <= row.points:
            return marks | {row.id: marks[row.id] + lean}
    return marks


def _note(rows: list[Row], key: dict[str, Key], colleague: Colleague) -> str:
    """A sentence from the key. Each colleague takes another row, the strict one the weakest."""
    weakest_first = sorted(rows, key=lambda row: key[row.id].points / row.points)
    row = weakest_first[{cast.SAM: 0, cast.PAT: 1, cast.IVY: 2, cast.LEE: -1}[colleague]]
    return key[row.id].why.partition(". ")[0].removesuffix(".") + "."  # the rest instructs a scorer
