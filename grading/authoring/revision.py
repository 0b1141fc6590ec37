"""A copy of a packet with another rubric, and the brief and calibration keys that go with it."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from shutil import copytree

import msgspec
import tomli_w

from grading.packet import SPEC_FILE, Packet, load
from grading.packet.rubric import Row, Rubric
from grading.packet.spec import Sample, Spec
from grading.text import decode

Keys = dict[tuple[str, str], int]  # points, by sample name and row id

# How prose states a total and a pass mark. They count only in a sentence that is about scoring.
SENTENCE = re.compile(r"(?:[^.!?|\n]|\.(?=\S)|\n(?![\n|#]|[-*] ))+")
ABOUT_SCORING = re.compile(r"\b(?:scor\w+|points?|marks?|marked|rubric|graded?)\b", re.IGNORECASE)
WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
NUMBER = rf"(?<![\w.,])(\d{{1,2}}|{'|'.join(WORDS)})(?!\w|[.,]\d|%)"
GAP = r"[\s*_]+"
TOTALS = [
    rf"\b(?:out{GAP}of|(?:total|maximum)(?:{GAP}(?:of|is)|:)?|add{GAP}up{GAP}to){GAP}{NUMBER}",
    rf"\d(?:{GAP}of{GAP}|\s*/\s*){NUMBER}",
    rf"{NUMBER}{GAP}(?:points|marks){GAP}(?:in{GAP}(?:all|total)|(?:are{GAP})?available|altogether)",
    rf"\b(?:worth|are|up{GAP}to|of{GAP}the){GAP}{NUMBER}{GAP}(?:points|marks)\b(?!{GAP}to{GAP}pass)",
    rf"{NUMBER}-point\b",
]
PASS_MARKS = [
    rf"\bpass(?:ing)?(?:{GAP}(?:mark|score))?(?:{GAP}(?:is|of|at|needs|takes)|:){GAP}{NUMBER}",
    rf"(?<!\d of )(?<!out of )(?<!/){NUMBER}"
    rf"(?:{GAP}(?:out{GAP})?of{GAP}\w+|/\d+)?(?:{GAP}(?:points|marks))?(?:{GAP}or{GAP}more)?"
    rf"{GAP}(?:passes(?!{GAP}(?:of|over|through))|to{GAP}pass|is{GAP}a{GAP}pass)\b",
]


@dataclass(frozen=True)
class Revision:
    rubric: Rubric
    brief: str
    guide: str
    keys: Keys  # for `keys_to_decide`


def keys_to_decide(spec: Spec, rubric: Rubric) -> Iterator[tuple[Sample, Row]]:
    """The keys that rest on a level which the new rubric no longer has. Only a person can place those."""
    for sample in spec.samples:
        for old, new in zip(spec.rubric.rows, rubric.rows, strict=True):
            if old.id in sample.key and _same_level(sample.key[old.id].points, old, new) is None:
                yield sample, new


def _same_level(points: int, old: Row, new: Row) -> int | None:
    if old.levels[points] in new.levels:
        return new.levels.index(old.levels[points])
    return points if old.points == new.points else None  # only reworded


def numbers_of(rubric: Rubric) -> list[int | None]:
    return [rubric.pass_mark, rubric.wording_mark, *(row.points for row in rubric.rows)]


def with_new_points(text: str, old: Rubric, new: Rubric) -> str:
    """Brings a table of `| Row title | points |`, and the total and pass mark in the prose, up to date."""
    for title, points in {"Total": new.points, **{row.title: row.points for row in new.rows}}.items():
        text = re.sub(
            rf"(?im)^(\|[ *]*{re.escape(title)}[ *]*\|[ *]*)\d+(?=[ *]*\|)", rf"\g<1>{points}", text
        )
    # A smaller number may be one row's points.
    least_total = min(old.points, max(row.points for row in new.rows) + 1)

    def restated(sentence: str) -> str:
        if ABOUT_SCORING.search(sentence):
            sentence = _replaced(sentence, TOTALS, new.points, least_total)
            return _replaced(sentence, PASS_MARKS, new.pass_mark, 1)
        return sentence

    return SENTENCE.sub(lambda found: restated(found[0]), text)


def _replaced(sentence: str, patterns: list[str], number: int, least: int) -> str:
    for pattern in patterns:
        for found in reversed(list(re.finditer(pattern, sentence, re.IGNORECASE))):
            stated = int(found[1]) if found[1].isdecimal() else WORDS.index(found[1].lower()) + 1
            if least <= stated != number:
                sentence = f"{sentence[: found.start(1)]}{number}{sentence[found.end(1) :]}"
    return sentence


def revised(packet: Packet, revision: Revision, into: Path) -> Packet:
    """Raises PacketError if the result is no valid packet."""
    copytree(packet.folder, into)
    table = tomllib.loads(decode((into / SPEC_FILE).read_bytes()) or "")
    rubric = msgspec.to_builtins(revision.rubric)
    table["rubric"] = {key: value for key, value in rubric.items() if value is not None}
    for sample in table.get("samples", []):
        for old, new in zip(packet.spec.rubric.rows, revision.rubric.rows, strict=True):
            if key := sample.get("key", {}).get(old.id):
                key["points"] = revision.keys.get(
                    (sample["name"], old.id), _same_level(key["points"], old, new)
                )
    for name, text in {
        SPEC_FILE: tomli_w.dumps(table),
        "brief.md": revision.brief,
        "private/guide.md": revision.guide,
    }.items():
        (into / name).write_text(text, encoding="utf-8")
    return load(into)
