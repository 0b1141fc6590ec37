"""The least that makes each thing real. Tests pass in what they are about."""

from itertools import count

from django.core.files.base import ContentFile
from django.utils import timezone

from flagpanel.domain import candidates, packets, submissions
from flagpanel.models import Cycle, PacketVersion, User
from grading.packet import load

PASSWORD = "a password for tests"
REVIEW = "Reject. flags.js never asks assignmentStore.js for the stored answer."

serial = count(1)


def user(**fields):
    number = next(serial)
    made = User(**{"name": f"Staff {number}", "email": f"staff{number}@example.com", **fields})
    made.set_password(PASSWORD)
    made.save()
    return made


def cycle(*packet_names, panel=(), scorers_needed=2, **fields):
    made = Cycle.objects.create(
        **{"name": "Test cycle", "state": "open", "opened_at": timezone.now(), **fields}
    )
    made.panel.set(panel)
    for name in packet_names or ["flag-review"]:
        version = packets.freeze(load(name), PacketVersion.Origin.BUNDLED)
        made.exercises.create(version=version, scorers_needed=scorers_needed)
    return made


def candidate(cycle, name=None, email=None):
    number = next(serial)
    return candidates.add(
        cycle, name or f"Applicant {number}", email or f"applicant{number}@example.com", by=None
    )


def assignment(cycle, **about):
    """A new candidate's assignment to the cycle's first exercise."""
    return candidate(cycle, **about).assignments.first()


def submission(assignment, *, sample=None, text=REVIEW, name="review.md", **options):
    """Queued, not graded: the `drain` fixture grades it."""
    upload = (
        submissions.sample_upload(assignment.exercise, sample) if sample else ContentFile(text.encode(), name)
    )
    return submissions.receive(assignment, upload, **options)
