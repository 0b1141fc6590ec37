"""What grading a flag evaluator costs, against that evaluator run bare over the 70,000 decisions."""

import gc
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import medians, show
from grading.engine import grade
from grading.intake import unpack
from grading.packet import load
from grading.stages.flags.stage import warm

PACKET = load("flag-engine")
FLAGPANEL = Path(sys.executable).with_name("flagpanel")
SOLUTIONS = [("correct", "evaluator.py", "pass", 4), ("three-faults", "solution.py", "partial", 6)]
BARE = """
import json, runpy, sys
users, flags = (json.load(open(name)) for name in ("user.json", "flags.json"))
assert len(runpy.run_path(sys.argv[1])["evaluate_all_users"](users, flags)) == 10_000
"""
# The kernel's own figure for the process: one that a parent reads would take in the sandbox's too.
PEAK = """
import re, sys
from flagpanel.cli import main
main()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr)
"""


def run_bare(solution: Path) -> None:
    subprocess.run([sys.executable, "-S", "-c", BARE, solution], cwd=PACKET.handout, check=True)


def grade_by_command(folder: Path, verdict: str) -> None:
    done = subprocess.run([FLAGPANEL, "grade", "flag-engine", folder], capture_output=True, check=False)
    assert done.stdout.startswith(f"flag-engine: {verdict}".encode()), done


def grade_here(folder: Path) -> str:
    with TemporaryDirectory() as scratch:
        return grade(PACKET, unpack(folder, Path(scratch, "work"), packet=PACKET)).verdict


def grade_in_a_fork(folder: Path, verdict: str) -> None:
    """As a worker's work horse does, less the database and the queue."""
    if not (child := os.fork()):
        try:
            os._exit(grade_here(folder) != verdict)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def peak_megabytes(folder: Path) -> float:
    command = [sys.executable, "-c", PEAK, "grade", "flag-engine", str(folder)]
    return int(subprocess.run(command, capture_output=True, check=True).stderr.split()[-1]) / 1024


def measure(sample: str, file: str, verdict: str, at_most: float) -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        solution = Path(shutil.copy(PACKET.sample_folder(sample) / file, folder))
        grade_here(folder)  # for the imports
        gc.freeze()
        bare, command, forked = medians(
            partial(run_bare, solution),
            partial(grade_by_command, folder, verdict),
            partial(grade_in_a_fork, folder, verdict),
        )
        show(f"{sample}: run bare", 1000 * bare, "ms")
        show(f"{sample}: a whole flagpanel grade", command / bare, "x bare", at_most=at_most)
        show(f"{sample}: in a fork of a warm process", forked / bare, "x bare")
        show(f"{sample}: the grader's peak memory", peak_megabytes(folder), "MB", at_most=200)


if __name__ == "__main__":
    warm(PACKET)
    for row in SOLUTIONS:
        measure(*row)
