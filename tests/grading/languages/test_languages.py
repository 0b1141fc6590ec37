import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import grading
from grading.authoring import new
from grading.languages.javascript import scripts
from grading.runtimes.versions import satisfies
from tests.grading.contexts import context_for, write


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


@pytest.mark.parametrize(
    "text", ["", "[]", '{"scripts": []}', '{"scripts": {"test": 1}}', "[" * 2000], ids=len
)
def test_a_broken_package_json_has_no_scripts(tmp_path, text):
    assert scripts.of(context_for(tmp_path, {"package.json": text}).code) == {}


AWK = """
from grading.languages.base import Language

class Awk(Language):
    name, suffixes, interpreter = "awk", (".awk",), "awk -f"
"""
DOUBLES = r"""BEGIN { FS = "[:,}]" } { print "{\"id\":" $2 ",\"output\":" 2 * $4 "}" }"""


def test_one_new_module_adds_a_language(tmp_path):
    copy = shutil.copytree(Path(grading.__file__).parent, tmp_path / "source" / "grading")
    write(copy, {"languages/awk.py": AWK})
    write(tmp_path, {"cases.jsonl": '{"id": 1, "input": 2, "expected": 4}', "sent/twice.awk": DOUBLES})
    new(tmp_path / "packet", cases=tmp_path / "cases.jsonl")
    grade = """
from pathlib import Path
from grading import engine, packet
from grading.intake import received
report = engine.grade(packet.load("../packet"), received.Received(Path("../sent").resolve()))
print(report.verdict, report.attempts[0].what)
"""
    done = subprocess.run([sys.executable, "-c", grade], cwd=copy.parent, capture_output=True, text=True)
    assert done.stdout == "pass awk -f twice.awk\n", done.stderr
