"""What `flagpanel doctor` checks of the sandbox: that it can be built, and that each runtime starts in it."""

import os

from grading.cache import cache_folder
from grading.errors import GraderError
from grading.languages import LANGUAGES, toolchains
from grading.report.checks import Check, Status
from grading.sandbox import cgroup
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import Limits

# Before this, the kernel counts one user's processes together, whichever sandbox they are in.
KERNEL = (5, 14)
REQUIRED = {
    "python": ("python --version", "Install flagpanel with a Python whose files every user may read."),
    "node": ("node --version", "JavaScript submissions cannot run. Install Node.js 20 or later."),
    "npm": ("npm --version", "Node dependencies cannot be installed. Install npm."),
}
OPTIONAL = [
    each.interpreter.split()[0] for each in LANGUAGES.values() if each.interpreter and not each.toolchain
]


def examine() -> list[Check]:
    try:
        with Sandbox(toolchains()) as box:
            runtimes = [_runtime(box, name) for name in REQUIRED]
            others = [name for name in OPTIONAL if box.run(f"command -v {name}").ok]
    except GraderError as problem:
        return [Check("sandbox", Status.FAIL, str(problem)), _cache()]
    summary = f"The sandbox works. Beyond `flagpanel runtimes`, it has: {', '.join(others) or 'nothing'}."
    return [Check("sandbox", Status.PASS, summary), *runtimes, _kernel(), _cgroup(), _cache()]


def _runtime(box: Sandbox, name: str) -> Check:
    command, fix = REQUIRED[name]
    outcome = box.run(command)
    if not outcome.ok:
        return Check(name, Status.FAIL, f"{name} does not start in the sandbox ({outcome.log}). {fix}")
    return Check(name, Status.PASS, f"{name} {outcome.log.split()[-1].lstrip('v')} starts in the sandbox.")


def _kernel() -> Check:
    release = os.uname().release
    if tuple(int(part.partition("-")[0]) for part in release.split(".")[:2]) >= KERNEL:
        return Check("kernel", Status.PASS, "The kernel gives each sandbox a process limit of its own.")
    summary = (
        f"On Linux {release}, runs share one process limit. Upgrade to 5.14 or later, or use one worker."
    )
    return Check("kernel", Status.INCONCLUSIVE, summary)


def _cgroup() -> Check:
    if not (parent := cgroup.delegated()):
        return Check(
            "cgroup", Status.PASS, "No cgroup is delegated, so a watchdog limits each sandbox's memory."
        )
    try:
        cgroup.Cgroup(parent, Limits()).remove()
    except OSError as error:
        summary = f"{parent} cannot be used ({error.strerror}). Delegate its memory and pids controllers."
        return Check("cgroup", Status.FAIL, summary)
    return Check("cgroup", Status.PASS, f"Each sandbox has hard limits in {parent}.")


def _cache() -> Check:
    folder = cache_folder()
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return Check("cache", Status.PASS, f"Dependencies are cached in {folder}.")
    return Check(
        "cache", Status.FAIL, f"{folder} cannot be written. Set FLAGPANEL_CACHE_DIR to one that can."
    )
