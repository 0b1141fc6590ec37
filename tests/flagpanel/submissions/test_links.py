"""Work that is sent as a repository's link, to a git server on loopback."""

from datetime import timedelta
from io import BytesIO
from random import Random
from zipfile import ZipFile

import pytest
import time_machine
from django.core import mail
from django.test import Client
from django.utils import timezone

from flagpanel import backups, environment
from flagpanel.domain import privacy
from flagpanel.domain.submissions import from_candidate
from flagpanel.models import AuditEvent, Candidate, Fetch, Mail, PacketDraft, Submission
from flagpanel.workers import handlers
from grading.intake import limits
from tests.support import factories
from tests.support.visitor import Visitor, text_of

CODE = "print('first')\n"
TOKEN = "planted-token"


@pytest.fixture
def coder(db, interviewer):
    return Visitor(factories.cycle("retry-gate", panel=[interviewer])).start()


@pytest.fixture
def url(git_host):
    return git_host.push("zebulon/gate", {"app.py": CODE})


def work():
    """Does the waiting fetches as a worker would, and grades nothing."""
    for fetch in Fetch.objects.filter(state="queued").order_by("pk"):
        handlers.perform(fetch._meta.label, fetch.pk)


def code_of(submission):
    with submission.files.open() as file:
        return ZipFile(file).read("app.py").decode()


def test_a_link_is_pinned_and_timed_when_it_is_sent(coder, git_host, url, client, interviewer):
    commit, waiting = (
        git_host.git("zebulon/gate", "rev-parse", "HEAD"),
        coder.post("upload/", link=f"{url}.git/"),
    )
    assert "Fetching your repository" in text_of(waiting)
    assert "is being fetched" in text_of(coder.get())
    git_host.push("zebulon/gate", {"app.py": "print('pushed later')\n"})
    with time_machine.travel(coder.now().due_at + timedelta(hours=1)):
        work()
    [version] = coder.versions()
    assert (code_of(version), version.late, version.created_at) == (
        CODE,
        False,
        Fetch.objects.get().created_at,
    )
    assert [each["subject"] for each in version.history] == ["Do the work"]
    receipt = text_of(client.get(waiting.request["PATH_INFO"], follow=True))
    assert all(part in receipt for part in ("We have version 1", url, commit))
    client.force_login(interviewer)
    for page in ("", "runs/", "files/"):
        assert "zebulon" not in client.get(f"{version.get_absolute_url()}{page}", follow=True).text


def test_a_link_after_the_deadline_is_late(coder, url):
    with time_machine.travel(coder.now().due_at + timedelta(minutes=30)):
        coder.post("upload/", link=url)
        work()
    assert [version.late for version in coder.versions()] == [True]


def test_a_link_counts_wherever_it_is_pasted_and_one_commit_is_one_version(coder, git_host, url):
    coder.post("upload/", link=url)
    coder.post("upload/", text=f" {url}\n")
    assert Fetch.objects.count() == 1
    work()
    coder.upload(
        f"Hello, it is here: [work](https://me:pasted@{git_host.host}/zebulon/gate).".encode(), "a.md"
    )
    work()
    assert list(Fetch.objects.values_list("link", "submission")) == [(url, coder.now().submission_id)] * 2


def test_a_practice_check_takes_a_link_and_submits_nothing(coder, url):
    coder.post("upload/", link=url, practice="on")
    work()
    assert (Submission.objects.get().purpose, coder.now().submission) == ("practice", None)


def test_what_cannot_be_fetched_is_refused_on_the_form_and_counts_as_a_try(coder, git_host, url, monkeypatch):
    monkeypatch.setitem(from_candidate.MOST_IN_WINDOW, from_candidate.ANSWER, 3)
    git_host.private["zebulon/gate"] = TOKEN
    assert "not from example.com" in text_of(coder.post("upload/", link="https://example.com/a/b"))
    assert "not both" in text_of(coder.post("upload/", link=url, text=CODE))
    for link in (url, f"{url}-missing"):
        assert "private or does not exist" in text_of(coder.post("upload/", link=link))
    git_host.failure = 500
    assert "no fault of the repository" in text_of(coder.post("upload/", link=url))
    asked = len(git_host.requests)
    assert "The limit is 3 uploads" in text_of(coder.post("upload/", link=url))
    assert (len(git_host.requests), Fetch.objects.count()) == (asked, 0)


