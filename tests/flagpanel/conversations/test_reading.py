from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from flagpanel.domain import conversations, interviews, submissions
from flagpanel.models import Pin
from tests.support import factories, logs
from tests.support.logs import NOON, claude, claude_call
from tests.support.review import signed_in, upload
from tests.support.scoring import score
from tests.support.visitor import text_of

OWN, WRITTEN = "mine = decide(user, flags)", "theirs = suggest(user, flags)"


@pytest.fixture
def assignment(interviewer):
    cycle = factories.cycle("flag-engine", panel=[interviewer], hide_names=True)
    return factories.assignment(cycle, name="Zebulon Planted", email="zp@example.com")


def page(user, route, *rows, **query):
    response = signed_in(user).get(reverse(route, args=[getattr(row, "pk", row) for row in rows]), query)
    assert response.status_code == 200
    return text_of(response)


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def minute(number):
    return NOON + timedelta(minutes=number)


@pytest.mark.slow
def test_one_timeline_holds_prompts_edits_tests_snapshots_and_notes(assignment, interviewer, drain):
    with time_machine.travel(NOON, tick=False) as clock:
        interview = interviews.start(assignment, by=interviewer)
        for at, sample in ((5, "first-match-wins"), (20, "correct")):
            clock.move_to(minute(at))
            interviews.take_snapshot(
                interview, submissions.sample_upload(assignment.exercise, sample), by=interviewer
            )
            interviews.stop(interview, by=interviewer, for_good=False)
            clock.move_to(minute(at + 8))  # a pause, which the interview's clock does not count
            interviews.start(assignment, by=interviewer)
            interviews.observe(interview, by=interviewer, text=f"Noted at {at + 8}")
    drain()
    log = logs.lines(
        claude("user", "Write it", minute(1)),
        *claude_call("Write", time=minute(2), file_path="/w/flags.py", content="a\nb"),
        *claude_call("Bash", "2 passed", minute(6), command="pytest"),
        claude("user", "Let true win", minute(10)),
        claude("assistant", "A folded reply", minute(11)),
    )
    logs.attach(assignment, log)
    text = page(interviewer, "conversation", assignment)
    assert in_order(
        text.partition("Timeline")[2],
        *(
            "Write it",
            "Edited flags.py +2 −0",
            "Snapshot 1",
            "Appeared first-match-wins",
            "Tests ran pytest Passed",
        ),
        *("Let true win", "Noted at 13", "Snapshot 2", "Fixed first-match-wins", "Noted at 28"),
    )
    assert "A folded reply" not in text


def test_no_log_is_shown_as_just_that(assignment, manager):
    submission = upload(assignment, {"a.py": OWN})
    assert "No conversation was attached" in page(manager, "conversation", assignment)
    assert "None was attached." in page(manager, "submission", submission)
    assert "Conversation: None was attached." in page(manager, "debrief", assignment.candidate)
    other = factories.submission(factories.assignment(factories.cycle()))
    assert "Conversation" not in page(manager, "submission", other)


def test_the_final_code_shows_what_first_appears_in_a_reply_less_the_starter(assignment, interviewer):
    starter = (assignment.exercise.packet.handout / "evaluator.py").read_text()
    upload(assignment, {"evaluator.py": f"{starter}{OWN}\n    {WRITTEN}\npass\n", "notes.md": WRITTEN})
    logs.attach(
        assignment, logs.lines(claude("user", OWN), claude("assistant", f"{starter}{OWN}\n{WRITTEN}\npass"))
    )
    assert "first appear in a reply 1 of 2" in page(interviewer, "conversation", assignment)
    assert f"{OWN} {WRITTEN} In a reply" in page(interviewer, "conversation-lines", assignment)


