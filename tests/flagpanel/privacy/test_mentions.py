from datetime import timedelta

import pytest
from django.apps import apps
from django.db.models import CharField, JSONField, SlugField, TextField
from django.utils import timezone

from flagpanel.domain import audit, decisions, mail, privacy
from flagpanel.models import (
    AuditEvent,
    Build,
    CalibrationCard,
    Candidate,
    CopyCheck,
    Cycle,
    Decision,
    Draft,
    Preview,
    Regraded,
    RepairSearch,
    Replay,
)
from tests.support import factories
from tests.support.addresses import furnish
from tests.support.review import signed_in

pytestmark = pytest.mark.postgres

NAME, EMAIL = "Émile Planted", "planted@example.com"
PLANTED = f"éMILE PLANTED; Planted, Emile; {EMAIL.upper()}"
# Other people's own names and work.
KEPT = {
    "User.name",
    "Candidate.name",
    "Candidate.email",
    "CandidateSummary.search_text",
    "CandidateSummary.sort_name",
    "CopyCheck.fingerprints",
    "Draft.text",
    "Run.report_json",
    "Preview.report_json",
    "RepairSearch.report_json",
    "Turn.text",
    "Turn.path",
    "Turn.output",
    "Turn.exchange_json",
    "Webhook.url",
    "Webhook.events",
}
DERIVED = {"CandidateSummary", "AssignmentSummary", "Tally"}  # nobody writes to these


def text_fields():
    for model in apps.get_app_config("flagpanel").get_models():
        for field in model._meta.fields:
            is_identifier = field.choices or field.unique or isinstance(field, SlugField)
            has_room = (field.max_length or 999) > 64  # less is a hash, an alias or a time zone
            if isinstance(field, CharField | TextField | JSONField) and has_room and not is_identifier:
                yield model, field


def holders():
    return {
        f"{model.__name__}.{field.name}"
        for model, field in text_fields()
        if "planted" in str(list(model.objects.values_list(field.name))).lower()
    }


def test_the_name_goes_from_every_text_field_of_every_cycle(drain, settings):
    site = furnish(drain)
    manager, assignment = site.users["manager"], site.candidate.assignments.get()
    settings.EMAIL_URL = "smtp://localhost"
    mail.queue(site.candidate, "reminder")
    decisions.decide(site.candidate, "hold", "A reason.", by=manager)
    assignment.exercise.version.verifications.create()
    Draft.objects.create(assignment=assignment)
    Build.objects.create(draft_id=site.blanks["draft"], by=manager)
    Preview.objects.create(entry=Regraded.objects.first())
    RepairSearch.objects.create(run=assignment.run)
    CopyCheck.objects.create(submission=assignment.submission)
    Replay.objects.create(submission=assignment.submission)
    assignment.pushes.create(submission=assignment.submission)
    CalibrationCard.objects.create(submission=assignment.submission, scorer=manager)
    for model, field in text_fields():
        if model.__name__ not in {"Candidate", "User", "Press", *DERIVED}:  # a press is encrypted
            nested = {"reason": PLANTED} if field.default is dict else [{"reason": PLANTED}]
            planted = nested if isinstance(field, JSONField) else PLANTED
            assert model.objects.update(**{field.name: planted}), f"Add a {model.__name__} to this test."
    privacy.erase_candidate(Cycle.objects.create().candidates.create(name=NAME, email=EMAIL), by=manager)
    assert holders() <= KEPT
    assert Decision.objects.get().reason == "[erased]; [erased]; [erased]"


def test_retention_erases_mentions_in_other_cycles_too(db):
    over = factories.cycle(
        state="closed", closed_at=timezone.now() - timedelta(days=999), retention_from="close"
    )
    factories.candidate(over, NAME, EMAIL)
    audit.record("packet.retired", "Retired it.", about=factories.cycle(), note=PLANTED)
    privacy.erase_expired()
    assert holders() == set()


def test_someone_who_is_in_another_cycle_too_stays_there_and_the_manager_is_told(manager):
    here, there = (factories.candidate(factories.cycle(name=name), NAME, EMAIL) for name in ("May", "June"))
    decisions.decide(there, "advance", f"{NAME} did well.", by=manager)
    client, path = signed_in(manager), f"/candidates/{here.pk}/erase/"
    assert f"/candidates/{there.pk}/erase/" in client.get(path).text
    assert "still in “June”" in client.post(path, follow=True).text
    assert (Candidate.objects.get(), Decision.objects.get().reason) == (there, f"{NAME} did well.")


def test_someone_who_was_hired_keeps_their_name_as_staff(manager):
    factories.user(name=NAME)
    audit.record("staff.invited", f"Invited {NAME}.", about=None, note=NAME)
    privacy.erase_candidate(factories.candidate(factories.cycle(), NAME), by=manager)
    event = AuditEvent.objects.get(action="staff.invited")
    assert (event.summary, event.note) == (f"Invited {NAME}.", "[erased]")


def test_an_erasure_in_the_demo_changes_nothing_real(manager):
    decisions.decide(factories.candidate(factories.cycle()), "advance", "Very good work.", by=manager)
    visitor = factories.user(role="manager", is_demo=True)
    made_up = Candidate.objects.create(cycle=factories.cycle(is_demo=True), name="Good Work")
    privacy.erase_candidate(made_up, by=visitor)
    assert Decision.objects.get().reason == "Very good work."
