"""A 50 MB log against a small one: the memory to read it, and the time to attach it and to open its page.

Memory is the peak of `flagpanel conversation --json`. Times are of whole requests inside the process.
"""

import inspect
import json
import logging
import os
import subprocess
import sys
import typing
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
import_module("flagpanel.wsgi")  # sets Django up as the server does

from django.core.management import call_command  # noqa: E402
from django.test import Client  # noqa: E402

from benchmarks.measure import medians, show  # noqa: E402
from flagpanel.models import Assignment  # noqa: E402
from tests.support import factories, logs  # noqa: E402

SMALL, LARGE = 100_000, 50 * 2**20
CODE = inspect.getsource(typing).splitlines()
PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=-3, check=True); "
PEAK += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"


def code(number: int, length: int) -> str:
    start = number * 37 % (len(CODE) - length)
    return "\n".join(f"{line}  # {number}" for line in CODE[start : start + length])


def session() -> Iterator[bytes]:
    """Claude Code's, where each prompt leads to a read, an edit, a test run and a reply."""
    for number in count():
        yield logs.lines(
            logs.claude("user", f"Step {number}: mend this, and run the tests."),
            *logs.claude_call("Read", code(number, 120), file_path="a.py"),
            *logs.claude_call(
                "Edit", file_path="a.py", old_string=code(number, 9), new_string=code(-number, 25)
            ),
            *logs.claude_call("Bash", "9 passed", command="pytest"),
            logs.claude("assistant", code(-number, 12)),
        )


def account() -> Iterator[bytes]:
    """ChatGPT's, on one line."""
    for number in count():
        texts = (code(number + turn, 40 if turn % 2 else 3) for turn in range(20))
        yield (b"," if number else b"[") + json.dumps(logs.chatgpt(f"Talk {number}", *texts)).encode()


def write(path: Path, pieces: Iterator[bytes], size: int, ending: bytes = b"") -> Path:
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(next(pieces))
        file.write(ending)
    return path


def peak_megabytes(log: Path) -> float:
    command = [
        sys.executable,
        "-c",
        PEAK,
        sys.executable,
        "-m",
        "flagpanel",
        "conversation",
        str(log),
        "--json",
    ]
    return int(subprocess.check_output(command)) / 1024


def with_log(assignment: Assignment, log: Path) -> str:
    factories.submission(assignment, sample="correct")
    start = process_time()
    prompts = logs.attach(assignment, log.read_bytes()).totals.prompts
    show(f"attaching {log.name}, with {prompts:,} prompts: CPU", process_time() - start, "s")
    return f"/assignments/{assignment.pk}/conversation/"


def visit(client: Client, path: str) -> None:
    assert "Prompts that they typed" in client.get(path).text


def main() -> None:
    logging.disable(logging.WARNING)  # that no Redis is there to grade the work
    call_command("migrate", verbosity=0)
    cycle, client = factories.cycle("flag-engine"), Client(headers={"host": "localhost"})
    client.force_login(factories.user(role="manager"))
    with TemporaryDirectory() as scratch:
        small = write(Path(scratch, "small.jsonl"), session(), SMALL)
        large = write(Path(scratch, "50MB.jsonl"), session(), LARGE)
        twice = write(Path(scratch, "100MB.jsonl"), session(), 2 * LARGE)
        export = write(Path(scratch, "50MB-account.json"), account(), LARGE, b"]")
        for log in (small, large, twice, export):
            show(f"reading {log.name}: peak memory", peak_megabytes(log), "MB")
        few, many = (with_log(factories.assignment(cycle), log) for log in (small, large))
    paths = {"the small log's page": few, "the 50 MB log's": many, "its 100th page": f"{many}?page=100"}
    timings = medians(*(partial(visit, client, path) for path in paths.values()), rounds=21)
    for what, taken in zip(paths, timings, strict=True):
        show(what, taken * 1000, "ms")
    show("the slower of those against the small log's", max(timings[1:]) / timings[0], "x", at_most=2)


if __name__ == "__main__":
    main()
