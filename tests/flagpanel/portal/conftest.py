import pytest

from tests.support import factories
from tests.support.visitor import Visitor


@pytest.fixture
def invited(db):
    return Visitor(factories.cycle("flag-review"))


@pytest.fixture
def reviewer(invited):
    return invited.start()


@pytest.fixture
def coder(db):
    return Visitor(factories.cycle("retry-gate")).start()
