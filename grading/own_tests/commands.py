"""The ways in which a submission's tests might be run, likeliest first."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from grading import layout
from grading.job import Job
from grading.own_tests.source import Source
from grading.own_tests.written import Written

# Each runner is asked to name its tests, and to run one file at a time so that a fault hits only its own.
TALKATIVE = (
    (r" --test-(?:reporter(?:-destination)?|concurrency)[= ]\S+", ""),
    (r"(?<=\s)--test(?=\s|$)", "--test --test-concurrency=1 --test-reporter=tap"),
    (r"(?<![\w.-])prove(?=\s|$)", "prove -v"),
    (r"(\bjest\b[^&;|]*?) (?:--maxWorkers|--max-workers|-w)[= ]\S+", r"\1"),  # it excludes --runInBand
    (r"(?<![\w.-])jest(?:\.js)?(?=\s|$)", r"\g<0> --verbose --runInBand --forceExit"),
    (r"(?<![\w.-])vitest(?: run)?(?=\s|$)", "vitest run --reporter=tap --no-file-parallelism"),
    (r"(?<![\w.-])mocha(?=\s|$)(?!.*(?:--reporter|-R))", "mocha --reporter tap --exit"),
    (r" --watch(?:All)?(?=\s|$)", ""),
)
NPM_TEST = re.compile(r"(?:npm|yarn|pnpm) (?:run )?(?:test|t)$")
NODE_RUNNERS = ("vitest", "jest", "mocha")
EACH_FILE = {"shell": "bash", "ruby": "ruby -Ilib -I.", "php": "php", "tcl": "tclsh"}


class Way(NamedTuple):
    shown: str
    command: str  # the same, made to name each test
    needs_pytest: bool = False


def ways_to_test(job: Job, files: list[Source], tests: list[Written]) -> list[Way]:
    """A command that a person gave is the only one."""
    commands = [job.setup.test] if job.setup.test else dict.fromkeys(_detected(job, files, tests))
    has_python = any(file.language == "python" for file in files)
    return [
        Way(
            command,
            _talkative(command, job),
            has_python and not re.search(r"unittest|^\S*python\S* \S+\.py", command),
        )
        for command in commands
    ]


def _detected(job: Job, files: list[Source], tests: list[Written]) -> Iterator[str]:
    by_language: dict[str | None, list[Source]] = {}
    for file in files:
        by_language.setdefault(file.language, []).append(file)
    if "no test specified" not in layout.npm_scripts(job.project).get("test", "no test specified"):
        yield "npm test"
    for language in sorted(by_language, key=lambda language: language == "shell"):
        yield from _in_language(language, job, by_language[language], tests)
    makefile = job.project / "Makefile"
    if files and makefile.is_file() and re.search(r"^test:", layout.read(makefile), re.MULTILINE):
        yield "make test"


def _in_language(language: str | None, job: Job, files: list[Source], tests: list[Written]) -> Iterator[str]:
    paths = [shlex.quote(file.file.relative_to(job.project).as_posix()) for file in files]
    if language == "python":
        yield from _python(job, files, paths, tests)
    elif language == "javascript":
        yield _javascript(job, files, paths)
    elif language == "perl":
        yield f"prove -l {' '.join(paths)}"
    elif language == "java":
        yield from _java(files)
    elif language == "go":
        yield "go test ./..."
    elif language in EACH_FILE:
        yield " && ".join(f"{EACH_FILE[language]} {path}" for path in paths)


def _python(job: Job, files: list[Source], paths: list[str], tests: list[Written]) -> Iterator[str]:
    text = "\n".join(file.text for file in files)
    named = [test for test in tests if test.source in files]
    if (job.project / "manage.py").is_file() and "pytest" not in text:
        yield "python manage.py test"
    has_conftest = any(job.project.rglob("conftest.py"))
    all_in_classes = all("." in test.key.partition("::")[2] for test in named)
    if "TestCase" in text and all_in_classes and "pytest" not in text and not has_conftest:
        yield f"python -m unittest {' '.join(paths)}"
    elif named or "def test" in text:
        yield f"python -m pytest {' '.join(paths)}"
    if not named or all("__main__" in file.text for file in files):
        yield " && ".join(f"python {path}" for path in paths)


def _javascript(job: Job, files: list[Source], paths: list[str]) -> str:
    text = "\n".join(file.text for file in files)
    manifest = "" if "node:test" in text else _manifest(job) + text
    return next((runner for runner in NODE_RUNNERS if runner in manifest), f"node --test {' '.join(paths)}")


def _java(files: list[Source]) -> Iterator[str]:
    """Tests with a `main` of their own. JUnit would need a build tool and its downloads."""
    runs = [f"java -ea -cp /tmp/classes {_class_name(file)}" for file in files if "void main" in file.code]
    if runs:
        yield " && ".join(["javac -d /tmp/classes $(find . -name '*.java')", *runs])


def _class_name(file: Source) -> str:
    package = re.search(r"^package ([\w.]+);", file.code, re.MULTILINE)
    return shlex.quote(f"{package[1]}.{file.file.stem}" if package else file.file.stem)


def _talkative(command: str, job: Job) -> str:
    scripts = layout.npm_scripts(job.project)
    if NPM_TEST.search(command) and "test" in scripts:  # the script itself, so that its runner can be reached
        script = " && ".join(scripts[name] for name in ("pretest", "test") if name in scripts)
        command = NPM_TEST.sub(lambda _: script, command)
    for pattern, replacement in TALKATIVE:
        command = re.sub(pattern, replacement, command)
    return command


def _manifest(job: Job) -> str:
    path = job.project / "package.json"
    return layout.read(path) if path.is_file() else ""
