from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from hashlib import sha256
from threading import Barrier

import pytest
import time_machine
from django.core.files.base import ContentFile
from django.db import connection
from django.utils import timezone

from flagpanel.domain import privacy, submissions
from flagpanel.domain.submissions import clock, from_candidate
from flagpanel.models import Run, Submission
from flagpanel.queries import receipts
from grading.intake import MAX_UPLOAD_BYTES
from tests.support import factories
from tests.support.visitor import Visitor, text_of, zipped

CODE = "import http.server\nprint('mine')\n"
CV = "Test Applicant\n\nExperience\nFive years.\n\nEducation\nA degree.\n"


def after(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


def test_the_receipt_gives_the_checksum_the_files_and_what_was_left_out(coder):
    data = zipped({"work/app.py": CODE, "work/.env.example": "PORT=", "work/node_modules/x/index.js": "1"})
    receipt = text_of(coder.upload(data))
    for part in ["We have version 1", sha256(data).hexdigest(), "2 files received", ".env.example", "app.py"]:
        assert part in receipt
    assert "node_modules" in receipt
    assert "index.js" not in receipt


def test_a_link_to_a_repository_replaces_nothing(coder):
    coder.upload(CODE.encode(), "app.py")
    assert "it was not fetched" in text_of(coder.upload(b"Done: github.com/example/gate", "link.txt"))
    assert Submission.objects.count() == 1


def test_the_receipt_previews_the_narration_or_says_that_none_was_found(coder):
    assert "test_third_retry_is_refused" in text_of(coder.upload_sample("correct"))
    assert "We found no account" in text_of(coder.upload(CODE.encode(), "app.py"))


def test_an_exercise_that_asks_for_no_narration_misses_none(db):
    visitor = Visitor(factories.cycle("flag-engine")).start()
    assert "narration" not in text_of(visitor.upload(CODE.encode(), "evaluator.py"))


def test_the_receipt_shows_their_text_as_text_and_masks_a_secret(reviewer):
    secret = "ghp_" + "q7Rw2ZxLm9Kd4Vb8Nc3Ty6Hs1Jf5Pa0Ue7Gi"
    receipt = reviewer.submit(f"Reject <script>alert(1)</script> flags.js. My token is {secret} here.").text
    assert "Reject &lt;script&gt;" in receipt
    assert secret not in receipt


def test_no_page_of_theirs_shows_the_result(drain, client, reviewer):
    reviewer.submit()
    drain()
    report = reviewer.now().run.report
    pages = " ".join(map(text_of, [client.get(reviewer.home), reviewer.get(), reviewer.get("versions/1/")]))
    assert report.checks
    assert [each.summary for each in [report, *report.checks] if each.summary in pages] == []


def test_a_new_version_replaces_the_last_until_time_is_up(reviewer):
    reviewer.submit()
    with after(minutes=89):
        reviewer.submit("On second thoughts, revise flags.js.")
    first, second = reviewer.versions()
    assert (reviewer.now().submission, second.late) == (second, False)
    assert "version 2 is the one that counts" in text_of(reviewer.get(f"versions/{first.number}/"))


def test_a_late_version_is_kept_and_labelled_and_the_one_on_time_survives(reviewer):
    reviewer.submit()
    with after(minutes=95):
        receipt = text_of(reviewer.submit("Too late: revise flags.js."))
    on_time, late = reviewer.versions()
    assert (on_time.late, late.late) == (False, True)
    assert (reviewer.now().submission, reviewer.now().awaits_choice) == (on_time, True)
    assert "We have version 2 Late" in receipt
    assert "unless the hiring manager chooses otherwise" in receipt


def test_a_late_version_counts_where_there_is_no_other(reviewer):
    with after(hours=5):
        reviewer.submit()
    assert reviewer.now().submission.late


def test_extra_time_takes_the_late_label_off_with_no_need_to_send_again(reviewer, manager):
    with after(minutes=100):
        reviewer.submit()
        clock.extend([reviewer.assignment], minutes=30, by=manager)
        reviewer.submit()
    assert [version.late for version in reviewer.versions()] == [False]


@pytest.mark.parametrize(("minutes_on_the_way", "late"), [(10, False), (30, True)])
def test_a_slow_line_makes_nobody_late_within_reason(reviewer, minutes_on_the_way, late):
    began_at = reviewer.now().due_at - timedelta(seconds=1)
    with time_machine.travel(began_at + timedelta(minutes=minutes_on_the_way)):
        upload = ContentFile(factories.REVIEW.encode(), "review.md")
        assert from_candidate.submit(reviewer.now(), upload, began_at=began_at).late is late


def test_a_double_click_makes_one_version(transactional_db, redis, coder):
    data, together = zipped({"app.py": CODE}), Barrier(2)

    def click(_):
        together.wait()
        try:
            return text_of(coder.upload(data))
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        receipts = list(pool.map(click, range(2)))
    assert all("We have version 1" in receipt for receipt in receipts)
    assert (len(coder.versions()), Run.objects.count()) == (1, 1)


def handout_of(visitor):
    return visitor.get("handout.zip").getvalue()


@pytest.mark.parametrize(
    ("name", "make", "said"),
    [
        ("work.zip", lambda _: bytes(MAX_UPLOAD_BYTES + 1), "100 MB"),
        ("cv.txt", lambda _: CV.encode(), "looks like a CV"),
        ("work.zip", lambda _: zipped({}), "holds no files"),
        ("app.py", lambda _: b"", "empty"),
        ("retry-gate.zip", handout_of, "the handout, unchanged"),
    ],
    ids=["one byte over", "a CV", "an empty zip", "an empty file", "the handout"],
)
def test_a_mistake_is_said_at_once_and_the_link_still_works(coder, name, make, said):
    errors = coder.upload(make(coder), name).context["work_form"].errors
    assert said in errors.as_text()
    assert coder.versions() == []
    assert "We have version 1" in text_of(coder.upload(CODE.encode(), "app.py"))


def test_pasted_text_outlasts_a_refusal(coder):
    page = coder.post("upload/", text=CV).text
    assert "looks like a CV" in page
    assert CV in page


def test_a_typed_review_outlasts_a_refused_file(reviewer):
    reviewer.type("What I have so far.")
    assert "What I have so far." in reviewer.upload(zipped({})).text


def test_too_much_pasted_text_is_told_the_limit(coder, settings):
    response = coder.post("upload/", text="x" * (settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1))
    assert response.status_code == 413
    assert "limited to 2.5 MB" in response.text


def test_uploads_are_limited_in_rate_and_the_text_is_kept(reviewer):
    for number in range(15):
        reviewer.submit(f"Reject flags.js, take {number}.")
    page = reviewer.submit("Reject flags.js, once more.").text
    assert "The limit is 15 uploads in 10 minutes" in page
    assert "Reject flags.js, once more." in page
    with after(minutes=10):
        assert "We have version 16" in text_of(reviewer.submit("Reject flags.js, once more."))


def test_only_so_many_versions_and_practice_checks_are_kept(coder, monkeypatch):
    monkeypatch.setattr(from_candidate, "MOST_KEPT", {"answer": 2, "practice": 1})
    checks = [coder.upload(f"{CODE}# {n}".encode(), "app.py", practice="on") for n in range(2)]
    versions = [coder.upload(f"{CODE}# {n}".encode(), "app.py") for n in range(3)]
    assert "for one exercise. You can still submit." in text_of(checks[-1])
    assert "The limit is 2 versions of one exercise" in text_of(versions[-1])
    assert (coder.now().submission.number, Submission.objects.count()) == (2, 3)


def test_the_receipt_lists_every_file_but_unpacks_only_prose(coder, monkeypatch):
    unpacked, find = [], receipts.find_account

    def spy(packet, folder):
        unpacked.extend(sorted(path.name for path in folder.iterdir()))
        return find(packet, folder)

    monkeypatch.setattr(receipts, "find_account", spy)
    receipt = coder.upload(zipped({"app.py": CODE, "README.org": "Mine.", "notes.md": "Mine too."}))
    assert "3 files received" in text_of(receipt)
    assert unpacked == ["README.org", "notes.md"]


@pytest.mark.parametrize(
    ("name", "is_warned"), [("notes.txt", True), ("app.py", False), ("flagpanel.toml", False)]
)
def test_the_receipt_warns_when_nothing_in_the_upload_could_run(coder, name, is_warned):
    receipt = text_of(coder.upload(zipped({"README.md": "# Gate", name: "x = 1"})))
    assert ("We see no source file" in receipt) is is_warned
    assert ("There is nothing more to do" in receipt) is not is_warned


@pytest.mark.parametrize("step", [(from_candidate, "count_try"), (submissions, "_store")])
@pytest.mark.parametrize("extra", [{}, {"practice": "on"}])
def test_an_erasure_during_the_upload_is_explained_and_keeps_nothing(
    coder, manager, monkeypatch, settings, step, extra
):
    real = getattr(*step)

    def erase_first(*args):
        privacy.erase_candidate(coder.candidate, by=manager)
        return real(*args)

    monkeypatch.setattr(*step, erase_first)
    before = {path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()}
    response = coder.upload(CODE.encode(), "app.py", **extra)
    assert (response.status_code, "has just been erased" in response.text) == (410, True)
    assert {path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()} == before
