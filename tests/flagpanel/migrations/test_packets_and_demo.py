"""Each test stores what an earlier version would have, then runs the data migration over it."""

from importlib import import_module

from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from flagpanel.demo import setup
from flagpanel.domain import candidates, staff
from flagpanel.models import Candidate, Cycle, Exercise, PacketVersion, Regrade, User
from tests.support import factories
from tests.support.review import signed_in
from tests.support.scoring import score

MIGRATION = import_module("flagpanel.migrations.0003_update_rows")


def migrate(steps):
    for step in steps:
        step(apps, None)


def version(name, origin, **fields):
    digest = str(PacketVersion.objects.count())
    return PacketVersion.objects.create(name=name, title="Task", digest=digest, origin=origin, **fields)


def test_a_stored_correction_goes_back_beside_its_leaked_original(manager):
    leaked = version("task", "uploaded", retired_at=timezone.now())
    newer, corrected = version("task", "uploaded"), version("task", "corrected")
    cycle = Cycle.objects.create(name="Old")
    exercise = cycle.exercises.create(version=corrected)
    Regrade.objects.create(
        cycle=cycle, exercise=exercise, replaces=leaked, revision=corrected, created_by=manager
    )
    migrate(MIGRATION.PACKET_STEPS)
    assert PacketVersion.objects.offered().get() == newer
    assert PacketVersion.objects.get(pk=corrected.pk).is_retired


def test_stored_variants_get_titles_of_their_own(db):
    (
        version("flag-engine", "bundled"),
        version("flag-engine-0a1b2c", "reseeded"),
        version("a-facade", "uploaded"),
    )
    migrate(MIGRATION.PACKET_STEPS)
    assert [each.title for each in PacketVersion.objects.order_by("pk")] == [
        "Task",
        "Task (variant 0a1b2c)",
        "Task",
    ]


def test_a_stored_first_cycle_that_invited_nobody_will_get_a_variant(db):
    staff.create_first_manager("Manager", "manager@example.com", factories.PASSWORD)
    Exercise.objects.update(wants_variant=False)
    migrate(MIGRATION.PACKET_STEPS)
    assert Exercise.objects.get(wants_variant=True).version.name == "flag-engine"


def test_a_real_candidate_leaves_the_demo_and_outlives_it(manager):
    guest = factories.user(role="manager", is_demo=True)
    demo = factories.cycle(is_demo=True, panel=[guest, factories.user(is_demo=True)])
    factories.candidate(demo, name="Made Up")
    assignment = candidates.add(demo, "Planted Applicant", by=manager).assignments.get()
    demo.events.create(action="candidate.added", actor=manager, candidate=assignment.candidate)
    submission = factories.submission(assignment, by=manager)
    score(assignment, guest, 8)

    migrate(MIGRATION.DEMO_STEPS)
    visitor = signed_in(guest)
    assert visitor.get(submission.get_absolute_url()).status_code == 404
    for page in (reverse("scored"), reverse("submissions"), reverse("cycle-history", args=[demo.pk])):
        assert "Planted" not in visitor.get(page).text

    setup.remove(by=manager)
    assert Candidate.objects.get().name == "Planted Applicant"
    assert (assignment.scorecards.get().total, User.objects.filter(is_active=True).get()) == (8, manager)
    assert signed_in(manager).get(submission.get_absolute_url()).status_code == 200
