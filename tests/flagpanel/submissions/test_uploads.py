import re
from hashlib import sha256

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from flagpanel.domain import candidates, interviews, privacy, submissions
from flagpanel.models import Candidate, Submission
from grading.intake import MAX_UPLOAD_BYTES
from tests.support import factories


@pytest.fixture
def cycle(interviewer):
    return factories.cycle(panel=[interviewer])


@pytest.fixture
def upload(client, interviewer, cycle):
    client.force_login(interviewer)
    fields = {"exercise": cycle.exercises.get().pk, "name": "Test Applicant"}
    return lambda **more: client.post("/submissions/new/", fields | more)


def test_the_bytes_as_received_are_kept(upload):
    data = factories.REVIEW.encode("utf-16")
    upload(file=SimpleUploadedFile("review.txt", data))
    kept = Submission.objects.get()
    assert (kept.upload.read(), kept.sha256) == (data, sha256(data).hexdigest())


def test_the_same_work_twice_is_one_version_and_other_work_a_second(upload):
    for _ in range(2):
        assert upload(text="Reject.").status_code == 302
    upload(text="Revise.", name="test applicant", replaces="on")
    assert Candidate.objects.count() == 1
    assert list(Submission.objects.order_by("pk").values_list("number", flat=True)) == [1, 2]


def test_a_pasted_link_replaces_nothing(upload):
    upload(text="Reject.")
    assert "it was not fetched" in upload(text="https://github.com/example/review", replaces="on").text
    assert Submission.objects.count() == 1


def test_a_name_alone_does_not_replace_what_may_be_a_namesakes_work(upload):
    upload(text="Reject.")
    assert "Someone of this name has sent" in upload(text="Approve.").text
    assert "Someone of this name has sent" in upload(text="Approve.", email="another@example.com").text
    assert "Give an email" in upload(text="Approve.", namesake="on").text
    upload(text="Approve.", email="another@example.com", namesake="on")
    assert [each.assignments.get().submission.number for each in Candidate.objects.all()] == [1, 1]


def test_a_refused_file_leaves_nothing(upload, settings):
    before = set(settings.MEDIA_ROOT.rglob("*"))
    response = upload(file=SimpleUploadedFile("photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\0"))
    assert "not text, a document or an archive" in response.text
    assert (Candidate.objects.count(), set(settings.MEDIA_ROOT.rglob("*"))) == (0, before)


def test_typed_text_is_kept_when_the_form_is_wrong(upload):
    assert "A long review" in upload(text="A long review", email="not an address").text


def test_namesakes_need_an_email(upload, cycle):
    for _ in range(2):
        factories.candidate(cycle, name="Test Applicant")
    assert "Give the email as well" in upload(text="Reject.").text


def test_an_oversized_request_is_refused_unread(client):
    response = client.post("/submissions/new/", {"name": "x"}, CONTENT_LENGTH=str(2 * MAX_UPLOAD_BYTES))
    assert (response.status_code, "100 MB" in response.text) == (413, True)


def preselected(response):
    """The exercise that a browser would send if nobody touched the list."""
    options = re.findall(r'<option value="(\d*)"( selected)?', response.text)
    return next((value for value, selected in options if selected), options[0][0])


@pytest.mark.parametrize("form", ["upload", "interviews"])
def test_the_newest_real_cycle_comes_first_and_the_demo_is_not_offered(client, manager, form):
    _, newest, demo = (
        factories.cycle("flag-engine", is_demo=is_demo).exercises.get() for is_demo in (False, False, True)
    )
    client.force_login(manager)
    assert preselected(client.get(reverse(form))) == str(newest.pk)
    client.post(reverse(form), {"exercise": demo.pk, "name": "Real Person", "text": "print(1)"})
    assert not Candidate.objects.exists()


