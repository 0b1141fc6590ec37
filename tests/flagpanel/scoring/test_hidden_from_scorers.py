"""The side doors to a hidden name, and to who was late."""

import pytest
from django.urls import reverse

from flagpanel.domain import runs
from flagpanel.models import AuditEvent
from grading.code.setup import Setup
from tests.support import factories
from tests.support.review import signed_in

NAME = "Zebulon Planted"


@pytest.fixture
def submission(interviewer):
    cycle = factories.cycle("flag-engine", panel=[interviewer], hide_names=True)
    return factories.submission(factories.assignment(cycle, name=NAME), text="print(1)", name="app.py")


def test_only_a_manager_is_shown_when_work_was_sent(submission, interviewer, manager):
    pages = [signed_in(user).get(reverse("submissions")).text for user in (interviewer, manager)]
    assert [submission.created_at.isoformat() in page for page in pages] == [False, True]


def test_a_corrected_set_up_hides_the_name_and_survives_being_saved(submission, interviewer, manager):
    runs.regrade(submission, by=manager, setup=Setup(root="zebulon-planted", run="python old.py"))
    client, url = signed_in(interviewer), reverse("setup", args=[submission.pk])
    page = client.get(url)
    assert "zebulon" not in page.text
    client.post(url, {"root": page.context["form"]["root"].value(), "run": "python new.py"})
    assert submission.latest_run().setup == Setup(root="zebulon-planted", run="python new.py")


def test_learning_an_alias_by_giving_the_name_is_recorded(submission, interviewer, manager):
    for user in (interviewer, manager):
        signed_in(user).post(reverse("interviews"), {"exercise": submission.exercise_id, "name": NAME})
    event = AuditEvent.objects.get(action="candidate.recognised")
    assert (event.actor, event.candidate) == (interviewer, submission.candidate)
