import json
import tempfile
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import lxml.html
import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from flagpanel import backups
from flagpanel.domain import conversations, privacy
from flagpanel.models import AuditEvent, Conversation, Pin, Turn
from grading import conversations as readers
from tests.grading.conversations.test_facts import TOKEN
from tests.support import factories, logs
from tests.support.review import signed_in
from tests.support.visitor import Visitor, text_of, zipped

ACCOUNT = [
    logs.chatgpt("My rash", "Is this private matter serious?", "No."),
    logs.chatgpt("Flags", f"Write the conditions. {TOKEN}", "Here.", time=logs.NOON + timedelta(days=1)),
]
EXPORT = zipped({"conversations.json": json.dumps(ACCOUNT), "user.json": '{"phone": "private"}'})


@pytest.fixture
def visitor(db, interviewer):
    return Visitor(factories.cycle("flag-engine", panel=[interviewer])).start()


def send(visitor, data, **fields):
    return visitor.post("conversation/", file=SimpleUploadedFile("log", data), **fields)


def button(response, name):
    """What pressing the first button of that name sends."""
    html = lxml.html.fromstring(response.text)
    fields = html.xpath(f"//*[@id='outcome']//input | (//button[@name='{name}'])[1]")
    return {field.get("name"): field.get("value") for field in fields}


def share(visitor, data):
    return send(visitor, data, **button(send(visitor, data), "share"))


def every_row():
    return str([list(model.objects.values()) for model in apps.get_app_config("flagpanel").get_models()])


def test_one_conversation_is_picked_seen_and_shared_and_the_rest_is_never_stored(visitor, settings):
    files = set(Path(settings.MEDIA_ROOT).rglob("*"))
    listing = send(visitor, EXPORT)
    assert "holds 2 conversations" in text_of(listing)
    preview = send(visitor, EXPORT, **button(listing, "choice"))
    assert "Write the conditions. ••••" in text_of(preview)
    assert "We masked 1 secret" in text_of(preview)
    assert "no-store" in preview["Cache-Control"]
    assert not Conversation.objects.exists()

    for _ in range(2):
        assert "Shared Flags" in text_of(send(visitor, EXPORT, **button(preview, "share")))
    assert Conversation.objects.get().totals.prompts == 1
    assert AuditEvent.objects.filter(action="conversation.attached").count() == 1
    assert [word for word in ("private", "rash", TOKEN[:12]) if word in every_row()] == []
    assert set(Path(settings.MEDIA_ROOT).rglob("*")) == files


def test_a_large_upload_has_no_name_on_disk_for_a_crash_to_leave(visitor, settings, monkeypatch, tmp_path):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE, on_disk, read = 10, [], readers.read
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path / "temporary"))
    folder.mkdir()
    monkeypatch.setattr(readers, "read", lambda file: on_disk.append(list(folder.iterdir())) or read(file))
    assert "holds 2 conversations" in text_of(send(visitor, EXPORT))
    assert on_disk == [[]]


def test_a_file_that_changed_after_its_preview_is_shown_again_and_not_kept(visitor):
    preview = send(visitor, logs.session("One"))
    again = text_of(send(visitor, logs.session("One", "Something unseen"), **button(preview, "share")))
    assert "nothing was shared" in again
    assert "Something unseen" in again
    assert not Conversation.objects.exists()


def test_pasted_text_in_no_known_format_is_kept_with_a_note(visitor, manager):
    text = "I asked for <b>the conditions</b>."
    preview = visitor.post("conversation/", text=text)
    visitor.post("conversation/", text=text, **button(preview, "share"))
    page = signed_in(manager).get(reverse("conversation", args=[visitor.assignment.pk]))
    assert text in text_of(page)
    assert "do not know this format" in text_of(page)
    assert "Prompts that they typed" not in page.text


def test_a_session_that_went_on_replaces_its_start_until_someone_relies_on_it(visitor, interviewer):
    share(visitor, logs.session("One"))
    share(visitor, logs.session("One", "Two"))
    conversation = Conversation.objects.get()
    conversations.pin(conversation.turns.first(), row="driving", by=interviewer)
    assert "only a hiring manager" in text_of(visitor.post(f"conversation/{conversation.pk}/remove/"))
    share(visitor, logs.session("One", "Two", "Three"))
    assert [each.totals.prompts for each in Conversation.objects.all()] == [2, 3]
    visitor.post(f"conversation/{Conversation.objects.last().pk}/remove/")
    assert list(Conversation.objects.all()) == [conversation]


def test_it_is_taken_after_time_is_up_but_only_where_asked_for_and_within_limits(visitor, monkeypatch):
    visitor.candidate.assignments.update(started_at=timezone.now() - timedelta(days=1))
    monkeypatch.setattr(conversations, "MOST_KEPT", 1)
    monkeypatch.setattr(conversations, "MOST_READS", 5)
    assert "Shared with the team" in text_of(share(visitor, logs.session("One")))
    assert "limit is 1 conversations" in text_of(share(visitor, logs.session("Other")))
    assert "not text" in text_of(send(visitor, bytes(range(256)) * 9))
    assert "limit is 5 looks" in text_of(send(visitor, logs.session("One")))
    assert Visitor(visitor.candidate.cycle).get("conversation/").status_code == 403
    assert Visitor(factories.cycle("retry-gate")).start().get("conversation/").status_code == 404


def test_staff_attach_one_for_them(visitor, interviewer):
    client, url = signed_in(interviewer), reverse("attach-conversation", args=[visitor.assignment.pk])
    preview = client.post(url, {"file": SimpleUploadedFile("log", log := logs.session("One"))})
    page = client.post(url, {"file": SimpleUploadedFile("log", log), **button(preview, "share")}, follow=True)
    assert f"Claude Code · by {interviewer}" in text_of(page)
    assert "by the team on your behalf" in text_of(visitor.get("conversation/"))


@pytest.mark.postgres
def test_the_export_a_backup_and_erasure_cover_it(visitor, manager):
    reply = logs.lines(logs.claude("assistant", "a_line_of_code = in_a_reply()"))
    conversation = logs.attach(visitor.assignment, logs.session("A planted prompt, long enough.") + reply)
    conversations.pin(conversation.turns.first(), row="driving", text="A planted reason", by=manager)
    privacy.export(visitor.candidate, exported := BytesIO(), by=manager)
    records = json.loads(ZipFile(exported).read("records.json"))
    assert records["turns"][0]["text"] == "A planted prompt, long enough."
    assert records["pins"][0]["text"] == "A planted reason"

    with ZipFile(saved := BytesIO(), "w") as archive:
        backups._write_rows(archive, backups._current_migration())
    restored = backups._instance(Conversation, ZipFile(saved).read(backups.rows_of(Conversation)))
    assert (bytes(restored.reply_lines), restored.totals) == (conversation.reply_lines, conversation.totals)

    privacy.erase_candidate(visitor.candidate, by=manager)
    assert not Turn.objects.exists()
    assert not Pin.objects.exists()
    assert "planted" not in every_row()
