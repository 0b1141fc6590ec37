import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import requests

from tests.support.installation import Installation, free_port, sample_zip
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
REVIEW = b"Reject: the kill switch is never read."
ENDLESS = b"def evaluate_flag(user, flag):\n    while True:\n        pass\n"


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_serve(installation, ending):
    installation.serve()
    installation.first_manager().upload("flag-engine", "Test Applicant", ENDLESS, "flags.py")
    serve = psutil.Process(installation.process.pid)
    wait_until(lambda: any(child.name() == "bwrap" for child in serve.children(True)), ignoring=psutil.Error)
    family = serve.children(recursive=True)
    serve.send_signal(ending)
    assert wait_until(lambda: not any(map(alive, family)))


def test_a_killed_serve_frees_its_port_though_a_request_is_under_way(installation):
    installation.serve(workers=0)
    address = ("127.0.0.1", int(installation.url.rpartition(":")[2]))
    with socket.create_connection(address) as unfinished:
        unfinished.sendall(b"POST /sign-in/ HTTP/1.1\r\nHost: localhost\r\n")
        [web] = installation.children("gunicorn")
        wait_until(lambda: len(web.children()) == 2 and requests.get(f"{installation.url}/sign-in/").ok)
        family = web.children()
        installation.process.kill()
        assert wait_until(lambda: not any(map(alive, family)), seconds=20)  # left alone, they wait for longer
        socket.create_server(address).close()


def test_any_characters_in_the_data_folders_path(installation):
    folder = installation.folder / "Hiring + é 50%25 #1?"
    installation.environment["FLAGPANEL_DATA_DIR"] = str(folder)
    manager = installation.serve().first_manager()
    page = manager.upload("flag-review", "Test Applicant", REVIEW, "a.md")
    assert manager.verdict(page.url) == "needs-reading"
    assert {path.name for path in installation.folder.iterdir()} == {folder.name, "output"}


def with_redis_script(installation, script):
    (program := installation.folder / "redis-server").write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    installation.environment["PATH"] = f"{installation.folder}:{os.environ['PATH']}"


def test_redis_starts_under_a_locale_that_is_not_installed(installation):
    """The script refuses as Redis 7.2 and later do, whichever version is installed here."""
    real = shutil.which("redis-server")
    with_redis_script(installation, f'[ -z "$(locale 2>&1 >/dev/null)" ] && exec {real} "$@"')
    installation.environment |= {"LANG": "xx_XX.UTF-8", "LC_ALL": "xx_XX.UTF-8"}
    assert "is running" in installation.serve(workers=0).output


def test_a_redis_that_will_not_start_is_quoted(installation):
    with_redis_script(installation, "echo 'Its own reason.'; exit 1")
    refused = installation.command("serve", "--bind", installation.url.removeprefix("http://"))
    assert (refused.returncode, "Redis ended with code 1\n  Its own reason." in refused.stderr) == (1, True)


def test_dead_children_are_restarted(installation):
    manager = installation.serve().first_manager()
    for child in installation.children():
        child.kill()
    wait_until(lambda: installation.output.count("starting it again") >= 3)
    installation.await_health()
    assert (
        manager.verdict(manager.upload("flag-review", "Test Applicant", REVIEW, "a.md").url)
        == "needs-reading"
    )


def test_two_endless_programs_then_a_good_one(installation):
    manager = installation.serve(workers=2).first_manager()
    pages = [manager.upload("flag-engine", f"Endless {number}", ENDLESS, "flags.py").url for number in (1, 2)]
    pages.append(manager.upload("flag-engine", "Good", sample_zip("flag-engine", "correct")).url)
    assert [manager.verdict(page) for page in pages] == ["fail", "fail", "pass"]


def test_an_upload_made_while_redis_is_down_is_graded_when_it_returns():
    port = free_port()
    with Installation(REDIS_URL=f"redis://127.0.0.1:{port}") as installation:
        manager = installation.serve(workers=0).first_manager()
        page = manager.upload("flag-review", "Test Applicant", REVIEW, "review.md")
        assert "Redis does not answer" in page.text
        assert requests.get(f"{installation.url}/healthz").status_code == 503
        installation.stop()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
            try:
                installation.serve()
                assert manager.verdict(page.url) == "needs-reading"
            finally:
                installation.stop()
                redis.terminate()


def test_a_second_serve_is_refused(installation):
    installation.serve(workers=0)
    same_port = installation.command("serve", "--bind", installation.url.removeprefix("http://"))
    same_folder = installation.command("serve", "--bind", f"127.0.0.1:{free_port()}")
    assert "Choose with --bind" in same_port.stderr
    assert "Another flagpanel is serving" in same_folder.stderr


def test_tokens_stay_out_of_the_log(installation):
    installation.serve(workers=0)
    requests.get(f"{installation.url}/c/planted-token/")
    assert ("/c/[hidden]" in installation.output, "planted-token" in installation.output) == (True, False)


def test_the_deployment_check_is_clean_behind_tls():
    manage = [sys.executable, str(ROOT / "manage.py")]
    with Installation(manage, FLAGPANEL_URL="https://interviews.example.com") as installation:
        done = installation.command("check", "--deploy", "--fail-level", "WARNING")
    assert done.stdout == "System check identified no issues (0 silenced).\n", done.stderr


def test_a_wheel_works_outside_the_checkout(tmp_path):
    uv = [shutil.which("uv", path=Path(sys.executable).parent), "--quiet"]
    subprocess.run([*uv, "build", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    pinned = ["--constraints", ROOT / "requirements/run.txt"]
    subprocess.run(
        [*uv, "pip", "install", "--python", tmp_path / "venv", *pinned, *tmp_path.glob("*.whl")], check=True
    )
    with Installation([tmp_path / "venv/bin/flagpanel"]) as installation:
        manager = installation.serve("--demo").first_manager()
        page = manager.upload("flag-engine", "Test Applicant", sample_zip("flag-engine", "correct"))
        assert manager.verdict(page.url) == "pass"
        assert manager.get("/static/flagpanel.css").ok
