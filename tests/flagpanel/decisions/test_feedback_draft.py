import pytest

from flagpanel.domain import runs
from flagpanel.queries import feedback, results
from tests.grading.stages.flags.evaluators import python
from tests.support import factories
from tests.support.scoring import score


def drafted(manager, assignment):
    return feedback.draft(results.row_of(manager, assignment.candidate))


@pytest.fixture
def graded(drain):
    def grade(packet, **upload):
        assignment = factories.assignment(factories.cycle(packet))
        factories.submission(assignment, **upload)
        drain()
        assignment.refresh_from_db()
        return assignment

    return grade


def test_it_points_to_rubric_rows_and_gives_no_cause_away(manager, graded):
    assignment = graded("flag-engine", sample="three-faults")
    text = drafted(manager, assignment)
    assert "most of our cases right" in text
    assert "“The inferred rules”" in text
    for cluster in assignment.run.report.oracle.clusters:
        secrets = [
            cluster.title,
            cluster.invariant,
            cluster.experiment,
            *(each.id for each in cluster.examples),
        ]
        assert not [secret for secret in secrets if secret in text]
    assert not [word for word in ("stale", "sealed", "sha256", "bucket") if word in text.lower()]


def test_it_names_only_the_row_that_the_fault_breaks(manager, graded):
    assert drafted(manager, graded("flag-engine", sample="first-match-wins")).endswith(
        "under “The stated rules”."
    )


def test_stale_rows_are_not_held_against_a_correct_program(manager, graded):
    text = drafted(manager, graded("flag-engine", sample="correct"))
    assert text.endswith("\nYour program got right every case that we hold it to.")


def test_it_says_that_answers_depend_on_earlier_calls_without_quoting_a_case(manager, graded):
    assignment = graded("flag-engine", text=python("the percentage is used up"), name="evaluator.py")
    text = drafted(manager, assignment)
    assert "depended on what it had been asked before" in text
    assert assignment.run.report.oracle.clusters[0].smallest.id.split("/")[0] not in text


def test_a_service_is_told_what_the_brief_asked_for_and_it_lacks(manager, graded):
    text = drafted(manager, graded("retry-gate", sample="memory-only"))
    assert "The count does not survive a restart." in text
    assert "SIGKILL" not in text


def test_it_takes_from_the_panel_only_what_all_saw_and_quotes_nobody(manager, interviewer, graded):
    assignment = graded("flag-review")
    marks = {"sticky": 3, "kill-switch": 0, "evidence": 2, "hygiene": 0}
    score(assignment, interviewer, 0, marks=marks, notes="A private remark.")
    score(assignment, manager, 0, marks=marks | {"evidence": 1, "hygiene": 2})
    assert drafted(manager, assignment).splitlines()[-1] == (
        "The panel found your work strong on “Sticky assignment”. You have the most to gain in “Kill switch”."
    )


def test_our_failure_is_not_blamed_on_them(manager, interviewer):
    assignment = factories.assignment(factories.cycle("flag-engine"))
    run = factories.submission(assignment, sample="correct").latest_run()
    type(run).objects.update(state="running")
    runs.give_up(run, "The sandbox is missing.")
    score(assignment, interviewer, 0)
    assert assignment.run.verdict == "error"
    assert drafted(manager, assignment).endswith("\nThank you for sending this in.")
