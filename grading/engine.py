"""Runs a packet's stages over a submission."""

import logging
from collections.abc import Callable
from copy import deepcopy

from msgspec.structs import replace

from grading.code.secrets import find_secrets
from grading.code.setup import Setup
from grading.context import Context
from grading.errors import GraderError, Interrupted, NeedsSetup, OutOfTime, PacketError
from grading.intake.received import Received
from grading.packet import Packet
from grading.report import FORMAT, RUNTIMES, Log, Report, Resolved, Verdict, redacted
from grading.sandbox.budget import MULTIPLE, Budget
from grading.stages import REPAIRABLE, Stage, stages_of, subject_of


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
    context = Context(packet, received.folder, setup, pinned, practice, received.history_search)
    secrets = find_secrets(received.folder)
    report = Report(
        format=FORMAT, packet=packet.spec.name, verdict=Verdict.NEEDS_READING, summary="", checks=[]
    )
    report.history, report.notices = received.history, list(received.notices)

    def so_far() -> Report:
        report.dependencies, report.runtimes = context.dependencies, context.runtimes.used
        failed = (Log(title, text) for title, text in context.installer_logs.items())
        report.logs += [log for log in failed if log not in report.logs]
        report.notices = list(dict.fromkeys([*report.notices, *context.notices, *context.runtimes.changes()]))
        return redacted(report, secrets.mask) if secrets else report

    if on_progress:
        context.step = lambda step: on_progress(replace(so_far(), step=step))
    if checkpoint:
        context.budget.checkpoint = checkpoint
    first, *later = stages_of(packet)
    # However long the diagnosis takes, their own tests still get the packet's limit.
    with context.budget.portion(1 - bool(packet.spec.own_tests) / MULTIPLE):
        failure = _examine(first, context, report)
    if failure:
        # Half of the evidence could read as the candidate's failure.
        return Report(
            format=FORMAT,
            packet=report.packet,
            verdict=Verdict.ERROR,
            summary=secrets.mask(failure),
            checks=[],
        )
    cause = (report.check("starts") or report).summary
    if report.verdict is Verdict.NEEDS_SETUP and (newer := context.runtimes.upgrades(cause)):
        # They named no version, and the host's proved too old for what they wrote.
        return grade(
            packet,
            received,
            setup=setup,
            pinned={RUNTIMES: newer},
            practice=practice,
            on_progress=on_progress,
            checkpoint=checkpoint,
        )
    for stage in [] if practice else later:
        if failure := _examine(stage, context, report):
            report.notices.append(
                f"Some checks are missing, by our fault; grade again to get them. {failure}"
            )
    return so_far()


def can_repair(packet: Packet, report: Report) -> bool:
    """Whether `repair` has anything to look into. It runs no code."""
    return report.verdict in (Verdict.PARTIAL, Verdict.FAIL) and stages_of(packet)[0].table in REPAIRABLE


def repair(
    packet: Packet,
    received: Received,
    report: Report,
    *,
    setup: Setup | None = None,
    pinned: Resolved | None = None,
    checkpoint: Callable[[], None] | None = None,
) -> Report:
    """A copy of a finished report with `repair`, and with its clusters regrouped. The verdict stays.

    `checkpoint` is called often, and may raise `Interrupted`. A failure of ours raises `GraderError`.
    """
    if not can_repair(packet, report):
        return report
    from grading.repair.evidence import SECONDS, add_repair  # on use: a verdict must not wait for it

    context = Context(packet, received.folder, setup, pinned or report.pins)
    context.budget = Budget(SECONDS, checkpoint or (lambda: None))
    secrets, report = find_secrets(received.folder), deepcopy(report)
    try:
        add_repair(subject_of(context, report), secrets.mask)
    except (GraderError, PacketError, Interrupted):
        raise
    except Exception as problem:
        logging.getLogger(__name__).exception("The search for a repair failed")
        raise GraderError(_own_fault(problem)) from problem
    return redacted(report, secrets.mask) if secrets else report


def _examine(stage: Stage, context: Context, report: Report) -> str | None:
    """Returns what went wrong on our side, if anything did."""
    context.step(stage.step)
    try:
        stage.load().examine(context, report)
    except NeedsSetup as problem:
        if not report.summary:
            report.verdict, report.summary = Verdict.NEEDS_SETUP, str(problem)
    except OutOfTime as problem:
        unfinished = f"{problem} The step “{stage.step}” was left unfinished."
        if report.summary:
            report.notices.append(f"{unfinished} What is missing counts against nobody.")
        else:
            report.summary = f"{unfinished} There is no verdict, so read the code."
    except GraderError as problem:
        return str(problem)
    except (PacketError, Interrupted):
        raise
    except Exception as problem:
        logging.getLogger(__name__).exception("The %s stage failed", stage.table)
        return _own_fault(problem)
    return None


def _own_fault(problem: Exception) -> str:
    return f"flagpanel hit a fault of its own ({type(problem).__name__}). Its log has the details."
