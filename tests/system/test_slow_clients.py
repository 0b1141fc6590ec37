import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from random import Random

import pytest
import requests

from tests.support.installation import Installation, free_port, hand_in
from tests.support.slow_upload import SlowUpload
from tests.support.visitor import zipped
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

MB = 1024 * 1024
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
REVIEW = b"Reject: the kill switch is never read."


@pytest.fixture(scope="module")
def site():
    with Installation() as installation:
        installation.manager = installation.serve(workers=0).first_manager()
        installation.pages = installation.candidates_at_work(["flag-review"] * 6)
        yield installation


@pytest.fixture
def link(site):
    return site.pages.pop()


@pytest.fixture
def proxy(site, tmp_path):
    """The port of an nginx that runs deploy/nginx.conf."""
    port, text = free_port(), (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
    for old, new in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "http://127.0.0.1:8000": site.url,
        "/etc/ssl/flagpanel": tmp_path,
        "/var/log/nginx": tmp_path,
    }.items():
        text = text.replace(old, str(new))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ {folders}\n{text} }}"
    )
    certificate = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout privkey.pem"
    subprocess.run([*certificate.split(), "-out", "fullchain.pem"], cwd=tmp_path, check=True)
    with subprocess.Popen([NGINX, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
        try:
            wait_until(lambda: not socket.create_connection(("127.0.0.1", port)).close(), ignoring=OSError)
            yield port
        finally:
            nginx.kill()


def connect(site):
    return socket.create_connection(("127.0.0.1", int(site.url.rpartition(":")[2])), timeout=120)


def let_it_begin(site):
    for _ in range(3):  # round trips, by whose end the server has seen the upload begin
        requests.get(f"{site.url}/sign-in/")


def stamp_and_moment_before_the_end(site, upload):
    let_it_begin(site)
    moment = datetime.now(UTC)
    assert upload.finish().status == 302
    return datetime.fromisoformat(
        site.evaluate("result = Submission.objects.latest('pk').created_at")
    ), moment


def test_slow_heads_and_bodies_hold_nobody_up(site, link):
    with ExitStack() as crowd:
        uploads = [crowd.enter_context(SlowUpload(link, REVIEW)) for _ in range(60)]
        for _ in range(60):
            crowd.enter_context(connect(site)).sendall(b"GET /sign-in/ HTTP/1.1\r\nHost: loc")
        assert requests.get(link, timeout=60).ok
        assert hand_in(link, b"Another review.", "a.md")
        stamp, moment = stamp_and_moment_before_the_end(site, uploads[0])
    assert stamp < moment


def test_slow_downloads_hold_nobody_up(site, link):
    noise = Random(0).randbytes(6 * MB)  # more than the kernel will buffer for a socket
    work = zipped({"flags.py": "pass", "a.bin": noise[: 3 * MB], "b.bin": noise[3 * MB :]})
    address = site.manager.upload("flag-engine", "Test Applicant", work).url + "download/"
    with ExitStack() as crowd:
        unread = [crowd.enter_context(site.manager.get(address, stream=True)) for _ in range(20)]
        assert requests.get(link, timeout=60).ok
        assert unread[0].content == work


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_through_nginx_an_upload_is_timed_from_its_start(site, link, proxy, tmp_path):
    trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    with SlowUpload(link.replace(site.url, f"https://localhost:{proxy}"), REVIEW, context=trust) as upload:
        stamp, moment = stamp_and_moment_before_the_end(site, upload)
    assert stamp < moment


def test_no_header_moves_the_time_of_sending(site, link):
    names = ["X-Request-Start", "Date", "flagpanel.began_at", "flagpanel.began-at"]
    before = datetime.now(UTC)
    with SlowUpload(link, REVIEW, headers=dict.fromkeys(names, "2001-01-01T00:00:00Z")) as upload:
        assert stamp_and_moment_before_the_end(site, upload)[0] > before


def test_an_upload_under_way_when_the_cycle_closes_is_kept(site, link):
    change = "from django.utils.timezone import now; result = Cycle.objects.update(state={!r}, closed_at={})"
    with SlowUpload(link, REVIEW) as upload:
        let_it_begin(site)
        site.evaluate(change.format("closed", "now()"))
        kept, next_one_is_taken = upload.finish().status, hand_in(link, b"Afterwards.", "a.md")
    site.evaluate(change.format("open", None))
    assert (kept, next_one_is_taken) == (302, False)


@pytest.mark.parametrize("is_stated", [True, False])
def test_too_large_a_body_is_refused_in_words(site, is_stated):
    body = bytes(102 * MB) if is_stated else (bytes(MB) for _ in range(102))
    refused = requests.post(f"{site.url}/sign-in/", data=body, timeout=120)
    assert (refused.status_code, "over the limit" in refused.text) == (413, True)


@pytest.mark.parametrize(
    ("line", "status"),
    [("GET /sign-in/?next=é", 400), ("GET /%ff%00/", 404), ("HEAD /sign-in/", 200), ("POST /sign-in/", 403)],
)
def test_an_unusual_request_is_no_server_error(site, line, status):
    with connect(site) as client:
        client.sendall(f"{line} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        assert int(client.makefile("rb").read().split()[1]) == status
