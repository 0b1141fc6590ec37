"""What the search needs from a stage: its cases by number, and two ways to run code on them."""

import re
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec

from grading.code.source import Source, sources_in
from grading.context import Context
from grading.diagnosis.case_sets import Cases
from grading.languages import LANGUAGES
from grading.repair.patches import Texts, saved
from grading.report import Report
from grading.report.checks import Location
from grading.report.repair import Fix, Witness
from grading.sandbox.box import Sandbox
from grading.sandbox.contents import SUBMISSION

SCRIPT = Path(__file__).parent / "harness" / "script"


class Run(NamedTuple):
    """Every case, run as in grading."""

    wrong: Cases
    witness: Callable[[int], Witness]  # a case, with this run's answer as `before`


class Bench(NamedTuple):
    """A sandbox that is ready for quick trials."""

    box: Sandbox
    driver: Path  # without its suffix, which the language gives
    language: str
    settings: dict[str, Any]  # for the driver
    variables: Mapping[str, str] = {}


class Result(NamedTuple):
    """Of one question in a quick trial."""

    wrong: frozenset[int]
    crashed: bool


class Mended(NamedTuple):
    fix: Fix
    cases: Cases
    lines: list[Location]


# The likeliest lines for some failing cases, given a text whose words may hint at them.
Locator = Callable[[Sequence[int], str], list[Location]]


class Subject(ABC):
    """A submission under a packet. Cases of all kinds share one numbering."""

    nouns = ("mismatch", "mismatches")
    unit = "case"
    counted: Cases  # the packet's own, which the report counts
    probes: Cases = 0  # not counted, though the verdict turns on them too
    fresh: Cases = 0  # made for this search
    strata: list[Cases]  # a sample takes some of each
    reference: Sequence[Source] = ()
    words: Sequence[str] = ()  # the names of the input's fields, and numbers that the brief states

    def __init__(self, context: Context, report: Report) -> None:
        self.context, self.report = context, report

    @cached_property
    def sources(self) -> list[Source]:
        """Their code, without its tests. A solution may have a test's name, if it is all that there is."""
        every = sources_in(self.context.project, self.context.folder)
        return [source for source in every if not source.is_test] or every

    @property
    @abstractmethod
    def clusters(self) -> list[list[int]]:
        """For each of the report's clusters, the cases that it shows."""

    @property
    @abstractmethod
    def failed(self) -> int:
        """How many cases the report holds against them."""

    @property
    @abstractmethod
    def steps_to_run(self) -> int:
        """What `run` costs, in the steps that a trial counts."""

    def place(self, source: Source) -> str:
        """Its path in the sandbox."""
        return f"{SUBMISSION}/{source.path}"

    @abstractmethod
    def run(self, texts: Texts) -> Run | None:
        """With these files' texts in place of theirs. None if it does not start."""

    @abstractmethod
    def bench(self) -> AbstractContextManager[Bench | None]:
        """Called after a `run` of the code as sent. None if that cannot be tried quickly."""

    @abstractmethod
    def question(self, cases: tuple[int, ...]) -> Any:
        """What the driver needs to ask the cases in turn. It holds no right answer."""

    @abstractmethod
    def judge(self, cases: tuple[int, ...], answer: str) -> Result:
        """Their code runs in the process that answers, so nothing in the answer is trusted."""

    def company(self, case: int) -> tuple[int, ...] | None:
        """The case among others, to show a fault that needs earlier calls."""
        return None

    @abstractmethod
    def regroup(self, mended: list[Mended], left: Cases, texts: Texts, locate: Locator) -> None:
        """Gives the report a cluster for each fix, and lines for the cases that are `left` with `texts`."""

    @contextmanager
    def edited(self, texts: Texts) -> Iterator[Context]:
        """The same run, on a copy of the submission that has these texts."""
        if not texts:
            yield self.context
            return
        with TemporaryDirectory(prefix="flagpanel-repair-") as scratch:
            copy = shutil.copytree(self.context.folder, Path(scratch, "submission"), symlinks=True)
            for path, text in texts.items():
                (copy / path).write_bytes(saved((copy / path).read_bytes(), text))
            yield self.context.over(copy, self.context.entered)

    def source_at(self, file: Path) -> Source | None:
        return next((source for source in self.sources if source.file == file), None)

    def script_bench(self, box: Sandbox, command: str) -> Bench | None:
        """For a command that comes down to running one of their files."""
        for language in LANGUAGES.values():
            command = language.simplified(command, self.context.code)
        words = shlex.split(re.split(r"&&|;", command)[-1], comments=True)
        for at, word in enumerate(words):
            module = word if words[at - 1 : at] == ["-m"] else ""
            if source := self._named(module.replace(".", "/") + ".py" if module else word):
                settings = {"path": self.place(source), "module": module, "args": words[at + 1 :]}
                return Bench(box, SCRIPT, source.language or "", settings)
        return None

    def _named(self, word: str) -> Source | None:
        """The source that a word names, or that the file it names is built from."""
        named = PurePosixPath(word)
        if not named.suffix:
            return None
        endings = (f"/{named}", f"/{named.with_suffix('')}/__main__.py", f"/{named.stem}.ts")
        found = (each for ending in endings for each in self.sources if f"/{each.path}".endswith(ending))
        return next(found, None)


def printed_by_script(answer: str) -> tuple[str, str, int]:
    """Its standard output, its standard error and its exit status."""
    try:
        return msgspec.json.decode(answer, type=tuple[str, str, int])
    except msgspec.DecodeError:
        return "", "", 1
