import pytest
from django.urls import reverse
from django.utils.html import escape

from flagpanel.models import Scorecard, Standing, Submission
from flagpanel.queries import queues
from tests.support import factories
from tests.support.review import Tab, signed_in


@pytest.fixture
def exercise(interviewer, manager):
    return factories.cycle(panel=[interviewer, manager]).exercises.get()


def begin(user, exercise, name="excellent"):
    number = [sample.name for sample in queues.samples(exercise)].index(name) + 1
    signed_in(user).post(reverse("calibrate", args=[exercise.pk, number]))
    return Submission.objects.get(upload_name=f"{name}.zip")


def test_the_key_shows_row_by_row_and_only_after_scoring(interviewer, exercise, drain):
    submission, client = begin(interviewer, exercise), signed_in(interviewer)
    drain()
    sample = next(each for each in exercise.spec.samples if each.name == "excellent")
    secrets = [escape(text) for text in (sample.title, *(key.why for key in sample.key.values()))]
    urls = [
        reverse("calibration"),
        *(reverse(name, args=[submission.pk]) for name in ("submission", "files", "runs")),
    ]
    blind = "".join(client.get(url).text for url in urls)
    blind += client.get(reverse("download", args=[submission.pk]))["Content-Disposition"]
    assert "Sample, not a candidate" in blind
    assert [text for text in [*secrets, "excellent"] if text in blind] == []

    Tab(interviewer, submission).submit([3, 1, 2, 2])
    page = client.get(submission.get_absolute_url())
    assert all(text in page.text for text in secrets)
    assert [row.gap for row in page.context["attempt"].rows] == [0, -2, 0, 0]
    assert "You match the key on 3 of 4 rows" in page.text


def test_a_sample_is_graded_once_but_scored_blind_by_each(interviewer, manager, exercise):
    submission = begin(interviewer, exercise)
    Tab(interviewer, submission).submit([3, 3, 2, 2])
    assert begin(manager, exercise) == submission
    assert "The key gives" not in signed_in(manager).get(submission.get_absolute_url()).text


def test_samples_stay_out_of_lists_and_statistics(interviewer, manager, exercise, drain):
    client = signed_in(manager)
    export = reverse("export-results", args=[exercise.cycle_id])
    before = client.get(export).getvalue()
    Tab(interviewer, begin(interviewer, exercise)).submit([3, 3, 2, 2])
    drain()
    assert interviewer.calibration_cards.get().total == 10
    assert (Scorecard.objects.count(), Standing.objects.count()) == (0, 0)
    assert "No submissions yet" in client.get(reverse("submissions")).text
    assert client.get(export).getvalue() == before


def test_a_number_past_the_last_sample_is_not_found(interviewer, exercise):
    assert signed_in(interviewer).post(reverse("calibrate", args=[exercise.pk, 99])).status_code == 404