def test_a_pipeline_leads_to_an_upload_for_its_own_cycle(client, manager):
    client.force_login(manager)
    cycles = [factories.cycle(state=state) for state in ("open", "open", "closed", "open")]
    for cycle in cycles:
        page = client.get(reverse("pipeline", args=[cycle.pk])).text
        form = client.get(re.search(r'href="(/submissions/new/[^"]*)"', page)[1])
        assert preselected(form) == (str(cycle.exercises.get().pk) if cycle.is_open else "")


@pytest.mark.parametrize("typed", ["Ben Example", "Ada Sample", "Ada", "Nobody Known"])
def test_one_persons_name_with_anothers_email_replaces_nothing(upload, cycle, typed):
    kept = factories.submission(factories.assignment(cycle, name="Ada Example", email="ada@example.com"))
    factories.candidate(cycle, name="Ben Example"), factories.candidate(cycle, name="Ada")
    refused = upload(text="Approve.", name=typed, email="ADA@example.com", replaces="on")
    assert "This email is that of Ada Example" in refused.text
    assert (Submission.objects.get(), Candidate.objects.count()) == (kept, 3)


def test_that_refusal_gives_no_hidden_name_away(upload, cycle):
    cycle.hide_names = True
    cycle.save()
    factories.candidate(cycle, name="Zebulon Planted", email="z@example.com")
    said = upload(text="Approve.", email="z@example.com").text
    assert ("of another name" in said, "Zebulon" in said) == (True, False)


@pytest.mark.parametrize(
    "typed", ["ÉMILE  O'Test", "Emile O’Test", "O'Test, Émile", "Émile J. O'Test", "Émile"]
)
def test_a_name_fits_its_email_however_it_is_typed(upload, cycle, typed):
    candidate = factories.candidate(cycle, name="Émile O'Test", email="emile@example.com")
    upload(text="Reject.", name=typed, email="emile@example.com")
    assert Submission.objects.get().candidate == candidate


@pytest.mark.parametrize("emails", [("", "emile@example.com"), ("emile@example.com", "")])
def test_one_name_with_and_without_an_email_is_one_candidate(upload, emails):
    upload(text="Reject.", name="Émile Test", email=emails[0])
    upload(text="Revise.", name="émile  test", email=emails[1], replaces="on")
    candidate = Candidate.objects.get()
    assert (candidate.email, candidate.assignments.get().submission.number) == ("emile@example.com", 2)


def test_a_withdrawn_candidate_takes_no_upload(upload, cycle):
    candidates.withdraw(factories.candidate(cycle, name="Test Applicant"))
    assert "has withdrawn" in upload(text="Reject.").text
    assert not Submission.objects.exists()


def test_an_erasure_during_a_snapshot_is_explained(client, manager, monkeypatch):
    assignment, store = factories.assignment(factories.cycle("flag-engine")), submissions._store

    def erase_first(*args):
        privacy.erase_candidate(assignment.candidate, by=manager)
        store(*args)

    client.force_login(manager)
    interviews.start(assignment, by=manager)
    monkeypatch.setattr(submissions, "_store", erase_first)
    response = client.post(reverse("take-snapshot", args=[assignment.pk]), {"text": "print(1)"})
    assert (response.status_code, "was erased during the upload" in response.text) == (422, True)


def test_adding_someone_who_is_known_by_name_alone_takes_a_tick(upload, client, cycle, manager):
    upload(text="Reject.")
    client.force_login(manager)
    about = {"name": "test applicant", "email": "t@example.com", "exercises": [cycle.exercises.get().pk]}
    url = reverse("add-candidates", args=[cycle.pk])
    assert ("here with no email" in client.post(url, about).text, Candidate.objects.count()) == (True, 1)
    preview = client.post(
        reverse("preview-roster", args=[cycle.pk]), {"text": "Test Applicant, t@example.com"}
    )
    assert ("here with no email" in preview.text, preview.context["new"]) == (True, [])
    client.post(url, about | {"namesake": "on"})
    assert Candidate.objects.count() == 2
