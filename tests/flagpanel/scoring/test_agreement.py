from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flagpanel.queries import consistency

# Krippendorff's worked example of four observers and twelve units, with the ordinal alpha published for it.
# Read in its reproduction by the `krippendorff` package (github.com/pln-fing-udelar/fast-krippendorff).
OBSERVERS = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
PUBLISHED_ALPHA = 0.815


def alpha(units):
    return consistency.alpha(Counter(map(tuple, units)))


def test_the_published_example():
    units = [[int(mark) for mark in unit if mark != "."] for unit in zip(*OBSERVERS, strict=True)]
    assert round(alpha(units), 3) == PUBLISHED_ALPHA


def test_perfect_agreement_is_one():
    assert alpha([[0, 0], [3, 3, 3], [1, 1]]) == 1


def test_steady_opposition_is_below_chance():
    assert alpha([[0, 1], [1, 0], [0, 1], [1, 0]]) == pytest.approx(-0.75)


@pytest.mark.parametrize("units", [[], [[1], [2]], [[2, 2], [2, 2], [0]]])
def test_there_is_none_without_variation_among_paired_marks(units):
    assert alpha(units) is None


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 3), max_size=4), max_size=12))
def test_only_the_order_of_levels_matters(units):
    stretched = [[-(mark**3) for mark in unit] for unit in units]
    assert alpha(stretched) == pytest.approx(alpha(units))
