import io
import os
import random
import tarfile
from pathlib import Path

import pytest

from tests.support.installation import Installation

pytestmark = pytest.mark.slow

MB = 1024 * 1024


@pytest.fixture
def small_disk():
    """An installation whose data folder is a 64 MB file system, and that folder as seen from here."""
    with Installation() as installation:
        installation.data.mkdir()
        disk = ["--size", str(64 * MB), "--tmpfs", str(installation.data)]
        installation.program = [
            "bwrap",
            "--die-with-parent",
            "--dev-bind",
            "/",
            "/",
            *disk,
            *installation.program,
        ]
        installation.serve(workers=0)
        [serve] = installation.children()
        yield installation, Path(f"/proc/{serve.pid}/root{installation.data}")


def fill(folder, leaving):
    free = os.statvfs(folder)
    (folder / "filler").write_bytes(bytes(free.f_bavail * free.f_frsize - leaving))


def stored(folder):
    return sorted(path.parent.name for path in folder.glob("files/[us]*/*"))


def test_a_full_disk_refuses_clearly_and_stores_nothing(small_disk):
    installation, folder = small_disk
    manager = installation.first_manager()
    fill(folder, leaving=MB)
    refused = manager.upload("flag-review", "Test Applicant", b"Reject.", "review.md")
    assert (refused.status_code, "disk is full" in refused.text, stored(folder)) == (507, True, [])
    assert "The disk is full on" in manager.get("/status/").text
    assert "disk is full" in manager.get("/healthz").text
    assert "No submissions yet" in manager.get("/submissions/").text

    (folder / "filler").unlink()
    assert manager.upload("flag-review", "Test Applicant", b"Reject.", "review.md").ok
    assert stored(folder) == ["submissions", "uploads"]


def test_a_disk_that_fills_during_an_upload_keeps_no_half(small_disk):
    installation, folder = small_disk
    manager = installation.first_manager()
    fill(folder, leaving=25 * MB)
    refused = manager.upload("flag-engine", "Test Applicant", swelling_archive(30), "work.tar.xz")
    assert (refused.status_code, "disk is full" in refused.text, stored(folder)) == (507, True, [])


def swelling_archive(megabytes):
    """Small as sent, since xz sees that its files repeat, and large as stored, since zip does not."""
    noise = random.Random(0).randbytes(MB)
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:xz", preset=2) as tar:
        for name, data in {"flags.py": b"pass", **{f"{n}.bin": noise for n in range(megabytes)}}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return archive.getvalue()
