"""Runs a packet's stages over a submission."""

import logging
from collections.abc import Callable
from importlib import import_module

from msgspec.structs import replace

from grading.budget import MULTIPLE
from grading.errors import GraderError, Interrupted, NeedsSetup, OutOfTime, PacketError
from grading.job import Job
from grading.packet import Packet
from grading.received import Received
from grading.redaction import redacted
from grading.report import FORMAT, Report, Resolved, Verdict
from grading.repository.secrets import find_secrets
from grading.setup import Setup

# A stage runs where packet.toml has the table of its name. The first gives the verdict, so that it can
# be shown while the slower ones run; the prose comes last, as it links to the results of their tests.
STAGES = {
    "flags": "Running their evaluator",
    "oracle": "Running their program",
    "service": "Checking their service",
    "repository": "Looking through their files",
    "own_tests": "Running their tests",
    "writing": "Reading their writing",
}


def grade(
    packet: Packet,
    received: Received,
    *,
    setup: Setup | None = None,
    pinned: Resolved | None = None,
    practice: bool = False,
    on_progress: Callable[[Report], None] | None = None,
    checkpoint: Callable[[], None] | None = None,
) -> Report:
    """Every report that leaves here, whole or in progress, has the submission's secrets masked.

    `on_progress` is given the report before each step, and `checkpoint` is called about once a second while
    a program runs. Either may raise `Interrupted` to abandon the run.
    """
    job = Job(packet, received.folder, setup, pinned, practice, received.history_search)
    secrets = find_secrets(received.folder)
    report = Report(
        format=FORMAT, packet=packet.spec.name, verdict=Verdict.NEEDS_READING, summary="", checks=[]
    )
    report.history, report.notices = received.history, list(received.notices)

    def so_far() -> Report:
        report.dependencies = job.dependencies
        report.notices = list(dict.fromkeys([*report.notices, *job.notices]))
        return redacted(report, secrets.mask) if secrets else report

    if on_progress:
        job.step = lambda step: on_progress(replace(so_far(), step=step))
    if checkpoint:
        job.budget.checkpoint = checkpoint
    first, *later = [name for name in STAGES if getattr(packet.spec, name) is not None]
    # However long the diagnosis takes, their own tests still get the packet's limit.
    with job.budget.portion(1 - ("own_tests" in later) / MULTIPLE):
        failure = _examine(first, job, report)
    if failure:
        # Half of the evidence could read as the candidate's failure.
        return Report(
            format=FORMAT,
            packet=report.packet,
            verdict=Verdict.ERROR,
            summary=secrets.mask(failure),
            checks=[],
        )
    for name in [] if practice else later:
        if failure := _examine(name, job, report):
            report.notices.append(
                f"Some checks are missing, by our fault; grade again to get them. {failure}"
            )
    return so_far()


def _examine(stage: str, job: Job, report: Report) -> str | None:
    """Returns what went wrong on our side, if anything did."""
    job.step(STAGES[stage])
    try:
        # Imported on use: no packet needs every stage, and imports are much of a short run.
        import_module(f"grading.{stage}.stage").examine(job, report)
    except NeedsSetup as problem:
        if not report.summary:
            report.verdict, report.summary = Verdict.NEEDS_SETUP, str(problem)
    except OutOfTime as problem:
        unfinished = f"{problem} The step “{STAGES[stage]}” was left unfinished."
        if report.summary:
            report.notices.append(f"{unfinished} What is missing counts against nobody.")
        else:
            report.summary = f"{unfinished} There is no verdict, so read the code."
    except GraderError as problem:
        return str(problem)
    except (PacketError, Interrupted):
        raise
    except Exception as problem:
        logging.getLogger(__name__).exception("The %s stage failed", stage)
        return f"flagpanel hit a fault of its own ({type(problem).__name__}). Its log has the details."
    return None
