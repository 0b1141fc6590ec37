import pytest

from tests.support.installation import Installation


@pytest.fixture
def installation():
    with Installation() as fresh:
        yield fresh
