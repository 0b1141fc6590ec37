"""Runs a candidate's tests and nothing else, on an earlier state of their work."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from grading.code.secrets import find_secrets
from grading.code.setup import Setup
from grading.context import Context
from grading.errors import NeedsSetup, OutOfTime
from grading.packet import Packet
from grading.packet.tables import OwnTestsSpec
from grading.report import Report, redacted
from grading.report.own_tests import OwnTest
from grading.report.red_green import settled
from grading.stages.own_tests import checks, stage


def run_tests(
    packet: Packet, folder: Path, *, setup: Setup, graded: Report, checkpoint: Callable[[], None]
) -> list[OwnTest] | None:
    """Each test's result, with secrets masked, or None if they could not be run. Raises GraderError.

    `graded` is the report on the work as it was sent, whose packages and start command are used again.
    The packet need not ask for their tests, and none of its faults is tried.
    """
    without_faults = replace(packet.spec.own_tests or OwnTestsSpec(), faults=[])
    context = Context(
        Packet(packet.folder, replace(packet.spec, own_tests=without_faults)), folder, setup, graded.pins
    )
    context.budget.checkpoint = checkpoint
    report = replace(graded, checks=[], logs=[], oracle=None, own_tests=None)
    with suppress(NeedsSetup, OutOfTime):
        stage.examine(context, report)
    report = redacted(report, find_secrets(folder).mask)
    return settled(report.own_tests.tests, report.check(checks.PASS)) if report.own_tests else None
