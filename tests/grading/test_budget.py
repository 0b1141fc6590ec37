"""One budget for a whole run, in the real sandbox."""

import pytest

from grading.errors import OutOfTime
from grading.packet import load
from grading.sandbox.budget import Budget
from grading.sandbox.outcome import Ending
from tests.grading.contexts import context_for
from tests.grading.stages.flags.test_examples import slow_down
from tests.grading.stages.service import gates


@pytest.fixture
def context(tmp_path):
    made = context_for(tmp_path, {"a.txt": ""})
    made.budget = Budget(1)
    return made


@pytest.mark.parametrize(
    ("packet", "seconds"), [("flag-engine", 180), ("split-bill", 120), ("retry-gate", 360)]
)
def test_the_budget_is_six_times_the_packets_limit(tmp_path, packet, seconds):
    assert context_for(tmp_path, {}, load(packet)).budget.seconds == seconds


def test_a_command_that_the_budget_cuts_short_has_not_timed_out(context):
    with context.sandbox() as box:
        assert box.run("sleep 9", timeout=0.1).ended_by is Ending.TIMEOUT
        with pytest.raises(OutOfTime):
            box.run("sleep 9", timeout=9)
    with context.sandbox() as another, pytest.raises(OutOfTime):
        another.run("true")


def test_a_server_is_charged_while_it_runs(context):
    with context.sandbox() as box:
        box.start("sleep 9")
        with pytest.raises(OutOfTime):
            all(iter(lambda: box.poll() is None, False))


def test_a_portion_leaves_the_rest_and_a_pause_costs_nothing(context):
    with context.sandbox() as box:
        with context.budget.paused():
            assert box.run("sleep 1.1").ok
        assert context.budget.left == 1
        with pytest.raises(OutOfTime), context.budget.portion(0.1):
            box.run("sleep 9")
    assert 0 < context.budget.left < 1


def test_checks_that_a_service_had_no_time_for_are_inconclusive(tmp_path, monkeypatch):
    slow_down(monkeypatch, 61)
    report = gates.grade(tmp_path, gates.gate())
    assert (report.verdict, gates.failed(report)) == ("needs-reading", set())
    assert report.check("third-refused").status == "pass"
    assert "budget" in report.check("restart-keeps-count").summary
