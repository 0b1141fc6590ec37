import pytest

from flagpanel.workers import processes
from grading.sandbox import memory

GB = 1024**3


@pytest.mark.parametrize(
    ("cgroup", "files"),
    [
        ("0::/system.slice/flagpanel.service", {"system.slice/flagpanel.service/memory.max": GB}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": GB, "memory.max": 2 * GB}),
        ("0::/", {"memory.max": GB}),
        ("5:cpu:/\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": GB}),
    ],
)
def test_the_lowest_limit_above_us_counts(tmp_path, cgroup, files):
    files = {"proc/self/cgroup": cgroup} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory.available(tmp_path) == GB


@pytest.mark.parametrize(
    ("gigabytes", "expected"),
    [(6, (1, 1, 1)), (8, (2, 1, 1)), (11, (4, 1, 1)), (16, (4, 2, 2)), (32, (4, 5, 7))],
)
def test_the_default_workers_fit_with_every_sandbox_and_install_full(monkeypatch, gigabytes, expected):
    monkeypatch.setattr(memory, "available", lambda: gigabytes * GB)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16))
    workers = [each for each in processes.workers(None) if memory.WORKERS_VARIABLE in each.environment]
    monkeypatch.setenv(memory.WORKERS_VARIABLE, workers[0].environment[memory.WORKERS_VARIABLE])
    sandboxes, installs = memory.most_sandboxes(), memory.most_installs()
    assert (len(workers), sandboxes, installs) == expected
    held = [sandboxes * memory.SANDBOX for _ in workers]
    held[:installs] = (max(each, memory.INSTALL) for each in held[:installs])
    assert memory.SERVER + len(workers) * memory.WORKER + sum(held) <= gigabytes * GB