def test_an_oversized_repository_replaces_nothing_and_its_sender_is_told(
    coder, git_host, settings, monkeypatch
):
    coder.upload(CODE.encode(), "app.py")
    settings.EMAIL_URL = "memorymail://"
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", limits.MB)
    coder.post("upload/", link=git_host.push("zebulon/big", {"data": Random(1).randbytes(2 * limits.MB)}))
    work()
    page = f"fetches/{Fetch.objects.get().pk}/"
    assert coder.get(page, headers={"HX-Request": "true"})["HX-Redirect"].endswith(page)
    for shown in (coder.get(page), coder.get(), Client().get(coder.home)):
        assert "larger than 1 MB" in text_of(shown)
    assert [code_of(version) for version in coder.versions()] == [CODE]
    handlers.perform("flagpanel.Mail", Mail.objects.get(kind="not-fetched").pk)
    assert "larger than 1 MB" in mail.outbox[-1].body
    assert AuditEvent.objects.filter(action="submission.not-fetched").exists()


def test_a_host_that_fails_after_the_pin_is_asked_again(coder, git_host, url, redis):
    coder.post("upload/", link=url)
    git_host.failure = 503
    work()
    git_host.failure = None
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        handlers.sweep()
        work()
    assert [version.created_at for version in coder.versions()] == [Fetch.objects.get().created_at]


@pytest.mark.parametrize("late", [False, True])
def test_an_upload_that_follows_a_waiting_link_takes_its_place_unless_it_is_late(coder, url, late):
    coder.post("upload/", link=url)
    with time_machine.travel(coder.now().due_at + timedelta(minutes=30 if late else -1)):
        coder.upload(b"print('second')\n", "app.py")
        work()
    assert (code_of(coder.now().submission) == CODE, coder.now().awaits_choice) == (late, late)


def test_staff_send_a_link_and_a_wrong_one_adds_no_candidate(client, interviewer, git_host):
    exercise = factories.cycle(panel=[interviewer]).exercises.get()
    url = git_host.push("zebulon/notes", {"review.md": factories.REVIEW, "other.md": "Other notes."})
    client.force_login(interviewer)

    def send(link):
        return client.post(
            "/submissions/new/", {"exercise": exercise.pk, "name": "Test Applicant", "link": link}
        )

    assert "private or does not exist" in send(f"{url}-missing").text
    assert not Candidate.objects.exists()
    page = send(f"{url}/blob/main/review.md").url
    work()
    submission = Submission.objects.get(uploaded_by=interviewer)
    assert client.get(page).url == submission.get_absolute_url()
    assert ZipFile(submission.files).namelist() == ["review.md"]
    assert "Someone of this name has sent" in send(url).text


def test_the_token_opens_a_private_repository_and_is_in_no_backup(
    transactional_db, redis, coder, git_host, url, settings, tmp_path, caplog
):
    settings.GIT_TOKENS, git_host.private["zebulon/gate"] = {git_host.host: TOKEN}, TOKEN
    coder.post("upload/", link=url)
    work()
    assert code_of(coder.now().submission) == CODE
    backups.write_backup(tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as backup:
        stored = b"".join(map(backup.read, backup.namelist())).decode(errors="replace")
    assert url in stored
    assert TOKEN not in stored + caplog.text


@pytest.mark.parametrize("why", ["another host's", "the demo", "a packet's source"])
def test_the_token_is_not_sent(coder, git_host, url, settings, why):
    settings.GIT_TOKENS = {"127.0.0.1" if why == "another host's" else git_host.host: TOKEN}
    git_host.private["zebulon/gate"] = TOKEN
    if why == "the demo":
        coder.candidate.cycle.is_demo = True
        coder.candidate.cycle.save()
    if why == "a packet's source":
        PacketDraft.objects.create(plan_json={}).sources.create(link=f"{url}/-/tree/solution")
    assert "private or does not exist" in text_of(coder.post("upload/", link=url))
    assert not any(password for _, password in git_host.requests)


def test_a_link_is_exported_and_erased_with_its_sender(coder, url, manager):
    coder.post("upload/", link=url)
    privacy.export(coder.candidate, exported := BytesIO(), by=manager)
    assert url.encode() in ZipFile(exported).read("records.json")
    privacy.erase_candidate(coder.candidate, by=manager)
    work()
    assert not Fetch.objects.exists()
    assert not Submission.objects.exists()


def test_hosts_and_tokens_are_read_as_operators_write_them():
    assert environment.git_hosts("https://GitHub.com/, git.example.com:8443") == [
        "github.com",
        "git.example.com:8443",
    ]
    assert environment.git_hosts("none") == []
    assert environment.git_tokens("GitHub.com=a=b gitlab.com=me:c") == {
        "github.com": "a=b",
        "gitlab.com": "me:c",
    }
