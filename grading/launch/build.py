"""Builds a program once for a run, however often the run then starts it."""

import re
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from grading.context import Context
from grading.languages import COMPILERS, LANGUAGES
from grading.languages.project import Project
from grading.sandbox.box import Sandbox
from grading.sandbox.budget import Budget

SECONDS = 300
SEPARATOR = re.compile(r"(&&|;|\n)")
SCRIPT = re.compile(r"(?:(?:ba)?sh +|\./)([\w./-]+)(?: .*)?")
# Steps that may stand before a compiler. The first kind serves the run too, and the second only the build.
SETS_THE_SCENE = re.compile(r"|#.*|(?:set|cd|export|echo|mkdir -p) .*|\w+=(?:\S*|\".*\")")
PREPARES_A_BUILD = re.compile(r"rm -r?f (?:\./)?(?:out|build|bin|classes|target|\*\.class)/?|find .*\.java.*")


def built(context: Context, box: Sandbox, command: str) -> str:
    """Runs the steps of a command that compile, and returns a command that does the rest.

    What was built lasts through `box.reset`. A command that compiles nothing, or fails to, comes back as it
    is, so that running it shows its own error.
    """
    called = SCRIPT.fullmatch(command)
    script = called[1] if called and context.project / called[1] in context.code.files else None
    if not (parts := _split(context.code.read(script) if script else command, context.code)):
        return command
    build, run = parts
    if threading.current_thread() is context.thread:  # faults are built side by side, within one step
        context.step("Building it")
    with _off_the_clock(box):
        before = box.snapshot()
        if script:  # in its own place, since a script may find its folder by its name
            box.write(script, build.encode())
        outcome = box.run(command if script else build, timeout=SECONDS)
        if not outcome.ok:
            box.reset()
            return command
        if script:
            box.write(script, run.encode())
        box.keep(name for name, state in box.snapshot().items() if before.get(name) != state)
    return command if script else run


@contextmanager
def _off_the_clock(box: Sandbox) -> Iterator[None]:
    """For this sandbox alone, since others may be spending the run's budget meanwhile."""
    budget, box.budget = box.budget, Budget(checkpoint=box.budget.checkpoint)
    try:
        yield
    finally:
        box.budget = budget


def _split(text: str, project: Project) -> tuple[str, str] | None:
    """Shell text as two: up to its last compiler, and all of it without the compiling."""
    pieces = SEPARATOR.split(text.replace("\\\n", " "))
    build, run, end = list(pieces), list(pieces), 0
    for at in range(0, len(pieces), 2):
        step = re.sub(r"^mkdir (?!-)", "mkdir -p ", pieces[at].strip())
        if not (step.startswith("#") or _is_whole(step)):
            break
        apart = (language.compile_apart(step, project) for language in LANGUAGES.values())
        if both := next(filter(None, apart), None):
            (build[at], run[at]), end = both, at + 1
            break
        if re.fullmatch(COMPILERS, step):
            run[at], end = " true ", at + 1
        elif SETS_THE_SCENE.fullmatch(step):
            run[at] = step
        elif PREPARES_A_BUILD.fullmatch(step):
            run[at] = " true "
        else:
            break
    return ("".join(build[:end]), "".join(run[:end] + pieces[end:])) if end else None


def _is_whole(step: str) -> bool:
    """False where a separator was inside quotes or brackets."""
    try:
        shlex.split(step)
    except ValueError:
        return False
    return step.count("(") == step.count(")")
