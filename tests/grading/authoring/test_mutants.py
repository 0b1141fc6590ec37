import json

from flagpanel import cli
from grading.authoring import new
from grading.authoring.mutants import planted_bugs
from tests.grading.uploads import write

FEE = "def fee(total):\n    if total < 100:\n        return 5\n    return total // 50\n"
GENERATOR = "for total in range(95, 105):\n    print('{\"input\": [%d]}' % total)\n"
TESTS = """import unittest
from fee import fee

class Fee(unittest.TestCase):
    def test_small(self): self.assertEqual(fee(99), 5)
    def test_large(self): self.assertEqual([fee(101), fee(5000)], [2, 100])
"""


def oracle(folder, totals):
    cases = ({"id": n, "input": [n], "expected": 5 if n < 100 else n // 50} for n in totals)
    given = write(
        folder, {"fee.py": FEE, "gen.py": GENERATOR, "cases.jsonl": "\n".join(map(json.dumps, cases))}
    )
    programs = {"reference": given / "fee.py", "generator": given / "gen.py"}
    return new(folder / "packet", cases=given / "cases.jsonl", call="fee", **programs)


def test_verify_names_a_missed_bug_with_an_input_that_shows_it_and_still_passes(
    tmp_path, capsys, monkeypatch
):
    oracle(tmp_path, [1, 99, 101, 5000])
    monkeypatch.chdir(tmp_path)
    assert cli._verify("packet") == 0
    [missed] = [line for line in capsys.readouterr().out.splitlines() if "missed-bug" in line]
    assert (
        "`fee.py:2`, the solution still passes all the cases, though it is wrong on the input `[100]`"
        in missed
    )


def test_with_that_input_as_a_case_nothing_is_missed(tmp_path):
    [check] = planted_bugs(oracle(tmp_path, [1, 99, 100, 101, 5000]))
    assert check.summary.endswith("the cases catch every one.")


def test_hidden_tests_are_tried_too_and_an_unproven_edit_is_not_called_a_bug(tmp_path):
    parts = {
        "starter": {"fee.py": "def fee(total):\n    pass\n"},
        "tests": {"test_fee.py": TESTS},
        "solution": {"fee.py": FEE},
    }
    packet = new(
        tmp_path / "packet", **{name: write(tmp_path / name, files) for name, files in parts.items()}
    )
    _, missed = planted_bugs(packet)
    assert (missed.advisory, "`fee.py:2`" in missed.summary, "If that is a bug" in missed.summary) == (
        True,
    ) * 3
