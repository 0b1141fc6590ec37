from datetime import timedelta

import time_machine
from django.utils import timezone

from flagpanel.domain import candidates, decisions, links
from flagpanel.domain.submissions import from_candidate
from flagpanel.models import AuditEvent, Scorecard
from tests.support import factories
from tests.support.visitor import Visitor, post, text_of


def test_feedback_shows_only_while_it_is_released(client, reviewer, manager):
    decisions.save_feedback(reviewer.candidate, "Clear <b>prose</b>.", by=manager)
    assert "Clear" not in client.get(reviewer.home).text
    decisions.release_feedback(reviewer.candidate, "Clear <b>prose</b>.", by=manager)
    assert "Clear &lt;b&gt;prose&lt;/b&gt;." in client.get(reviewer.home).text
    decisions.take_back_feedback(reviewer.candidate, by=manager)
    assert "Clear" not in client.get(reviewer.home).text


def test_the_page_names_whoever_invited_them_while_that_person_is_there(client, invited, manager):
    links.issue(invited.candidate, by=manager)
    assert f'href="mailto:{manager.email}"' in client.get(invited.home).text
    manager.is_active = False
    manager.save()
    assert manager.email not in client.get(invited.home).text


def test_withdrawing_closes_the_exercises_and_keeps_the_receipts(reviewer):
    reviewer.submit()
    page = text_of(post(f"{reviewer.home}withdraw/", reason="I took another offer."))
    assert "You have withdrawn" in page
    assert "version 1" in page
    assert AuditEvent.objects.get(action="candidate.withdrew").note == "I took another offer."
    assert reviewer.submit("One more thought.").status_code == 403
    assert len(reviewer.versions()) == 1


def test_withdrawing_twice_is_recorded_once(invited):
    for _ in range(2):
        post(f"{invited.home}withdraw/")
    assert AuditEvent.objects.filter(action="candidate.withdrew").count() == 1


def test_withdrawing_frees_the_scorers_and_coming_back_finds_new_ones(interviewer, manager):
    visitor = Visitor(factories.cycle(panel=[interviewer], scorers_needed=1)).start()
    visitor.submit()
    assert Scorecard.objects.get().scorer == interviewer
    post(f"{visitor.home}withdraw/")
    assert not Scorecard.objects.exists()
    candidates.reinstate(visitor.candidate, by=manager)
    assert Scorecard.objects.get().scorer == interviewer
    assert visitor.get().status_code == 200


def test_the_draft_of_someone_who_withdrew_is_not_handed_in(reviewer):
    reviewer.type(factories.REVIEW)
    post(f"{reviewer.home}withdraw/")
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        from_candidate.collect_overdue_drafts()
    assert reviewer.versions() == []
