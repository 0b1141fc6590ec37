"""A plain folder stands in for the cgroup, so these show what is written, not what the kernel does."""

import os
from pathlib import Path

from grading.languages import toolchains
from grading.sandbox import cgroup
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import MB, Ending, Limits
from tests.grading.contexts import write


def test_a_sandbox_goes_into_a_cgroup_with_its_limits(tmp_path, monkeypatch):
    write(tmp_path, {"cgroup.subtree_control": "", "cgroup.procs": "41\n42\n"})
    monkeypatch.setenv("FLAGPANEL_CGROUP", str(tmp_path))
    with Sandbox(toolchains(), limits=Limits(memory=100 * MB, disk=10 * MB, processes=20)) as box:
        [own] = tmp_path.glob("sandbox-*")
        assert box.run("kill -9 $$").ended_by is Ending.EXIT
        first = (own / "cgroup.procs").read_text().split()[0]
        assert Path(f"/proc/{first}/comm").read_text() == "bwrap\n"
        (own / "memory.events").write_text("oom 1\noom_kill 1\n")
        assert [box.run("kill -9 $$").ended_by for _ in range(2)] == [Ending.MEMORY, Ending.EXIT]
    assert [(own / name).read_text() for name in ("memory.max", "pids.max")] == [str(174 * MB), "28"]
    assert (tmp_path / "flagpanel/cgroup.procs").read_text() == "41\n42\n"
    assert (tmp_path / "cgroup.subtree_control").read_text() == "+memory +pids"


def test_a_cgroup_that_is_only_writable_is_not_ours(tmp_path, monkeypatch):
    service = write(tmp_path / "sys/fs/cgroup/a.service", {"cgroup.procs": ""})
    write(tmp_path, {"proc/self/cgroup": "0::/a.service/flagpanel\n"})
    assert cgroup.delegated(tmp_path) is None
    monkeypatch.setattr(os, "getxattr", lambda path, name: b"1" if path == service else b"")
    assert cgroup.delegated(tmp_path) == service