def test_a_hidden_name_and_a_take_home_s_times_are_kept_from_scorers(assignment, interviewer, manager):
    submission = upload(assignment, {"a.py": OWN})
    log = logs.lines(
        claude("user", "I am Zebulon Planted, zp@example.com"),
        claude("assistant", "Hello Zebulon! ZEBULON?"),
        *claude_call("Write", file_path="/srv/zebulon-planted.py", content="a"),
        *claude_call("Bash", "Author: zeb <zeb1990@example.org>", command="pytest zebulon_planted"),
    )
    conversation = logs.attach(assignment, log)
    for turn in conversation.turns.all():
        conversations.pin(turn, row="driving", by=interviewer)
    pages = [("conversation", assignment), ("submission", submission), ("exchange", conversation, 1)]
    for route in [*pages, *(("turn", conversation, number) for number in range(4))]:
        assert "zeb" not in page(interviewer, *route).lower(), route
    assert "12:00" not in page(interviewer, "conversation", assignment)
    assert "12:00 Prompt 1 I am Zebulon Planted" in page(manager, "conversation", assignment)


def test_a_pin_reaches_the_debrief_but_no_colleague_who_has_yet_to_score(assignment, interviewer, manager):
    assignment.exercise.cycle.panel.add(colleague := factories.user())
    submission = upload(assignment, {"a.py": OWN})
    interviews.observe(interviews.start(assignment, by=interviewer), by=interviewer, text="A private note")
    turn = logs.attach(assignment, logs.session("Solve the whole thing")).turns.get(number=0)
    client, pinned = signed_in(interviewer), {"to": "sign:asks-for-everything", "text": "At once"}
    for _ in range(2):
        assert client.post(turn.get_absolute_url(), pinned).url.endswith(f"#prompt-{turn.conversation_id}-1")
    assert client.post(turn.get_absolute_url(), {"to": "row:made-up"}).status_code == 200
    pin = Pin.objects.get()
    assert pin.row == "driving"
    assert "Driving the assistant Pinned: Prompt 1" in page(interviewer, "submission", submission)

    for route in (("conversation", assignment), ("submission", submission)):
        assert [each for each in ("At once", "A private note") if each in page(colleague, *route)] == []
    score(assignment, colleague, 8)
    assert "At once" in page(colleague, "conversation", assignment)
    debrief = page(manager, "debrief", assignment.candidate)
    assert f"Asks for the whole solution (bad, {interviewer}): “Solve the whole thing” At once" in debrief

    for user, left in ((colleague, 1), (interviewer, 0)):
        signed_in(user).post(reverse("unpin", args=[assignment.pk, pin.pk]))
        assert Pin.objects.count() == left


def test_pages_run_through_every_conversation_in_the_same_queries(assignment, manager):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            page(manager, "conversation", assignment)
        return len(captured)

    logs.attach(assignment, logs.session(*(f"Later {n}." for n in range(3)), start=minute(100)))
    few = queries()
    logs.attach(assignment, logs.session(*(f"Step {n}." for n in range(48))))
    assert queries() == few
    with time_machine.travel(minute(30.5)):
        interviews.observe(interviews.start(assignment, by=manager), by=manager, text="Halfway")
    first, second, third = (page(manager, "conversation", assignment, page=n) for n in (1, 2, 3))
    assert in_order(
        second.partition("Timeline")[2], "Step 25.", "Step 30.", "Halfway", "Step 31.", "Later 1."
    )
    assert "Halfway" not in first + third
    assert "Later 2." in third


def test_a_fold_is_loaded_a_page_at_a_time(assignment, manager):
    replies = (claude("assistant", f"Reply {n}.") for n in range(60))
    conversation = logs.attach(assignment, logs.lines(claude("user", "Go"), *replies))
    url = reverse("exchange", args=[conversation.pk, 1])
    first, rest = (
        text_of(signed_in(manager).get(url, {"page": n}, headers={"HX-Request": "true"})) for n in (1, 2)
    )
    assert first.startswith("Reply Reply 0.")
    assert first.endswith("Show more (40 of 61 so far)")
    assert rest.startswith("Reply Reply 39.")
