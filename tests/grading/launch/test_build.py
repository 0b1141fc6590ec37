import shutil

import pytest

from grading.launch.build import built
from tests.grading.contexts import context_for

pytestmark = pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")

MAIN = """package kit;
class Main { public static void main(String[] args) { System.out.print(Other.WORD + args.length); } }
class Other { static String WORD = "ran"; }
"""
SCRIPT = """#!/bin/sh
set -e
cd "$(dirname "$0")"
mkdir out
javac -d out *.java
exec java -cp out kit.Main "$@"
"""


@pytest.mark.parametrize(
    "command",
    ["java Main.java a", "javac -d out $(find . -name '*.java') && java -cp out kit.Main a", "sh run.sh a"],
)
def test_a_program_is_compiled_once_and_still_runs_after_a_reset(tmp_path, command):
    context = context_for(tmp_path, {"Main.java": MAIN, "run.sh": SCRIPT})
    with context.sandbox() as box:
        run = built(context, box, command)
        box.reset()
        box.write("Main.java", b"this would not compile")
        assert box.run(run).stdout == b"ran1"


def test_a_command_whose_build_fails_is_left_as_it_is(tmp_path):
    context = context_for(tmp_path, {"gate.java": MAIN.replace("class Main", "public class Main")})
    with context.sandbox() as box:
        assert box.run(built(context, box, "java gate.java")).stdout == b"ran0"


@pytest.mark.parametrize("command", ["python a.py", "rm -f state && javac A.java", "echo 'a && javac b'"])
def test_nothing_but_a_build_is_taken_out_of_a_command(tmp_path, command):
    assert built(context_for(tmp_path, {}), None, command) == command
