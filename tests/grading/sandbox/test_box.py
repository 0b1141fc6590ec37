import shutil

import pytest

from grading.errors import GraderError
from grading.languages import toolchains
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import Ending
from tests.support.waiting import wait_until


def test_each_stream_comes_back_apart(box):
    outcome = box.run("cat; echo $NAME >&2; echo results >&3; exit 4", stdin=b"in", env={"NAME": "value"})
    assert (outcome.stdout, outcome.stderr, outcome.results) == (b"in", b"value\n", b"results\n")
    assert (outcome.ok, outcome.ending) == (False, "exited with status 4")


def test_a_crash_names_its_signal(python):
    assert python("import os; os.abort()").ending == "was ended by signal 6"


def test_a_missing_program_is_an_outcome_and_not_our_error(box):
    outcome = box.run(["no-such-program"])
    assert (outcome.exit_code, outcome.log.partition(":")[0]) == (127, "Cannot run no-such-program")


def test_files_last_until_a_reset(box):
    box.run("echo kept > /var/lib/state")
    assert box.run("cat /var/lib/state").log == "kept"
    box.reset()
    assert box.read("/var/lib/state") is None


def test_snapshots_differ_by_what_was_written(box):
    box.write("same", b"1")
    box.write("changed", b"1")
    before = box.snapshot()
    box.run("printf 2 > changed; touch same $HOME/new")
    differing = {path for path, state in box.snapshot().items() if before.get(path) != state}
    assert differing == {"/submission/changed", "/home/candidate/new"}


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0", "127.0.0.5"])
def test_a_server_is_found_and_reached_wherever_it_binds(box, host):
    box.start(f"python -m http.server --bind {host} 8123")
    assert wait_until(box.listening_ports) == [8123]
    with box.connect(8123) as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.0 200"
    assert box.stop().ended_by is Ending.STOPPED
    with pytest.raises(ConnectionRefusedError):
        box.connect(8123)


def test_a_start_script_may_exit_and_leave_its_server_running(box):
    box.start("sleep 60 & echo started")
    wait_until(lambda: [process.command for process in box.processes()] == ["sleep 60"])
    assert (box.poll(), box.log()) == (None, "started")


def test_sigterm_reaches_a_server_under_a_shell(box):
    box.write("server.sh", b"trap 'echo saved > state; exit' TERM; echo up; sleep 60 & wait")
    box.start("sh server.sh; echo after")
    wait_until(box.log)
    assert (box.stop().ended_by, box.read("state")) == (Ending.STOPPED, b"saved\n")


def test_a_script_saved_on_windows_runs(box):
    box.write("run.sh", b"\xef\xbb\xbf#!/bin/sh\r\necho fine\r\n")
    assert box.run("./run.sh").stdout == b"fine\n"


@pytest.mark.parametrize(
    "command",
    [
        "python3 -c 'import sqlite3, ssl, threading; threading.Thread(target=print, args=[42]).start()'",
        "python -c 'import multiprocessing as m; print(m.Pool(2).apply(abs, [-42]))'",
        "node -e 'console.log(6 * 7)'",
        "perl -e 'print 6 * 7'",
        "pip install -r requirements.txt && python -m pip install flask && npm ci && echo 42",
        "uv sync && uv run --frozen python -c 'print(42)'",
        "poetry install && poetry run python -c 'print(42)'",
    ],
)
def test_runtimes_work_under_the_usual_limits(command):
    with Sandbox(toolchains()) as box:
        assert box.run(command).stdout.strip() == b"42"


@pytest.mark.skipif(not shutil.which("javac"), reason="Java is optional")
def test_java_works_under_the_usual_limits():
    with Sandbox(toolchains()) as box:
        box.write("A.java", b"class A { public static void main(String[] a) { System.out.print(42); } }")
        assert box.run("java A.java").stdout == b"42"


def test_a_closed_sandbox_says_so():
    with Sandbox(toolchains()) as box:
        pass
    with pytest.raises(GraderError, match="has been closed"):
        box.run("true")


def test_only_the_programs_own_reads_are_noted(box):
    box.run("for name in read replaced both left; do echo text > /tmp/$name; done")
    paths = {f"/tmp/{name}" for name in ("read", "replaced", "both", "left")}
    assert box.watch_reads([*paths, "/tmp/missing"]) == paths
    box.snapshot()
    box.run("cd /tmp; cat read both; echo new > new; cp new other; mv new replaced; mv other both")
    assert box.files_read() == {"/tmp/read", "/tmp/both"}


def test_a_python_built_without_memfd_create_will_do(monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    with Sandbox(toolchains()) as box:
        assert box.run("cat", stdin=b"in").stdout == b"in"
