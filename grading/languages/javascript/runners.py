"""Makes a command for any of Node's test runners report every test, one file at a time."""

import re
from pathlib import Path

from grading.languages.base import RESULTS
from grading.runtimes.versions import Version
from grading.sandbox.contents import Contents

REPORTER = "/opt/runtime/reporter.cjs"
NAMES = ("vitest", "jest", "mocha", "jasmine", "ava")
START, END = r"(?<![\w.-])", r"(?=\s|$)"
# Applied in order. Each runner first loses the options that would clash with ours.
REWRITES = {
    rf" --test-(?:reporter(?:-destination)?|concurrency)[= ]\S+| --watch(?:All)?(?:=\w+)?{END}": "",
    rf" --(?:bail|fail-fast)(?:=\w+| \d+)?{END}": "",
    rf"(?<=\s)--test{END}": "--test --test-concurrency=1"
    " --test-reporter=tap --test-reporter-destination=stdout"
    f" --test-reporter={REPORTER} --test-reporter-destination=stderr",
    r"(\bjest\b[^&;|]*?) (?:--maxWorkers|--max-workers|-w)[= ]\S+": r"\1",  # it excludes --runInBand
    rf"{START}(?:jest(?:\.js)?|(?:react-scripts|craco) test){END}": r"\g<0>"
    f" --reporters default {REPORTER} --runInBand --forceExit --bail=0",
    rf"{START}vitest(?: run| watch)?{END}": "vitest run --reporter=default --reporter=junit"
    f" --outputFile.junit={RESULTS} --no-file-parallelism --bail=0",
    r"(\b_?mocha\b[^&;|]*?) (?:--reporter|-R)[= ]\S+": r"\1",
    rf"{START}(?:_|ts-)?mocha(?:\.js)?{END}": rf"\g<0> --reporter {REPORTER} --no-bail --no-parallel --exit",
    rf"{START}jasmine{END}": rf"\g<0> --reporter={REPORTER} --random=false",
    rf"{START}ava{END}": "ava --tap --concurrency=1 --no-fail-fast",
}
FOLDER = rf"(?<=\s)(?:\./)?((?:[\w-]+/)*(?:tests?|__tests__|spec)|[\w/-]+(?=/))/?{END}"


def provide(contents: Contents) -> None:
    contents.add_file(REPORTER, Path(__file__).with_name("reporter.cjs").read_bytes())


def named_in(text: str) -> str | None:
    return next((name for name in NAMES if re.search(rf"\b{name}\b", text)), None)


def with_results(command: str, node: Version) -> str:
    if node >= (21,):  # it takes patterns where Node 20 took folders
        command = re.sub(r"(?<=\s--test)\s[^&;|]*", lambda found: re.sub(FOLDER, _pattern, found[0]), command)
    for pattern, replacement in REWRITES.items():
        command = re.sub(pattern, replacement, command)
    return command


def _pattern(folder: re.Match[str]) -> str:
    """The files that Node 20 runs in a folder."""
    names = "*" if "test" in folder[1].split("/") else "{test,test-*,*[._-]test,test/**/*}"
    return f"'{folder[1]}/**/{names}.{{js,cjs,mjs}}'"
