import pytest

from grading.context import Context
from grading.errors import NeedsSetup
from grading.report import FORMAT, Report, Verdict
from grading.stages.flags.stage import examine
from tests.grading.contexts import write
from tests.grading.stages.flags.unboxed import PACKET


@pytest.fixture
def examined(tmp_path):
    """The flag stage's report on a table of files, run in the real sandbox."""

    def report_on(files, packet=PACKET, **options):
        report = Report(format=FORMAT, packet="flag-engine", verdict=Verdict.ERROR, summary="", checks=[])
        try:
            examine(Context(packet, write(tmp_path / "submission", files), **options), report)
        except NeedsSetup as problem:
            report.verdict, report.summary = Verdict.NEEDS_SETUP, str(problem)
        return report

    return report_on
