import pytest

from grading.context import Context
from grading.stages.flags.running.entry_points import entry_points
from tests.grading.contexts import write
from tests.grading.stages.flags.unboxed import PACKET

REAL = "def evaluate_flag(user, flag): ...\n"
# Longer, and with the outermost function, so nothing but a sign of being abandoned counts against it.
DRAFT = REAL + "def evaluate_all_users(users, flags): ...\n"


@pytest.mark.parametrize(
    "files",
    [
        {"attempt1.py": DRAFT},
        {"first_pass.py": DRAFT},
        {"old/rules.py": DRAFT, "README.md": "The solution is `rules.py`."},
        {"a.py": "# Abandoned: see the other file.\n" + DRAFT},
        {"a.py": '"""Scratch work. Nothing imports this."""\n' + DRAFT},
        {"a.py": DRAFT, "README.md": "`a.py` is not used."},
        {"a.py": DRAFT, "README.md": "The solution is `rules.py`, and `a.py` is abandoned."},
        {"a.py": DRAFT, "README.md": "`rules.py` replaces my first attempt."},
        {"a.py": DRAFT, "README.md": "| rules.py | the evaluator |\n| a.py | dead end |"},
        {"attempt.py": DRAFT, "README.md": "`attempt.py` was my first solution."},
        {"draft.py": DRAFT, "README.md": "I kept `draft.py` for our discussion."},
        {"draft.py": DRAFT, "rules.py": "# pylint: disable=unused-argument\n" + REAL},
        {"draft.py": DRAFT, "rules.py": "# Disabled flags' rules are not used.\n" + REAL},
        {"a.py": DRAFT, "tests/test_rules.py": "from rules import evaluate_flag\n"},
        {"layer.py": DRAFT, "rules.py": "import layer\n" + REAL},
        {"tests/test_rules.py": DRAFT},
        {"compare.py": "from rules import evaluate_flag\nopen('flags.json')\n"},
        {"draft.js": "exports.evaluateAllUsers = () => ({});"},
    ],
)
def test_the_real_solution_comes_first(tmp_path, files):
    found = entry_points(Context(PACKET, write(tmp_path, {"rules.py": REAL, **files})))
    assert found[0].text == "rules.py"


@pytest.mark.parametrize(
    ("files", "first"),
    [
        ({"attempt1.py": REAL, "attempt2.py": REAL}, "attempt2.py"),
        ({"attempt1.py": REAL, "attempt2.py": REAL, "README": "My solution is attempt1.py"}, "attempt1.py"),
        ({"coding_test.py": REAL}, "coding_test.py"),
        ({"flags.js": "const { evaluateFlag } = make();\nmodule.exports = { evaluateFlag };"}, "flags.js"),
        ({"go.py": "print(open('flags.json'))"}, "python go.py"),
        ({"rules.py": REAL, "flagpanel.toml": 'run = "perl flags.pl"'}, "perl flags.pl"),
    ],
)
def test_less_usual_layouts(tmp_path, files, first):
    assert entry_points(Context(PACKET, write(tmp_path, files)))[0].text == first
