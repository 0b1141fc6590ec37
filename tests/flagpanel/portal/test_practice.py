from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import runs
from flagpanel.models import Run, Scorecard
from flagpanel.workers import leases
from grading.stages.oracle.cases import cases_in
from tests.support import factories
from tests.support.visitor import Visitor, text_of, zipped

RUNS = "We found your program and it runs."
SPY = """
import json, sys
FLAGS = json.load(open("flags.json"))
USERS = {user["user_id"]: user for user in json.load(open("user.json"))}
said = set()

def evaluate_flag(user, flag):
    origin = "the handout" if flag in FLAGS and USERS.get(user.get("user_id")) == user else "elsewhere"
    if origin not in said:
        said.add(origin)
        print("An input from", origin, file=sys.stderr, flush=True)
    return True
"""


def started(packet):
    return Visitor(factories.cycle(packet)).start()


def practise(visitor, code, name="app.py"):
    return visitor.upload(code.encode(), name, practice="on")


def outcome(visitor):
    return text_of(visitor.get("practice/"))


@pytest.mark.parametrize(
    ("packet", "right", "wrong"),
    [
        ("flag-engine", "correct", "first-match-wins"),
        ("retry-gate", "correct", "refusal-counts"),
        ("split-bill", "correct", "rounds-each-share"),
    ],
)
def test_right_and_wrong_work_get_the_same_answer(drain, packet, right, wrong):
    visitor, answers = started(packet), []
    for sample in (right, wrong):
        assert "Checking" in visitor.upload_sample(sample, practice="on").text
        drain()
        practice = visitor.get("practice/").context["practice"]
        answers.append((practice.state, practice.reason, practice.logs))
        assert RUNS in outcome(visitor)
    assert answers == [("starts", "", [])] * 2
    for run in Run.objects.all():  # not merely hidden: never worked out
        assert {check.id for check in run.report.checks} <= {"starts", "finishes"}
        assert (run.report.oracle, run.report.own_tests, run.causes) == (None, None, [])


def test_a_program_that_echoes_its_input_sees_only_published_cases(drain):
    visitor = started("split-bill")
    echo = "import json, sys\nsys.exit(' '.join('<%s>' % json.loads(line)['id'] for line in sys.stdin))\n"
    files = {"echo.py": echo, "flagpanel.toml": 'run = "python echo.py"'}
    visitor.upload(zipped(files), practice="on")
    drain()
    cases, shown = cases_in(visitor.assignment.exercise.packet.folder), outcome(visitor)
    assert [case.id for case in cases.published if f"<{case.id}>" not in shown] == []
    assert [case.id for case in cases.sealed if f"<{case.id}>" in shown] == []


def test_an_evaluator_that_reports_its_input_sees_only_the_handout(drain):
    visitor = started("flag-engine")
    practise(visitor, SPY, "evaluator.py")
    visitor.upload(SPY.encode(), "evaluator.py")
    drain()
    practice, answer = (" ".join(log.text for log in run.report.logs) for run in Run.objects.order_by("pk"))
    assert ("from the handout" in practice, "from elsewhere" in practice) == (True, False)
    assert "from elsewhere" in answer  # so the program can tell


def test_work_that_does_not_start_gets_its_log(drain):
    visitor = started("flag-engine")
    practise(visitor, "def evaluate_flag(user, flag):\n    return (\n", "evaluator.py")
    drain()
    assert "It did not start." in outcome(visitor)
    assert "SyntaxError" in outcome(visitor)


def test_the_candidate_is_told_what_the_sandbox_lacks(drain):
    visitor = started("flag-engine")
    practise(visitor, "import left_at_home\ndef evaluate_flag(user, flag): ...\n", "evaluator.py")
    drain()
    assert "We could not run it here." in outcome(visitor)
    assert "is not installed" in outcome(visitor)


def test_a_failure_of_ours_is_called_ours_and_can_be_tried_again(coder):
    practise(coder, "print('mine')")
    runs.give_up(leases.claim(Run, Run.objects.get().pk), "The sandbox at /srv/private is missing.")
    assert "failed on our side" in outcome(coder)
    assert "/srv/private" not in outcome(coder)
    assert "Checking" in practise(coder, "print('mine')").text


def test_practice_submits_nothing_and_staff_never_see_it(manager, interviewer):
    visitor = Visitor(factories.cycle("retry-gate", panel=[interviewer])).start()
    practise(visitor, "print('mine')")
    assert (visitor.now().submission, Run.objects.get().lane) == (None, "practice")
    assert not access.submissions(manager).exists()
    assert not Scorecard.objects.exists()
    assert visitor.get("versions/1/").status_code == 404


def test_practice_is_limited_in_rate_and_submitting_still_works(coder):
    with time_machine.travel(timezone.now(), tick=False) as traveller:
        for number in range(5):
            practise(coder, f"print({number})")
            traveller.shift(timedelta(minutes=1))
        refusal = text_of(practise(coder, "print(5)"))
        assert "The limit is 5 practice checks in 10 minutes. Try again in 5 minutes." in refusal
        assert Run.objects.count() == 5
        assert "We have version 1" in text_of(coder.upload(b"print(5)", "app.py"))
        traveller.shift(timedelta(minutes=5))
        assert "The limit" not in practise(coder, "print(5)").text


def test_a_review_has_no_practice_check(reviewer):
    assert "nothing to check" in practise(reviewer, factories.REVIEW, "review.md").text
    assert not Run.objects.exists()
