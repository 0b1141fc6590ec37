import msgspec
from django.urls import reverse
from playwright.sync_api import expect

from flagpanel.domain import runs
from flagpanel.models import Run
from grading.report import FORMAT, Report, Verdict
from grading.report.checks import Check, Status
from tests.support import factories


def finish(run, verdict, status):
    needed = [check for row in run.version.packet.spec.rubric.rows for check in row.needs]
    checks = [Check(check, status, "As scripted.") for check in needed if status]
    report = Report(
        format=FORMAT, packet="retry-gate", verdict=verdict, summary=f"It is {verdict}.", checks=checks
    )
    Run.objects.filter(pk=run.pk).update(
        state="finished", verdict=verdict, report_json=msgspec.to_builtins(report)
    )


def test_the_footer_follows_a_colleague_s_regrade_and_a_new_version(visit, interviewer, manager):
    assignment = factories.assignment(factories.cycle("retry-gate", panel=[interviewer]))
    submission = factories.submission(assignment, text="x = 1", name="app.py")
    finish(submission.latest_run(), Verdict.PASS, Status.PASS)
    page = visit(submission.get_absolute_url(), interviewer)
    page.wait_for_selector(".rubric-row.current")
    page.keyboard.type("32121")
    expect(page.locator("#standing .badge")).to_have_text("Pass")

    finish(runs.regrade(submission, by=manager), Verdict.NEEDS_SETUP, None)
    expect(page.locator("#standing .badge")).to_have_text("Fail")
    expect(page.get_by_label("Written reason")).to_be_visible()
    expect(page.get_by_label("Result")).to_contain_text("It is needs-setup.")

    page.goto(reverse("files", args=[submission.pk]))
    finish(runs.regrade(submission, by=manager), Verdict.PASS, Status.PASS)
    expect(page.locator("#standing .badge")).to_have_text("Pass")
    factories.submission(assignment, text="x = 2", name="app.py")
    expect(page.get_by_label("Scorecard")).to_contain_text("version 2 now counts")
