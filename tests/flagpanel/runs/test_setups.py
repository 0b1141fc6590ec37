import pytest

from flagpanel.domain import runs
from grading.code.setup import Lines, Setup
from tests.support import factories
from tests.support.review import upload

FILES = {"api/app.py": "x = 1", "api/test_app.py": "x = 2", "README.md": "Red, then green."}
CORRECTED = Setup(root="api", run="python ./app.py --dev", port=8123, narration=Lines("README.md", 1, 1))


@pytest.fixture
def corrected(interviewer):
    first = upload(factories.assignment(factories.cycle("retry-gate")), FILES)
    runs.regrade(first, by=interviewer, setup=CORRECTED)
    return first


def setup_of_next(submission, files):
    return upload(submission.assignment, files).latest_run().setup


def test_a_new_version_keeps_the_corrected_set_up(corrected):
    for edit in ("x = 3", "x = 4"):
        assert setup_of_next(corrected, FILES | {"api/app.py": edit}) == CORRECTED


def test_what_no_longer_fits_the_files_is_left_to_detection(corrected):
    files = {"api/server.py": "x = 1", "README.md": "A title.\n\nRed, then green."}
    assert setup_of_next(corrected, files) == Setup(root="api", port=8123)


def test_a_correction_that_was_taken_back_stays_so(corrected, interviewer):
    second = upload(corrected.assignment, FILES | {"api/app.py": "x = 3"})
    runs.regrade(second, by=interviewer, setup=Setup())
    assert setup_of_next(corrected, FILES | {"api/app.py": "x = 4"}) == Setup()
