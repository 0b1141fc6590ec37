"""Runs edits by the thousand through the harness in the sandbox, and counts the work."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from grading.code.source import Edit, Source
from grading.languages.javascript.packages import TSX
from grading.repair.edits.outline import is_statement, parent_type
from grading.repair.harness.trials import LINES_IN_A_FILE
from grading.repair.subject import Bench
from grading.report.checks import Location

HARNESS = Path(__file__).parent / "harness"
FOLDER = "/tmp/flagpanel-trials"
NODE = ("node", "--experimental-vm-modules", "--experimental-import-meta-resolve", "--max-old-space-size=400")
MOST_STEPS = 200_000  # for one question
STEPS_TO_START = {"python": 400_000, "javascript": 600_000}
STEPS_FOR_A_LOSS = 10_000_000  # of the process, to an edit that hung or crashed it


class Reply(msgspec.Struct, array_like=True, frozen=True, gc=False):
    answer: str | None = None  # None if it never ended, or did not load
    steps: int = 0
    lines: tuple[int, ...] = ()
    last: int = 0


class Trial(NamedTuple):
    path: str
    splices: tuple[Edit, ...]
    questions: Sequence[int]


class Trials:
    """`allowance` is in steps. Once they are spent, nothing more is tried."""

    def __init__(self, bench: Bench, places: dict[str, str], allowance: int) -> None:
        """`places` are the paths in the sandbox of the files that may be edited."""
        self.bench, self.allowance = bench, allowance
        self._places, self._paths = places, list(places)
        self._suffix = ".py" if bench.language == "python" else ".mjs"

    def charge(self, steps: int) -> None:
        self.allowance -= steps

    def run(
        self,
        sources: Sequence[Source],
        questions: list[tuple[str, int]],
        trials: Sequence[Trial],
        *,
        traced: bool = False,
    ) -> list[list[Reply]]:
        """The replies of each trial, or of fewer if the allowance ends. Each question has a step limit."""
        files = [
            {"path": self._places[each.path], "text": each.text, "probes": list(_probes(each, at))}
            for at, each in enumerate(sources)
        ]
        numbered = [(self._paths.index(trial.path), trial.splices, trial.questions) for trial in trials]
        settings = {**self.bench.settings, "esbuild": f"{TSX}/esbuild"}
        request = {"files": files, "questions": questions, "settings": settings, "most_steps": MOST_STEPS}
        replies: list[list[Reply]] = []
        while len(replies) < len(trials) and self.allowance > 0:
            rest = {"trials": numbered[len(replies) :], "allowance": self.allowance, "traced": traced}
            replies += self._start(msgspec.json.encode(request | rest))
            if len(replies) < len(trials) and self.allowance > 0:
                self.charge(STEPS_FOR_A_LOSS)
                replies.append([])
        return [
            got if len(got) == len(trial.questions) else [Reply()] * len(trial.questions)
            for got, trial in zip(replies, trials, strict=False)
        ]

    def location(self, number: int) -> Location | None:
        at, line = divmod(number, LINES_IN_A_FILE)
        return Location(self._paths[at], line) if line and 0 <= at < len(self._paths) else None

    def _start(self, request: bytes) -> list[list[Reply]]:
        box, driver = self.bench.box, self.bench.driver.with_suffix(self._suffix)
        if not box.refresh(ignoring=self._tools()):  # which clears away what an edited program wrote
            for place, file in self._tools().items():
                box.write(place, file.read_bytes())
        outcome = box.run(
            [*(("python",) if self._suffix == ".py" else NODE), f"{FOLDER}/{driver.name}"],
            stdin=request,
            env={"PYTHONHASHSEED": "0", **self.bench.variables},
            timeout=box.budget.seconds + 1,
        )
        work, replies = 0, []
        with suppress(msgspec.DecodeError, UnicodeError):
            for line in outcome.results.splitlines():
                work, got = _decode(line)
                replies.append(got)
        self.charge(STEPS_TO_START[self.bench.language] + max(work, 0))
        return replies

    def _tools(self) -> dict[str, Path]:
        driver = self.bench.driver.with_suffix(self._suffix)
        files = {"flagpanel_trials.py": HARNESS / "trials.py", driver.name: driver}
        files |= {name: HARNESS / name for name in ("trials.mjs", "modules.mjs")}
        return {f"{FOLDER}/{name}": file for name, file in files.items()}


_decode = msgspec.json.Decoder(tuple[int, list[Reply]]).decode


def _probes(source: Source, number: int) -> Iterator[tuple[int, int, str, str]]:
    """Node cannot trace lines, so each statement gets a call. A probe is two offsets, and their texts."""
    for node in source.root.walk() if source.root and source.language == "javascript" else ():
        call = f"flagpanelStep({number * LINES_IN_A_FILE + node.raw.start_point.row + 1})"
        around, parent = parent_type(node), node.parent
        is_body = parent and node == parent.field("body")
        if is_statement(node) and around in ("statement_block", "switch_case"):
            yield node.start, node.start, f"{call};", ""
        elif around == "arrow_function" and is_body and node.type != "statement_block":
            yield node.start, node.end, f"({call}, ", ")"
        elif around.endswith("_statement") and is_body and node.type != "switch_body" and not node.children:
            yield node.start, node.end, f"{{{call};", "}"  # an empty loop
        elif is_statement(node) and parent and (is_body or parent.role in ("if", "else")):
            yield node.start, node.end, f"{{{call};", "}"
