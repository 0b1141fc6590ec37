from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
from django.utils import timezone

from flagpanel.domain import decisions, links
from flagpanel.domain.candidates import invitations
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.submissions import clock, from_candidate
from flagpanel.models import AuditEvent, Cycle, Link, Mail
from flagpanel.workers import handlers, upkeep
from tests.support import factories
from tests.support.mail_server import link_in
from tests.support.visitor import Visitor, post
from tests.support.waiting import wait_until

DEADLINE = datetime(2099, 1, 15, 7, 59, tzinfo=UTC)


@pytest.fixture
def candidate(smtp, drain):
    cycle = factories.cycle(name="Spring & summer", deadline=DEADLINE, time_zone="America/Los_Angeles")
    return factories.candidate(cycle, "Zoë O'Test")


def after(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


def before_the_deadline(**span):
    return time_machine.travel(DEADLINE - timedelta(**span))


def subjects(smtp):
    return [message["Subject"] for message in smtp.messages]


def test_an_invitation_goes_through_the_queue_with_a_link_that_works(client, smtp, drain, candidate, manager):
    invitations.invite(candidate, by=manager)
    assert smtp.messages == []
    drain()
    [message] = smtp.sent_to(candidate.email)
    assert (message["Subject"], message["Reply-To"]) == ("Your exercise for Spring & summer", manager.email)
    assert "Hello Zoë O'Test," in message.get_content()
    assert "1 hour 30 minutes, due Wednesday 14 January 2099, 23:59 PST (UTC-0800)" in message.get_content()
    assert "Review a green patch" in client.get(urlsplit(link_in(message)).path).text
    assert Mail.objects.get().result == "sent"


def test_redis_never_holds_a_link_or_an_address(redis, candidate, manager):
    invitations.invite(candidate, by=manager)
    [job] = redis.keys("rq:job:*")
    assert candidate.email.encode() not in b"".join(redis.hgetall(job).values())
    assert not Link.objects.exists()


def test_a_name_with_a_line_break_adds_no_header(smtp, drain, candidate, manager):
    Cycle.objects.update(name="Spring\rBcc: stranger@example.com")
    invitations.invite(candidate, by=manager)
    drain()
    [message] = smtp.messages
    assert (message["Bcc"], message["To"]) == (None, candidate.email)


def test_a_receipt_has_the_checksum_and_the_time_in_their_own_zone(smtp, drain, candidate):
    visitor = Visitor(candidate.cycle).start(time_zone="Asia/Tokyo")
    for _ in range(2):
        visitor.submit()
    drain()
    [message] = smtp.messages
    assert message["Subject"] == "Received: Review a green patch, version 1"
    assert visitor.versions()[0].sha256 in message.get_content()
    assert "JST (UTC+0900)" in message.get_content()


def test_receipts_say_what_became_of_a_draft_and_a_late_version(smtp, drain, candidate):
    visitor = Visitor(candidate.cycle).start()
    visitor.type(factories.REVIEW)
    with after(hours=2):
        from_candidate.collect_overdue_drafts()
        drain()
        visitor.submit("A later review of flags.js.")
        drain()
    draft, late = (message.get_content() for message in smtp.messages)
    assert "we kept your saved draft" in draft
    assert "labelled late. The hiring manager chooses" in late


def test_released_feedback_is_announced_but_not_mailed(smtp, drain, candidate, manager):
    decisions.release_feedback(candidate, "Private words.", by=manager)
    drain()
    [message] = smtp.messages
    assert "Private words" not in message.get_content()
    assert links.find(link_in(message).split("/")[-2]).candidate == candidate


def test_new_times_are_mailed_once_and_without_the_reason(smtp, drain, manager):
    visitor = Visitor(factories.cycle("flag-review", "retry-gate"))
    never_invited = factories.assignment(visitor.candidate.cycle)
    assignments = [*visitor.candidate.assignments.all(), never_invited]
    clock.extend(assignments, minutes=30, reason="Dyslexia", tell=True, by=manager)
    drain()
    [message] = smtp.messages
    assert "Review a green patch: 2 hours" in message.get_content()
    assert "Dyslexia" not in message.get_content()


def test_mail_waits_out_a_server_that_is_down(smtp, drain, candidate, manager):
    smtp.stop()
    invitations.invite(candidate, by=manager)
    drain()
    assert "did not answer" in Mail.objects.get().problem
    with pytest.raises(NotAllowed, match="on its way"):
        invitations.invite(candidate, by=manager)
    smtp.start()
    for minutes in (0, 2, 20):
        with after(minutes=minutes):
            handlers.sweep()
            drain()
        assert len(smtp.messages) == (1 if minutes else 0)
    assert (Mail.objects.get().result, Mail.objects.get().problem) == ("sent", "")


def test_mail_fails_after_three_tries_and_can_be_sent_again(smtp, drain, candidate, manager):
    smtp.stop()
    invitations.invite(candidate, by=manager)
    for minutes in (0, 2, 13):
        with after(minutes=minutes):
            handlers.sweep()
            drain()
    assert (Mail.objects.get().result, Mail.objects.get().tries) == ("failed", 3)
    assert AuditEvent.objects.filter(action="mail.failed", candidate=candidate).count() == 1
    smtp.start()
    invitations.invite(candidate, by=manager)
    drain()
    assert len(smtp.messages) == 1


@pytest.mark.parametrize(("reply", "result"), [("550 No such user", "failed"), ("451 Greylisted", "")])
def test_only_a_lasting_refusal_ends_the_tries(smtp, drain, candidate, manager, reply, result):
    smtp.refusal = reply
    invitations.invite(candidate, by=manager)
    drain()
    mail = Mail.objects.get()
    assert (mail.result, mail.problem) == (result, f"The mail server refused the address ({reply[:3]}).")


def test_an_upload_is_kept_and_graded_while_the_mail_server_is_down(smtp, drain, candidate):
    smtp.stop()
    visitor = Visitor(candidate.cycle).start()
    assert "We have version 1" in visitor.submit().text
    drain()
    assert visitor.now().run.verdict == "needs-reading"


def test_revoking_stops_an_invitation_that_is_still_queued(smtp, drain, candidate, manager):
    invitations.invite(candidate, by=manager)
    links.revoke(candidate, by=manager)
    drain()
    assert (smtp.messages, Mail.objects.get().result, Link.objects.count()) == ([], "cancelled", 0)


def test_the_demo_writes_to_nobody(smtp, drain, manager):
    candidate = factories.candidate(factories.cycle(is_demo=True))
    assert invitations.invite_or_link(candidate, by=manager).startswith("/c/")
    assert not Mail.objects.exists()


def test_the_upkeep_reminds_once_and_only_those_who_need_it(smtp, drain, candidate, manager):
    idle, started, withdrawn, revoked, extended = (Visitor(candidate.cycle) for _ in range(5))
    started.start()
    post(f"{withdrawn.home}withdraw/")
    links.revoke(revoked.candidate, by=manager)
    clock.extend([extended.assignment], days=2, by=manager)
    reminded = []
    for hours in (25, 23, 22, 1, -25, -26, -49):
        with before_the_deadline(hours=hours):
            upkeep.often()
            drain()
        reminded += [(hours, message["To"]) for message in smtp.messages[len(reminded) :]]
    assert reminded == [(23, idle.candidate.email), (-25, extended.candidate.email)]
    assert subjects(smtp) == ["A reminder about Spring & summer"] * 2


def test_no_reminder_follows_hard_on_an_invitation(candidate):
    with before_the_deadline(hours=10):
        Visitor(candidate.cycle)
        invitations.remind_due()
    assert not Mail.objects.exists()


def test_a_reminder_lists_only_what_is_missing(smtp, drain, manager):
    visitor = Visitor(factories.cycle("flag-review", "retry-gate"))
    factories.submission(visitor.assignment)
    invitations.remind(visitor.candidate, by=manager)
    with pytest.raises(NotAllowed, match="a moment ago"):
        invitations.remind(visitor.candidate, by=manager)
    drain()
    [text] = (message.get_content() for message in smtp.messages)
    assert ("Retry gate" in text, "green patch" in text) == (True, False)


@pytest.mark.slow
def test_a_real_worker_reminds_and_hands_in_drafts_unasked(smtp, transactional_db, request):
    with after(days=-2):
        cycle = factories.cycle(deadline=timezone.now() + timedelta(days=2, hours=5))
        idle, writing = Visitor(cycle), Visitor(cycle)
        writing.start().type(factories.REVIEW)
    request.getfixturevalue("worker")
    wait_until(lambda: len(smtp.messages) == 2)
    assert smtp.sent_to(idle.candidate.email)[0]["Subject"].startswith("A reminder")
    assert "we kept your saved draft" in smtp.sent_to(writing.candidate.email)[0].get_content()
