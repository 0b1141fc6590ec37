"""Real grading, done once for each distinct input. Most tests of pages need the same few reports."""

import os
from copy import deepcopy

from flagpanel.archives import digest
from grading import engine
from grading.authoring import verify as verifying
from grading.report import Verdict
from grading.report.checks import Status

_results = {}


def grade(packet, received, *, setup, pinned, practice, **callbacks):
    given = (digest(received.folder), received.notices, received.history, setup, pinned, practice)
    return _remembered(
        (packet.folder, repr(given)),
        lambda: engine.grade(packet, received, setup=setup, pinned=pinned, practice=practice, **callbacks),
        is_lasting=lambda report: report.verdict != Verdict.ERROR,
    )


def verify(packet):
    return _remembered(
        packet.folder,
        lambda: verifying.verify(packet),
        is_lasting=lambda checks: all(check.status != Status.INCONCLUSIVE for check in checks),
    )


def _remembered(key, compute, is_lasting):
    key = (key, os.environ["PATH"])  # tests take the sandbox away by changing it
    if key not in _results:
        result = compute()
        if not is_lasting(result):
            return result
        _results[key] = result
    return deepcopy(_results[key])
