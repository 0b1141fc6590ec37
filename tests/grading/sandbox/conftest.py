import pytest

from grading.languages import toolchains
from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import MB, Limits

SMALL = Limits(memory=128 * MB, processes=32, disk=16 * MB, files=500)


@pytest.fixture
def box():
    """Its limits are small, so that each test of one is modest even if the limit fails."""
    with Sandbox(toolchains(), limits=SMALL) as sandbox:
        yield sandbox


@pytest.fixture
def python(box):
    return lambda code, **options: box.run(["python", "-c", code], **options)
