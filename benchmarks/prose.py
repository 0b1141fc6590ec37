"""Scores the prose checks against model-written, model-labelled reviews and READMEs."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.measure import medians, show
from grading.context import Context
from grading.packet import Packet, load
from grading.report import FORMAT, Report, Verdict
from grading.report.checks import Check, Status
from grading.stages.writing.stage import examine

CORPUS = Path(__file__).parent / "corpus"
HOSTILE = ["not ", "the stored false test only ", "a. ", "`", '{"', "a(", "| a ", "\n"]


def read(packet: Packet, files: dict[str, str]) -> list[Check]:
    """The prose checks alone. No code is run, so claims are set against whole test files."""
    report = Report(
        format=FORMAT, packet=packet.spec.name, verdict=Verdict.NEEDS_READING, summary="", checks=[]
    )
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        examine(Context(packet, Path(folder)), report)
    return report.checks


def cases(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def outcomes(path: Path) -> Iterator[tuple[str, str]]:
    """For each label: whether it is a merit or a flaw, and whether the check got it right."""
    packet = load(cases(path)[0]["packet"])
    for case in cases(path):
        found = {check.id: check.status for check in read(packet, case["files"])}
        for label in (Status.PASS, Status.FAIL):
            for check_id in case[label]:
                yield label, {label: "right", Status.INCONCLUSIVE: "undecided"}.get(found[check_id], "wrong")


def score(path: Path) -> None:
    tally = Counter(outcomes(path))
    for label, name in [(Status.PASS, "merits"), (Status.FAIL, "flaws")]:
        total = sum(count for (each, _), count in tally.items() if each is label)
        for outcome in ("right", "undecided", "wrong"):
            count = tally[label, outcome]
            show(f"{path.stem}: {count} of {total} {name} {outcome}", 100 * count / total, "%")


def speed() -> None:
    packet = load("flag-review")
    text = (packet.sample_folder("excellent") / "review.md").read_text(encoding="utf-8")
    one, twenty = medians(
        lambda: read(packet, {"review.md": text}), lambda: read(packet, {"review.md": text * 20})
    )
    show("reading a review of one page", 1000 * one, "ms")
    show("twenty times the text, against one page", twenty / one, "x", at_most=25)


def growth(unit: str) -> float:
    packet = load("flag-review")
    short, long = ({"review.md": "Reject. " + unit * (size // len(unit))} for size in (6000, 60_000))
    one, ten = medians(lambda: read(packet, short), lambda: read(packet, long), rounds=3)
    return ten / one


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]) if sys.argv[1:] else sorted(CORPUS.glob("*.jsonl")):
        score(path)
    speed()
    show(
        "ten times the text, on the worst of the hostile patterns", max(map(growth, HOSTILE)), "x", at_most=15
    )
