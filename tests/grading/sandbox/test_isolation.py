"""What a program cannot see or touch. Every target here is one that the test itself set up."""

import socket
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

import grading
from grading.languages import toolchains
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import Ending
from tests.support.waiting import wait_until


def on_the_host(marker):
    return [
        process for process in psutil.process_iter(["cmdline"]) if marker in (process.info["cmdline"] or [])
    ]


@pytest.fixture
def marker():
    """A length of sleep that no other process on the machine has."""
    return f"120.{uuid.uuid4().int % 10**12}"


@pytest.mark.parametrize(
    ("family", "kind"),
    [
        (socket.AF_INET, socket.SOCK_STREAM),
        (socket.AF_INET, socket.SOCK_DGRAM),
        (socket.AF_UNIX, socket.SOCK_STREAM),
    ],
    ids=["tcp", "udp", "abstract-unix"],
)
def test_a_listener_on_the_host_hears_nothing(python, family, kind):
    with socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"\0{uuid.uuid4()}")
        if kind == socket.SOCK_STREAM:
            listener.listen()
        listener.setblocking(False)
        hear = listener.accept if kind == socket.SOCK_STREAM else lambda: listener.recv(9)
        call = (
            f"import socket\nwith socket.socket({family:d}, {kind:d}) as s:\n"
            f"    s.connect({listener.getsockname()!r}); s.send(b'hello')"
        )
        python(call)
        with pytest.raises(BlockingIOError):
            hear()
        exec(call)  # the same call does get through from outside
        assert wait_until(hear, ignoring=BlockingIOError)


def test_there_is_loopback_and_no_route(python):
    assert python("import socket; print(socket.gethostbyname('localhost'))").log == "127.0.0.1"
    assert python("print(open('/proc/net/route').readlines()[1:])").log == "[]"


def test_a_file_on_the_host_is_not_there(box, tmp_path):
    planted = tmp_path / "planted"
    planted.write_text("sealed")
    assert "No such file" in box.run(f"cat {planted}").log
    assert box.run(f"mkdir -p {tmp_path} && echo changed > {planted}").ok
    assert planted.read_text() == "sealed"


def test_flagpanel_and_its_packets_are_not_there(box):
    assert not box.run(f"test -e {grading.__file__}").ok
    assert "No module named 'django'" in box.run("python -c 'import django'").log


def test_a_hidden_folder_is_covered_even_inside_a_mount(tmp_path):
    (tmp_path / "packet").mkdir()
    (tmp_path / "packet/answers").write_text("sealed")
    (tmp_path / "runtime").write_text("public")
    tmp_path.chmod(0o755)
    contents = toolchains()
    contents.mounts["/opt/mounted"] = tmp_path
    contents.hidden.append(tmp_path / "packet")
    with Sandbox(contents) as box:
        assert box.run("find /opt/mounted -type f").log == "/opt/mounted/runtime"


def test_mounts_and_tools_are_read_only(tmp_path):
    tmp_path.chmod(0o777)
    contents = toolchains()
    contents.mounts["/opt/mounted"] = tmp_path
    with Sandbox(contents, tools={"harness": b"ours"}) as box:
        for path in ("/opt/mounted/new", "/tools/harness", "/tools/new", "/dev/new"):
            assert not box.run(f"echo theirs > {path}").ok, path
    assert list(tmp_path.iterdir()) == []


def test_a_link_leads_the_grader_nowhere(box, tmp_path):
    planted = tmp_path / "planted"
    planted.write_text("sealed")
    assert box.run(f"ln -s {planted} answers && ln -s {tmp_path} folder && mkfifo pipe").ok
    assert [box.read(path) for path in ("answers", "folder/planted", "pipe")] == [None] * 3
    box.write("answers", b"replaced")
    assert (box.read("answers"), planted.read_text()) == (b"replaced", "sealed")


