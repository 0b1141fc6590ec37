import os
import shutil
import subprocess
from contextlib import contextmanager

import boto3
import botocore.exceptions
import pytest

from flagpanel.domain.storage import MARKER
from tests.support.installation import Installation, free_port, sample_zip
from tests.support.waiting import wait_until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.postgres,
    pytest.mark.skipif("FLAGPANEL_TEST_DATABASE_URL" not in os.environ, reason="run scripts/test --postgres"),
    pytest.mark.skipif(not shutil.which("weed"), reason="seaweedfs is not installed"),
]
KEYS = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "tests", "AWS_DEFAULT_REGION": "us-east-1"}


@contextmanager
def running(command, **options):
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    for name, value in {**KEYS, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}"}.items():
        monkeypatch.setenv(name, value)
    options = [
        f"-dir={tmp_path}",
        "-ip=127.0.0.1",
        "-s3",
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
    ]
    with running(
        ["weed", "server", *options, *(f"-{name}={port}" for name, port in ports.items())], cwd=tmp_path
    ):
        made = boto3.session.Session().resource("s3").Bucket("flagpanel")
        wait_until(made.create, ignoring=(botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError))
        yield made


@pytest.fixture
def redis_url():
    port = free_port()
    with running(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]):
        yield f"redis://127.0.0.1:{port}"


SWEEP = """
    import datetime
    from django.core.files.base import ContentFile
    from flagpanel.domain import storage
    storage.store((Submission().upload, "abandoned", ContentFile(b"half an upload")))
    LooseFile.objects.update(created_at=datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    result = storage.delete_strays()
"""


def test_in_a_shared_bucket_the_sweep_takes_only_what_we_abandoned(bucket, capfd):
    for key in ("uploads/holiday.jpg", f"uploads/{'a' * 32}", "uploads/doctor", "submissions/2024.zip"):
        bucket.put_object(Key=key, Body=b"a neighbour's")
    neighbours = {stored.key for stored in bucket.objects.all()}
    with Installation(FLAGPANEL_S3_BUCKET=bucket.name) as site:
        site.serve(workers=0).first_manager().upload("flag-review", "Test Applicant", b"Reject.", "a.md")
        before = {stored.key for stored in bucket.objects.all()}
        assert "belong together" in site.command("doctor").stdout
        site.evaluate(SWEEP)
    assert "Deleted uploads/abandoned" in capfd.readouterr().err

    with Installation(FLAGPANEL_S3_BUCKET=bucket.name) as empty:
        refused = empty.command("serve", "--bind", f"127.0.0.1:{free_port()}")
    assert (refused.returncode, f"does not belong with the bucket {bucket.name}" in refused.stderr) == (
        2,
        True,
    )
    assert {stored.key for stored in bucket.objects.all()} == before > neighbours


def test_a_worker_shares_no_disk_with_the_web_server(bucket, redis_url, tmp_path):
    shared = {
        "REDIS_URL": redis_url,
        "FLAGPANEL_S3_BUCKET": bucket.name,
        "FLAGPANEL_SECRET_KEY": "for tests" * 6,
    }
    with (
        Installation(**shared) as web,
        Installation(**shared, DATABASE_URL=web.environment["DATABASE_URL"]) as worker,
    ):
        manager = web.serve(workers=0).first_manager()
        worker.launch("worker", "--workers", "1")
        page = manager.upload("flag-engine", "Test Applicant", sample_zip("flag-engine", "first-match-wins"))
        assert manager.verdict(page.url) == "partial"
        assert not (web.data / "files").exists()
        assert len(list(bucket.objects.filter(Prefix="uploads/"))) == 1

        assert web.command("backup", tmp_path / "backup.zip").returncode == 0
        manager.fill("/candidates/1/erase/").raise_for_status()
        assert {stored.key.split("/")[0] for stored in bucket.objects.all()} == {"packets", MARKER}
