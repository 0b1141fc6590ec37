import pytest

from grading.context import Context
from grading.packet import load
from grading.report import FORMAT, Report, Verdict
from grading.report.own_tests import OwnTestsEvidence
from grading.stages.writing.stage import examine
from tests.grading.contexts import write

REVIEW, GATE = load("flag-review"), load("retry-gate")


@pytest.fixture
def read(tmp_path):
    """The prose stage alone. `earlier` is what the stages before it would have put in the report."""

    def read(packet, files, setup=None, **earlier):
        fields = {"packet": packet.spec.name, "verdict": Verdict.NEEDS_READING, "summary": "", "checks": []}
        report, context = (
            Report(format=FORMAT, **fields | earlier),
            Context(packet, write(tmp_path, files), setup),
        )
        examine(context, report)
        report.notices += context.notices
        return report

    return read


@pytest.fixture
def review(read):
    return lambda text: read(REVIEW, {"review.md": text})


@pytest.fixture
def readme(read):
    def readme(text, *, name="README.md", files=None, tests=(), **options):
        own_tests = OwnTestsEvidence(tests=list(tests))
        return read(GATE, {name: text, **(files or {})}, own_tests=own_tests, **options)

    return readme
