"""Looking for copies. It comes after grading, and changes no verdict, mark or stage."""

import logging
from collections import Counter

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from flagpanel.domain import runs
from flagpanel.models import Anchor, CopyCheck, Exercise, Job, Match, Submission
from flagpanel.workers import leases
from grading.code import copies
from grading.code.copies import Likeness, Work
from grading.code.fingerprints import Fingerprints

BATCH = 20  # so that an upgrade's backlog does not fill a lane
MOST_SOUGHT = 2000  # of a large submission's fingerprints, the lowest, as those are what others anchor

log = logging.getLogger(__name__)


def queue_checks() -> None:
    """For answers that have none, newest first. Not for the demo's, which are the samples themselves."""
    if CopyCheck.objects.filter(state=Job.State.QUEUED).exists():
        return
    unchecked = Submission.objects.filter(
        purpose=Submission.Purpose.ANSWER, copy_check=None, exercise__cycle__is_demo=False
    )
    for submission in unchecked.order_by("-pk").only("pk")[:BATCH]:
        queue(submission)


def queue(submission: Submission) -> None:
    check, is_new = CopyCheck.objects.get_or_create(
        submission=submission, defaults={"lane": Job.Lane.REPAIRS}
    )
    if is_new:
        leases.enqueue(check)


def perform(check: CopyCheck) -> None:
    found = _read(check.submission)
    # Indexed before it is compared: of two copies that are checked at once, one then finds the other.
    index(check, Work(found))
    matches = compare(check, found)
    with transaction.atomic():
        leases.finish(check)
        Match.objects.bulk_create(matches, ignore_conflicts=True)


def give_up(check: CopyCheck, reason: str) -> None:
    log.warning("%s was given up. %s", check, reason)
    leases.finish(check)


@transaction.atomic
def index(check: CopyCheck, work: Work) -> None:
    """Only a candidate's latest version is anchored, or their own versions would make their work common."""
    check.family = _family(check.submission.exercise)
    leases.write(check, family=check.family, fingerprints=sorted(work))
    theirs = Anchor.objects.filter(holder__submission__assignment=check.submission.assignment_id)
    if theirs.filter(holder__submission__gt=check.submission_id).exists():
        return
    theirs.delete()
    anchors = copies.anchors(work)
    holders = Counter(_anchors_of(check, anchors).values_list("value", flat=True))
    rare = (value for value in anchors if holders[value] < copies.COMMON)
    Anchor.objects.bulk_create(Anchor(holder=check, family=check.family, value=value) for value in rare)


def compare(check: CopyCheck, found: Fingerprints) -> list[Match]:
    """The matches that stand out, not yet saved."""
    submission, work = check.submission, Work(found)
    others = _by_others(check)
    is_latest = Exists(Anchor.objects.filter(holder=OuterRef("pk")))
    latest = others.filter(is_latest, family=check.family).order_by("-submission")
    peers = {pk: Work(values) for pk, values in latest.values_list("pk", "fingerprints")[: copies.MOST_PEERS]}
    matches = []
    samples = copies.samples_of(submission.exercise.packet)
    if to_sample := copies.to_samples(work, samples, list(peers.values())):
        name, likeness = to_sample
        matches.append(_match(likeness, found, samples[name], submission=submission, sample=name))
    held = _anchors_of(check, sorted(work)[:MOST_SOUGHT]).exclude(holder=check).values_list("value", "holder")
    for other in others.filter(pk__in=copies.closest(list(held))).select_related("submission"):
        rest = [peer for pk, peer in peers.items() if pk != other.pk]
        if alike := copies.to_work(work, Work(other.fingerprints), rest):
            sides = [(submission, found), (other.submission, _read(other.submission))]
            (earlier, theirs), (later, ours) = sorted(sides, key=lambda side: side[0].pk)
            matches.append(_match(alike, ours, theirs, submission=later, earlier=earlier))
    return matches


def _match(likeness: Likeness, ours: Fingerprints, theirs: Fingerprints, **sides: object) -> Match:
    return Match(**likeness._asdict(), file_pairs=list(copies.side_by_side(ours, theirs)), **sides)


def _anchors_of(check: CopyCheck, values: list[int]) -> QuerySet[Anchor]:
    return Anchor.objects.filter(family=check.family, value__in=values)


def _by_others(check: CopyCheck) -> QuerySet[CopyCheck]:
    """Someone who applies again may send their own work again."""
    candidate = check.submission.candidate
    assert candidate
    same = Q(submission__assignment__candidate=candidate)
    if candidate.email:
        same |= Q(submission__assignment__candidate__email__iexact=candidate.email)
    return CopyCheck.objects.exclude(same)


def _family(exercise: Exercise) -> str:
    """Every variant of flag-engine has its own name and data, and the same answer."""
    name = "flag-engine" if exercise.spec.flags else exercise.version.name
    return f"demo_{name}" if exercise.cycle.is_demo else name


def _read(submission: Submission) -> Fingerprints:
    with runs.received(submission) as work:
        return copies.read(submission.exercise.packet, work.folder)
