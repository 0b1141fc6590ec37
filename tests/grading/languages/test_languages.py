import pytest

from grading.languages.base import satisfies


@pytest.mark.parametrize(
    ("wanted", "holds"),
    [
        *(
            (wanted, True)
            for wanted in ("", "*", "20", "20.x", "v20.11", ">=18", "^20.3", "~20.11.0", "~=20.1")
        ),
        *((wanted, True) for wanted in (">= 18, < 21", "18 || 20", "18 - 20", "==20.*", "!=19")),
        *((wanted, False) for wanted in ("22", ">=20.12", "^18", "~20.10", "<20", ">=16 <19", "!=20.*")),
    ],
)
def test_version_ranges_are_read_as_npm_pip_and_poetry_write_them(wanted, holds):
    assert satisfies((20, 11, 1), wanted) is holds
