from datetime import timedelta
from importlib import import_module

import pytest
import time_machine
from django.apps import apps
from django.utils import timezone

from flagpanel.domain import decisions, nudges, webhooks
from flagpanel.domain.scoring import panel
from flagpanel.models import Delivery, Mail, Run, Webhook
from flagpanel.workers import upkeep
from tests.support import factories
from tests.support.pages import Page
from tests.support.review import signed_in
from tests.support.scoring import score, scored, submitted

pytestmark = pytest.mark.postgres

NAME = "Zebulon Planted"


@pytest.fixture(autouse=True)
def _mail_is_set_up(settings):
    settings.EMAIL_URL = "memorymail://"


@pytest.fixture
def digests():
    """Call it to let some hours pass and make the digests. It returns the new ones' lines, by recipient."""
    with time_machine.travel(timezone.now()) as clock:

        def after(hours=1):
            clock.shift(timedelta(hours=hours))
            nudges.send_due()
            made = {
                mail.user: [line["words"] for line in mail.context["lines"]] for mail in Mail.objects.all()
            }
            Mail.objects.all().delete()
            return made

        yield after


def graded(cycle):
    assignment = submitted(cycle)
    assignment.refresh_from_db()
    Run.objects.update(state="finished", verdict="needs-reading")
    assignment.run = assignment.submission.latest_run()
    assignment.save(update_fields=["run"])
    return assignment


def test_new_work_is_told_once_it_is_graded_and_once_more_when_it_is_overdue(digests, interviewer):
    cycle = factories.cycle(panel=[interviewer], scorers_needed=1)
    submitted(cycle)
    assert digests() == {}
    _, done = graded(cycle), graded(cycle)
    assert digests() == {interviewer: ["2 new submissions to score"]}
    score(done, interviewer, 8)
    assert digests(70) == {}
    assert digests(3) == {interviewer: ["1 scorecard waiting for over 3 days"]}
    assert digests(500) == {}


@pytest.mark.parametrize(("pace", "hours"), [("hourly", 1), ("daily", 24)])
def test_news_waits_for_the_next_digest_and_is_dropped_if_it_is_dealt_with(digests, interviewer, pace, hours):
    nudges.choose(interviewer, {"pace": pace})
    graded(cycle := factories.cycle(panel=[interviewer], scorers_needed=1))
    assert digests()
    _, done = graded(cycle), graded(cycle)
    assert digests(hours * 0.9) == {}
    score(done, interviewer, 8)
    assert digests(hours * 0.2) == {interviewer: ["1 new submission to score"]}


def test_managers_hear_of_a_dispute_and_then_of_a_candidate_ready_to_decide(digests, manager, interviewer):
    factories.user(role="recruiter")
    factories.user(role="manager", is_active=False)
    assignment = scored(factories.cycle(), {interviewer: 9, factories.user(): 2})
    assert digests() == {manager: ["1 candidate on whom the scorers disagree"]}
    score(assignment, factories.user(), 9)
    assert digests() == {manager: ["1 candidate ready to decide"]}
    assert digests() == {}


def test_a_manager_who_has_yet_to_score_hears_of_no_dispute(digests, manager):
    assignment = graded(factories.cycle())
    panel.ask(assignment, manager, by=manager)
    for total in (9, 2):
        score(assignment, factories.user(), total)
    assert digests() == {manager: ["1 new submission to score"]}


def test_nothing_is_told_of_the_demo_or_of_someone_who_is_decided(digests, manager, interviewer):
    guest = factories.user(role="manager", is_demo=True)
    graded(demo := factories.cycle(is_demo=True, panel=[guest, interviewer]))
    scored(demo, {guest: 8, interviewer: 8})
    decisions.decide(graded(factories.cycle(panel=[interviewer])).candidate, "decline", "No.", by=manager)
    assert digests() == {}


def test_each_person_chooses_and_is_not_told_later_of_what_they_turned_off(digests, manager, interviewer):
    elsewhere = factories.user(role="manager")
    nudges.choose(elsewhere, {"own_panels_only": True})
    Page.open(signed_in(interviewer), "/connections/").press("Save", new_work=[])
    cycle = factories.cycle(panel=[interviewer], scorers_needed=1)
    graded(cycle)
    scored(cycle, {interviewer: 8})
    assert digests() == {manager: ["1 candidate ready to decide"]}
    nudges.choose(interviewer, {"new_work": True})
    assert digests() == {}


def test_what_waited_before_the_upgrade_is_no_news(digests, manager, interviewer, settings):
    graded(cycle := factories.cycle(panel=[interviewer], scorers_needed=1))
    scored(cycle, {interviewer: 8})
    [migration] = (settings.PACKAGE / "migrations").glob("*_nudges_start_now.py")
    import_module(f"flagpanel.migrations.{migration.stem}").skip_backlog(apps, None)
    assert digests() == digests() == {}
    graded(cycle)
    assert digests() == {interviewer: ["1 new submission to score"]}


def test_the_upkeep_sends_a_digest_by_email_and_to_slack_with_no_name_and_no_mark(
    drain, smtp, receiver, manager
):
    webhooks.add(receiver.url, [], by=manager, kind=Webhook.Kind.SLACK)
    nudges.choose(manager, {"slack_member": "U012AB3CD"})
    cycle = factories.cycle(name="R&D <!channel>", hide_names=True)
    candidate = scored(cycle, {factories.user(): 9, factories.user(): 2}, NAME).candidate
    upkeep.often()
    drain()

    [email], [posted] = smtp.messages, receiver.requests
    assert (email["To"], email["Subject"]) == (
        manager.email,
        "flagpanel: 1 candidate on whom the scorers disagree",
    )
    pipeline = f"http://127.0.0.1:8000/cycles/{cycle.pk}/pipeline/"
    assert f"in R&D <!channel>\n  {pipeline}?stage=disputed" in email.get_content().replace("\r", "")
    assert not any(each in email.get_content() for each in ("Zebulon", candidate.alias))
    assert posted.json["text"].splitlines() == [
        "<@U012AB3CD>, this waits for you in flagpanel:",
        f"• <{pipeline}|1 candidate to look at> in R&amp;D &lt;!channel&gt;",
    ]


def test_slacks_address_is_never_shown_and_its_refusal_is_explained(drain, receiver, manager):
    receiver.answer, client = lambda *_: 404, signed_in(manager)
    added = Page.open(client, "/connections/webhooks/").press(
        "Set up Slack", channel=f"{receiver.url}/private"
    )
    Page.open(client, added.url).press("Send a test")
    drain()
    assert Delivery.objects.get().problem == "Slack knows no such address or channel (404)."
    assert not any("/private" in client.get(path).text for path in (added.url, "/connections/webhooks/"))