def test_no_variable_of_the_host_comes_in(monkeypatch):
    monkeypatch.setenv("PLANTED", "a planted value")
    with Sandbox(toolchains()) as box:
        names = {line.partition("=")[0] for line in box.run(["env"]).log.splitlines()}
        assert names == {*toolchains().environment, "PATH"}
        assert "planted" not in box.run("cat /proc/*/environ /proc/*/cmdline").log


def test_no_descriptor_comes_in_but_its_own_four(python):
    listing = "import os; print([n for n in range(1024) if os.path.exists(f'/proc/self/fd/{n}')])"
    assert python(listing).log == "[0, 1, 2, 3]"


def test_it_sees_no_process_of_the_host(python):
    assert (
        python("import os; print(sorted(n for n in os.listdir('/proc') if n.isdigit()))").log == "['1', '2']"
    )


def test_it_has_no_privilege_and_is_never_root_on_the_host(box, marker):
    status = box.run("cat /proc/self/status").log
    assert "CapEff:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    assert not box.run("unshare --user true").ok
    box.start(["sleep", marker])
    [process] = wait_until(lambda: on_the_host(marker))
    assert 0 not in (*process.uids(), *process.gids())


def test_the_init_cannot_be_disturbed(box, python):
    assert box.run("for signal in KILL TERM INT STOP; do kill -$signal $PPID; done").ok
    assert "PermissionError" in python("import os; os.open(f'/proc/{os.getppid()}/fd/0', os.O_RDWR)").log
    limit = "import os, resource; resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (0, 0))"
    assert "OSError" in python(limit).log
    assert box.run("echo alive").log == "alive"


def test_two_sandboxes_share_no_file_and_no_port(box):
    serve = ["python", "-m", "http.server", "8000"]
    with Sandbox(toolchains()) as other:
        box.write("/tmp/mine", b"")
        for each in (box, other):
            each.start(serve)
            assert wait_until(each.listening_ports) == [8000]
        assert other.read("/tmp/mine") is None


ESCAPES = "(setsid sh -c 'trap \"\" TERM HUP; exec sleep {marker}' >/dev/null 2>&1 &); "


@pytest.mark.parametrize(
    ("end", "ended_by"),
    [
        (lambda box: box.wait(60), Ending.EXIT),
        (lambda box: box.stop(0.2), Ending.KILLED),
        (lambda box: box.kill(), Ending.KILLED),
    ],
    ids=["exit", "stop", "kill"],
)
def test_a_detached_child_does_not_survive_its_command(box, marker, end, ended_by):
    box.start(ESCAPES.format(marker=marker))
    wait_until(lambda: on_the_host(marker))
    assert end(box).ended_by is ended_by
    assert (box.processes(), on_the_host(marker)) == ([], [])


def test_nothing_survives_the_sandbox(marker):
    with Sandbox(toolchains()) as box:
        box.start(ESCAPES.format(marker=marker))
        wait_until(lambda: on_the_host(marker))
    assert on_the_host(marker) == []


def test_nothing_survives_a_grader_that_is_killed(marker):
    grader = (
        "import sys, time\n"
        "from grading.sandbox.box import Sandbox\n"
        "from grading.languages import toolchains\n"
        "with Sandbox(toolchains()) as box: box.start(sys.stdin.read()); time.sleep(120)"
    )
    with psutil.Popen([sys.executable, "-c", grader], stdin=subprocess.PIPE, text=True) as process:
        with process.stdin:
            process.stdin.write(ESCAPES.format(marker=marker))
        wait_until(lambda: on_the_host(marker))
        process.kill()
    assert wait_until(lambda: not on_the_host(marker), seconds=60)


def test_a_sandbox_leaves_no_descriptor_or_mount_behind():
    def held():
        return len(list(Path("/proc/self/fd").iterdir())), Path("/proc/self/mountinfo").read_text()

    before = held()
    with Sandbox(toolchains(), tools={"harness": b""}) as box:
        box.listening_ports()
        box.reset()
        assert box.run("true").ok
    assert held() == before
