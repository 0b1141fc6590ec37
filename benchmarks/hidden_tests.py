"""A whole hidden-tests grade against the same build and tests run bare. Name stacks to run only those."""

import ctypes
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.measure import show
from benchmarks.take_homes import TAKE_HOMES, TakeHome
from grading import runtimes
from grading.authoring import new
from grading.engine import grade
from grading.intake.received import Received
from grading.sandbox.contents import Contents

ROUNDS = 3
PR_SET_CHILD_SUBREAPER = 36
COMMANDS = Path(sys.executable).parent


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def search_path(tools: dict[str, str]) -> str:
    """Finds the toolchains that the sandbox had, the fetched ones too."""
    contents = Contents()
    for name, version in tools.items():
        runtimes.Runtimes([f"{name} {version}"]).mount(name, contents)
    folders = [
        contents.mounts.get(str(Path(each).parent), Path(each).parent) / "bin" for each in contents.path[1:]
    ]
    return os.pathsep.join(map(str, [COMMANDS, *folders, os.environ["PATH"]]))


def timed(command: str, folder: Path, path: str) -> tuple[float, float]:
    """Seconds on the clock, and of CPU. The latter takes in processes that outlive their parents."""
    before, start = os.times(), perf_counter()
    done = subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    wall = perf_counter() - start
    assert done.returncode == 0, done.stdout + done.stderr
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = os.times()
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def compare(name: str, take_home: TakeHome, scratch: Path) -> None:
    parts = {"starter": take_home.starter, "tests": take_home.hidden, "solution": take_home.solution}
    packet = new(scratch / "packet", **{part: write(scratch / part, files) for part, files in parts.items()})
    bare, sent = write(scratch / "bare", take_home.solution | take_home.hidden), scratch / "solution"
    path = search_path(grade(packet, Received(sent)).runtimes)
    timed(take_home.install, bare, path)
    timed(take_home.tests, bare, path)
    rounds = []
    for number in range(1, ROUNDS + 1):
        # Each round is a new submission: its source differs, and nothing of it has been built.
        changed = {take_home.source: "\n" * number + take_home.solution[take_home.source]}
        for built in ("build", "target"):
            shutil.rmtree(bare / built, ignore_errors=True)
        grading = timed(f"flagpanel grade {packet.folder} .", write(sent, changed), path)
        rounds.append((*grading, *timed(take_home.tests, write(bare, changed), path)))
    wall, cpu, bare_wall, bare_cpu = map(median, zip(*rounds, strict=True))
    for clock, whole, alone in (("wall", wall, bare_wall), ("CPU", cpu, bare_cpu)):
        what = f"{name}: a whole grade, {clock} time, against {alone:.2f} s bare"
        show(what, whole, "s", at_most=round(1.5 * alone + 1, 2))


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    for stack in sys.argv[1:] or TAKE_HOMES:
        with TemporaryDirectory() as folder:
            compare(stack, TAKE_HOMES[stack], Path(folder))
