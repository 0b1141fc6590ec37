from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile

from flagpanel.domain import runs, submissions
from flagpanel.models import Assignment, Run
from flagpanel.workers import leases
from grading.code.setup import Lines, Setup
from tests.support import factories


@pytest.fixture
def review(client, interviewer, drain):
    client.force_login(interviewer)
    return factories.submission(factories.assignment(factories.cycle(panel=[interviewer])))


def test_the_fragment_polls_until_the_report_is_in(client, review, drain):
    url = f"{review.get_absolute_url()}evidence/?seen={review.latest_run().progress}"
    assert url in client.get(review.get_absolute_url()).text
    assert client.get(url).status_code == 204
    drain()
    fragment = client.get(url).text
    assert "Needs reading" in fragment
    assert 'hx-trigger="every' not in fragment


def test_a_failed_regrade_keeps_the_last_good_report(client, review, drain):
    drain()
    good = review.latest_run()
    client.post(f"{review.get_absolute_url()}regrade/")
    runs.give_up(leases.claim(Run, review.latest_run().pk), "No sandbox.")
    assert Assignment.objects.get().run == good
    assert "this is the last good report" in client.get(review.get_absolute_url()).text


def test_a_double_click_on_regrade_makes_one_run(client, review, drain):
    drain()
    for _ in range(2):
        client.post(f"{review.get_absolute_url()}regrade/")
    assert review.runs.count() == 2


def test_a_corrected_command_is_used_and_kept(client, interviewer, drain):
    client.force_login(interviewer)
    assignment = factories.assignment(factories.cycle("flag-engine", panel=[interviewer]))
    submission = factories.submission(
        assignment, text="puts 'no runtime is detected for this'", name="flags.rb"
    )
    drain()
    assert submission.shown_run().verdict == "needs-setup"
    client.post(f"{submission.get_absolute_url()}setup/", {"run": "echo {}", "narration": "README.md:2-4"})
    drain()
    client.post(f"{submission.get_absolute_url()}regrade/")
    assert submission.shown_run().verdict == "fail"
    assert submission.latest_run().setup == Setup(run="echo {}", narration=Lines("README.md", 2, 4))


def test_a_hidden_name_is_in_no_report(client, interviewer, drain):
    client.force_login(interviewer)
    cycle = factories.cycle(panel=[interviewer], hide_names=True)
    text = f"{factories.REVIEW}\n\nRegards, Zoë Planted (zoe.planted)"
    submission = factories.submission(factories.assignment(cycle, name="Zoë Planted"), text=text)
    drain()
    run = f"runs/{submission.latest_run().pk}/"
    for page in ("", "evidence/", "runs/", run, f"{run}report.json"):
        response = client.get(submission.get_absolute_url() + page)
        assert (response.status_code, "planted" in response.text.lower()) == (200, False), page


def test_an_empty_folder_of_theirs_reaches_the_sandbox(client, interviewer, drain):
    with ZipFile(upload := BytesIO(), "w") as archive:
        archive.writestr("flagpanel.toml", 'run = "test -d data && echo {}"')
        archive.mkdir("data")
    assignment = factories.assignment(factories.cycle("flag-engine", panel=[interviewer]))
    submission = submissions.receive(assignment, ContentFile(upload.getvalue(), "work.zip"))
    drain()
    client.force_login(interviewer)
    assert submission.shown_run().report.check("starts").status == "pass"
    assert "/files/data" not in client.get(f"{submission.get_absolute_url()}files/", follow=True).text
