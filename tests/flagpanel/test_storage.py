from uuid import uuid4

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from flagpanel.domain import privacy, storage
from flagpanel.models import Installation, LooseFile, Submission
from tests.support import factories

pytestmark = pytest.mark.postgres


@pytest.fixture
def submission(db, redis):
    yield factories.submission(factories.assignment(factories.cycle()))
    storage.unpair()


@pytest.fixture
def sweep_later(time_machine):
    def sweep():
        time_machine.move_to(timezone.now() + 2 * storage.STRAY_AGE)
        storage.delete_strays()

    return sweep


def half_an_upload():
    storage.store((file := Submission().upload, uuid4().hex, ContentFile(b"no row follows")))
    return file.name


def test_only_old_strays_are_deleted_and_each_is_logged(submission, sweep_later, caplog):
    stray = half_an_upload()
    storage.delete_strays()
    assert default_storage.exists(stray)
    sweep_later()
    assert [default_storage.exists(name) for name in (stray, submission.files.name)] == [False, True]
    assert [stray in message for message in caplog.messages] == [True]
    assert not LooseFile.objects.exists()


def test_a_file_that_the_database_never_knew_is_kept(submission, sweep_later):
    names = ["uploads/holiday.jpg", f"uploads/{uuid4().hex}", f"submissions/{uuid4().hex}.zip"]
    for name in names:
        default_storage.save(name, ContentFile(b"a neighbour's, or newer than the database"))
    sweep_later()
    assert all(map(default_storage.exists, names))


def test_the_files_of_a_row_that_went_by_cascade_follow_it(submission, sweep_later):
    submission.candidate.delete()
    sweep_later()
    assert not any(map(default_storage.exists, (submission.upload.name, submission.files.name)))


def test_nothing_is_deleted_from_another_installations_storage(submission, sweep_later):
    storage.pair()
    stray = half_an_upload()
    Installation.objects.update(id=uuid4())
    with pytest.raises(storage.Mismatch):
        sweep_later()
    assert default_storage.exists(stray)


def test_an_erasure_takes_the_safety_copy_with_it(submission, django_capture_on_commit_callbacks):
    default_storage.save(storage.SAFETY_COPY, ContentFile(b"everyone"))
    with django_capture_on_commit_callbacks(execute=True):
        privacy.erase_candidate(submission.candidate, by=factories.user(role="manager"))
    assert not default_storage.exists(storage.SAFETY_COPY)
